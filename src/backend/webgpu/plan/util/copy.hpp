#pragma once

// Dispatches that only move, clear or convert.

#include <cstdint>

#include "backend/webgpu/plan/rules/accumulator.hpp"

namespace upsweep::plan {

/// Copies the input to the output, unless they are one.
void copy_input(Builder& builder);
/// Fills the output with a pattern of eight bytes.
void fill_output(Builder& builder, std::uint64_t pattern);

struct Cleared {
  Buffer scratch;
  std::int64_t bytes;
};

/// In one dispatch.
void clear(Builder& builder, const std::vector<Cleared>& buffers);

/// Moves [rows, inner] sequences from one end to the other. The origin's rows are `row_stride`
/// apart.
void convert(Builder& builder, const Accumulator& accumulator, const CarryInOut& carry,
             std::int64_t inner, std::int64_t rows = 1, std::int64_t row_stride = 0);

}  // namespace upsweep::plan
