#pragma once

#include <cstdint>
#include <functional>

#include "backend/webgpu/plan/common/pieces.hpp"
#include "backend/webgpu/plan/rules/accumulator.hpp"

namespace upsweep::plan {

// A scatter is cut into tiles that one dispatch can reach. Along the scatter axis, a position in
// data is a slot. A slab is the elements of data from that axis inward, and an update may go to any
// slot of its own slab. A window is the contiguous part of data that one dispatch may update.

/// When a scatter's indices are checked.
enum class IndexCheck : std::uint8_t {
  /// By dispatches of their own, before the route.
  first,
  /// By the route, as it reads them.
  in_route,
  /// First, by dispatches that also list each row's first index, its head, and pick a route.
  /// Each dispatch of the other routes still costs time, though its grid is empty.
  picks_route,
};

/// A whole scatter, as each of its routes sees it.
struct ScatterJob {
  Builder& builder;
  const ops::ScatterProblem& problem;
  const Accumulator& accumulator;
  IndexCheck index_check = IndexCheck::first;
  /// The route reads the list of heads, in place of the indices.
  bool by_heads = false;

  bool picks_route() const { return index_check == IndexCheck::picks_route; }
  bool checks_in_route() const { return index_check == IndexCheck::in_route; }
  /// Index tuples of any size but 1 are first turned into row numbers, in scratch.
  bool numbers_rows() const { return problem.tuples && problem.tuple_extents.rank() != 1; }
  std::int64_t index_bytes() const;
  BufferRef index_at(std::int64_t position) const;
  BufferRef head_at(std::int64_t row) const;
  /// The updates' extent on the last axis, or 1 if that is the scatter axis.
  std::int64_t row_size() const;

  /// The elements of one slab.
  std::int64_t slab() const;
  std::int64_t slab_updates() const { return problem.length() * problem.inner(); }
  /// How many windows of `most` elements an update has to choose from.
  std::int64_t windows_on_axis(std::int64_t most) const;
  std::int64_t data_position(const Box& window) const;
  /// False where the updates are smaller than data on some other axis.
  bool reaches_every_sequence() const;
};

/// A box of updates, and the window of data that it is to update. The window is contiguous, and
/// both lie within one buffer of each operand.
struct ScatterTile {
  const ScatterJob& job;
  Box box;
  Box window;
  CarryInOut carry;
  /// Which of its region's pieces and windows these are.
  std::size_t box_number = 0;
  std::size_t window_number = 0;

  /// A dispatch with the rule and what shaders/scatter/tile.wgsl needs, over the first `rank` axes.
  /// It reads the updates in vectors of `width`.
  DispatchBuilder dispatch(std::string_view kernel, std::size_t rank, std::int64_t width = 1) const;
  DispatchBuilder dispatch(std::string_view kernel) const { return dispatch(kernel, box.size()); }
  BufferRef updates() const;
  void bind_updates(DispatchBuilder& dispatch, std::int64_t width) const;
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

/// Cuts the scatter to fit, and has `emit` do each tile in order. Where a slab has several windows,
/// `prepare` can first do once what they would each repeat.
void for_each_tile(const ScatterJob& job, const Capacity& capacity,
                   const std::function<void(const ScatterTile&)>& emit,
                   const Prepare& prepare = {});

}  // namespace upsweep::plan
