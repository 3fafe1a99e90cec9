#pragma once

// What the families share: tuning numbers and threads.

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "backend/backend.hpp"
#include "backend/common/variants.hpp"
#include "backend/cpu/isa.hpp"
#include "backend/cpu/pool.hpp"
#include "backend/cpu/scratch.hpp"
#include "core/arithmetic.hpp"
#include "core/fail.hpp"

namespace upsweep::cpu {

/// These and the shape decide how a scatter's terms are grouped. The thread count never does, so
/// its bits repeat. Those of scans and reductions depend on none of this.
struct Tuning {
  /// The work of one task: half of a small L2 cache, so that a second pass over it stays there.
  std::int64_t task_bytes = 128 * KiB;
  /// A call that moves less than half of this gains nothing from other threads. Under four times
  /// this, it gains only from those that are awake.
  std::int64_t wake_bytes = 512 * KiB;
  /// An output this large would not stay in cache, so it goes to memory without being read first.
  std::int64_t stream_bytes = 16 * MiB;
  /// The elements of one kernel call: a few copies of them fit the L1 cache.
  std::int64_t tile = 1024;
  /// The columns that one task walks down: a page of each row, and more for large scans.
  std::int64_t strip = 1024;
  /// A scatter's accumulators for one task. They are hit at random, so they should fit L2.
  std::int64_t table_bytes = 512 * KiB;
  std::string variant{};
};

/// What one call works with.
struct Context {
  Isa isa;
  const Tuning& tuning;
  Pool& pool;
  backend::CallContext call;

  std::pmr::memory_resource& scratch() const {
    return call.scratch != nullptr ? *call.scratch : host_resource();
  }

  bool may_share(std::int64_t bytes) const { return 2 * bytes >= tuning.wake_bytes; }
  bool is_brief(std::int64_t bytes) const { return bytes < 4 * tuning.wake_bytes; }

  /// Calls `work(queue)` on several threads, unless the tasks move too few `bytes` in all.
  template <class Work>
  void share(std::int64_t tasks, std::int64_t bytes, const Work& work) const {
    TaskQueue queue(tasks);
    if (tasks <= 1 || !may_share(bytes)) return work(queue);
    pool.run(tasks, is_brief(bytes), [&](int) { work(queue); }, call.executor);
  }

  /// Calls `work(first, last)` for ranges of `step` that cover 0 to `count`, in any order.
  template <class Work>
  void split(std::int64_t count, std::int64_t step, std::int64_t bytes, const Work& work) const {
    if (count <= step) return count > 0 ? work(std::int64_t{0}, count) : void();
    const std::int64_t tasks = ceil_div(count, step);
    const auto run = [&](std::int64_t task) {
      work(task * step, std::min(count, (task + 1) * step));
    };
    if (!may_share(bytes)) {
      for (std::int64_t task = 0; task < tasks; ++task) run(task);
      return;
    }
    TaskRanges ranges(tasks, pool.threads());
    pool.run(tasks, is_brief(bytes), [&](int thread) { ranges.drain(thread, run); }, call.executor);
  }

  /// How many pieces of `bytes` make a task.
  std::int64_t per_task(std::int64_t bytes) const {
    return std::max<std::int64_t>(1, tuning.task_bytes / std::max<std::int64_t>(bytes, 1));
  }
};

using backend::always;
using backend::choose;
using backend::names_in;
using backend::Variant;

/// What `explain` tells of a plan.
struct Summary {
  std::string_view variant{};
  std::string_view why;
  std::int64_t tasks = 0;
  std::int64_t scratch_bytes = 0;
  std::string_view fallback{};  ///< Another variant, and what in the data would bring it about.
  std::int64_t workspaces = 1;  ///< Of each thread.
};

}  // namespace upsweep::cpu
