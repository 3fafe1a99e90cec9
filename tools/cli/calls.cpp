#include "cli/calls.hpp"

#include "formats/settings.hpp"

namespace upsweep::cli {

formats::Case case_of(const OperatorArguments& arguments) {
  formats::Case c{.op = &formats::find_operator(arguments.name)};
  for (const auto& [name, value] : arguments.settings) {
    formats::apply_setting(*c.op, name, value, c.settings);
  }
  return c;
}

void run_into(const Device& device, const formats::Case& c, const Arrays& inputs,
              const Arrays& outputs, std::string* variant) {
  api::run({*c.op, operands_of<Input>(inputs), c.settings, device}, operands_of<Output>(outputs),
           variant);
}

}  // namespace upsweep::cli
