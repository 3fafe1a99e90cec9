#include "backend/webgpu/plan/scatter/tile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "backend/webgpu/plan/common/carries.hpp"
#include "backend/webgpu/plan/util/convert.hpp"
#include "backend/webgpu/plan/util/copy.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;

Layout update_layout(const ScatterJob& job) {
  return layout_of(job.builder, Role::updates, dense_strides(whole_box(job.problem.updates)));
}

Layout index_layout(const ScatterJob& job) {
  Axes indexed(job.problem.updates.rank(), true);
  indexed.back() = !job.problem.tuples && !job.by_heads;
  return {dense_strides(whole_box(job.problem.updates), indexed),
          job.builder.target.chunk_bytes() / job.index_bytes()};
}

/// One row's index, in scratch that has one for each row and is split into buffers as operands are.
BufferRef listed_index(const ScatterJob& job, std::string_view name, std::int64_t row) {
  const std::int64_t chunk = job.builder.target.chunk_bytes() / job.index_bytes();
  const std::int64_t left = job.problem.size() / job.row_size() - row / chunk * chunk;
  return job.builder.scratch(fmt::format("{} {}", name, row / chunk), std::min(chunk, left),
                             job.index_bytes()) +
         row % chunk;
}

/// The updates whose coordinates off the axis lie in the window.
Box updates_for(const ops::ScatterProblem& p, const Box& window) {
  Box box = whole_box(p.updates);
  for (std::size_t d = 0; d < box.size(); ++d) {
    if (d == p.axis) continue;
    box[d] = {window[d].begin,
              std::clamp<std::int64_t>(p.updates[d] - window[d].begin, 0, window[d].extent)};
  }
  return box;
}

std::vector<Box> cut_updates(const ScatterJob& job, const Box& updates, std::int64_t most) {
  std::vector<Box> boxes;
  if (volume(updates) == 0) return boxes;
  Axes along(updates.size(), false);
  along[job.problem.axis] = true;
  const std::vector<Layout> layouts{update_layout(job), index_layout(job)};
  for (const Box& slice : cut_to_volume(updates, along, most_steps(job.builder, job.accumulator))) {
    for (const Box& reachable : cut_at_chunks(slice, layouts)) {
      const std::vector<Box> parts = cut_to_volume(reachable, Axes(updates.size(), true), most);
      boxes.insert(boxes.end(), parts.begin(), parts.end());
    }
  }
  return boxes;
}

/// Whether some destination is folded by several tiles, and would lose bits or range if it were
/// rounded into the output between them.
bool needs_carries(const ScatterJob& job, std::int64_t most_updates) {
  const ops::ScatterProblem& p = job.problem;
  if (!job.accumulator.rounds || p.unique ||
      (job.accumulator.exact && job.accumulator.carry_words == 1 && !is_half(p.type)))
    return false;
  // A float32 sum rounds once more for each part, and its error bound allows twice this many.
  const std::int64_t most_parts = p.rule == ops::Rule::sum && !is_half(p.type) ? 16 : 0;
  const Layout updates = update_layout(job);
  std::map<std::int64_t, std::int64_t> parts_by_slab;
  return std::ranges::any_of(
      cut_updates(job, whole_box(p.updates), most_updates), [&](const Box& box) {
        return box[p.axis].extent < p.length() &&
               ++parts_by_slab[updates.position(box) / job.slab_updates()] > most_parts;
      });
}

bool can_meet(const ops::ScatterProblem& p, const Box& updates, const Box& window) {
  for (std::size_t d = 0; d < window.size(); ++d) {
    if (d != p.axis && overlap(updates[d], window[d]).extent == 0) return false;
  }
  return true;
}

std::vector<Box> windows_in(const ScatterJob& job, const Box& region, std::int64_t most) {
  const Layout data =
      layout_of(job.builder, Role::output, dense_strides(whole_box(job.problem.data)));
  std::vector<Box> windows;
  for (const Box& chunk : cut_at_chunks(region, {data})) {
    const std::vector<Box> parts = cut_to_volume(chunk, Axes(chunk.size(), true), most);
    windows.insert(windows.end(), parts.begin(), parts.end());
  }
  return windows;
}

void emit_write_back(const ScatterJob& job, const BufferRef& data, const CarryInOut& carry,
                     std::int64_t count) {
  DispatchBuilder dispatch = job.builder.dispatch("scatter/tile_write_back");
  job.accumulator.apply(dispatch, 1, job.builder.target);
  carry.apply(dispatch, 1);
  dispatch.cancellable()
      .define("data_is_apart", true)
      .tensor("data", data, 1, BindingAccess::read)
      .param("count", count)
      .launch_threads(count);
}

}  // namespace

std::int64_t ScatterJob::slab() const {
  return extent_product(problem.data, problem.axis, problem.data.rank());
}

std::int64_t ScatterJob::windows_on_axis(std::int64_t most) const {
  return std::min(problem.data[problem.axis],
                  ceil_div(slab(), std::min(most, builder.chunk_elements(Role::output))));
}

std::int64_t ScatterJob::data_position(const Box& window) const {
  return Layout{dense_strides(whole_box(problem.data)), 1}.position(window);
}

bool ScatterJob::reaches_every_sequence() const {
  return problem.size() / problem.length() ==
         problem.data.element_count() / problem.data[problem.axis];
}

std::int64_t ScatterJob::index_bytes() const {
  return numbers_rows() ? 8 : bytes_of(problem.index_type);
}

