#pragma once

// Operator calls on host arrays, as the subcommands make them.

#include <span>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "formats/cases.hpp"
#include "runtime/call.hpp"

namespace upsweep::cli {

using Arrays = std::vector<formats::Array>;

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

Arrays empty_outputs(const formats::Case& c);

/// Fills with a pattern that no right answer is likely to match.
void poison(const Arrays& arrays);

/// `variant`, if given, gets the name of the kernel that ran.
void run_into(const Device& device, const formats::Case& c, const Arrays& inputs,
              const Arrays& outputs, std::string* variant = nullptr);

/// About the most host memory that running a problem and checking it against the reference takes.
double bytes_to_check(const ops::Problem& problem);

}  // namespace upsweep::cli
