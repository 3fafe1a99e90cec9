#include <vector>

#include "backend/reference/reference.hpp"
#include "backend/reference/rules.hpp"
#include "backend/reference/walk.hpp"

namespace upsweep::reference {
namespace {

using ops::Role;
using ops::Rule;

template <class T>
void scan(const ops::ScanProblem& p, const ops::HostOperands& operands) {
  using W = Widened<T>;
  if (p.size() == 0 && !p.has_state) return;
  const auto load = [&](Role role, std::int64_t at) { return W(operands.as<T>(role)[at]); };

  std::vector<W> states(p.lanes(), identity<W>(p.rule));
  std::vector<std::uint8_t> started(p.lanes(), 0);
  for (std::int64_t lane = 0; p.has_state && lane < p.lanes(); ++lane) {
    states[lane] = load(Role::initial_state, lane);
  }

  walk(p, [&](std::int64_t lane, std::int64_t from, std::int64_t to) {
    W& state = states[lane];
    const W before = started[lane] != 0 ? state : W(p.rule == Rule::product ? 1 : 0);
    if (p.rule == Rule::affine) {
      state = combine(Rule::product, load(Role::coefficient, from), state);
    }
    state = combine(p.rule, state, load(Role::input, from));
    started[lane] = 1;
    store<T>(p.output_type, operands[Role::output], to, p.exclusive ? before : state);
  });

  for (std::int64_t lane = 0; p.has_state && lane < p.lanes(); ++lane) {
    store<T>(p.output_type, operands[Role::final_state], lane, states[lane]);
  }
}

}  // namespace

void run(const ops::ScanProblem& problem, const ops::HostOperands& operands) {
  visit_dtype(problem.type, [&]<class T>(T) { scan<T>(problem, operands); });
}

}  // namespace upsweep::reference