BufferRef ScatterJob::index_at(std::int64_t position) const {
  if (by_heads) return head_at(position);
  return numbers_rows() ? listed_index(*this, "row numbers", position)
                        : builder.at(Role::indices, position);
}

BufferRef ScatterJob::head_at(std::int64_t row) const {
  return listed_index(*this, "row heads", row);
}

std::int64_t ScatterJob::row_size() const {
  const std::size_t last = problem.updates.rank() - 1;
  return problem.axis < last ? problem.updates[last] : 1;
}

BufferRef ScatterTile::updates() const {
  return job.builder.at(Role::updates, update_layout(job).position(box));
}

void ScatterTile::bind_updates(DispatchBuilder& dispatch, std::int64_t width) const {
  dispatch.tensor("updates", updates(), width, BindingAccess::read);
}

BufferRef ScatterTile::indices() const { return job.index_at(index_layout(job).position(box)); }

std::int64_t ScatterTile::index_stride(std::size_t axis) const {
  return index_layout(job).strides[axis];
}

DispatchBuilder ScatterTile::dispatch(std::string_view kernel, std::size_t rank,
                                      std::int64_t width) const {
  const ops::ScatterProblem& p = job.problem;
  const Strides index_strides = index_layout(job).strides;
  const Strides update_strides = update_layout(job).strides;
  Strides sequence_strides = dense_strides(window);
  const std::int64_t slot_stride = std::exchange(sequence_strides[p.axis], 0);

  std::vector<Row> axes;
  std::int64_t sequence_base = 0;
  std::int64_t count = 1;
  for (std::size_t d = box.size(); d-- > 0;) {
    if (d >= rank) continue;
    sequence_base += (box[d].begin - window[d].begin) * sequence_strides[d];
    axes.push_back({box[d].extent, update_strides[d], index_strides[d], sequence_strides[d]});
    count *= box[d].extent;
  }
  // High ranks are rare, so they share shaders.
  if (axes.empty()) axes.push_back({1});
  if (axes.size() > 3) axes.resize(round_up(std::ssize(axes), 8), Row{1});

  DispatchBuilder made = job.builder.dispatch(kernel);
  job.accumulator.apply(made, width, job.builder.target);
  bind_updates(made, width);
  made.cancellable()
      .define("wide_indices", job.index_bytes() == 8)
      .define("short_axis", p.data[p.axis] <= GiB)
      .define("rank", std::int64_t{std::ssize(axes)})
      .tensor("indices", indices(), 1, BindingAccess::read)
      .table("axes", axes, std::ssize(axes))
      .param("count", count)
      .param("sequence_base", sequence_base)
      .wide_param("extent", p.data[p.axis])
      .wide_param("first_slot", window[p.axis].begin)
      .param("slots", window[p.axis].extent)
      .param("slot_stride", slot_stride);
  return made;
}

std::vector<Box> regions_of(const ScatterJob& job, std::int64_t most) {
  const Box whole = whole_box(job.problem.data);
  return cut_to_volume(whole, Axes(whole.size(), true), std::min(most, job.slab()));
}

std::vector<Box> pieces_for(const ScatterJob& job, const Box& region, std::int64_t most) {
  return cut_updates(job, updates_for(job.problem, region), most);
}

void for_each_tile(const ScatterJob& job, const Capacity& capacity,
                   const std::function<void(const ScatterTile&)>& emit, const Prepare& prepare) {
  Builder& builder = job.builder;
  const std::int64_t carry_bytes = 4 * job.accumulator.carry_words;
  const bool carried = needs_carries(job, capacity.updates);
  const std::int64_t most =
      std::min(capacity.destinations,
               carried ? builder.target.chunk_bytes() / carry_bytes : capacity.destinations);
  const bool fills = (capacity.fills_window || carried) && job.reaches_every_sequence();
  if (!fills) copy_input(builder);

  const auto update = [&](const Box& window, std::size_t number,
                          const std::vector<ScatterTile>& pieces) {
    const std::int64_t at = job.data_position(window);
    const CarryRef output{CarryRef::Kind::elements, builder.at(Role::output, at)};
    const BufferRef data = builder.at(fills ? Role::input : Role::output, at);
    CarryInOut carry{{CarryRef::Kind::elements, data}, output};
    if (carried) {
      carry.out = {CarryRef::Kind::carries,
                   builder.scratch("carries", volume(window), carry_bytes)};
      convert(builder, job.accumulator, carry, volume(window));
      carry.in = carry.out;
    }
    for (const ScatterTile& piece : pieces) {
      if (!can_meet(job.problem, piece.box, window)) continue;
      emit({job, piece.box, window, carry, piece.box_number, number});
      carry.in = carry.out;
    }
    if (carried) emit_write_back(job, data, {carry.out, output}, volume(window));
  };

  // A destination in a region must fit a word.
  const bool prepares = prepare && job.windows_on_axis(most) > 1;
  for (const Box& region :
       prepares ? regions_of(job, 2 * GiB) : windows_in(job, whole_box(job.problem.data), most)) {
    std::vector<ScatterTile> pieces;
    for (const Box& box : pieces_for(job, region, capacity.updates))
      pieces.push_back({job, box, region, {}, pieces.size()});
    if (pieces.empty()) continue;
    const std::vector<Box> windows = windows_in(job, region, most);
    if (prepares) prepare(pieces, windows);
    for (std::size_t w = 0; w < windows.size(); ++w) update(windows[w], w, pieces);
  }
}

}  // namespace upsweep::plan
