#pragma once

#include <cstdint>

#include "backend/webgpu/plan/builder.hpp"

namespace upsweep::plan {

/// Copies the input to the output, unless they are one.
void copy_input(Builder& builder);
/// Fills the output with a pattern of eight bytes.
void fill_output(Builder& builder, std::uint64_t pattern);

}  // namespace upsweep::plan
