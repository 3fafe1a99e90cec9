#include "backend/webgpu/plan/rules.hpp"

#include <bit>

#include "core/fail.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

using ops::Rule;

std::string vector_type(std::int64_t words) {
  return words == 1 ? "u32" : fmt::format("vec{}u", words);
}

Folder sized(Folder folder, std::string_view file, std::int64_t acc_words,
             std::int64_t carry_words = 0) {
  folder.file = file;
  folder.acc_words = acc_words;
  folder.carry_words = std::max(acc_words, carry_words);
  return folder;
}

Folder float_folder(Folder folder, bool serial) {
  folder.rounds = true;
  folder.exact = serial && folder.rule != Rule::log_sum_exp;
  folder.has_advance4 = !folder.exact && folder.rule != Rule::affine;
  switch (folder.rule) {
    case Rule::product: return sized(folder, "rules/float_product", serial ? 1 : 4);
    case Rule::affine: return sized(folder, "rules/affine", 2);
    case Rule::log_sum_exp: return sized(folder, "rules/log_sum_exp", 2, 4);
    default: return sized(folder, "rules/float_sum", 1, serial ? 1 : 2);
  }
}

}  // namespace

Folder wrapping_folder(Rule rule, DType type, DType output_type, bool serial) {
  if (type == DType::float64 && rule != Rule::last) {
    fail(ErrorCode::unsupported, "WebGPU has no float64 arithmetic: use the CPU, or float32");
  }
  const Folder folder{rule, type, output_type};
  const std::int64_t words = bytes_of(type) == 8 ? 2 : 1;
  if (rule == Rule::min || rule == Rule::max) return sized(folder, "rules/extremum", words);
  if (rule == Rule::last || !is_float(type)) return sized(folder, "rules/wrapping", words);
  return float_folder(folder, serial);
}

Folder reducing_folder(const ops::ReduceProblem& p) {
  Folder folder = wrapping_folder(p.rule, p.type, p.output_type, p.serial);
  folder.count = p.length;
  if (is_float(p.type) || p.rule == Rule::min || p.rule == Rule::max) return folder;
  const bool wide = bytes_of(p.type) == 8;
  if (p.rule == Rule::product) return sized(folder, "rules/integer_product", wide ? 4 : 2);
  return sized(folder, "rules/integer_sum", wide || p.length >= std::int64_t{1} << 31 ? 4 : 2);
}

void Folder::apply(Step& step, std::int64_t width, const Target& target) const {
  // Replacement only moves bits, so it leaves them as they are stored.
  const bool opaque = rule == Rule::last && type == output_type;
  const auto name = [&](DType of) { return std::string(opaque ? "bits" : name_of(of)); };
  step.include("common/element").include("rules/interface").include(file);
  step.define("rule", std::string(ops::name_of(rule)))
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
    step.wide_param("count", count)
        .param("divisor", std::bit_cast<std::uint32_t>(divisor))
        .param("reciprocal", std::bit_cast<std::uint32_t>(1 / divisor));
  }
}

void Ends::apply(Step& step, std::int64_t width) const {
  constexpr std::array names = {"nothing", "elements", "carries", "partials"};
  step.define("origin", std::string(names[static_cast<std::size_t>(origin.kind)]));
  step.define("result", std::string(names[static_cast<std::size_t>(result.kind)]));
  step.define("ends_width", width);
  if (origin.kind != End::Kind::nothing) step.tensor("origin", origin.place, width, Access::read);
  if (result.kind != End::Kind::nothing) step.tensor("result", result.place, width, Access::write);
}

}  // namespace upsweep::plan
