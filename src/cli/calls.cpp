#include "cli/calls.hpp"

#include <cstring>

#include "core/types.hpp"
#include "formats/settings.hpp"

namespace upsweep::cli {

formats::Case case_of(const OperatorArguments& arguments) {
  formats::Case c{.op = &formats::find_operator(arguments.name)};
  for (const auto& [name, value] : arguments.settings) {
    formats::apply_setting(*c.op, name, value, c.settings);
  }
  return c;
}

Arrays empty_outputs(const formats::Case& c) {
  const ops::Lowered lowered = c.lower();
  Arrays outputs;
  for (const ops::Port& port : c.op->outputs) {
    outputs.emplace_back(lowered.output_type, lowered.shape_of(port));
  }
  return outputs;
}

void poison(const Arrays& arrays) {
  for (const formats::Array& array : arrays) {
    std::memset(array.bytes(), 0x5b, array.view().byte_size());
  }
}

void run_into(const Device& device, const formats::Case& c, const Arrays& inputs,
              const Arrays& outputs, std::string* variant) {
  runtime::run({*c.op, operands_of<Input>(inputs), c.settings, device},
               operands_of<Output>(outputs), variant);
}

double bytes_to_check(const ops::Problem& problem) {
  const auto sizes = ops::operand_sizes(problem);
  double bytes = static_cast<double>(sizes[ops::Role::output].bytes());  // The reference's own.
  for (const ops::OperandSize& size : sizes.items) bytes += static_cast<double>(size.bytes());

  // The reference keeps a running value for each lane, and the wide one several.
  std::int64_t lanes = sizes[ops::Role::output].elements;
  if (const auto* scan = std::get_if<ops::ScanProblem>(&problem); scan && scan->size() > 0) {
    lanes = scan->lanes();
  }
  const double each = std::visit(
      [](const auto& p) {
        if (!is_float(p.type)) return 16.0;
        return p.serial || p.rule == ops::Rule::last ? 8.0 : 64.0;
      },
      problem);
  return bytes + each * static_cast<double>(lanes);
}

}  // namespace upsweep::cli
