// The geometry and the stages of shaders/reduce/axes.wgsl.

#include "backend/webgpu/plan/reduce/axes.hpp"

#include <algorithm>
#include <span>

namespace upsweep::plan {
namespace {

using AxisSpan = std::span<const ReduceAxis>;

std::int64_t extent_of(AxisSpan axes, bool reduced) {
  std::int64_t product = 1;
  for (const ReduceAxis& axis : axes) product *= axis.reduced == reduced ? axis.extent : 1;
  return product;
}

bool is_contiguous(AxisSpan axes) {
  std::int64_t stride = 1;
  for (std::size_t d = axes.size(); d-- > 0; stride *= axes[d].extent) {
    if (axes[d].stride != stride) return false;
  }
  return true;
}

/// A job as one dispatch sees it: the axes before the one that it walks, and the columns after.
struct Walk {
  std::vector<ReduceAxis> before;
  ReduceAxis axis;
  std::vector<ReduceAxis> after;
  /// See `stacked`. A repeat then has this many elements, and starts anywhere within a vector.
  std::int64_t stacked_size = 0;

  /// Columns must be contiguous. Where they are not, they are all kept, and are listed instead.
  Walk(AxisSpan axes, std::size_t walked)
      : before(axes.begin(), axes.begin() + std::ptrdiff_t(walked)), axis(axes[walked]) {
    std::size_t first = walked + 1;
    for (; !is_contiguous(axes.subspan(first)); ++first) before.push_back(axes[first]);
    after.assign(axes.begin() + std::ptrdiff_t(first), axes.end());
  }

