#pragma once

// A chained scan: threads take the blocks of a long job in turn, and share the upper levels of its
// tree. Those lie as in a Fenwick tree, where block k's slot holds the largest subtree that ends
// with block k. No slot is written after its block's turn, so later blocks read it where it lies.

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <limits>
#include <vector>

#include "backend/cpu/scan/plan.hpp"

namespace upsweep::cpu {

class Chain {
 public:
  Chain(const Context& context, const ScanPlan& plan)
      : planes_(plan.kernels.planes),
        plane_bytes_(plane_bytes(plan.kernels, plan.strip)),
        job_bytes_(plan.chain_bytes()),
        block_level_(bit_width(plan.block_rows) - 1),
        memory_(context.scratch(), plan.jobs() * job_bytes_),
        turns_(plan.jobs(), &context.scratch()) {
    // Kernels also compute on the margins and discard that, so those should be harmless numbers.
    std::memset(memory_.get(), 0, plan.jobs() * job_bytes_);
  }

  /// The job's initial states.
  simd::Carries states(std::int64_t job) const {
    return {memory_.get() + job * job_bytes_ + plane_margin, plane_bytes_};
  }

  simd::Carries slot(std::int64_t job, std::int64_t block) const {
    return states(job) + (2 + block * planes_) * plane_bytes_;
  }

  /// The last row of a recurrence's block. For block -1, that is the initial states as given.
  std::byte* last_output(std::int64_t job, std::int64_t block) const {
    return block < 0 ? states(job).plane(1) : slot(job, block).plane(static_cast<int>(planes_) - 1);
  }

  /// The level of the subtree in a block's slot.
  std::int64_t level_of(std::int64_t block) const {
    return block_level_ + std::countr_one(static_cast<std::uint64_t>(block));
  }

  /// Points `levels` at the subtrees that together hold all blocks before `block`.
  void find_left_totals(std::int64_t job, std::int64_t block, Levels& levels) const {
    for (; block != 0; block &= block - 1) levels[level_of(block - 1)] = slot(job, block - 1);
  }

  bool has_reached(std::int64_t job, std::int64_t block) const {
    return turns_[job].block.load(std::memory_order_acquire) == block;
  }

  void pass_on(std::int64_t job) { turns_[job].block.fetch_add(1, std::memory_order_release); }

  /// Leaves a block, in its turn, to be scanned after all those before it.
  void defer(std::int64_t job, std::int64_t block) {
    turns_[job].first_deferred = std::min(turns_[job].first_deferred, block);
  }

  std::int64_t first_deferred(std::int64_t job) const { return turns_[job].first_deferred; }

  bool any_deferred() const {
    return std::ranges::any_of(turns_,
                               [](const Turn& turn) { return turn.first_deferred != none; });
  }

  /// Counts this thread among those that take blocks.
  void join() { ++threads_; }
  /// False for the last of them, which must take all that are left.
  bool try_leave() {
    int threads = threads_;
    return threads > 1 && threads_.compare_exchange_strong(threads, threads - 1);
  }

 private:
  static constexpr std::int64_t none = std::numeric_limits<std::int64_t>::max();

  struct alignas(64) Turn {
    std::atomic<std::int64_t> block{0};
    std::int64_t first_deferred = none;
  };

  std::int64_t planes_;
  std::int64_t plane_bytes_;
  std::int64_t job_bytes_;
  std::int64_t block_level_;
  Scratch memory_;
  std::pmr::vector<Turn> turns_;
  std::atomic<int> threads_{0};
};

}  // namespace upsweep::cpu
