#pragma once

#include "common/grid.cuh"

/// Where a call tells the host of a bad index or offset.
struct Reporter {
  /// Any thread may call it, and the grid's first does the work. `shape` is an `IndexShape`, or the
  /// start of one.
  template <class Shape, class Value, class Extent>
  void report(u64 bad_position, const Shape& shape, Value value_at, Extent extent_at) const {
    if (!is_first_thread()) return;
    // A report that is still there has not been thrown yet, so this failure would be noticed too.
    volatile IndexReport& report = reports[call % index_report_count];
    if (report.call == 0) write(report, bad_position, shape, value_at, extent_at);
    if ((call & stop_flag) != 0) __trap();
  }

  /// What is added to a negative index.
  i64 wrap(i64 extent) const { return (call & no_negatives_flag) != 0 ? 0 : extent; }

  template <class Shape, class Value, class Extent>
  void write(volatile IndexReport& report, u64 bad_position, const Shape& shape, Value value_at,
             Extent extent_at) const {
    const i64 position = i64(~bad_position);
    report.position = position;
    report.value = value_at(position);
    report.extent = extent_at(position);
    report.shape.op = shape.op;
    report.shape.rank = shape.rank;
#pragma unroll 1
    for (int axis = 0; axis < shape.rank; ++axis) report.shape.extents[axis] = shape.extents[axis];
    __threadfence_system();
    report.call = call;
    __threadfence_system();
  }

  IndexReport* reports;
  u64 call;
};
