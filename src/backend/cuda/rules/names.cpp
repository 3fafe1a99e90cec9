#include "backend/cuda/rules/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/cuda/common/params.hpp"
#include "core/arithmetic.hpp"

namespace upsweep::cuda {
namespace {

using ops::Combine;
using ops::Finish;

static_assert(overflow_scale == ops::overflow_scale && least_scaled_term == ops::least_scaled_term);
static_assert(affine_input_limit<float> == ops::affine_input_limit<float> &&
              affine_input_limit<double> == ops::affine_input_limit<double>);
static_assert(max_rank == Shape::max_rank);

/// The last two parameters of `FloatSum` and `ExactSum`, whose enums are numbered as the table's.
std::string sum_parameters(const ops::RuleTraits& traits) {
  return fmt::format("TermOf({}), Finish({})", fmt::underlying(traits.term),
                     fmt::underlying(traits.finish));
}

RuleName over_terms(std::string_view rule, DType type, std::int64_t terms_in_total) {
  return {fmt::format("{}<{}>", rule, term_name(type)), terms_in_total * term_bytes(type)};
}

RuleName float_sum(const ops::RuleTraits& traits, DType type, bool serial) {
  const Finish finish = serial ? Finish::none : traits.finish;
  switch (finish) {
    case Finish::none:
      return {fmt::format("FloatSum<{}, {}>", term_name(type), sum_parameters(traits)),
              term_bytes(type)};
    case Finish::square_root: return over_terms("Norm", type, 2);
    case Finish::divide_by_count:
    case Finish::logarithm:
      return {fmt::format("GuardedSum<{}, Finish({})>", term_name(type), fmt::underlying(finish)),
              2 * term_bytes(type)};
  }
  ops::fail_rule(traits.rule);
}

std::int64_t position_word_bytes(DType type, std::int64_t length) {
  return length < 2 * GiB ? term_bytes(type) : 8;
}

/// Integers wrap at the width of `output`. The last two parameters are for rules that give
/// positions: `last_wins` decides between equal terms.
template <class Problem>
RuleName common_rule(const Problem& p, DType output, Grouping grouping, bool last_wins = false,
                     std::int64_t length = 0) {
  const ops::RuleTraits& traits = ops::traits_of(p.rule);
  const bool loop = grouping == Grouping::loop;
  const auto over_words = [&](std::string_view rule) -> RuleName {
    return {fmt::format("{}<{}>", rule, word_name(term_bytes(output))), term_bytes(output)};
  };
  switch (traits.combine) {
    case Combine::add:
      return is_float(p.type) ? float_sum(traits, p.type, p.serial) : over_words("WrappingSum");
    case Combine::multiply:
      if (!is_float(p.type)) return over_words("WrappingProduct");
      if (!loop) return {over_terms("LongProduct", p.type, 1).type, 16};
      return p.serial ? over_terms("SerialProduct", p.type, 1)
                      : over_terms("ShortProduct", p.type, 2);
    case Combine::affine:
      return loop ? over_terms("Recurrence", p.type, 1) : over_terms("Affine", p.type, 2);
    case Combine::replace: return over_words("Last");
    case Combine::min: return over_terms("Minimum", p.type, 1);
    case Combine::max: return over_terms("Maximum", p.type, 1);
    case Combine::log_add_exp:
      return {fmt::format("LogSumExp<{}, {}>", term_name(p.type),
                          std::is_same_v<Problem, ops::ScanProblem>),
              2 * term_bytes(p.type)};
    case Combine::argmin:
    case Combine::argmax: {
      const std::int64_t bytes = position_word_bytes(p.type, length);
      return {fmt::format("BestPosition<{}, {}, {}, {}>", term_name(p.type), traits.seeks_least(),
                          last_wins, word_name(bytes)),
              2 * bytes};
    }
  }
  ops::fail_rule(p.rule);
}

}  // namespace

std::string element_name(DType type) {
  if (is_half(type)) return type == DType::float16 ? "Half" : "BFloat";
  if (is_float(type)) return type == DType::float32 ? "float" : "double";
  return fmt::format("{}{}", is_signed_integer(type) ? 'i' : 'u', 8 * bytes_of(type));
}

std::string value_name(DType type) { return type == DType::boolean ? "Bool" : element_name(type); }

std::string word_name(std::int64_t bytes) {
  return bytes == 16 ? "Vector<u32, 4>" : fmt::format("u{}", 8 * bytes);
}

std::string term_name(DType type) {
  if (bytes_of(type) >= 4) return element_name(type);
  return is_half(type) ? "float" : is_signed_integer(type) ? "i32" : "u32";
}

std::int64_t term_bytes(DType type) { return std::max<std::int64_t>(bytes_of(type), 4); }

std::string RuleName::text() const { return fmt::format("Sized<{}, {}>", type, total_bytes); }

RuleName rule_name(const ops::ScanProblem& p, Grouping grouping) {
  return common_rule(p, p.output_type, grouping, !p.reverse, p.length);
}

RuleName rule_name(const ops::ReduceProblem& p, Grouping grouping) {
  const ops::RuleTraits& traits = ops::traits_of(p.rule);
  if (!is_float(p.type) && traits.combine == Combine::add) {
    return {fmt::format("ExactSum<{}, {}>", term_name(p.type), sum_parameters(traits)), 16};
  }
  if (!is_float(p.type) && traits.combine == Combine::multiply) {
    return {over_terms("ExactProduct", p.type, 1).type, 16};
  }
  return common_rule(p, p.output_type, grouping, p.select_last, p.length);
}

RuleName rule_name(const ops::ScatterProblem& p, Grouping grouping) {
  if (p.rule == ops::Rule::mean && !is_float(p.type))
    return {over_terms("FlooredMean", p.type, 1).type, 16};
  return common_rule(p, p.type, grouping);
}

RuleName first_within_limit(ops::Rule rule, DType type, std::int64_t length) {
  const std::int64_t bytes = position_word_bytes(type, length);
  return {fmt::format("FirstWithinLimit<{}, {}, {}, {}>", element_name(type), term_name(type),
                      ops::traits_of(rule).seeks_least(), word_name(bytes)),
          2 * bytes};
}

}  // namespace upsweep::cuda
