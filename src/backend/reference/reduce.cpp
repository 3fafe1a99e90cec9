#include <algorithm>
#include <vector>

#include "backend/reference/reference.hpp"
#include "backend/reference/rules.hpp"
#include "backend/reference/walk.hpp"

namespace upsweep::reference {
namespace {

using ops::Role;
using ops::Rule;

template <class T>
void reduce_floats(const ops::ReduceProblem& p, const ops::HostOperands& operands) {
  using W = Widened<T>;
  const T* x = operands.as<T>(Role::input);

  // LogSumExp takes out each lane's largest value, so that no term overflows.
  std::vector<W> shifts;
  if (p.rule == Rule::log_sum_exp) {
    shifts.assign(p.lanes, identity<W>(Rule::max));
    walk(p, [&](std::int64_t from, std::int64_t lane) {
      shifts[lane] = combine(Rule::max, shifts[lane], W(x[from]));
    });
    std::ranges::replace_if(shifts, [](W shift) { return !std::isfinite(shift); }, W{0});
  }

  std::vector<W> totals(p.lanes, identity<W>(p.rule));
  walk(p, [&](std::int64_t from, std::int64_t lane) {
    W term(x[from]);
    if (p.rule == Rule::l1) term = std::abs(term);
    if (p.rule == Rule::l2 || p.rule == Rule::sum_square) term = term * term;
    if (p.rule == Rule::log_sum_exp) term = std::exp(term - shifts[lane]);
    totals[lane] = combine(p.rule, totals[lane], term);
  });

  for (std::int64_t lane = 0; lane < p.lanes; ++lane) {
    W result = totals[lane];
    if (p.length == 0 && result == 0) result = 0;  // An empty sum is +0.
    if (p.rule == Rule::mean) result = result / static_cast<W>(p.length);
    if (p.rule == Rule::l2) result = std::sqrt(result);
    if (p.rule == Rule::log_sum) result = std::log(result);
    if (p.rule == Rule::log_sum_exp) result = std::log(result) + shifts[lane];
    store<T>(p.output_type, operands[Role::output], lane, result);
  }
}

__extension__ using Exact = __int128;

/// Beyond 2^65 only the sign matters, since the result will be clamped to 64 bits or fewer.
Exact saturating_product(Exact a, Exact b) {
  constexpr Exact huge = Exact{1} << 65;
  Exact product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return (a < 0) == (b < 0) ? huge : -huge;
  return std::clamp(product, -huge, huge);
}

template <class T>
void reduce_integers(const ops::ReduceProblem& p, const ops::HostOperands& operands) {
  const T* x = operands.as<T>(Role::input);
  std::vector<Exact> totals(p.lanes, identity<T>(p.rule));
  walk(p, [&](std::int64_t from, std::int64_t lane) {
    const Exact value = +x[from];
    Exact& total = totals[lane];
    switch (p.rule) {
      case Rule::product: total = saturating_product(total, value); break;
      case Rule::min: total = std::min(total, value); break;
      case Rule::max: total = std::max(total, value); break;
      case Rule::l1: total += value < 0 ? -value : value; break;
      case Rule::sum_square: total += saturating_product(value, value); break;
      default: total += value;
    }
  });

  const Exact lowest = +std::numeric_limits<T>::lowest();
  const Exact highest = p.type == DType::boolean ? 1 : std::numeric_limits<T>::max();
  for (std::int64_t lane = 0; lane < p.lanes; ++lane) {
    const Exact result =
        p.rule == Rule::mean && p.length > 0 ? totals[lane] / p.length : totals[lane];
    operands.as<T>(Role::output)[lane] = static_cast<T>(std::clamp(result, lowest, highest));
  }
}

}  // namespace

void run(const ops::ReduceProblem& problem, const ops::HostOperands& operands) {
  visit_dtype(problem.type, [&]<class T>(T) {
    if constexpr (Floating<T>) {
      reduce_floats<T>(problem, operands);
    } else {
      reduce_integers<T>(problem, operands);
    }
  });
}

}  // namespace upsweep::reference
