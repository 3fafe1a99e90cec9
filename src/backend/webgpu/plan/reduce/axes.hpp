#pragma once

#include <cstdint>
#include <vector>

#include "backend/webgpu/plan/rules/accumulator.hpp"

namespace upsweep::plan {

struct ReduceAxis {
  std::int64_t extent;
  std::int64_t stride;
  bool reduced;
};

/// One piece of a reduction, within one buffer of each operand.
struct ReduceJob {
  Builder& builder;
  const Accumulator& accumulator;
  BufferRef input;
  std::vector<ReduceAxis> axes;
  CarryInOut carry;
  /// 0 where the input is elements; from there on it is the partial results of the stage before.
  int stage = 0;

  std::int64_t sequences() const;
  std::int64_t length() const;
  bool contiguous() const;
};

/// A thread for each sequence.
void emit_in_order(const ReduceJob& job);
/// Threads and workgroups share sequences, in as many stages as it takes.
void emit_shared(const ReduceJob& job);

}  // namespace upsweep::plan
