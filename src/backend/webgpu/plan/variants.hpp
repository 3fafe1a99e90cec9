#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "backend/webgpu/plan/builder.hpp"
#include "core/fail.hpp"

namespace upsweep::plan {

/// A row of a family's table. The first that can solve a job and suits it is taken.
template <class Job>
struct Variant {
  std::string_view name;
  std::string_view why;
  bool (*can)(const Job&);
  bool (*suits)(const Job&);
  void (*emit)(const Job&);
};

template <class Job>
bool always(const Job& /*job*/) {
  return true;
}

template <class Table>
std::vector<std::string_view> names_in(const Table& table) {
  std::vector<std::string_view> names;
  for (const auto& variant : table) names.push_back(variant.name);
  return names;
}

/// Picks a variant. The `main` job of a plan names it, and must accept a forced variant; the
/// leftovers at the ends of buffers take it only where they can.
template <class Job, std::size_t N>
const Variant<Job>& choose(const Variant<Job> (&table)[N], const Job& job, Builder& builder,
                           bool main = true) {
  const std::string& forced = builder.tuning.variant;
  auto chosen =
      std::ranges::find_if(table, [&](const auto& v) { return v.name == forced && v.can(job); });
  if (chosen == std::end(table)) {
    if (main && !forced.empty()) {
      fail(ErrorCode::unsupported, "variant '{}' cannot solve this problem; its family has {}",
           forced, fmt::join(names_in(table), ", "));
    }
    chosen = std::ranges::find_if(table, [&](const auto& v) { return v.can(job) && v.suits(job); });
  }
  if (chosen == std::end(table)) fail(ErrorCode::internal, "no variant suits this problem");
  if (main) {
    builder.plan.variant = chosen->name;
    builder.plan.why = forced.empty() ? chosen->why : "it was forced";
  }
  return *chosen;
}

}  // namespace upsweep::plan
