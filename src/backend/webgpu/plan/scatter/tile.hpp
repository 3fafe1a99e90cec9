#pragma once

#include <cstdint>
#include <functional>

#include "backend/webgpu/plan/common/pieces.hpp"
#include "backend/webgpu/plan/rules/accumulator.hpp"

namespace upsweep::plan {

/// The gates that one dispatch opens or shuts; see shaders/scatter/indirect.wgsl.
struct IndirectBatch {
  static constexpr std::int64_t capacity = 128;

  void bind(DispatchBuilder& dispatch) const;

  BufferRef first;
  std::vector<Row> grids{};
};

/// What the chosen route asks of the check of the indices.
struct IndexCheck {
  /// Where the device picks the route.
  std::vector<IndirectBatch> indirect_args;
  /// Nothing waits for the verdict, so the route checks the indices as it reads them.
  bool in_route = false;
  /// The survey lists each row's first index, and picks one of two routes. Their dispatches are
  /// behind gates, where each costs time even when it is shut.
  bool picks_route = false;
};

/// A whole scatter, as each of its routes sees it.
struct ScatterJob {
  Builder& builder;
  const ops::ScatterProblem& problem;
  const Accumulator& accumulator;
  IndexCheck& index_check;
  /// The route reads the survey's list of each row's first index, in place of the indices.
  bool by_heads = false;

  /// Index tuples of any size but 1 are first turned into row numbers, in scratch.
  bool numbers_rows() const { return problem.tuples && problem.tuple_extents.rank() != 1; }
  std::int64_t index_bytes() const;
  BufferRef index_at(std::int64_t position) const;
  BufferRef head_at(std::int64_t row) const;
  /// Of the updates, along the last axis unless that is the scatter's.
  std::int64_t row_size() const;

  /// The elements of data from the axis inward. An update may go anywhere along one slab's axis.
  std::int64_t slab() const;
  std::int64_t slab_updates() const { return problem.length() * problem.inner(); }
  /// How many windows of `most` elements an update has to choose from.
  std::int64_t windows_on_axis(std::int64_t most) const;
  std::int64_t data_position(const Box& window) const;
  /// Off the axis, updates may be smaller than data.
  bool reaches_every_sequence() const;
};

/// A box of updates, and the window of data that it is to update. The window is contiguous, and
/// both lie within one buffer of each operand.
struct ScatterTile {
  const ScatterJob& job;
  Box box;
  Box window;
  CarryInOut carry;
  /// In a prepared region: which of its pieces and windows these are.
  std::size_t box_number = 0;
  std::size_t window_number = 0;

  /// A step with the rule and with shaders/scatter/tile.wgsl, over the first `rank` axes.
  DispatchBuilder dispatch(std::string_view kernel, std::size_t rank) const;
  DispatchBuilder dispatch(std::string_view kernel) const { return dispatch(kernel, box.size()); }
  BufferRef updates() const;
  BufferRef indices() const;
  std::int64_t index_stride(std::size_t axis) const;
};

/// What one of a route's dispatches can take.
struct Capacity {
  std::int64_t destinations;
  std::int64_t updates;
  /// The route writes every element of its window, so the data need not be copied first.
  bool fills_window = false;
};

/// Cuts data into contiguous regions of up to `most` elements, each within one slab.
std::vector<Box> regions_of(const ScatterJob& job, std::int64_t most);
/// The updates that may go to a region, in order, as boxes of up to `most` within one buffer.
std::vector<Box> pieces_for(const ScatterJob& job, const Box& region, std::int64_t most);

/// Gets each piece of a region's updates, with the region for its window, and the region's windows.
using Prepare = std::function<void(const std::vector<ScatterTile>&, const std::vector<Box>&)>;

/// Cuts the scatter to fit, and has `emit` do each part in order. Where a slab has several windows,
/// `prepare` can first do once what they would each repeat.
void each_part(const ScatterJob& job, const Capacity& capacity,
               const std::function<void(const ScatterTile&)>& emit, const Prepare& prepare = {});

}  // namespace upsweep::plan
