#include <algorithm>
#include <vector>

#include "backend/reference/reference.hpp"
#include "backend/reference/scaled_sum.hpp"
#include "backend/reference/sklansky.hpp"
#include "backend/reference/totals.hpp"
#include "backend/reference/walk.hpp"
#include "core/platform/int128.hpp"

namespace upsweep::reference {
namespace {

using ops::Combine;
using ops::Finish;
using ops::Role;
using ops::Rule;

/// Folds `term(position, sequence)` over each sequence, from left to right.
template <class W, class Term>
std::vector<W> fold_in_order(const ops::ReduceProblem& p, Rule rule, const Term& term) {
  ops::ReduceProblem by_rule = p;
  by_rule.rule = rule;
  std::vector<W> results;
  with_totals<W>(by_rule, [&](auto make) {
    std::vector totals(p.sequences, make(p.length == 0 ? empty_total<W>(rule) : identity<W>(rule)));
    walk(p, [&](std::int64_t from, std::int64_t sequence) {
      totals[sequence].fold(rule, term(from, sequence));
    });
    for (const auto& total : totals) results.push_back(W(total.value()));
  });
  return results;
}

/// Sums `term(position, sequence)` over each sequence. Unless that is done in order, each run of
/// reduced axes has a tree of its own, the innermost first.
template <class W, class Term>
std::vector<W> sum(const ops::ReduceProblem& p, const Term& term) {
  if (p.in_order) return fold_in_order<W>(p, Rule::sum, term);
  std::vector<W> values(p.size());
  walk(p, [&](std::int64_t from, std::int64_t sequence) { values[from] = term(from, sequence); });
  std::int64_t width = 1;
  for (std::size_t d = p.extents.rank(); d-- > 0;) {
    const std::int64_t length = p.extents[d];
    if (!p.reduced(d)) width *= length;
    if (!p.reduced(d) || length == 1) continue;
    const std::int64_t outer = extent_product(p.extents, 0, d);
    for (std::int64_t o = 0; o < outer; ++o) {
      W* const rows = values.data() + o * length * width;
      last_prefix_sum(rows, length, width);
      std::copy_n(rows + (length - 1) * width, width, values.data() + o * width);
    }
    values.resize(outer * width);
  }
  return values;
}

/// The greatest `term` of each sequence, or 0 where that is not finite.
template <class W, class Term>
std::vector<W> finite_maxima(const ops::ReduceProblem& p, const Term& term) {
  std::vector<W> maxima = fold_in_order<W>(p, Rule::max, term);
  std::ranges::replace_if(maxima, [](W most) { return !std::isfinite(most); }, W{0});
  return maxima;
}

/// Takes out each sequence's greatest term, so that no exponential overflows.
template <class W, class Term>
std::vector<W> log_sum_exp(const ops::ReduceProblem& p, const Term& term) {
  const std::vector<W> shifts = finite_maxima<W>(p, term);
  std::vector<W> results = sum<W>(p, [&](std::int64_t from, std::int64_t sequence) {
    return std::exp(term(from, sequence) - shifts[sequence]);
  });
  std::ranges::transform(results, shifts, results.begin(),
                         [](W total, W shift) { return std::log(total) + shift; });
  return results;
}

/// Finishes each sum with `plain`, or where it is not finite, a sum of scaled terms with `scaled`.
template <class W, class Term, class Plain, class Scaled>
std::vector<W> finish_sums(const ops::ReduceProblem& p, const Term& term, const Plain& plain,
                           const Scaled& scaled) {
  std::vector<W> results = sum<W>(p, term);
  std::vector<W> scaled_sums;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (p.serial || std::isfinite(results[i])) {
      results[i] = plain(results[i]);
      continue;
    }
    if (scaled_sums.empty()) {
      scaled_sums = sum<W>(p, [&](std::int64_t from, std::int64_t sequence) {
        return scaled_term(term(from, sequence));
      });
    }
    results[i] = scaled(scaled_sums[i]);
  }
  return results;
}

template <class W, class Term>
std::vector<W> mean(const ops::ReduceProblem& p, const Term& term) {
  const auto count = static_cast<W>(p.length);
  const auto plain = [&](W total) { return total / count; };
  return finish_sums<W>(p, term, plain, [&](W total) { return mean_of_scaled(total, count); });
}

template <class W, class Term>
std::vector<W> log_sum(const ops::ReduceProblem& p, const Term& term) {
  const auto plain = [](W total) { return std::log(total); };
  return finish_sums<W>(p, term, plain,
                        [&](W total) { return plain(total) - plain(ops::overflow_scale); });
}

/// The root of a sum of squares. Unless it is serial, each sequence is scaled by a power of two
/// that brings its greatest element near 1, so that only the result can overflow or underflow.
template <class W>
std::vector<W> norm(const ops::ReduceProblem& p, const W* x) {
  std::vector<int> exponents(p.sequences, 0);
  if (!p.serial) {
    const auto magnitude = [&](std::int64_t from, std::int64_t /*sequence*/) {
      return std::abs(x[from]);
    };
    std::ranges::transform(finite_maxima<W>(p, magnitude), exponents.begin(),
                           [](W most) { return most == 0 ? 0 : std::ilogb(most); });
  }
  std::vector<W> results = sum<W>(p, [&](std::int64_t from, std::int64_t sequence) {
    return term_of(p.rule, std::ldexp(x[from], -exponents[sequence]));
  });
  std::ranges::transform(results, exponents, results.begin(), [](W total, int exponent) {
    return std::ldexp(std::sqrt(total), exponent);
  });
  return results;
}

template <class W>
std::vector<W> float_results(const ops::ReduceProblem& p, const W* x) {
  const auto term = [&](std::int64_t from, std::int64_t /*sequence*/) {
    return term_of(p.rule, x[from]);
  };
  const ops::RuleTraits& traits = ops::traits_of(p.rule);
  switch (traits.finish) {
    case Finish::divide_by_count: return mean<W>(p, term);
    case Finish::square_root: return norm(p, x);
    case Finish::logarithm: return log_sum<W>(p, term);
    case Finish::none: break;
  }
  switch (traits.combine) {
    case Combine::add: return sum<W>(p, term);
    case Combine::log_add_exp: return log_sum_exp<W>(p, term);
    case Combine::multiply:
    case Combine::min:
    case Combine::max: return fold_in_order<W>(p, p.rule, term);
    case Combine::affine:
    case Combine::argmin:
    case Combine::argmax:
    case Combine::replace: break;
  }
  ops::fail_rule(p.rule);
}

template <class T>
void reduce_floats(const ops::ReduceProblem& p, const ops::HostOperands& operands) {
  using W = Widened<T>;
  const T* x = operands.as<T>(Role::input);
  std::vector<W> results;
  if constexpr (Half<T>) {
    results = float_results(p, std::vector<W>(x, x + p.size()).data());
  } else {
    results = float_results(p, x);
  }
  for (std::int64_t sequence = 0; sequence < p.sequences; ++sequence)
    store<T>(p.output_type, operands[Role::output], sequence, results[sequence]);
}

using Exact = Int128;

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
    case Combine::argmin:
    case Combine::argmax:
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

template <class T>
void reduce_positions(const ops::ReduceProblem& p, const ops::HostOperands& operands) {
  std::vector bests(p.sequences, BestPosition<Widened<T>>(p.rule, p.select_last));
  std::vector<std::int64_t> seen(p.sequences, 0);
  walk(p, [&](std::int64_t from, std::int64_t sequence) {
    bests[sequence].see(Widened<T>(operands.as<T>(Role::input)[from]), seen[sequence]++);
  });
  std::ranges::transform(bests, operands.as<std::int64_t>(Role::output),
                         &BestPosition<Widened<T>>::position);
}

}  // namespace

void run_family(const ops::ReduceProblem& problem, const ops::HostOperands& operands) {
  if (problem.sequences == 0) return;
  visit_dtype(problem.type, [&]<class T>(T) {
    if (ops::traits_of(problem.rule).gives_positions())
      return reduce_positions<T>(problem, operands);
    if constexpr (Floating<T>) {
      reduce_floats<T>(problem, operands);
    } else {
      reduce_integers<T>(problem, operands);
    }
  });
}

}  // namespace upsweep::reference
