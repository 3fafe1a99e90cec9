#include "backend/cuda/scatter/accumulators.hpp"

#include "backend/cuda/rules/names.hpp"

namespace upsweep::cuda {
namespace {

using ops::Combine;

std::int64_t term_significand(DType type) { return type == DType::float64 ? 53 : 24; }

}  // namespace

std::int64_t term_precision(std::int64_t terms) { return 62 - bit_width(terms); }

/// Each term is rounded by up to 2^-precision of the largest. There must be enough words to keep
/// all of that together within half of the promised 64 u.
std::int64_t fixed_point_words(DType type, std::int64_t terms) {
  return ceil_div(bit_width(terms) + term_significand(type) - 5,
                  std::max<std::int64_t>(term_precision(terms), 1));
}

bool has_accumulator(const ops::ScatterProblem& p) {
  if (p.rule == ops::Rule::product || needs_loop(p)) return false;
  if (!is_float_sum(p)) return p.rule != ops::Rule::mean;
  constexpr std::int64_t most_words = 4;
  return count_words(p) + fixed_point_words(p.type, p.length()) <= most_words;
}

std::string float_types(const Scatter& scatter) {
  return fmt::format("{}, {}", scatter.element(), term_name(scatter.problem.type));
}

Accumulator::Accumulator(const Scatter& scatter, std::int64_t most_terms, std::int64_t least_words)
    : bytes(term_bytes(scatter.problem.type)),
      broadcast(scatter.problem.update_broadcast),
      excludes_data(scatter.excludes_data) {
  const ops::ScatterProblem& p = scatter.problem;
  const std::string element = scatter.element();
  if (is_float_sum(p)) {
    const std::int64_t half_significand = p.type == DType::float16 ? 11 : 8;
    precision = term_precision(most_terms);
    significand = is_half(p.type) ? half_significand : term_significand(p.type);
    words_needed = fixed_point_words(p.type, most_terms);
    const std::int64_t words = std::max(words_needed, least_words);
    name = fmt::format("FixedPoint{}<{}, {}>", p.rule == ops::Rule::mean ? "Mean" : "Sum",
                       float_types(scatter), words);
    bytes = 8 * (count_words(p) + words);
    return;
  }
  switch (ops::traits_of(p.rule).combine) {
    case Combine::add: name = fmt::format("IntegerSum<{}>", element); return;
    case Combine::min:
    case Combine::max:
      name = fmt::format("GreatestKey<{}, {}>", element, rule_name(p, Grouping::tree).text());
      return;
    case Combine::replace:
      name = fmt::format("LastUpdate<{}, {}>", element, element_name(scatter.offset));
      bytes = 8;
      return;
    case Combine::multiply:
    case Combine::argmin:
    case Combine::argmax:
    case Combine::affine:
    case Combine::log_add_exp: break;
  }
  ops::fail_rule(p.rule);
}

}  // namespace upsweep::cuda
