#include <algorithm>
#include <vector>

#include "backend/reference/reference.hpp"
#include "backend/reference/rules.hpp"
#include "backend/reference/walk.hpp"

namespace upsweep::reference {
namespace {

using ops::Combine;
using ops::Finish;
using ops::Role;
using ops::Rule;

template <class W>
W finish(const ops::ReduceProblem& p, W total) {
  switch (ops::traits_of(p.rule).finish) {
    case Finish::none: return total;
    case Finish::divide_by_count: return total / static_cast<W>(p.length);
    case Finish::square_root: return std::sqrt(total);
    case Finish::logarithm: return std::log(total);
  }
  ops::fail_rule(p.rule);
}

template <class T>
void reduce_floats(const ops::ReduceProblem& p, const ops::HostOperands& operands) {
  using W = Widened<T>;
  const T* x = operands.as<T>(Role::input);

  // LogSumExp takes out each sequence's largest value, so that no term overflows.
  const bool exponential = ops::traits_of(p.rule).combine == Combine::log_add_exp;
  std::vector<W> shifts;
  if (exponential) {
    shifts.assign(p.sequences, identity<W>(Rule::max));
    walk(p, [&](std::int64_t from, std::int64_t sequence) {
      shifts[sequence] = combine(Rule::max, shifts[sequence], W(x[from]));
    });
    std::ranges::replace_if(shifts, [](W shift) { return !std::isfinite(shift); }, W{0});
  }

  std::vector<W> totals(p.sequences, p.length == 0 ? empty_total<W>(p.rule) : identity<W>(p.rule));
  walk(p, [&](std::int64_t from, std::int64_t sequence) {
    const W term = term_of(p.rule, W(x[from]));
    totals[sequence] =
        combine(p.rule, totals[sequence], exponential ? std::exp(term - shifts[sequence]) : term);
  });

  for (std::int64_t sequence = 0; sequence < p.sequences; ++sequence) {
    const W total = totals[sequence];
    const W result = finish(p, exponential ? std::log(total) + shifts[sequence] : total);
    store<T>(p.output_type, operands[Role::output], sequence, result);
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

Exact exact_term(Rule rule, Exact element) {
  switch (ops::traits_of(rule).term) {
    case ops::Term::value: return element;
    case ops::Term::magnitude: return element < 0 ? -element : element;
    case ops::Term::square: return saturating_product(element, element);
  }
  ops::fail_rule(rule);
}

Exact exact_combine(Rule rule, Exact total, Exact term) {
  switch (ops::traits_of(rule).combine) {
    case Combine::add: return total + term;
    case Combine::multiply: return saturating_product(total, term);
    case Combine::min: return std::min(total, term);
    case Combine::max: return std::max(total, term);
    case Combine::affine:
    case Combine::replace:
    case Combine::log_add_exp: break;
  }
  ops::fail_rule(rule);
}

Exact exact_finish(const ops::ReduceProblem& p, Exact total) {
  switch (ops::traits_of(p.rule).finish) {
    case Finish::none: return total;
    case Finish::divide_by_count: return p.length > 0 ? total / p.length : 0;
    case Finish::square_root:
    case Finish::logarithm: break;
  }
  ops::fail_rule(p.rule);
}

template <class T>
void reduce_integers(const ops::ReduceProblem& p, const ops::HostOperands& operands) {
  const T* x = operands.as<T>(Role::input);
  std::vector<Exact> totals(p.sequences, identity<T>(p.rule));
  walk(p, [&](std::int64_t from, std::int64_t sequence) {
    totals[sequence] = exact_combine(p.rule, totals[sequence], exact_term(p.rule, +x[from]));
  });

  const Exact lowest = +std::numeric_limits<T>::lowest();
  const Exact highest = p.type == DType::boolean ? 1 : std::numeric_limits<T>::max();
  for (std::int64_t sequence = 0; sequence < p.sequences; ++sequence) {
    const Exact result = exact_finish(p, totals[sequence]);
    operands.as<T>(Role::output)[sequence] = static_cast<T>(std::clamp(result, lowest, highest));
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
