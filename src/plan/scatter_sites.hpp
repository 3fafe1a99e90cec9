#pragma once

#include <cstdint>
#include <functional>

#include "plan/pieces.hpp"
#include "plan/rules.hpp"

namespace upsweep::plan {

/// What the chosen route asks of the check of the indices.
struct Survey {
  /// Where the device picks the route: each dispatch's grid, then 1 if it moves whole rows.
  std::vector<Row> gates;
  /// Nothing waits for the verdict, so scatter/tally checks the indices as it reads them.
  bool by_tally = false;
};

/// A whole scatter, as each of its routes sees it.
struct ScatterJob {
  Builder& builder;
  const ops::ScatterProblem& problem;
  const Folder& folder;
  Survey& survey;

  /// Index tuples of any size but 1 are first turned into row numbers, in scratch.
  bool numbers_rows() const { return problem.tuples && problem.tuple_extents.rank() != 1; }
  std::int64_t index_bytes() const;
  Place index_at(std::int64_t position) const;
};

/// A box of updates, and the window of data that it is to update. The window is contiguous, and
/// both lie within one buffer of each operand.
struct Sites {
  const ScatterJob& job;
  Box box;
  Box window;
  Ends ends;

  /// A step with the rule and with shaders/scatter/sites.wgsl, over the first `rank` axes.
  Step step(std::string_view kernel, std::size_t rank) const;
  Step step(std::string_view kernel) const { return step(kernel, box.size()); }
  Place updates() const;
  std::int64_t index_stride(std::size_t axis) const;
};

/// What one of a route's dispatches can take.
struct Capacity {
  std::int64_t destinations;
  std::int64_t updates;
  /// The route writes every element of its window, so the data need not be copied first.
  bool fills_window = false;
};

/// Cuts the scatter to fit, and has `emit` do each part in order.
void each_part(const ScatterJob& job, const Capacity& capacity,
               const std::function<void(const Sites&)>& emit);

}  // namespace upsweep::plan
