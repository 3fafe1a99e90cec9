#pragma once

// The cases that the arguments of `test` and `bench` name.

#include <vector>

#include "cli/commands.hpp"
#include "formats/cases.hpp"

namespace upsweep::cli {

struct CaseSet {
  std::vector<formats::Case> cases;
  /// A file could not be read. It has been reported, and the others are here.
  bool incomplete = false;
};

/// Reads files and directories, then applies `select_cases`.
CaseSet load_cases(const CaseArguments& arguments, formats::Purpose purpose);

/// Keeps the cases that --op and --filter ask for, and applies --order.
void select_cases(const CaseArguments& arguments, std::vector<formats::Case>& cases);

/// Says that no case was found, and which flags may be why.
void note_no_cases(const CaseArguments& arguments);

}  // namespace upsweep::cli
