#pragma once

// Which of the rules in this folder a problem gets, as the source text of a type.

#include <string>

#include "core/types.hpp"
#include "ops/problem.hpp"

namespace upsweep::cuda {

/// The type that stores an element. A bool is a byte.
std::string element_name(DType type);
/// The same for scans and reductions, which count or compare a bool as 0 or 1.
std::string value_name(DType type);
/// The unsigned integer of that size, or for 16 bytes, a vector of them.
std::string word_name(std::int64_t bytes);
/// The type that arithmetic on an element is done in, and its size.
std::string term_name(DType type);
std::int64_t term_bytes(DType type);

struct RuleName {
  /// With a check, when the kernel is compiled, that `total_bytes` is right.
  std::string text() const;

  std::string type;
  std::int64_t total_bytes;
};

/// How a kernel groups the terms: see rules/rule.cuh.
enum class Grouping : std::uint8_t { loop, tree };

RuleName rule_name(const ops::ScanProblem& problem, Grouping grouping);
RuleName rule_name(const ops::ReduceProblem& problem, Grouping grouping);
RuleName rule_name(const ops::ScatterProblem& problem, Grouping grouping);
/// For `Aggregation::extremum`, along an axis of that `length`.
RuleName first_within_limit(ops::Rule rule, DType type, std::int64_t length);

/// Whether the problem's bits are those of the plain loop, and a tree would give others.
template <class Problem>
bool needs_loop(const Problem& p) {
  return p.in_order && ops::rounds(p);
}

}  // namespace upsweep::cuda
