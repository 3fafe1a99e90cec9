#pragma once

// A rule says how a sequence of elements becomes one value, in three steps: each element becomes a
// term, the terms are combined, and the total is finished. Back ends and the oracle switch over
// those steps with no `default`, so the compiler finds each place that a new one must reach.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace upsweep::ops {

/// An operator is a problem, a rule and an element type. In the order of `rule_table`.
enum class Rule : std::uint8_t {
  sum,
  product,
  affine,
  last,
  min,
  max,
  mean,
  l1,
  l2,
  sum_square,
  log_sum,
  log_sum_exp,
  argmin,
  argmax,
};

enum class Term : std::uint8_t { value, magnitude, square };

enum class Combine : std::uint8_t {
  add,
  multiply,
  affine,   ///< state = coefficient * state + input
  replace,  ///< The later value replaces the earlier.
  min,
  max,
  log_add_exp,  ///< log(exp(a) + exp(b))
  /// These keep the position of a term, which is their result. NaN wins, and -0 equals +0.
  argmin,
  argmax,
};

enum class Finish : std::uint8_t { none, divide_by_count, square_root, logarithm };

struct RuleTraits {
  Rule rule;
  std::string_view name;
  Term term;
  Combine combine;
  Finish finish;

  /// On floats it rounds, so its result depends on how the terms are grouped.
  constexpr bool rounds() const {
    return combine != Combine::replace && !is_extremum() && !gives_positions();
  }
  constexpr bool is_extremum() const { return combine == Combine::min || combine == Combine::max; }
  constexpr bool gives_positions() const {
    return combine == Combine::argmin || combine == Combine::argmax;
  }
  /// Of the four that choose a term, it chooses the least.
  constexpr bool seeks_least() const {
    return combine == Combine::min || combine == Combine::argmin;
  }
  /// It takes a root, a logarithm or an exponential, whose last bits differ between devices.
  constexpr bool is_approximate() const {
    return combine == Combine::log_add_exp || finish == Finish::square_root ||
           finish == Finish::logarithm;
  }
};

inline constexpr RuleTraits rule_table[] = {
    {Rule::sum, "sum", Term::value, Combine::add, Finish::none},
    {Rule::product, "product", Term::value, Combine::multiply, Finish::none},
    {Rule::affine, "affine", Term::value, Combine::affine, Finish::none},
    {Rule::last, "last", Term::value, Combine::replace, Finish::none},
    {Rule::min, "min", Term::value, Combine::min, Finish::none},
    {Rule::max, "max", Term::value, Combine::max, Finish::none},
    {Rule::mean, "mean", Term::value, Combine::add, Finish::divide_by_count},
    {Rule::l1, "l1", Term::magnitude, Combine::add, Finish::none},
    {Rule::l2, "l2", Term::square, Combine::add, Finish::square_root},
    {Rule::sum_square, "sum_square", Term::square, Combine::add, Finish::none},
    {Rule::log_sum, "log_sum", Term::value, Combine::add, Finish::logarithm},
    {Rule::log_sum_exp, "log_sum_exp", Term::value, Combine::log_add_exp, Finish::none},
    {Rule::argmin, "argmin", Term::value, Combine::argmin, Finish::none},
    {Rule::argmax, "argmax", Term::value, Combine::argmax, Finish::none},
};

constexpr const RuleTraits& traits_of(Rule rule) {
  return rule_table[static_cast<std::size_t>(rule)];
}

constexpr std::string_view name_of(Rule rule) { return traits_of(rule).name; }

static_assert([] {
  for (const RuleTraits& traits : rule_table) {
    if (&traits_of(traits.rule) != &traits) return false;
  }
  return true;
}());

}  // namespace upsweep::ops
