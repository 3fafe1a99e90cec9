#pragma once

// A variant is one way to solve a family's problems. Each back end has one table of them for each
// family, which selection, the tests and `upsweep explain` all read.

#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "core/fail.hpp"

namespace upsweep::backend {

/// `Job` is what the back end knows of a problem, and `Method` how it then solves it.
template <class Job, class Method>
struct Variant {
  std::string_view name;
  std::string_view why;
  Method method;
  /// It gives the right answer.
  bool (*can)(const Job&);
  /// It is faster than the variants after it.
  bool (*suits)(const Job&);
};

inline constexpr auto always = [](const auto&) { return true; };

template <class Table>
std::vector<std::string_view> names_in(const Table& table) {
  std::vector<std::string_view> names;
  names.reserve(std::size(table));
  for (const auto& row : table) names.push_back(row.name);
  return names;
}

/// Whether the table has a variant of that name that can solve the job.
template <class Table, class Job>
bool can_force(const Table& table, const Job& job, std::string_view name) {
  return std::ranges::any_of(table, [&](const auto& v) { return v.name == name && v.can(job); });
}

/// The variant named `forced`, or if that is empty, the first that can solve the job and suits it.
template <class Table, class Job>
const auto& choose(const Table& table, const Job& job, std::string_view forced) {
  for (const auto& variant : table) {
    if (!forced.empty() && variant.name != forced) continue;
    if (variant.can(job) && (!forced.empty() || variant.suits(job))) return variant;
  }
  if (forced.empty()) fail(ErrorCode::internal, "no variant suits this problem");
  fail(ErrorCode::unsupported, "variant '{}' cannot solve this problem; its family has {}", forced,
       fmt::join(names_in(table), ", "));
}

}  // namespace upsweep::backend
