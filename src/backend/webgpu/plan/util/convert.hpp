#pragma once

#include <cstdint>

#include "backend/webgpu/plan/rules/accumulator.hpp"

namespace upsweep::plan {

/// Moves one value for each of [rows, inner] sequences from `carry.in` to `carry.out`. The rows of
/// `carry.in` are `row_stride` apart.
void convert(Builder& builder, const Accumulator& accumulator, const CarryInOut& carry,
             std::int64_t inner, std::int64_t rows = 1, std::int64_t row_stride = 0);

}  // namespace upsweep::plan
