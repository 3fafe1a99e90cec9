#pragma once

// Lets the device choose between two routes. Both are planned, as indirect dispatches, and the
// index check gives empty grids to those of the route that is not taken.

#include <functional>
#include <vector>

#include "backend/webgpu/plan/scatter/tile.hpp"

namespace upsweep::plan {

/// The indirect dispatch arguments that one dispatch writes; see shaders/scatter/indirect.wgsl.
struct IndirectBatch {
  static constexpr std::int64_t capacity = 128;

  void bind(DispatchBuilder& dispatch) const;

  BufferRef first;
  std::vector<Row> grids{};
};

/// Checks the indices, and then runs `whole_rows` if each row of them repeats one value, or else
/// `otherwise`.
void emit_either(const ScatterJob& job, const std::function<void()>& whole_rows,
                 const std::function<void()>& otherwise);

}  // namespace upsweep::plan
