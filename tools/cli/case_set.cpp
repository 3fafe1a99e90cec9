#include "cli/case_set.hpp"

#include <algorithm>
#include <filesystem>

#include "cli/console.hpp"
#include "core/fail.hpp"
#include "formats/settings.hpp"
#include "formats/text.hpp"

namespace upsweep::cli {
namespace {

namespace fs = std::filesystem;
using formats::Purpose;

const ops::Operator* named_operator(const CaseArguments& arguments) {
  return arguments.op.empty() ? nullptr : &formats::find_operator(arguments.op);
}

/// Collections keep test.json and bench.json side by side, and each command passes over the
/// other's.
bool is_wanted(const fs::path& path, Purpose purpose) {
  const std::string name = formats::folded(path.filename().string());
  const std::string other = purpose == Purpose::test ? "bench.json" : "test.json";
  if (name.starts_with('.') || name == other || name.ends_with("." + other)) return false;
  return name.ends_with(".json") || name.ends_with(".jsonc");
}

std::vector<fs::path> files_of(const fs::path& path, Purpose purpose) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (!entry->is_directory(ignored) && is_wanted(*entry, purpose)) files.push_back(*entry);
  }
  if (error) fail_argument("{}: cannot be listed: {}", path.string(), error.message());
  std::ranges::sort(files);
  return files;
}

}  // namespace

CaseSet load_cases(const CaseArguments& arguments, Purpose purpose) {
  const formats::ReadOptions options{purpose, named_operator(arguments)};
  CaseSet set;
  for (const std::string& argument : arguments.paths) {
    for (const fs::path& path : files_of(argument, purpose)) {
      try {
        formats::CaseFile file = formats::read_cases(path, options);
        if (file.inferred != nullptr) {
          note(fmt::format("{}: has no \"op\"; taken as {}", path.string(), file.inferred->name));
        }
        for (formats::Case& c : file.cases) {
          c.file = path.string();
          set.cases.push_back(std::move(c));
        }
      } catch (const Error& error) {
        note(error.what());
        set.incomplete = true;
      }
    }
  }
  select_cases(arguments, set.cases);
  return set;
}

void select_cases(const CaseArguments& arguments, std::vector<formats::Case>& cases) {
  const ops::Operator* op = named_operator(arguments);
  std::erase_if(cases, [&](const formats::Case& c) {
    const auto matches = [&](const std::string& text) { return c.name.find(text) != text.npos; };
    return (op != nullptr && c.op != nullptr && c.op != op) ||
           (!arguments.filters.empty() && std::ranges::none_of(arguments.filters, matches));
  });
  if (arguments.order.empty()) return;
  const Order order = formats::find_order(arguments.order);
  for (formats::Case& c : cases) c.settings.order = order;
}

void note_no_cases(const CaseArguments& arguments) {
  note(fmt::format("found no case{}{}", arguments.op.empty() ? "" : " of " + arguments.op,
                   arguments.filters.empty() ? "" : " whose name matches --filter"));
}

}  // namespace upsweep::cli
