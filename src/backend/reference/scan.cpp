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

  std::vector<W> states(p.sequences(), identity<W>(p.rule));
  std::vector<std::uint8_t> started(p.sequences(), 0);
  for (std::int64_t sequence = 0; p.has_state && sequence < p.sequences(); ++sequence) {
    states[sequence] = load(Role::initial_state, sequence);
  }

  walk(p, [&](std::int64_t sequence, std::int64_t from, std::int64_t to) {
    W& state = states[sequence];
    const W before = started[sequence] != 0 ? state : empty_total<W>(p.rule);
    if (p.rule == Rule::affine) {
      state = combine(Rule::product, load(Role::coefficient, from), state);
    }
    state = combine(p.rule, state, load(Role::input, from));
    started[sequence] = 1;
    store<T>(p.output_type, operands[Role::output], to, p.exclusive ? before : state);
  });

  for (std::int64_t sequence = 0; p.has_state && sequence < p.sequences(); ++sequence) {
    store<T>(p.output_type, operands[Role::final_state], sequence, states[sequence]);
  }
}

}  // namespace

void run(const ops::ScanProblem& problem, const ops::HostOperands& operands) {
  visit_dtype(problem.type, [&]<class T>(T) { scan<T>(problem, operands); });
}

}  // namespace upsweep::reference
