#include "backend/webgpu/plan/rules/accumulator.hpp"

#include <bit>
#include <optional>

#include "core/fail.hpp"
#include "core/types.hpp"
#include "ops/order.hpp"

namespace upsweep::plan {
namespace {

using ops::Combine;
using ops::Finish;
using ops::Term;

std::string vector_type(std::int64_t words) {
  return words == 1 ? "u32" : fmt::format("vec{}u", words);
}

Accumulator sized(Accumulator accumulator, std::string_view file, std::int64_t acc_words,
                  std::int64_t carry_words = 0) {
  accumulator.file = file;
  accumulator.acc_words = acc_words;
  accumulator.carry_words = std::max(acc_words, carry_words);
  return accumulator;
}

// Shaders choose by these three names, and never by a rule's own. They have no branch for a name
// that they do not know, so a step that is not implemented fails to compile.

std::string term_name(const ops::RuleTraits& rule) {
  switch (rule.term) {
    case Term::value: return "value";
    case Term::magnitude: return "magnitude";
    case Term::square: return "square";
  }
  ops::fail_rule(rule.rule);
}

std::string combine_name(const ops::RuleTraits& rule) {
  switch (rule.combine) {
    case Combine::add: return "add";
    case Combine::multiply: return "multiply";
    case Combine::affine: return "affine";
    case Combine::replace: return "replace";
    case Combine::min: return "min";
    case Combine::max: return "max";
    case Combine::log_add_exp: return "log_add_exp";
    case Combine::argmin: return "argmin";
    case Combine::argmax: return "argmax";
  }
  ops::fail_rule(rule.rule);
}

std::string finish_name(const ops::RuleTraits& rule) {
  switch (rule.finish) {
    case Finish::none: return "none";
    case Finish::divide_by_count: return "divide_by_count";
    case Finish::square_root: return "square_root";
    case Finish::logarithm: return "logarithm";
  }
  ops::fail_rule(rule.rule);
}

std::int64_t element_words(DType type) { return bytes_of(type) == 8 ? 2 : 1; }

/// No sum or square of float16 values can leave the normal range of float32.
bool has_full_range(const Accumulator& a) {
  return a.type != DType::float16 || a.rule.combine == Combine::affine;
}

Accumulator float_sum_accumulator(const Accumulator& a) {
  if (a.grouping == Grouping::free) return sized(a, "rules/float_sum", 1, 2);
  if (a.grouping == Grouping::serial || !has_full_range(a)) return sized(a, "rules/float_sum", 1);
  switch (a.rule.finish) {
    case Finish::none: return sized(a, "rules/float_sum", 1);
    case Finish::square_root: return sized(a, "rules/norm", 4);
    case Finish::divide_by_count:
    case Finish::logarithm: return sized(a, "rules/float_sum", 2);
  }
  ops::fail_rule(a.rule.rule);
}

Accumulator float_accumulator(Accumulator a, std::int64_t length) {
  a.rounds = a.rule.rounds();
  a.exact = a.rounds && (a.grouping == Grouping::serial || a.grouping == Grouping::in_order);
  switch (a.rule.combine) {
    case Combine::add: return float_sum_accumulator(a);
    case Combine::multiply:
      a.splits_exponent = !a.exact;
      a.has_advance = a.grouping == Grouping::in_order;
      if (a.grouping == Grouping::tree && length <= ops::float32_product_limit) {
        return sized(a, "rules/scaled_product", 2);
      }
      if (a.splits_exponent) return sized(a, "rules/float_product", 4);
      return sized(a, "rules/short_product", a.grouping == Grouping::serial ? 1 : 2);
    case Combine::affine: return sized(a, "rules/affine", 2);
    case Combine::log_add_exp: return sized(a, "rules/log_sum_exp", 2);
    case Combine::min:
    case Combine::max: return sized(a, "rules/extremum", 1);
    case Combine::replace: return sized(a, "rules/wrapping", element_words(a.type));
    case Combine::argmin:
    case Combine::argmax: break;
  }
  ops::fail_rule(a.rule.rule);
}

/// Sums and products are exact and then clamped for a reduction of `clamped_length` elements.
/// Without one, they wrap.
Accumulator integer_accumulator(Accumulator a, std::optional<std::int64_t> clamped_length) {
  // An exact sum is wider than its terms anyway, so they are widened only if they would not fit.
  const bool terms_fit = clamped_length && a.rule.combine == Combine::add &&
                         (a.rule.term != Term::square || bytes_of(a.type) < 4);
  if (!terms_fit) a.value_bytes = 4 * element_words(a.output_type);
  const std::int64_t words = a.value_bytes / 4;
  switch (a.rule.combine) {
    case Combine::add:
      if (!clamped_length) return sized(a, "rules/wrapping", words);
      return sized(a, "rules/integer_sum", *clamped_length >> 31 != 0 ? 4 : 2 * words);
    case Combine::multiply:
      if (!clamped_length) return sized(a, "rules/wrapping", words);
      return sized(a, "rules/integer_product", 2 * words);
    case Combine::min:
    case Combine::max: return sized(a, "rules/extremum", words);
    case Combine::replace: return sized(a, "rules/wrapping", words);
    case Combine::affine:
    case Combine::argmin:
    case Combine::argmax:
    case Combine::log_add_exp: break;
  }
  ops::fail_rule(a.rule.rule);
}

/// For the rules that hold a position or a count in one word.
void check_countable(std::int64_t length) {
  if (length >= UINT32_MAX) {
    fail(ErrorCode::unsupported, "on WebGPU, this takes an axis of under {} elements, not {}",
         UINT32_MAX, length);
  }
}

Accumulator rule_accumulator(ops::Rule rule, DType type, DType output_type, Grouping grouping,
                             std::int64_t length = 0, bool reduces = false) {
  const auto reduced_length = reduces ? std::optional(length) : std::nullopt;
  const Accumulator a{.rule = ops::traits_of(rule),
                      .type = type,
                      .output_type = output_type,
                      .grouping = grouping,
                      .value_bytes = 4 * element_words(type),
                      .count = reduced_length.value_or(0)};
  if (type == DType::float64 && !a.replaces()) {
    fail(ErrorCode::unsupported, "WebGPU has no float64 arithmetic: use the CPU, or float32");
  }
  if (a.rule.gives_positions()) {
    check_countable(length);
    return sized(a, "rules/position", 2 * element_words(type));
  }
  Accumulator made =
      is_float(type) ? float_accumulator(a, length) : integer_accumulator(a, reduced_length);
  // Only the files for sums take terms and finish totals.
  const bool is_plain = a.rule.term == Term::value && a.rule.finish == Finish::none;
  if (!is_plain && a.rule.combine != Combine::add) ops::fail_rule(rule);
  return made;
}

/// Where the bits of the plain loop are neither promised nor changed by grouping, only short
/// sequences are worth folding in order.
template <class Problem>
Grouping grouping_of(const Problem& p) {
  const ops::RuleTraits& rule = ops::traits_of(p.rule);
  const bool order_shows =
      is_float(p.type) && rule.rounds() && rule.combine != Combine::log_add_exp;
  if (order_shows ? !p.in_order : p.length > ops::short_sequence_limit) return Grouping::tree;
  return p.serial ? Grouping::serial : Grouping::in_order;
}

}  // namespace

Accumulator accumulator_for(const ops::ScanProblem& p) {
  Accumulator made = rule_accumulator(p.rule, p.type, p.output_type, grouping_of(p), p.length);
  made.first_position = p.reverse ? p.length - 1 : 0;
  made.descends = p.reverse;
  made.highest_wins = !p.reverse;
  return made;
}

Accumulator accumulator_for(const ops::ReduceProblem& p) {
  Accumulator made =
      rule_accumulator(p.rule, p.type, p.output_type, grouping_of(p), p.length, true);
  made.highest_wins = p.select_last;
  return made;
}

Accumulator accumulator_for(const ops::ScatterProblem& p) {
  const Grouping unless_serial = p.in_order ? Grouping::in_order : Grouping::free;
  Accumulator made =
      rule_accumulator(p.rule, p.type, p.type, p.serial ? Grouping::serial : unless_serial);
  if (p.rule != ops::Rule::mean) return made;
  check_countable(p.length());
  made.rounds = made.own_count = true;
  return sized(made, "rules/counted_mean", 4);
}

Accumulator moving_accumulator(DType type, DType output_type) {
  return rule_accumulator(ops::Rule::last, type, output_type, Grouping::serial);
}

std::string Accumulator::acc_type() const { return vector_type(acc_words); }

void Accumulator::apply(DispatchBuilder& dispatch, std::int64_t width, const Target& target) const {
  // Replacement only moves bits, so it leaves them as they are stored.
  const bool opaque = replaces() && type == output_type;
  const auto name = [&](DType of) { return std::string(opaque ? "bits" : name_of(of)); };
  dispatch.include("common/element").include("rules/accumulator").include(file);
  dispatch.define("term", term_name(rule))
      .define("combine", combine_name(rule))
      .define("finish", finish_name(rule))
      .define("type", name(type))
      .define("output_type", name(output_type))
      .define("bits", 8 * bytes_of(type))
      .define("value_bits", 8 * value_bytes)
      .define("output_bits", 8 * bytes_of(output_type))
      .define("float", is_float(type) && !opaque)
      .define("signed", is_signed_integer(type) && !opaque)
      .define("output_signed", is_signed_integer(output_type) && !opaque)
      .define("serial", grouping == Grouping::serial && exact)
      .define("exact", exact)
      .define("rounds", rounds)
      .define("has_subnormals", has_full_range(*this))
      .define("sums_floats", sums_floats())
      .define("keeps_scaled_sum", sums_floats() && acc_words == 2)
      .define("splits_exponent", splits_exponent)
      .define("has_advance", has_advance)
      .define("gives_positions", rule.gives_positions())
      .define("counts_items", counts_items())
      .define("own_count", own_count)
      .define("compensated", carry_words > acc_words)
      .define("acc", acc_type())
      .define("acc_words", acc_words)
      .define("carry", vector_type(carry_words))
      .define("width", width)
      .define("rounds_to_even",
              target.arithmetic.rounds_to_even && target.arithmetic.keeps_specials)
      .define("keeps_specials", target.arithmetic.keeps_specials)
      .define("fuses", target.arithmetic.fuses)
      .define("converts_halves", target.arithmetic.converts_halves);
  if (rule.gives_positions()) {
    dispatch.param("first_position", first_position)
        .param("position_stride", descends ? -1 : 1)
        .define("highest_wins", highest_wins);
  }
  if (rule.finish == Finish::divide_by_count && !own_count) {
    const auto divisor = static_cast<float>(count);
    dispatch.wide_param("count", count)
        .param("divisor", std::bit_cast<std::uint32_t>(divisor))
        .param("reciprocal", std::bit_cast<std::uint32_t>(1 / divisor));
  }
}

void CarryInOut::apply(DispatchBuilder& dispatch, std::int64_t width) const {
  constexpr std::array names = {"nothing", "elements", "carries"};
  dispatch.define("carry_in", std::string(names[static_cast<std::size_t>(in.kind)]));
  dispatch.define("carry_out", std::string(names[static_cast<std::size_t>(out.kind)]));
  dispatch.define("carry_width", width);
  if (in.kind != CarryRef::Kind::nothing)
    dispatch.tensor("carry_in", in.ref, width, BindingAccess::read);
  if (out.kind != CarryRef::Kind::nothing)
    dispatch.tensor("carry_out", out.ref, width, BindingAccess::write);
}

}  // namespace upsweep::plan
