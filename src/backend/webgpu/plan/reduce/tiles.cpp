// The geometry and the stages of shaders/reduce/tiles.wgsl. A run is one of a job's reduced axes.

#include <algorithm>
#include <ranges>

#include "backend/webgpu/plan/common/block_tree.hpp"
#include "backend/webgpu/plan/common/contiguous.hpp"
#include "backend/webgpu/plan/reduce/reduce.hpp"

namespace upsweep::plan {
namespace {

constexpr std::int64_t least_items = 4;
constexpr std::int64_t partial_items = 8;
/// Of consecutive elements, a thread holds every column.
constexpr std::int64_t most_columns = 16;
/// The step of an item that is padding.
constexpr std::int64_t absent = -1;

bool is_small(const ReduceJob& job) {
  return job.sequences() * job.length() <= 2 * job.builder.tuning.common.small_elements;
}

/// Innermost first.
ReduceAxes runs_of(const ReduceJob& job) {
  ReduceAxes runs;
  for (const ReduceAxis& axis : std::views::reverse(job.axes)) {
    if (axis.reduced) runs.push_back(axis);
  }
  return runs;
}

/// The columns after the innermost run.
std::int64_t columns_of(const ReduceJob& job) {
  return job.axes.back().reduced ? 1 : job.axes.back().extent;
}

/// How the runs are shared out. A thread's items cover the shortest runs whole, and take `unit`
/// steps along the next. Threads take the rest.
struct Runs {
  /// For each item, its offset and its step along the first of `outer`.
  std::vector<Row> items{{0, 0}};
  ReduceAxes outer;
  std::int64_t unit;

  Runs(const ReduceJob& job, std::int64_t count) : outer(runs_of(job)), unit(count) {
    while (outer.size() > 1 && bit_ceil(outer.front().extent) < unit) {
      const ReduceAxis run = outer.front();
      repeat_items(run, bit_ceil(run.extent),
                   [&](std::int64_t step) { return step < run.extent ? 0 : absent; });
      unit /= bit_ceil(run.extent);
      outer.erase(outer.begin());
    }
    repeat_items(outer.front(), unit, [](std::int64_t step) { return step; });
  }

  std::int64_t unit_of(std::size_t d) const { return d == 0 ? unit : 1; }
  std::int64_t threads_along(std::size_t d) const { return ceil_div(outer[d].extent, unit_of(d)); }

  /// The threads of one sequence, with every run but the outermost padded.
  std::int64_t rows() const {
    std::int64_t rows = threads_along(outer.size() - 1);
    for (std::size_t d = 0; d + 1 < outer.size(); ++d) rows *= bit_ceil(threads_along(d));
    return rows;
  }

