#include "backend/webgpu/plan/rules/accumulator.hpp"

#include <bit>

#include "core/fail.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

using ops::Rule;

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

Accumulator float_accumulator(Accumulator accumulator, bool serial) {
  accumulator.rounds = true;
  accumulator.exact = serial && accumulator.rule != Rule::log_sum_exp;
  accumulator.has_advance4 = !accumulator.exact && accumulator.rule != Rule::affine;
  switch (accumulator.rule) {
    case Rule::product: return sized(accumulator, "rules/float_product", serial ? 1 : 4);
    case Rule::affine: return sized(accumulator, "rules/affine", 2);
    case Rule::log_sum_exp: return sized(accumulator, "rules/log_sum_exp", 2, 4);
    default: return sized(accumulator, "rules/float_sum", 1, serial ? 1 : 2);
  }
}

}  // namespace

Accumulator wrapping_accumulator(Rule rule, DType type, DType output_type, bool serial) {
  if (type == DType::float64 && rule != Rule::last) {
    fail(ErrorCode::unsupported, "WebGPU has no float64 arithmetic: use the CPU, or float32");
  }
  const Accumulator accumulator{rule, type, output_type};
  const std::int64_t words = bytes_of(type) == 8 ? 2 : 1;
  if (rule == Rule::min || rule == Rule::max) return sized(accumulator, "rules/extremum", words);
  if (rule == Rule::last || !is_float(type)) return sized(accumulator, "rules/wrapping", words);
  return float_accumulator(accumulator, serial);
}

Accumulator reducing_accumulator(const ops::ReduceProblem& p) {
  Accumulator accumulator = wrapping_accumulator(p.rule, p.type, p.output_type, p.serial);
  accumulator.count = p.length;
  if (is_float(p.type) || p.rule == Rule::min || p.rule == Rule::max) return accumulator;
  const bool wide = bytes_of(p.type) == 8;
  if (p.rule == Rule::product) return sized(accumulator, "rules/integer_product", wide ? 4 : 2);
  return sized(accumulator, "rules/integer_sum", wide || p.length >= std::int64_t{1} << 31 ? 4 : 2);
}

void Accumulator::apply(DispatchBuilder& dispatch, std::int64_t width, const Target& target) const {
  // Replacement only moves bits, so it leaves them as they are stored.
  const bool opaque = rule == Rule::last && type == output_type;
  const auto name = [&](DType of) { return std::string(opaque ? "bits" : name_of(of)); };
  dispatch.include("common/element").include("rules/accumulator").include(file);
  dispatch.define("rule", std::string(ops::name_of(rule)))
      .define("type", name(type))
      .define("output_type", name(output_type))
      .define("bits", 8 * bytes_of(type))
      .define("float", is_float(type) && !opaque)
      .define("signed", is_signed_integer(type) && !opaque)
      .define("exact", exact)
      .define("has_advance4", has_advance4)
      .define("compensated", carry_words > acc_words)
      .define("acc", vector_type(acc_words))
      .define("acc_words", acc_words)
      .define("carry", vector_type(carry_words))
      .define("width", width)
      .define("rounds_to_even", target.arithmetic.rounds_to_even)
      .define("fuses", target.arithmetic.fuses)
      .define("converts_halves", target.arithmetic.converts_halves);
  if (rule == Rule::mean) {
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
