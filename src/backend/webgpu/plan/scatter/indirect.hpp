#pragma once

// Lets the device choose among routes. All are planned, as indirect dispatches, and those of the
// routes that are not taken get empty grids.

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

/// Runs the route whose number the dispatches of `pick` leave in the status. They must also write
/// the arguments that they are given.
void emit_one_of(Builder& builder, const std::vector<std::function<void()>>& routes,
                 const std::function<void(const IndirectBatch&)>& pick);

}  // namespace upsweep::plan