 private:
  template <class Label>
  void repeat_items(const ReduceAxis& run, std::int64_t steps, const Label& label) {
    std::vector<Row> repeated;
    for (std::int64_t step = 0; step < steps; ++step) {
      for (const Row& item : items)
        repeated.push_back({item[0] + step * run.stride, item[1] == absent ? absent : label(step)});
    }
    items = std::move(repeated);
  }
};

/// Tells the shader where each thread's items start. Returns the runs that are left between tiles,
/// as the axes of the partial results. Runs are padded only as far as a tile reaches.
ReduceAxes list_runs(DispatchBuilder& dispatch, const ReduceJob& job, const Runs& runs,
                     const TileShape& shape) {
  std::vector<Row> table;
  ReduceAxes left{{job.sequences(), 1, false}};
  std::int64_t tile_rows = shape.thread_rows;
  for (std::size_t d = 0; d < runs.outer.size(); ++d) {
    const std::int64_t along = runs.threads_along(d);
    const std::int64_t in_tile = std::min(tile_rows, bit_ceil(along));
    const std::int64_t tiles = ceil_div(along, in_tile);
    const ReduceAxis& run = runs.outer[d];
    table.push_back({tiles * in_tile, run.stride * runs.unit_of(d), run.extent, runs.unit_of(d)});
    if (tiles > 1) left.insert(left.begin(), {tiles, left[0].extent * left[0].stride, true});
    tile_rows /= in_tile;
  }
  dispatch.table("runs", table, most_axes).param("runs_rank", std::ssize(table), table.size() == 1);
  return left;
}

/// Completes and launches a dispatch whose input is bound, and then the stages after it.
void launch_tiles(const ReduceJob& job, const Runs& runs, const TileShape& shape,
                  DispatchBuilder& dispatch) {
  ReduceAxes vectors = job.axes;
  if (shape.width > 1) vectors.back() = {columns_of(job) / shape.width, shape.width, false};
  if (vectors.back().extent == 1 && !vectors.back().reduced) vectors.pop_back();
  list_axes(dispatch, "kept", vectors, false);
  const ReduceAxes left = list_runs(dispatch, job, runs, shape);
  const std::int64_t tiles = extent_of(left, true);

  const bool has_stack = tiles == 1 && job.stack;
  if (has_stack) job.stack->apply(dispatch);
  const BufferRef output =
      tiles == 1 ? job.carry.out.ref
                 : job.builder.scratch(job.stage % 2 == 0 ? "partials" : "more partials",
                                       tiles * job.sequences(), job.accumulator.acc_bytes());
  shape.apply(dispatch, shape.threads * shape.width, job.stack || job.stage > 0);
  dispatch.tensor("output", output, 1, BindingAccess::write)
      .define("scans", false)
      .define("inputs", std::vector<std::string>{"input"})
      .define("offset_tables", std::vector<std::string>{"kept"})
      .define("reads_partials", job.stage > 0)
      .define("has_stack", has_stack)
      .define("finishes", tiles == 1 && job.carry.out.kind == CarryRef::Kind::elements)
      .param("last_tile", tiles - 1, tiles == 1)
      .param("vectors", shape.vectors)
      .launch(shape.chains() * tiles);
  if (tiles > 1) {
    emit_strided_tiles(
        {job.builder, job.accumulator, output, left, job.carry, job.stack, job.stage + 1});
  }
}

/// How a tile's threads are shared out among real ones, which each stand for `rounds` of them.
struct Workgroup {
  const ReduceJob& job;
  std::int64_t width;
  /// What a real thread has of workgroup memory for their totals.
  std::int64_t total_bytes;

  std::int64_t rounds() const {
    if (job.stage > 0 ||
        job.sequences() * job.length() < job.builder.tuning.reduce.reduce_rounds_from)
      return 1;
    return bit_floor(
        std::max<std::int64_t>(total_bytes / (width * job.accumulator.acc_bytes()), 1));
  }

  /// A tile's threads: as many as `wanted` real ones stand for, if their totals fit.
  std::int64_t threads(std::int64_t wanted) const {
    const std::int64_t room =
        job.builder.target.limits.workgroup_bytes / (width * job.accumulator.acc_bytes());
    return bit_floor(std::min(job.builder.threads(wanted) * rounds(), room));
  }

