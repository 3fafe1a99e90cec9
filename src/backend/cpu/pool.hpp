#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "backend/backend.hpp"

namespace upsweep::cpu {

/// Hands out the numbers from 0 to before `count`, in order, so a task may wait for an earlier one.
class TaskQueue {
 public:
  explicit TaskQueue(std::int64_t count) : count_(count) {}

  std::int64_t count() const { return count_; }
  /// `count()` or more when none is left.
  std::int64_t take() { return next_.fetch_add(1, std::memory_order_relaxed); }

 private:
  std::int64_t count_;
  std::atomic<std::int64_t> next_{0};
};

/// Work stealing, for tasks that may run in any order. Each thread has a range of neighbouring
/// tasks, and helps with the other ranges when its own is done. So it reads long streams, and finds
/// in its core's cache what it touched in the call or the phase before.
class TaskRanges {
 public:
  TaskRanges(std::int64_t count, int threads)
      : used_(static_cast<int>(std::min<std::int64_t>({count, threads, most_ranges}))) {
    for (int i = 0; i < used_; ++i) {
      ranges_[i].next.store(count * i / used_, std::memory_order_relaxed);
      ranges_[i].end = count * (i + 1) / used_;
    }
  }

  /// Calls `run(task)` until none is left.
  template <class Run>
  void drain(int thread, const Run& run) {
    for (int i = 0; i < used_; ++i) {
      auto& [next, end] = ranges_[(thread + i) % used_];
      while (next.load(std::memory_order_relaxed) < end) {
        const std::int64_t task = next.fetch_add(1, std::memory_order_relaxed);
        if (task < end) run(task);
      }
    }
  }

 private:
  static constexpr int most_ranges = 64;

  struct alignas(64) Range {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  int used_;
  std::array<Range, most_ranges> ranges_;
};

/// Threads that help a caller. They start when first needed, and again after a fork.
///
/// Highway's pool wakes all its workers and waits for each, which doubles a call of a few MiB. Here
/// the caller starts at once, and does not wait for a worker that comes too late to help.
class Pool {
 public:
  /// `threads` of 0 is one for each core that the process may use.
  explicit Pool(int threads);
  ~Pool();

  int threads() const { return threads_; }

  /// Calls `work` on this thread and on others that arrive in time, on `most` in all at most. While
  /// the pool serves another caller, none arrives. With an `executor`, the work runs on its threads
  /// instead, and the pool starts none. `brief` work would not repay the waking of a thread, unless
  /// more follows. So it wakes one only well into a series of calls, as in a loop.
  /// `work` is given the thread's number: 0 for the caller, and for a worker the same in every
  /// call. An executor's threads are numbered as they arrive.
  void run(std::int64_t most, bool brief, const std::function<void(int)>& work,
           const backend::Executor* executor);

 private:
  class Workers;

  int threads_;
  std::atomic<std::uint32_t> held_in_{0};  // The generation of the process that holds the pool.
  std::unique_ptr<Workers> workers_;
};

}  // namespace upsweep::cpu
