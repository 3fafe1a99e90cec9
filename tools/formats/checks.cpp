#include "formats/checks.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/reference/reference.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "formats/machine.hpp"
#include "formats/text.hpp"
#include "verify/verify.hpp"

namespace upsweep::formats {
namespace {

using ops::Role;

bool close_enough(double got, double expected, const Tolerance& tolerance) {
  if (got == expected || (std::isnan(got) && std::isnan(expected))) return true;
  return std::isfinite(expected) &&
         std::abs(got - expected) <= tolerance.absolute + tolerance.relative * std::abs(expected);
}

std::optional<std::int64_t> first_difference(const Array& got, const Array& expected,
                                             const Tolerance& tolerance) {
  if (std::memcmp(got.bytes(), expected.bytes(), got.view().byte_size()) == 0) return std::nullopt;
  const DType type = got.dtype();
  const std::int64_t width = bytes_of(type);
  for (std::int64_t i = 0; i < got.size(); ++i) {
    const bool same =
        is_float(type)
            ? close_enough(element_as_double(type, got.bytes(), i),
                           element_as_double(type, expected.bytes(), i), tolerance)
            : std::memcmp(got.bytes() + i * width, expected.bytes() + i * width, width) == 0;
    if (!same) return i;
  }
  return std::nullopt;
}

std::optional<Array> stated_values(const std::optional<Expectation>& expected, DType type,
                                   const Shape& shape) {
  if (!expected) return std::nullopt;
  const TensorSpec& spec = expected->tensor;
  if (spec.dtype != type || spec.shape != shape) {
    fail_argument("the case expects {} {}, but the result is {} {}", name_of(spec.dtype),
                  to_string(spec.shape), name_of(type), to_string(shape));
  }
  return expected->has_data ? std::optional(generate(spec)) : std::nullopt;
}

ops::HostOperands operands_of(const Case& c, const Arrays& inputs, const Arrays& outputs) {
  ops::HostOperands operands;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    operands[c.op->inputs[i].role] = inputs[i].bytes();
  for (std::size_t i = 0; i < outputs.size(); ++i)
    operands[c.op->outputs[i].role] = outputs[i].bytes();
  return operands;
}

ops::ByRole<ops::OperandSize> sizes_of(const ops::Lowered& call) {
  auto sizes = ops::operand_sizes(call.problem);
  if (call.has_positions()) sizes[Role::positions] = {DType::int64, sizes[Role::output].elements};
  return sizes;
}

}  // namespace

Arrays empty_outputs(const Case& c) {
  const ops::Lowered lowered = c.lower();
  Arrays outputs;
  for (const ops::Port& port : lowered.outputs) {
    const Shape& shape = lowered.shape_of(port);
    outputs.push_back(
        Array(lowered.type_of(port), shape).viewed_as(shape, lowered.strides_of(port)));
  }
  return outputs;
}

void poison(const Arrays& arrays) {
  for (const Array& array : arrays) {
    std::memset(array.bytes(), 0x5b, array.view().byte_size());
  }
}

double bytes_to_check(const ops::Lowered& call) {
  const ops::Problem& problem = call.problem;
  const auto sizes = sizes_of(call);
  // The reference has outputs of its own.
  auto bytes = static_cast<double>(sizes[Role::output].bytes() + sizes[Role::positions].bytes());
  for (const ops::OperandSize& size : sizes.items) bytes += static_cast<double>(size.bytes());
  for (const ops::StagedOperand& staged : call.staged) {
    const auto copy = ops::operand_sizes(staged.copy);
    bytes += static_cast<double>(std::max(copy[Role::input].bytes(), copy[Role::output].bytes()));
  }

  // The reference keeps a running value for each sequence, and the wide oracle several.
  std::int64_t sequences = sizes[Role::output].elements;
  bool is_serial = false;
  std::visit(
      [&]<class Problem>(const Problem& p) {
        if constexpr (requires { p.serial; }) is_serial = p.serial;
        if constexpr (std::is_same_v<Problem, ops::ScanProblem>) {
          if (p.size() > 0) sequences = p.sequences();
        } else if constexpr (std::is_same_v<Problem, ops::SegmentProblem>) {
          sequences = std::min(sequences, p.whole.sequences());
        }
      },
      problem);
  const double each = !is_float(sizes[Role::input].type)                      ? 16
                      : is_serial || ops::rule_of(problem) == ops::Rule::last ? 8
                                                                              : 64;
  // A tree's terms, and a widened input, are held whole: up to 8 bytes for each element.
  const bool holds_terms = !std::holds_alternative<ops::ScatterProblem>(problem);
  if (holds_terms) bytes += 8 * static_cast<double>(sizes[Role::input].elements);
  return bytes + each * static_cast<double>(sequences);
}

std::int64_t bytes_moved(const ops::Lowered& call, bool in_place) {
  auto sizes = sizes_of(call);
  if (in_place && std::holds_alternative<ops::ScatterProblem>(call.problem)) {
    sizes[Role::input] = {};
    sizes[Role::output].elements =
        std::min(sizes[Role::output].elements, sizes[Role::updates].elements);
  }
  std::int64_t bytes = 0;
  for (const ops::OperandSize& size : sizes.items) bytes += size.bytes();
  return bytes;
}

std::string workload_fault(const Case& c, const Arrays& inputs, const Arrays& outputs) {
  const ops::Lowered lowered = c.lower();
  const std::optional<verify::Mismatch> wrong =
      verify::check_call(lowered, operands_of(c, inputs, outputs));
  if (!wrong) return "";
  const ops::Port& port = *std::ranges::find(c.op->outputs, wrong->role, &ops::Port::role);
  const std::string where = lowered.strides_of(port).empty() && lowered.staged.empty()
                                ? position_text(lowered.shape_of(port), wrong->position)
                                : fmt::format(" at element {} in memory", wrong->position);
  return fmt::format("{}{} is {}, but the reference gives {}", port.name, where, wrong->got,
                     wrong->expected);
}

Trial::Trial(const Case& c) : case_(c) {
  if (!c.fault.empty()) fail_argument("{}", c.fault);
  const ops::Lowered lowered = c.lower();
  check_memory(bytes_to_check(lowered), "the case");
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    inputs_.push_back(within(c.op->inputs[i].name, [&] { return generate(c.inputs[i]); }));
  }
  for (std::size_t i = 0; i < c.outputs.size(); ++i) {
    const ops::Port& port = c.op->outputs[i];
    stated_.push_back(within(port.name, [&] {
      return stated_values(c.outputs[i], lowered.type_of(port), lowered.shape_of(port));
    }));
  }
}