  DispatchBuilder dispatch(const TileShape& shape) const {
    DispatchBuilder made =
        job.builder.dispatch("reduce/tiles", round_up(ceil_div(shape.threads, rounds()), 32));
    job.accumulator.apply(made, width, job.builder.target);
    return made;
  }
};

std::int64_t most_items(const ReduceJob& job, std::int64_t width, std::int64_t usual_elements) {
  const std::int64_t elements =
      is_small(job) ? job.builder.tuning.reduce.reduce_small_elements : usual_elements;
  const std::int64_t words = std::max<std::int64_t>(1, job.input.element_bytes / 4);
  return std::max(least_items, bit_floor(elements / (width * words)));
}

}  // namespace

bool fits_contiguous_tiles(const ReduceJob& job) {
  const std::size_t inner_axes = job.axes.back().reduced ? 1 : 2;
  const auto row = std::span(job.axes).last(inner_axes);
  return row[0].reduced && is_contiguous(row) && row[0].extent >= least_items &&
         columns_of(job) <= most_columns;
}

/// Threads that took one short run each would hold too little.
bool suits_contiguous_tiles(const ReduceJob& job) {
  const std::int64_t row_bytes = columns_of(job) * job.input.element_bytes;
  return row_bytes <= job.builder.tuning.reduce.reduce_row_bytes &&
         runs_of(job).front().extent * columns_of(job) > 8;
}

void emit_contiguous_tiles(const ReduceJob& job) {
  const ReduceTuning& tuning = job.builder.tuning.reduce;
  const std::int64_t width = columns_of(job);
  const std::int64_t length = runs_of(job).front().extent;
  // More than four columns need more steps, to share the cost of their totals.
  const std::int64_t bytes = std::min<std::int64_t>(job.input.element_bytes, 4);
  const std::int64_t elements =
      std::min<std::int64_t>(32, tuning.reduce_thread_bytes / bytes * (width > 4 ? 2 : 1));
  // Half as many again may be held, so that three columns fill a thread as four would. A plain sum
  // of whole words has such cheap totals that it is faster without these extra steps.
  const bool is_plain_sum = job.accumulator.rule.combine == ops::Combine::add &&
                            job.accumulator.acc_words <= 2 && job.input.element_bytes == 4;
  const std::int64_t most =
      most_items(job, width, is_plain_sum ? tuning.reduce_thread_bytes / 4 : elements * 3 / 2);
  const std::int64_t items = std::min({most, bit_ceil(length), std::int64_t{64}});
  const Runs runs(job, items);
  // A product's tree costs more, so its large tiles are larger still.
  const bool is_product = job.accumulator.splits_exponent;
  const Workgroup group{job, width, tuning.reduce_total_bytes / (is_product ? 1 : 2)};
  const std::int64_t threads =
      group.threads(tuning.reduce_row_threads * (is_product && group.rounds() > 1 ? 2 : 1));
  TileShape shape =
      TileShape::contiguous({items, width, job.sequences() / width, runs.rows()}, threads,
                            is_small(job) ? group.threads(tuning.reduce_most_threads) : threads);
  if (!is_small(job) && group.rounds() == 1) shape = shape.trimmed();

  const std::int64_t vector = widest_vector_bytes / job.input.element_bytes;
  bool aligned = job.input.base % vector == 0 && items * width % vector == 0;
  std::int64_t span = 1;
  for (const ReduceAxis& axis : job.axes) {
    aligned = aligned && (axis.stride <= width || axis.stride % vector == 0);
    span += (axis.extent - 1) * axis.stride;
  }
  DispatchBuilder dispatch = group.dispatch(shape);
  ContiguousLoads{items * width, aligned}.apply(dispatch, job.input, span);
  launch_tiles(job, runs, shape, dispatch.define("contiguous", true));
}

void emit_strided_tiles(const ReduceJob& job) {
  const ReduceTuning& tuning = job.builder.tuning.reduce;
  const std::int64_t bytes = job.input.element_bytes;
  std::int64_t width = 1;
  if (job.stage == 0 && job.axes.back().stride == 1) {
    // A small problem of one dispatch is faster with narrower vectors, which give it lower trees.
    const bool narrows = is_small(job) && job.length() <= least_items * tuning.reduce_most_threads;
    const std::int64_t vector_bytes = tuning.reduce_vector_bytes / (narrows ? 2 : 1);
    width = vector_width(bytes, vector_bytes / bytes, {columns_of(job), job.input.base});
    for (const ReduceAxis& axis : std::span(job.axes).first(job.axes.size() - 1))
      width = vector_width(bytes, width, {axis.stride});
  }
  const std::int64_t most =
      job.stage == 0 ? most_items(job, width, tuning.reduce_column_elements) : partial_items;
  const std::int64_t items = items_for(job.length(), most, std::min<std::int64_t>(most, 16));
  const Runs runs(job, items);
  const TileWork work{items, width, job.sequences() / width, runs.rows()};

  const Workgroup group{job, width, tuning.reduce_total_bytes};
  // Wide totals take so many registers that only one large tile would fit on a core.
  std::int64_t threads =
      group.threads(tuning.reduce_column_threads / (job.accumulator.acc_words > 2 ? 2 : 1));
  std::int64_t line =
      std::min(tuning.reduce_line / (width * bytes == widest_vector_bytes ? 2 : 1), threads / 4);
  if (is_small(job) || job.stage > 0) {
    // A dispatch costs more here than poorly coalesced loads do, so tiles are as tall as they can
    // be.
    threads = group.threads(tuning.reduce_most_threads);
    line = std::clamp<std::int64_t>(bit_floor(threads / work.rows), 1, line);
  }
  // Narrower tiles are taller, and so leave fewer partial results.
  const auto leaves_little = [&](const TileShape& shape) {
    return shape.tiles() == 1 ||
           32 * job.accumulator.acc_bytes() * shape.tiles() <= job.length() * bytes;
  };
  while (line > 1 && !leaves_little(TileShape::strided(work, threads, line))) line /= 2;
  TileShape shape = TileShape::strided(work, threads, line);
  if (!is_small(job) && group.rounds() == 1) shape = shape.trimmed();

  DispatchBuilder dispatch = group.dispatch(shape);
  dispatch.tensor("input", job.input, width, BindingAccess::read)
      .table("items", runs.items, items)
      .define("contiguous", false);
  launch_tiles(job, runs, shape, dispatch);
}

}  // namespace upsweep::plan
