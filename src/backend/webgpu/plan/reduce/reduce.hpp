#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "backend/webgpu/plan/common/carry_stack.hpp"
#include "backend/webgpu/plan/reduce/axes.hpp"
#include "backend/webgpu/plan/rules/accumulator.hpp"

namespace upsweep::plan {

/// One piece of a reduction, within one buffer of each operand.
struct ReduceJob {
  Builder& builder;
  const Accumulator& accumulator;
  BufferRef input;
  ReduceAxes axes;
  CarryInOut carry;
  std::optional<CarryStack> stack;
  /// 0 where the input is elements; from there on it is the partial results of the stage before.
  int stage = 0;

  std::int64_t sequences() const { return extent_of(axes, false); }
  std::int64_t length() const { return extent_of(axes, true); }
  bool contiguous() const { return is_contiguous(axes); }
};

/// Eight bytes of an output whose sequences are empty.
std::uint64_t empty_pattern(const ops::ReduceProblem& p);

void emit_walk(const ReduceJob& job);

bool fits_contiguous_tiles(const ReduceJob& job);
bool suits_contiguous_tiles(const ReduceJob& job);
void emit_contiguous_tiles(const ReduceJob& job);
void emit_strided_tiles(const ReduceJob& job);

}  // namespace upsweep::plan
