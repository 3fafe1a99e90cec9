#include "backend/common/segments.hpp"

namespace upsweep::backend {

HostSegments::HostSegments(const ops::SegmentProblem& problem, const ops::HostOperands& operands)
    : p_(problem), operands_(operands) {
  std::int64_t least = 0;
  for (std::int64_t at = 0; at <= p_.segments; ++at) {
    const std::int64_t value = offset(at);
    const std::int64_t most = at == 0 ? 0 : p_.whole.length;
    if (value < (at == p_.segments ? p_.whole.length : least) || value > most)
      ops::fail_index(p_, at, value);
    least = value;
  }
}

ops::Problem HostSegments::problem_of(std::int64_t count, std::int64_t length) const {
  if (p_.reduces) return p_.reduction_of(count, length);
  return p_.scan_of(count, length);
}

ops::HostOperands HostSegments::operands_of(const Segment& segment) const {
  using ops::Role;
  ops::HostOperands own;
  for (const Role role :
       {Role::input, Role::coefficient, Role::initial_state, Role::output, Role::final_state}) {
    if (operands_[role] != nullptr) own[role] = address(role, segment);
  }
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