  std::int64_t outer() const { return extent_of(before, false); }
  std::int64_t repeats() const { return extent_of(before, true); }
  std::int64_t inner() const { return extent_of(after, false) * extent_of(after, true); }
};

std::size_t last_reduced(AxisSpan axes) {
  std::size_t d = axes.size() - 1;
  while (!axes[d].reduced) --d;
  return d;
}

/// Short axes are slow to walk. An earlier, longer axis can be walked instead, leaving the short
/// ones to the next stage, provided that this stage leaves little enough behind.
std::size_t best_axis(const ReduceJob& job) {
  const AxisSpan axes = job.axes;
  const std::int64_t enough =
      25 * job.accumulator.acc_bytes() / job.input.element_bytes;  // Leaves 4%.
  constexpr std::int64_t long_axis = 256;
  std::size_t best = last_reduced(axes);
  for (std::size_t d = best; d-- > 0 && axes[best].extent < long_axis;) {
    if (axes[d].reduced && axes[d].extent > axes[best].extent &&
        extent_of(axes.first(d + 1), true) >= enough && is_contiguous(axes.subspan(d + 1))) {
      best = d;
    }
  }
  return best;
}

/// Odd columns on a long axis vector well when as many rows as a vector has elements are taken for
/// one. The next stage folds those rows.
Walk stacked(const ReduceJob& job, Walk walk, std::int64_t widest) {
  const std::int64_t bytes = job.input.element_bytes;
  const std::int64_t rows = std::min(widest, 8 / bytes);
  const std::int64_t inner = walk.inner();
  const std::int64_t enough = 64 * rows * job.accumulator.acc_bytes() / bytes;  // Leaves under 2%.
  const bool gains = inner % std::max<std::int64_t>(2, 4 / bytes) != 0;
  if (job.stage == 0 && rows > 1 && inner > 1 && gains && walk.axis.stride == inner &&
      walk.repeats() == 1 && walk.axis.extent >= enough) {
    walk.stacked_size = walk.axis.extent * inner;
    walk.axis = {ceil_div(walk.stacked_size + rows - 1, rows * inner), rows * inner, true};
    walk.after.insert(walk.after.begin(), {rows, inner, true});
  }
  return walk;
}

struct Geometry {
  std::int64_t threads;
  std::int64_t width = 1;  ///< Columns in a vector.
  std::int64_t along = 1;  ///< Or steps in a vector, where rows are contiguous.
  std::int64_t loads = 4;
  std::int64_t thread_rows = 1;
  std::int64_t columns = 1;
  std::int64_t strips = 1;
  std::int64_t slabs = 1;
  std::int64_t span = 1;  ///< Vectors of a repeat in one part.
  std::int64_t spans = 1;
  std::int64_t repeats_per_part = 1;
  std::int64_t parts = 1;
};

/// Chooses the vectors, and gives each sequence to one thread.
Geometry packed(const ReduceJob& job, const Walk& walk, std::int64_t threads, std::int64_t widest) {
  const std::int64_t bytes = job.input.element_bytes;
  Geometry g{threads};
  if (walk.stacked_size > 0) {
    g.width = walk.after.front().extent;
  } else if (job.stage == 0 && walk.inner() == 1 && walk.axis.stride == 1 &&
             walk.axis.extent * bytes >= 32) {
    g.along = std::max<std::int64_t>(4, 16 / bytes);
  } else if (job.stage == 0) {
    g.width = vector_width(bytes, widest,
                           {walk.inner(), walk.axis.stride, job.input.base, job.carry.in.ref.base,
                            job.carry.out.ref.base});
    for (const ReduceAxis& axis : walk.before)
      g.width = vector_width(bytes, g.width, {axis.stride});
  }
  const std::int64_t vector_bytes = g.along * g.width * bytes;
  const std::int64_t loads = job.builder.tuning.reduce.reduce_loads;
  g.loads = vector_bytes > 16                             ? ceil_div(loads, 2)
            : vector_bytes == 16 || walk.axis.extent <= 4 ? loads
                                                          : 2 * loads;
  if (g.along == 1)
    g.loads = job.stage == 0 && walk.axis.extent <= 2 ? walk.axis.extent : round_up(g.loads, 4);
  // A row that starts inside a vector reaches one vector further.
  const bool aligned =
      job.input.base % g.along == 0 && std::ranges::all_of(walk.before, [&](const ReduceAxis& a) {
        return a.stride % g.along == 0;
      });
  g.span = ceil_div(walk.axis.extent + (aligned ? 0 : g.along - 1), g.along);
  g.repeats_per_part = walk.repeats();
  return g;
}

/// Shares each sequence between enough threads to fill the device, and to keep their shares short.
void distribute(const ReduceJob& job, const Walk& walk, Geometry& g) {
  const ReduceTuning& tuning = job.builder.tuning.reduce;
  const std::int64_t vectors = walk.inner() / g.width;
  const std::int64_t vector_bytes = g.along * g.width * job.input.element_bytes;
  const std::int64_t sequence_vectors = g.span * walk.repeats();
  const std::int64_t filling = walk.outer() * vectors * sequence_vectors / tuning.reduce_fill;
  const std::int64_t own =
      std::max(2 * g.loads, std::min(filling, tuning.reduce_thread_bytes / vector_bytes));
  const std::int64_t sharers = ceil_div(sequence_vectors, own);

  // A few sequences spread over narrower strips, which leaves more of a workgroup to share them.
  const std::int64_t line = ceil_div(128, vector_bytes);
  const std::int64_t wanted = std::clamp(g.threads / sharers / line * line, line, g.threads);
  const std::int64_t widest = filling < g.loads ? wanted : std::max(wanted, tuning.reduce_columns);
  g.strips = vectors <= std::min(2 * widest, g.threads / 4) ? 1 : ceil_div(vectors, widest);
  g.columns = ceil_div(vectors, g.strips);

  const std::int64_t coalescing = ceil_div(64, g.columns * vector_bytes);
  const std::int64_t busy = bit_ceil(ceil_div(g.span, g.loads));
  const std::int64_t most = std::min(g.threads / g.columns, busy);
  const std::int64_t even = bit_floor(sharers + sharers / 2);
  g.thread_rows = std::min(most, std::max(coalescing, even));
  g.slabs = g.threads / (g.columns * g.thread_rows);

  // A second stage costs a dispatch, so a few times the usual share stays in one.
  const std::int64_t parts =
      sharers <= (job.stage == 0 ? 2 : 4) * g.thread_rows ? 1 : ceil_div(sharers, g.thread_rows);
  g.repeats_per_part = ceil_div(walk.repeats(), parts);
  const std::int64_t repeat_parts = ceil_div(walk.repeats(), g.repeats_per_part);
  const std::int64_t repeat_vectors = g.span;
  g.span = round_up(ceil_div(repeat_vectors, std::max<std::int64_t>(1, parts / repeat_parts)),
                    g.thread_rows * g.loads);
  g.spans = ceil_div(repeat_vectors, g.span);
  g.parts = repeat_parts * g.spans;
}

void list_axes(DispatchBuilder& dispatch, const std::string& name, AxisSpan axes, bool reduced) {
  std::vector<Row> rows;
  for (std::size_t d = axes.size(); d-- > 0;) {
    if (axes[d].reduced == reduced) rows.push_back({axes[d].extent, axes[d].stride});
  }
  if (rows.empty()) rows.push_back({1, 0});
  dispatch.table(name, rows, Shape::max_rank / 2 + 1).param(name + "_rank", std::ssize(rows));
}

void launch(const ReduceJob& job, const Walk& walk, const Geometry& g, const CarryInOut& carry) {
  const std::int64_t vectors = walk.inner() / g.width;
  const std::int64_t rows = walk.outer() * g.parts;
  const bool shares = g.thread_rows > 1;
  DispatchBuilder dispatch = job.builder.dispatch("reduce/axes", g.threads);
  job.accumulator.apply(dispatch, g.width, job.builder.target);
  dispatch.tensor("input", job.input, g.width * g.along, BindingAccess::read);
  carry.apply(dispatch, walk.stacked_size > 0 ? 1 : g.width);
  list_axes(dispatch, "kept", walk.before, false);
  list_axes(dispatch, "repeated", walk.before, true);
  dispatch.define("shares", shares)
      .define("reads_partials", job.stage > 0)
      .define("one_repeat", g.parts == 1 && walk.before.size() <= 1 && walk.repeats() == 1)
      .define("stacked", walk.stacked_size > 0)
      .define("along", g.along)
      .define("loads", g.loads)
      .param("outer", walk.outer())
      .param("repeats", walk.repeats())
      .param("length", walk.axis.extent)
      .param("stacked_size", walk.stacked_size)
      .param("step_stride", walk.axis.stride)
      .param("vectors", vectors)
      .param("columns", g.columns)
      .param("thread_rows", g.thread_rows)
      .param("strips", g.strips)
      .param("slabs", g.slabs)
      .param("span", g.span)
      .param("spans", g.spans)
      .param("repeats_per_part", g.repeats_per_part)
      .param("parts", g.parts)
      .launch(shares ? ceil_div(rows, g.slabs) * g.strips : ceil_div(rows * vectors, g.threads));
}

}  // namespace

std::int64_t ReduceJob::sequences() const { return extent_of(axes, false); }
std::int64_t ReduceJob::length() const { return extent_of(axes, true); }
bool ReduceJob::contiguous() const { return is_contiguous(axes); }

void emit_in_order(const ReduceJob& job) {
  const Walk walk(job.axes, last_reduced(job.axes));
  const bool plenty = job.sequences() >= 4 * job.builder.tuning.common.walk_threads;
  const bool halves =
      job.carry.out.ref.element_bytes == 2 && job.carry.in.kind == CarryRef::Kind::nothing;
  const std::int64_t widest = halves && job.accumulator.carry_words == 1 ? 8 : 4;
  launch(job, walk, packed(job, walk, 128, plenty ? widest : ceil_div(4, job.input.element_bytes)),
         job.carry);
}

void emit_shared(const ReduceJob& job) {
  const Tuning& tuning = job.builder.tuning;
  const std::int64_t widest = job.accumulator.acc_bytes() >= 16 && job.input.element_bytes > 1
                                  ? tuning.reduce.reduce_width
                                  : 4;
  // A small problem is done sooner by many threads with one sequence each.
  const bool small = job.sequences() * job.length() <= 2 * tuning.common.small_elements;
  const Walk walk = stacked(job, Walk(job.axes, best_axis(job)), small ? 1 : widest);
  Geometry g =
      packed(job, walk, job.builder.threads(tuning.reduce.reduce_threads), small ? 1 : widest);
  distribute(job, walk, g);
  if (g.parts == 1 && extent_of(walk.after, true) == 1) return launch(job, walk, g, job.carry);

  const BufferRef partials =
      job.builder.scratch(job.stage % 2 == 0 ? "partials" : "more partials",
                          walk.outer() * g.parts * walk.inner(), job.accumulator.acc_bytes());
  launch(job, walk, g, {{}, {CarryRef::Kind::partials, partials}});

  std::vector<ReduceAxis> rest{{walk.outer(), g.parts * walk.inner(), false}};
  if (g.parts > 1) rest.push_back({g.parts, walk.inner(), true});
  for (ReduceAxis axis : walk.after) {
    if (axis.reduced && rest.back().reduced) {
      axis.extent *= rest.back().extent;
      rest.pop_back();
    }
    rest.push_back(axis);
  }
  emit_shared({job.builder, job.accumulator, partials, rest, job.carry, job.stage + 1});
}

}  // namespace upsweep::plan
