#pragma once

#include <cstdint>

#include "backend/common/tuning.hpp"
#include "core/arithmetic.hpp"

namespace upsweep::plan {

/// The numbers that route reductions and shape their workgroups.
struct ReduceTuning {
  std::int64_t reduce_threads = 256;
  /// The bytes that one thread folds, unless that leaves fewer than `reduce_fill` threads.
  std::int64_t reduce_thread_bytes = 1024;
  std::int64_t reduce_fill = 1 << 18;
  std::int64_t reduce_columns = 32;
  std::int64_t reduce_loads = 4;
  /// Sequences for each thread where a partial result fills a vector; more would cost occupancy.
  std::int64_t reduce_width = 2;
  /// A stage holds too few longer sequences to keep the threads busy.
  std::int64_t staged_length = 32;
  /// The longest narrow sequences of small elements that are read one by one, and not staged.
  std::int64_t gathered_length = 8;
};

inline constexpr backend::TuningKey<ReduceTuning> reduce_keys[] = {
    {"reduce_threads", &ReduceTuning::reduce_threads},
    {"reduce_thread_bytes", &ReduceTuning::reduce_thread_bytes},
    {"reduce_fill", &ReduceTuning::reduce_fill},
    {"reduce_columns", &ReduceTuning::reduce_columns},
    {"reduce_loads", &ReduceTuning::reduce_loads},
    {"reduce_width", &ReduceTuning::reduce_width},
    {"staged_length", &ReduceTuning::staged_length},
    {"gathered_length", &ReduceTuning::gathered_length},
};

}  // namespace upsweep::plan
