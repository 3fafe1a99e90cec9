#include <algorithm>
#include <utility>
#include <vector>

#include "backend/reference/reference.hpp"
#include "backend/reference/sklansky.hpp"
#include "backend/reference/totals.hpp"
#include "backend/reference/walk.hpp"

namespace upsweep::reference {
namespace {

using ops::Role;
using ops::Rule;

template <class T, class MakeTotal>
void scan_in_order(const ops::ScanProblem& p, const ops::HostOperands& operands, MakeTotal make) {
  using W = Widened<T>;
  const auto load = [&](Role role, std::int64_t at) { return W(operands.as<T>(role)[at]); };

  // A bool is stored as a byte, but its greatest value is 1.
  const W nothing = p.type == DType::boolean && p.rule == Rule::min ? W{1} : identity<W>(p.rule);
  std::vector totals(p.sequences(), make(nothing));
  std::vector<std::uint8_t> started(p.sequences(), 0);
  for (std::int64_t sequence = 0; p.has_state && sequence < p.sequences(); ++sequence) {
    totals[sequence] = make(load(Role::initial_state, sequence));
  }

  walk(p, [&](std::int64_t sequence, std::int64_t from, std::int64_t to) {
    auto& total = totals[sequence];
    // An empty sum is +0.
    W before = p.exclusive ? W(total.value()) : W{0};
    if (std::exchange(started[sequence], 1) == 0) before += W{0};
    if (p.rule == Rule::affine)
      total.fold(Rule::product, load(Role::coefficient, coefficient_at(p, sequence, from)));
    total.fold(p.rule, load(Role::input, from));
    store<T>(p.output_type, operands[Role::output], to, p.exclusive ? before : W(total.value()));
  });

  for (std::int64_t sequence = 0; p.has_state && sequence < p.sequences(); ++sequence) {
    store<T>(p.output_type, operands[Role::final_state], sequence, W(totals[sequence].value()));
  }
}

template <class T>
void scan_by_tree(const ops::ScanProblem& p, const ops::HostOperands& operands) {
  using W = Widened<T>;
  std::vector<W> sums(p.size());  // In scan order, which is the order of the walk.
  W* next = sums.data();
  walk(p, [&](std::int64_t /*sequence*/, std::int64_t from, std::int64_t /*to*/) {
    *next++ = W(operands.as<T>(Role::input)[from]);
  });

  for (std::int64_t outer = 0; outer < p.outer; ++outer) {
    W* const rows = sums.data() + outer * p.length * p.inner;
    prefix_sums(rows, p.length, p.inner);
    for (std::int64_t i = 0; p.has_state && i < p.inner; ++i) {
      const std::int64_t sequence = outer * p.inner + i;
      const W state(operands.as<T>(Role::initial_state)[sequence]);
      for (std::int64_t step = 0; step < p.length; ++step) rows[step * p.inner + i] += state;
      store<T>(p.output_type, operands[Role::final_state], sequence,
               rows[(p.length - 1) * p.inner + i]);
    }
    if (p.exclusive) {
      std::shift_right(rows, rows + p.length * p.inner, p.inner);
      std::fill_n(rows, p.inner, W{0});
    }
  }

  next = sums.data();
  walk(p, [&](std::int64_t /*sequence*/, std::int64_t /*from*/, std::int64_t to) {
    store<T>(p.output_type, operands[Role::output], to, *next++);
  });
}

template <class T>
void scan_positions(const ops::ScanProblem& p, const ops::HostOperands& operands) {
  std::vector bests(p.sequences(), BestPosition<Widened<T>>(p.rule, true));
  walk(p, [&](std::int64_t sequence, std::int64_t from, std::int64_t to) {
    auto& best = bests[sequence];
    const std::int64_t before = best.position();
    best.see(Widened<T>(operands.as<T>(Role::input)[from]), from / p.inner % p.length);
    operands.as<std::int64_t>(Role::output)[to] = p.exclusive ? before : best.position();
  });
}

}  // namespace

void run_family(const ops::ScanProblem& p, const ops::HostOperands& operands) {
  if (p.sequences() == 0 || (p.length == 0 && !p.has_state)) return;
  visit_dtype(p.type, [&]<class T>(T) {
    if (ops::traits_of(p.rule).gives_positions()) return scan_positions<T>(p, operands);
    if constexpr (Floating<T>) {
      if (ops::traits_of(p.rule).combine == ops::Combine::add && !p.in_order)
        return scan_by_tree<T>(p, operands);
    }
    with_totals<Widened<T>>(p, [&](auto make) { scan_in_order<T>(p, operands, make); });
  });
}

}  // namespace upsweep::reference
