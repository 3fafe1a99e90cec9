#pragma once

#include <cstdint>

#include "backend/common/tuning.hpp"
#include "core/arithmetic.hpp"

namespace upsweep::plan {

/// The numbers that route reductions and shape their tiles. None changes a result's bits.
struct ReduceTuning {
  /// Wider rows are read faster where they lie.
  std::int64_t reduce_row_bytes = 24;
  /// The consecutive bytes that a thread holds. With more, each of its loads touches a cache line
  /// of its own.
  std::int64_t reduce_thread_bytes = 64;
  /// The elements that a thread holds of a column, and in a small problem.
  std::int64_t reduce_column_elements = 32;
  std::int64_t reduce_small_elements = 16;
  std::int64_t reduce_row_threads = 128;
  std::int64_t reduce_column_threads = 512;
  /// The largest tile, which is used where it saves a small problem a dispatch.
  std::int64_t reduce_most_threads = 512;
  /// From this many elements, a thread takes several rounds of items, and has this much workgroup
  /// memory for their totals.
  std::int64_t reduce_rounds_from = 1 << 23;
  std::int64_t reduce_total_bytes = 32;
  /// The threads across a tile of columns (half as many if each reads 16 bytes), and the most bytes
  /// that each reads from a row.
  std::int64_t reduce_line = 32;
  std::int64_t reduce_vector_bytes = 16;

  /// A stage holds too few longer sequences to keep the threads busy.
  std::int64_t staged_length = 32;
  /// The longest narrow sequences of small elements that are read one by one, and not staged.
  std::int64_t gathered_length = 8;
};

inline constexpr backend::TuningKey<ReduceTuning> reduce_keys[] = {
    {"reduce_row_bytes", &ReduceTuning::reduce_row_bytes},
    {"reduce_thread_bytes", &ReduceTuning::reduce_thread_bytes, 4},
    {"reduce_column_elements", &ReduceTuning::reduce_column_elements, 1, 64},
    {"reduce_small_elements", &ReduceTuning::reduce_small_elements, 1, 64},
    {"reduce_row_threads", &ReduceTuning::reduce_row_threads, 32},
    {"reduce_column_threads", &ReduceTuning::reduce_column_threads, 32},
    {"reduce_most_threads", &ReduceTuning::reduce_most_threads, 32},
    {"reduce_rounds_from", &ReduceTuning::reduce_rounds_from, 0},
    {"reduce_total_bytes", &ReduceTuning::reduce_total_bytes, 4, 64},
    {"reduce_line", &ReduceTuning::reduce_line, 2},
    {"reduce_vector_bytes", &ReduceTuning::reduce_vector_bytes, 4, 16},
    {"staged_length", &ReduceTuning::staged_length},
    {"gathered_length", &ReduceTuning::gathered_length},
};

}  // namespace upsweep::plan
