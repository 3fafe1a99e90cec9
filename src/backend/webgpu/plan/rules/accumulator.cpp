#include "backend/webgpu/plan/rules/accumulator.hpp"

#include <bit>
#include <optional>

#include "core/fail.hpp"
#include "core/types.hpp"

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

Accumulator float_accumulator(Accumulator a, bool serial) {
  a.rounds = a.rule.rounds();
  switch (a.rule.combine) {
    case Combine::add:
      a.exact = serial;
      a.has_advance4 = !serial;
      return sized(a, "rules/float_sum", 1, serial ? 1 : 2);
    case Combine::multiply:
      a.exact = serial;
      a.has_advance4 = a.splits_exponent = !serial;
      return sized(a, "rules/float_product", serial ? 1 : 4);
    case Combine::affine: a.exact = serial; return sized(a, "rules/affine", 2);
    case Combine::log_add_exp: a.has_advance4 = true; return sized(a, "rules/log_sum_exp", 2, 4);
    case Combine::min:
    case Combine::max: return sized(a, "rules/extremum", 1);
    case Combine::replace: return sized(a, "rules/wrapping", element_words(a.type));
  }
  ops::fail_rule(a.rule.rule);
}

/// Sums and products are exact and then clamped for a reduction of `clamped_length` elements.
/// Without one, they wrap.
Accumulator integer_accumulator(const Accumulator& a, std::optional<std::int64_t> clamped_length) {
  const std::int64_t words = element_words(a.type);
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
    case Combine::log_add_exp: break;
  }
  ops::fail_rule(a.rule.rule);
}

Accumulator accumulator_for(ops::Rule rule, DType type, DType output_type, bool serial,
                            std::optional<std::int64_t> reduced_length) {
  const Accumulator a{.rule = ops::traits_of(rule),
                      .type = type,
                      .output_type = output_type,
                      .count = reduced_length.value_or(0)};
  if (type == DType::float64 && !a.replaces()) {
    fail(ErrorCode::unsupported, "WebGPU has no float64 arithmetic: use the CPU, or float32");
  }
  Accumulator made =
      is_float(type) ? float_accumulator(a, serial) : integer_accumulator(a, reduced_length);
  // Only the files for sums take terms and finish totals.
  const bool is_plain = a.rule.term == Term::value && a.rule.finish == Finish::none;
  if (!is_plain && !made.file.ends_with("_sum")) ops::fail_rule(rule);
  return made;
}

}  // namespace

Accumulator wrapping_accumulator(ops::Rule rule, DType type, DType output_type, bool serial) {
  return accumulator_for(rule, type, output_type, serial, std::nullopt);
}

Accumulator reducing_accumulator(const ops::ReduceProblem& p) {
  return accumulator_for(p.rule, p.type, p.output_type, p.serial, p.length);
}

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
      .define("float", is_float(type) && !opaque)
      .define("signed", is_signed_integer(type) && !opaque)
      .define("exact", exact)
      .define("splits_exponent", splits_exponent)
      .define("has_advance4", has_advance4)
      .define("compensated", carry_words > acc_words)
      .define("acc", vector_type(acc_words))
      .define("acc_words", acc_words)
      .define("carry", vector_type(carry_words))
      .define("width", width)
      .define("rounds_to_even", target.arithmetic.rounds_to_even)
      .define("fuses", target.arithmetic.fuses)
      .define("converts_halves", target.arithmetic.converts_halves);
  if (rule.finish == Finish::divide_by_count) {
    const auto divisor = static_cast<float>(count);
    dispatch.wide_param("count", count)
        .param("divisor", std::bit_cast<std::uint32_t>(divisor))
        .param("reciprocal", std::bit_cast<std::uint32_t>(1 / divisor));
  }
}

void CarryInOut::apply(DispatchBuilder& dispatch, std::int64_t width) const {
  constexpr std::array names = {"nothing", "elements", "carries", "partials"};
  dispatch.define("carry_in", std::string(names[static_cast<std::size_t>(in.kind)]));
  dispatch.define("carry_out", std::string(names[static_cast<std::size_t>(out.kind)]));
  dispatch.define("carry_width", width);
  if (in.kind != CarryRef::Kind::nothing)
    dispatch.tensor("carry_in", in.ref, width, BindingAccess::read);
  if (out.kind != CarryRef::Kind::nothing)
    dispatch.tensor("carry_out", out.ref, width, BindingAccess::write);
}

}  // namespace upsweep::plan