std::string Trial::fault_in(const Arrays& outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::string fault = fault_in(i, outputs[i]);
    if (!fault.empty()) return fault;
  }
  return "";
}

const Array& Trial::reference(std::size_t output) {
  if (reference_.empty()) {
    Arrays outputs = empty_outputs(case_);
    reference::run_call(case_.lower(), operands_of(case_, inputs_, outputs));
    reference_ = std::move(outputs);
  }
  return reference_[output];
}

std::string Trial::fault_in(std::size_t output, const Array& got) {
  const double usual = is_half(got.dtype()) ? 1e-3 : 1e-6;
  const auto& expectation = case_.outputs[output];
  const Tolerance tolerance =
      (expectation ? expectation->tolerance : std::nullopt).value_or(Tolerance{usual, usual});
  const std::optional<Array>& stated = stated_[output];
  const Array& expected = stated ? *stated : reference(output);
  const std::optional<std::int64_t> at = first_difference(got, expected, tolerance);
  if (!at) return "";

  const auto element = [&](std::int64_t position) {
    return fmt::format("{}{}", case_.op->outputs[output].name,
                       position_text(got.shape(), position));
  };
  std::string fault = fmt::format(
      "{} is {}, but {} {}", element(*at), element_text(got.view(), *at),
      stated ? "the case states" : "the reference gives", element_text(expected.view(), *at));
  if (is_float(got.dtype())) {
    fault += fmt::format(" (tolerance {}, relative {})", tolerance.absolute, tolerance.relative);
  }
  if (const auto other =
          stated ? first_difference(reference(output), *stated, tolerance) : std::nullopt) {
    fault += fmt::format("; the reference disagrees with the stated values too: its {} is {}",
                         element(*other), element_text(reference(output).view(), *other));
  }
  return fault;
}

}  // namespace upsweep::formats
