#include "backend/common/segments.hpp"

#include <algorithm>

namespace upsweep::backend {
namespace {

/// For offsets that start at 0. It has no branch or comparison, so that it vectorizes everywhere.
template <class Offset, class Bits = std::make_unsigned_t<Offset>>
bool never_fall(const Offset* offsets, std::int64_t segments) {
  Bits signs = 0;
#pragma omp simd reduction(| : signs)
  for (std::int64_t i = 0; i < segments; ++i) {
    const auto end = static_cast<Bits>(offsets[i + 1]);
    signs |= end | (end - static_cast<Bits>(offsets[i]));
  }
  return static_cast<Offset>(signs) >= 0;
}

/// As `std::lower_bound`, which would miss the cache at each probe far beyond the answer.
template <class Offset>
const Offset* first_reaching(std::int64_t row, const Offset* from, const Offset* to) {
  constexpr std::int64_t step = 32;
  while (to - from > step && from[step - 1] < row) from += step;
  return std::lower_bound(from, from + std::min<std::int64_t>(to - from, step), row);
}

}  // namespace

HostSegments::HostSegments(const ops::SegmentProblem& problem, const ops::HostOperands& operands)
    : p_(problem), operands_(operands) {
  const bool ascend = p_.offset_type == DType::int32
                          ? never_fall(operands.as<std::int32_t>(ops::Role::indices), p_.segments)
                          : never_fall(operands.as<std::int64_t>(ops::Role::indices), p_.segments);
  if (ascend && offset(0) == 0 && offset(p_.segments) == p_.whole.length) return;
  std::int64_t least = 0;
  for (std::int64_t at = 0; at <= p_.segments; ++at) {
    const std::int64_t value = offset(at);
    const std::int64_t most = at == 0 ? 0 : p_.whole.length;
    if (value < (at == p_.segments ? p_.whole.length : least) || value > most)
      ops::fail_index(p_, at, value);
    least = value;
  }
}

std::int64_t HostSegments::list_ends(const Segment& first, std::int64_t last, std::int64_t rows,
                                     std::int32_t* ends) const {
  const auto list = [&]<class Offset>(const Offset* offsets) {
    const std::int64_t segments = p_.segments;
    const std::int64_t length = p_.whole.length;
    const std::int64_t most = last - first.number;
    const Offset* from = offsets + (first.number - first.slab * segments);
    std::int64_t count = 0;
    for (std::int64_t shift = -first.start; shift < rows && count < most;
         shift += length, from = offsets) {
      const Offset* to = from + std::min<std::int64_t>(most - count, offsets + segments - from);
      // Slabs may be tiny, and then most need no search.
      if (shift + length >= rows) to = first_reaching(rows - shift, from, to);
      const std::int64_t taken = to - from;
#pragma omp simd
      for (std::int64_t i = 1; i < taken; ++i)
        ends[count + i - 1] = static_cast<std::int32_t>(from[i] + shift);
      count += taken;
      ends[count - 1] = static_cast<std::int32_t>(std::min<std::int64_t>(*to + shift, 1 << 30));
    }
    return count;
  };
  return p_.offset_type == DType::int32 ? list(operands_.as<std::int32_t>(ops::Role::indices))
                                        : list(operands_.as<std::int64_t>(ops::Role::indices));
}

ops::Problem HostSegments::problem_of(const Segment& segment) const {
  if (p_.reduces) {
    ops::ReduceProblem reduction = p_.reduction_of(1, segment.length);
    reduction.input_layout = p_.input_layout;
    reduction.input_layout.first = start_in(ops::Role::input, segment);
    return reduction;
  }
  // A row lies within one run, or holds whole runs: all are made of the same trailing axes.
  const auto in_one_row = [&](ops::Broadcast whole) -> ops::Broadcast {
    if (whole.dense()) return whole;
    if (whole.run >= p_.whole.inner) return {.channels = 1};
    return {std::min(whole.channels, p_.whole.inner / whole.run), whole.run};
  };
  ops::ScanProblem scan = p_.scan_of(1, segment.length);
  scan.coefficient_broadcast = in_one_row(p_.whole.coefficient_broadcast);
  scan.state_broadcast = in_one_row(p_.whole.state_broadcast);
  return scan;
}

ops::HostOperands HostSegments::operands_of(const Segment& segment) const {
  using ops::Role;
  ops::HostOperands own;
  for (const Role role :
       {Role::input, Role::coefficient, Role::initial_state, Role::output, Role::final_state}) {
    if (operands_[role] != nullptr) own[role] = address(role, segment);
  }
  if (!p_.input_layout.dense()) own[Role::input] = operands_[Role::input];
  return own;
}

void HostSegments::shift_positions(const Segment& segment, std::int64_t padding) const {
  if (!ops::traits_of(p_.whole.rule).gives_positions()) return;
  auto* positions = reinterpret_cast<std::int64_t*>(address(ops::Role::output, segment));
  const std::int64_t count = (p_.reduces ? 1 : segment.length) * p_.whole.inner;
  for (std::int64_t i = 0; i < count; ++i)
    positions[i] += positions[i] < 0 ? 0 : segment.start - padding;
}

}  // namespace upsweep::backend
