#pragma once

#include <cstdint>
#include <vector>

#include "backend/webgpu/plan/builder.hpp"

namespace upsweep::plan {

struct Cleared {
  Buffer scratch;
  std::int64_t bytes;
};

/// Zeroes the start of each buffer, all in one dispatch.
void clear(Builder& builder, const std::vector<Cleared>& buffers);

}  // namespace upsweep::plan
