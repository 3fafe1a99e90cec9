#pragma once

// Operator calls on host arrays, as the subcommands make them.

#include <span>
#include <string>
#include <vector>

#include "api/call.hpp"
#include "cli/commands.hpp"
#include "formats/checks.hpp"

namespace upsweep::cli {

using formats::Arrays;
using formats::bytes_moved;
using formats::bytes_to_check;

/// A case with the operator and settings of the command line, and no inputs yet.
formats::Case case_of(const OperatorArguments& arguments);

/// Operands that point into `arrays`.
template <class Operand>
std::vector<Operand> operands_of(const Arrays& arrays) {
  std::vector<Operand> operands;
  operands.reserve(arrays.size());
  for (const formats::Array& array : arrays) operands.emplace_back(array.view());
  return operands;
}

/// `variant`, if given, gets the name of the kernel that ran.
void run_into(const Device& device, const formats::Case& c, const Arrays& inputs,
              const Arrays& outputs, std::string* variant = nullptr);

}  // namespace upsweep::cli
