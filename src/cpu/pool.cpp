#include "cpu/pool.hpp"

#include <hwy/contrib/thread_pool/thread_pool.h>

#include <algorithm>
#include <exception>

#include "cpu/float_mode.hpp"

#if __has_include(<pthread.h>)
#include <pthread.h>
#endif

namespace upsweep::cpu {
namespace {

/// Grows in a forked child, which has its parent's memory but none of its threads.
std::atomic<std::uint32_t> generation{1};

void count_forks() {
#if __has_include(<pthread.h>)
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
#endif
}

int usable_threads(int wanted) {
  const std::size_t helpers = wanted > 0 ? wanted - 1 : hwy::ThreadPool::MaxThreads();
  return static_cast<int>(std::min(helpers, hwy::pool::kMaxThreads)) + 1;
}

}  // namespace

struct Pool::Workers {
  explicit Workers(int threads) : pool(threads - 1) {}

  /// Joining threads that a fork left behind would hang.
  static void abandon_if_forked(std::unique_ptr<Workers>& workers) {
    if (workers && workers->born_in != generation) {
      [[maybe_unused]] const Workers* abandoned = workers.release();
    }
  }

  hwy::ThreadPool pool;
  std::uint32_t born_in = generation;
};

Pool::Pool(int threads) : threads_(usable_threads(threads)) { count_forks(); }

Pool::~Pool() { Workers::abandon_if_forked(workers_); }

void Pool::run(const std::function<void()>& work) {
  const std::uint32_t now = generation;
  if (threads_ == 1 || held_in_.exchange(now) == now) return work();

  std::exception_ptr failure;
  std::atomic_flag failed;
  std::atomic<int> working = threads_;
  try {
    Workers::abandon_if_forked(workers_);
    if (!workers_) workers_ = std::make_unique<Workers>(threads_);
    workers_->pool.Run(0, threads_, [&](std::uint64_t, std::size_t worker) {
      try {
        const StandardFloatMode mode;
        work();
      } catch (...) {
        if (!failed.test_and_set()) failure = std::current_exception();
      }
      --working;
      // Highway's own barrier never yields, so it would starve a worker on the caller's core.
      if (worker == 0) spin_until([&] { return working == 0; });
    });
  } catch (...) {
    failure = std::current_exception();
  }
  held_in_ = 0;
  if (failure) std::rethrow_exception(failure);
}

}  // namespace upsweep::cpu
