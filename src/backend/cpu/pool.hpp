#pragma once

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
  /// more follows. So it wakes one only if it comes straight after other work, as in a loop.
  void run(std::int64_t most, bool brief, const std::function<void()>& work,
           const backend::Executor* executor);

 private:
  class Workers;

  int threads_;
  std::atomic<std::uint32_t> held_in_{0};  // The generation of the process that holds the pool.
  std::unique_ptr<Workers> workers_;
};

}  // namespace upsweep::cpu
