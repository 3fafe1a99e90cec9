// The geometry of shaders/reduce/walk.wgsl.

#include <algorithm>

#include "backend/webgpu/plan/reduce/reduce.hpp"

namespace upsweep::plan {
namespace {

/// The axes before the one that a thread walks, that axis, and the columns after it.
struct Walk {
  ReduceAxes before;
  ReduceAxis axis{};
  std::int64_t inner = 1;

  /// Columns must be contiguous. Where they are not, they are listed with the axes before.
  explicit Walk(std::span<const ReduceAxis> axes) {
    std::size_t walked = axes.size() - 1;
    while (!axes[walked].reduced) --walked;
    before.assign(axes.begin(), axes.begin() + std::ptrdiff_t(walked));
    axis = axes[walked];
    std::size_t first = walked + 1;
    for (; !is_contiguous(axes.subspan(first)); ++first) before.push_back(axes[first]);
    inner = extent_of(axes.subspan(first), false);
  }
};

/// Wide vectors of columns, as long as they leave enough threads.
std::int64_t width_of(const ReduceJob& job, const Walk& walk) {
  const std::int64_t bytes = job.input.element_bytes;
  const bool plenty = job.sequences() >= 4 * job.builder.tuning.common.walk_threads;
  const bool halves = job.carry.out.ref.element_bytes == 2 &&
                      job.carry.in.kind == CarryRef::Kind::nothing &&
                      job.accumulator.acc_words == 1;
  const std::int64_t widest = halves ? 8 : 4;
  std::int64_t width = vector_width(bytes, plenty ? widest : ceil_div(4, bytes),
                                    {walk.inner, walk.axis.stride, job.input.base,
                                     job.carry.in.ref.base, job.carry.out.ref.base});
  for (const ReduceAxis& axis : walk.before) width = vector_width(bytes, width, {axis.stride});
  return width;
}

}  // namespace

void emit_walk(const ReduceJob& job) {
  const Walk walk(job.axes);
  const std::int64_t bytes = job.input.element_bytes;
  const std::int64_t length = walk.axis.extent;
  const bool is_row = walk.inner == 1 && walk.axis.stride == 1 && length * bytes >= 32;
  const std::int64_t along = is_row ? std::max<std::int64_t>(4, 16 / bytes) : 1;
  const std::int64_t width = width_of(job, walk);
  // About 64 bytes are in flight for each thread.
  std::int64_t loads = std::min<std::int64_t>(8, 64 / (along * width * bytes));
  if (!is_row && length <= 4) loads = length <= 2 ? length : 4;

  const std::int64_t outer = extent_of(walk.before, false);
  const std::int64_t repeats = extent_of(walk.before, true);
  DispatchBuilder dispatch = job.builder.dispatch("reduce/walk", 128);
  job.accumulator.apply(dispatch, width, job.builder.target);
  dispatch.tensor("input", job.input, width * along, BindingAccess::read);
  job.carry.apply(dispatch, width);
  list_axes(dispatch, "kept", walk.before, false);
  list_axes(dispatch, "repeated", walk.before, true);
  dispatch.define("offset_tables", std::vector<std::string>{"kept", "repeated"})
      .define("one_walk", walk.before.size() <= 1 && repeats == 1)
      .define("along", along)
      .define("loads", loads)
      .param("outer", outer)
      .param("repeats", repeats)
      .param("length", length)
      .param("step_stride", walk.axis.stride)
      .param("vectors", walk.inner / width)
      .launch_threads(outer * walk.inner / width);
}

}  // namespace upsweep::plan
