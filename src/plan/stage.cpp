#include "plan/stage.hpp"

#include <algorithm>

namespace upsweep::plan {
namespace {

constexpr std::int64_t banks = 32;

std::int64_t short_capacity(const Builder& builder, const Staged& operands) {
  const std::int64_t slots = builder.target.limits.workgroup_bytes / operands.slot_bytes();
  return std::min(short_threads(builder) * operands.share(builder.tuning.short_share),
                  slots * banks / (banks + 1));
}

/// How many neighbouring threads meet on one bank of workgroup memory, at worst.
std::int64_t bank_conflicts(const ShortLanes& lanes, std::int64_t pad_shift) {
  std::array<std::int64_t, banks> visits{};
  for (std::int64_t lane = 0; lane < banks; ++lane) {
    const std::int64_t at = lane / lanes.inner * lanes.length * lanes.inner + lane % lanes.inner;
    ++visits[(at + (at >> pad_shift)) % banks];
  }
  return std::ranges::max(visits);
}

}  // namespace

std::int64_t short_threads(const Builder& builder) {
  return builder.threads(builder.tuning.short_threads);
}

std::int64_t Staged::slot_bytes() const {
  return std::max<std::int64_t>(input.element_bytes, 4) * (coefficient ? 2 : 1);
}

void Staged::apply(Step& step, std::int64_t threads, std::int64_t capacity, bool padded) const {
  std::vector<std::string> names;
  const auto bind = [&](const std::string& name, const Place& place, Access access) {
    const std::int64_t pack = ceil_div(4, place.element_bytes);
    const std::string side = access == Access::read ? "input" : "output";
    // A run is read from the start of the cache line that holds its first element.
    step.tensor(name, place, pack, access)
        .define(side + "_pack", pack)
        .define(side + "_rounds", ceil_div(capacity + 32 * pack - 1, threads * pack));
    if (access == Access::read) names.push_back(name);
  };
  bind("input", input, Access::read);
  if (coefficient) bind("coefficient", *coefficient, Access::read);
  if (output) bind("output", *output, Access::ragged_write);
  step.define("staged", names)
      .define("padded", padded)
      .define("stage_slots", padded ? capacity + capacity / banks : capacity);
}

bool ShortLanes::fit(const Builder& builder) const {
  return length * inner <= short_capacity(builder, operands);
}

void ShortLanes::launch(const Builder& builder, Step& step) const {
  const std::int64_t capacity = short_capacity(builder, operands);
  const std::int64_t spread = ceil_div(outer, builder.tuning.resident_groups);
  const std::int64_t slabs =
      std::min(capacity / (length * inner), std::max(spread, ceil_div(banks, inner)));
  const std::int64_t pad_shift = std::ranges::min(
      {31, 5, 6}, {}, [&](std::int64_t shift) { return bank_conflicts(*this, shift); });
  operands.apply(step, short_threads(builder), capacity, true);
  step.param("outer", outer)
      .param("length", length)
      .param("inner", inner)
      .param("slabs", slabs)
      .param("pad_shift", pad_shift)
      .launch(ceil_div(outer, slabs));
}

}  // namespace upsweep::plan
