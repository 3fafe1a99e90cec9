#include "backend/cpu/pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "backend/cpu/float_mode.hpp"
#include "backend/cpu/spin.hpp"
#include "core/platform/platform.hpp"

namespace upsweep::cpu {
namespace {

/// A worker stays awake for about as long as waking it would take: enough for a call's next phase,
/// or the next call of a loop.
constexpr std::chrono::microseconds spin_time{50};
/// Of brief calls, before they wake a thread. That is several times what a wake-up can cost.
constexpr std::chrono::microseconds least_series{300};
/// Waking a thread costs the waker microseconds, so each thread wakes a few, which wake the rest.
constexpr int most_wakes = 4;

/// Grows in a forked child, which has its parent's memory but none of its threads.
std::atomic<std::uint32_t> generation{1};

void count_forks() {
  static std::once_flag registered;
  std::call_once(registered, platform::call_after_fork, +[] { ++generation; });
}

}  // namespace

/// A call offers a ticket for each helper that it wants. A worker that takes one runs its work
/// once.
class Pool::Workers {
 public:
  ~Workers() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    offered_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  /// Joining threads that a fork left behind would hang.
  static void abandon_if_forked(std::unique_ptr<Workers>& workers) {
    if (workers && workers->born_in_ != generation) {
      [[maybe_unused]] const Workers* abandoned = workers.release();
    }
  }

  void run(int helpers, bool brief, const std::function<void(int)>& work) noexcept {
    start(helpers);
    work_ = &work;
    finished_ = 0;
    tickets_ = helpers;
    const auto now = std::chrono::steady_clock::now();
    if (now >= last_end_ + spin_time) series_start_ = now;
    if (!brief || now >= series_start_ + least_series) wake();
    work(0);
    const int joined = helpers - tickets_.exchange(0);
    spin_until([&] { return finished_ == joined; });
    last_end_ = std::chrono::steady_clock::now();
  }

 private:
  void start(int count) {
    try {
      for (auto number = static_cast<int>(threads_.size()) + 1; number <= count; ++number) {
        threads_.emplace_back([this, number] { serve(number); });
      }
    } catch (const std::exception&) {
      return;  // The system allows no more threads. Fewer give the same result.
    }
  }

  void wake() {
    const int wanted = std::min({tickets_.load(), sleepers_.load(), most_wakes});
    if (wanted == 0) return;
    // A sleeper holds the lock from its last look at the tickets until it waits.
    mutex_.lock();
    mutex_.unlock();
    for (int i = 0; i < wanted; ++i) offered_.notify_one();
  }

  bool take_ticket() {
    int tickets = tickets_;
    while (tickets > 0 && !tickets_.compare_exchange_weak(tickets, tickets - 1)) {
    }
    return tickets > 0;
  }

  /// False when the pool ends.
  bool await_ticket() {
    for (;;) {
      const auto deadline = std::chrono::steady_clock::now() + spin_time;
      do {
        if (take_ticket()) return true;
        std::this_thread::yield();
      } while (std::chrono::steady_clock::now() < deadline);

      std::unique_lock lock(mutex_);
      ++sleepers_;
      if (tickets_ == 0 && !stopping_) offered_.wait(lock);
      --sleepers_;
      if (stopping_) return false;
    }
  }

  void serve(int number) {
    while (await_ticket()) {
      wake();
      (*work_)(number);
      ++finished_;
    }
  }

  const std::function<void(int)>* work_ = nullptr;
  std::chrono::steady_clock::time_point last_end_;
  /// Of calls that follow each other at once.
  std::chrono::steady_clock::time_point series_start_;
  std::atomic<int> tickets_{0};
  std::atomic<int> finished_{0};
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable offered_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
  std::uint32_t born_in_ = generation;
};

Pool::Pool(int threads) : threads_(threads > 0 ? threads : platform::usable_cores()) {
  count_forks();
}

Pool::~Pool() { Workers::abandon_if_forked(workers_); }

void Pool::run(std::int64_t most, bool brief, const std::function<void(int)>& work,
               const backend::Executor* executor) {
  const auto threads = static_cast<int>(std::min<std::int64_t>(most, threads_));
  if (threads <= 1) return work(0);

  std::exception_ptr failure;
  std::atomic_flag failed;
  const std::function<void(int)> guarded = [&](int thread) {
    try {
      const StandardFloatMode mode;
      work(thread);
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };
  if (executor != nullptr) {
    std::atomic<int> arrived = 0;
    (*executor)(threads, [&] { guarded(arrived++); });
  } else if (const std::uint32_t now = generation; held_in_.exchange(now) != now) {
    Workers::abandon_if_forked(workers_);
    if (!workers_) workers_.reset(new (std::nothrow) Workers);
    workers_ ? workers_->run(threads - 1, brief, guarded) : guarded(0);
    held_in_ = 0;
  } else {
    guarded(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace upsweep::cpu
