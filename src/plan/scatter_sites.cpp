#include "plan/scatter_sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/types.hpp"
#include "plan/carries.hpp"
#include "plan/moves.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;

Layout update_layout(const ScatterJob& job) {
  return layout_of(job.builder, Role::updates, dense_strides(whole_box(job.problem.updates)));
}

Layout index_layout(const ScatterJob& job) {
  return {job.problem.tuples ? Strides{1, 0} : update_layout(job).strides,
          job.builder.target.chunk_bytes() / job.index_bytes()};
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
  for (const Box& slice : cut_to_volume(updates, along, most_steps(job.builder, job.folder))) {
    for (const Box& reachable : cut_at_chunks(slice, layouts)) {
      const std::vector<Box> parts = cut_to_volume(reachable, Axes(updates.size(), true), most);
      boxes.insert(boxes.end(), parts.begin(), parts.end());
    }
  }
  return boxes;
}

/// Whether some lane is folded in parts, and would lose bits or range if it rested in the output.
bool needs_carries(const ScatterJob& job, std::int64_t most_updates) {
  const ops::ScatterProblem& p = job.problem;
  if (!job.folder.rounds || p.unique || (job.folder.exact && !is_half(p.type))) return false;
  return std::ranges::any_of(cut_updates(job, whole_box(p.updates), most_updates),
                             [&](const Box& box) { return box[p.axis].extent < p.length(); });
}

}  // namespace

std::int64_t ScatterJob::index_bytes() const {
  return numbers_rows() ? 8 : bytes_of(problem.index_type);
}

Place ScatterJob::index_at(std::int64_t position) const {
  if (!numbers_rows()) return builder.at(Role::indices, position);
  const std::int64_t chunk = builder.target.chunk_bytes() / 8;
  const std::int64_t size = std::min(chunk, problem.length() - position / chunk * chunk);
  return builder.scratch(fmt::format("row numbers {}", position / chunk), size, 8) +
         position % chunk;
}

Place Sites::updates() const {
  return job.builder.at(Role::updates, update_layout(job).position(box));
}

std::int64_t Sites::index_stride(std::size_t axis) const { return index_layout(job).strides[axis]; }

Step Sites::step(std::string_view kernel, std::size_t rank) const {
  const ops::ScatterProblem& p = job.problem;
  const Layout indices = index_layout(job);
  const Strides update_strides = update_layout(job).strides;
  Strides lane_strides = dense_strides(window);
  const std::int64_t slot_stride = std::exchange(lane_strides[p.axis], 0);

  std::vector<Row> axes;
  std::int64_t lane_base = 0;
  std::int64_t count = 1;
  for (std::size_t d = box.size(); d-- > 0;) {
    if (d >= rank) continue;
    lane_base += (box[d].begin - window[d].begin) * lane_strides[d];
    axes.push_back({box[d].extent, update_strides[d], indices.strides[d], lane_strides[d]});
    count *= box[d].extent;
  }
  // High ranks are rare, so they share shaders.
  if (axes.size() > 3) axes.resize(round_up(std::ssize(axes), 8), Row{1});

  const bool guarded = job.builder.in_place() && job.builder.plan.has_status;
  Step made = job.builder.step(kernel);
  job.folder.apply(made, 1, job.builder.target);
  if (guarded) made.array("status", {Buffer::Kind::status}, "vec4u", Access::read);
  made.define("guarded", guarded)
      .define("wide_indices", job.index_bytes() == 8)
      .define("short_axis", job.index_bytes() == 4 && p.data[p.axis] <= GiB)
      .define("rank", std::int64_t{std::ssize(axes)})
      .tensor("indices", job.index_at(indices.position(box)), 1, Access::read)
      .tensor("updates", updates(), 1, Access::read)
      .table("axes", axes, std::ssize(axes))
      .param("count", count)
      .param("lane_base", lane_base)
      .wide_param("extent", p.data[p.axis])
      .wide_param("first_slot", window[p.axis].begin)
      .param("slots", window[p.axis].extent)
      .param("slot_stride", slot_stride);
  return made;
}

void each_part(const ScatterJob& job, const Capacity& capacity,
               const std::function<void(const Sites&)>& emit) {
  Builder& builder = job.builder;
  const ops::ScatterProblem& p = job.problem;
  const Box whole = whole_box(p.data);
  const Layout data = layout_of(builder, Role::output, dense_strides(whole));
  const std::int64_t carry_bytes = 4 * job.folder.carry_words;
  const bool carried = needs_carries(job, capacity.updates);
  const std::int64_t most =
      std::min(capacity.destinations,
               carried ? builder.target.chunk_bytes() / carry_bytes : capacity.destinations);

  // Off the axis, updates that are smaller than data may leave a window with nothing to do.
  const bool fills =
      (capacity.fills_window || carried) && p.size() / p.length() == volume(whole) / p.data[p.axis];
  if (!fills) copy_input(builder);

  for (const Box& chunk : cut_at_chunks(whole, {data})) {
    for (const Box& window : cut_to_volume(chunk, Axes(whole.size(), true), most)) {
      const std::vector<Box> boxes = cut_updates(job, updates_for(p, window), capacity.updates);
      if (boxes.empty()) continue;
      const End output{End::Kind::elements, builder.at(Role::output, data.position(window))};
      Ends ends{{End::Kind::elements,
                 builder.at(fills ? Role::input : Role::output, data.position(window))},
                output};
      if (carried) {
        ends.result = {End::Kind::carries, builder.scratch("carries", volume(window), carry_bytes)};
        convert(builder, job.folder, ends, volume(window));
        ends.origin = ends.result;
      }
      for (const Box& box : boxes) {
        emit({job, box, window, ends});
        ends.origin = ends.result;
      }
      if (carried) convert(builder, job.folder, {ends.result, output}, volume(window));
    }
  }
}

}  // namespace upsweep::plan
