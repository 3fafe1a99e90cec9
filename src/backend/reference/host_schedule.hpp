#pragma once

#include <algorithm>
#include <vector>

#include "ops/schedule.hpp"

namespace upsweep::reference {

/// A call's schedule, with host memory for each of its temporaries. No output is in place.
class HostSchedule : public ops::Schedule {
 public:
  HostSchedule(const ops::Lowered& call, const ops::HostOperands& operands)
      : Schedule(ops::schedule(call, {})), slots_(operands.items.begin(), operands.items.end()) {
    for (const std::int64_t bytes : temporaries)
      slots_.push_back(memory_.emplace_back(bytes / 8 + 1).data());
  }

  ops::HostOperands operands_of(const ops::Step& step) const {
    ops::HostOperands own;
    std::ranges::transform(step.operands.items, own.items.begin(),
                           [&](ops::Slot slot) { return slots_[slot]; });
    return own;
  }

 private:
  std::vector<void*> slots_;
  std::vector<std::vector<std::uint64_t>> memory_;
};

}  // namespace upsweep::reference
