// The routes that sort updates, or rows of them, by destination and fold each run.

#include <fmt/format.h>

#include <algorithm>

#include "backend/webgpu/plan/common/scratch_arena.hpp"
#include "backend/webgpu/plan/scatter/routes.hpp"
#include "backend/webgpu/plan/sort/radix_sort.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

constexpr std::int64_t run_threads = 256;
/// Runs vary in length, and a workgroup holds its place on a core until its longest is done.
constexpr std::int64_t gather_threads = 128;
constexpr std::int64_t most_pairs_per_group = 2048;
constexpr std::int64_t bounds_batch = 64;

/// What one window takes of the sorted pairs, and how its workgroups divide that.
struct WindowWork {
  std::int64_t first_key;
  std::int64_t keys;
  Range columns;
  std::int64_t width;
  std::int64_t strips;
  std::int64_t strip_vectors;
  std::int64_t pairs_per_group;
  std::int64_t groups;
};

/// A box of updates as pairs, sorted by their destinations in a region of data.
class ScatterRuns {
 public:
  /// Those that are alive at the same time need different values of `number`, for their scratch.
  ScatterRuns(const ScatterTile& tile, bool by_rows, ScratchArena& arena, std::size_t number)
      : tile_(tile),
        builder_(tile.job.builder),
        accumulator_(tile.job.accumulator),
        row_(by_rows ? tile.box.back().extent : 1),
        count_(volume(tile.box) / row_),
        keys_{.by_rows = by_rows,
              .inline_values = !by_rows && bytes_of(accumulator_.type) <= 4,
              .unit = by_rows ? tile.window.back().extent : 1},
        pairs_(arena.take(count_)) {
    keys_.nowhere = volume(tile.window) / keys_.unit;
    // Where the region takes every index, only a failed scatter has updates that go nowhere.
    const ops::ScatterProblem& whole = tile.job.problem;
    const bool filters = tile.window[whole.axis].extent < whole.data[whole.axis];
    const std::int64_t greatest = std::max<std::int64_t>(1, keys_.nowhere - (filters ? 0 : 1));
    emit_pairs(tile, keys_, {0, bit_width(greatest)}, pairs_);
    if (!accumulator_.exact && !accumulator_.replaces()) total_blocks(number);
  }

  /// Has the device find where each window's pairs lie, so that its fold reads no others.
  void find_bounds(const std::vector<Box>& windows, ScratchArena& arena) {
    for (std::size_t first = 0; first < windows.size(); first += bounds_batch) {
      std::vector<Row> wanted;
      std::vector<Row> grids;
      for (std::size_t w = first; w < windows.size() && std::ssize(wanted) < bounds_batch; ++w) {
        const WindowWork work = work_of(windows[w]);
        wanted.push_back({work.first_key, work.first_key + work.keys});
        grids.push_back({work.pairs_per_group, work.strips, builder_.grid(work.groups)[0]});
      }
      bounds_.push_back(arena.take(std::ssize(wanted)));
      DispatchBuilder dispatch = builder_.dispatch("scatter/runs_bounds", bounds_batch);
      if (tile_.job.picks_route()) {
        dispatch.array("status", {Buffer::Kind::status}, "vec4u", BindingAccess::read)
            .param("route", !keys_.by_rows);
      }
      // It writes the grids of the folds, so it must run to empty them for the other route.
      dispatch.unconditional()
          .define("routed", tile_.job.picks_route())
          .tensor("pairs", pairs_, 1, BindingAccess::read)
          .tensor("bounds", bounds_.back(), 1, BindingAccess::write)
          .table("keys", wanted, bounds_batch)
          .table("grids", grids, bounds_batch)
          .param("count", count_)
          .param("windows", std::ssize(wanted))
          .launch(1);
    }
  }

  /// Folds the runs of the window of `part`, which lies in the region.
  void fold(const ScatterTile& part) const {
    const WindowWork work = work_of(part.window);
    const std::int64_t column = keys_.by_rows ? work.columns.begin - part.window.back().begin : 0;
    DispatchBuilder made =
        dispatch("scatter/runs_fold", BindingAccess::read, work.width, work.columns);
    CarryInOut{part.carry.in + column, part.carry.out + column}.apply(made, work.width);
    if (!bounds_.empty()) {
      const auto window = static_cast<std::int64_t>(part.window_number);
      const BufferRef bound = bounds_[window / bounds_batch] + window % bounds_batch;
      made.tensor("bounds", bound, 1, BindingAccess::read).indirect(indirect_args_at(bound));
    }
    made.define("most_pairs_per_group", most_pairs_per_group)
        .define("bounded", !bounds_.empty())
        .param("first_key", work.first_key)
        .param("keys", work.keys)
        .param("key_unit", keys_.unit)
        .param("strips", work.strips)
        .param("columns", work.strip_vectors)
        .param("pairs_per_group", work.pairs_per_group)
        .launch(work.groups);
  }

  /// Folds the run of every row of the window, which must be the whole region.
  void gather() const {
    const std::int64_t keys = keys_.nowhere;
    const Buffer starts = builder_.scratch("run starts", 4 * (keys + 1));
    builder_.dispatch("scatter/runs_starts")
        .tensor("pairs", pairs_, 1, BindingAccess::read)
        .array("starts", starts, "u32", BindingAccess::write)
        .param("count", count_)
        .param("keys", keys)
        .launch_threads(keys + 1);
    // Rows without updates are only copied, which needs wide vectors to keep memory busy.
    const std::int64_t width = read_width(own_columns(), accumulator_.acc_words == 1 ? 8 : 4);
    DispatchBuilder made =
        dispatch("scatter/runs_gather", BindingAccess::read, width, own_columns());
    tile_.carry.apply(made, width);
    made.with_threads(gather_threads)
        .cancellable()
        .array("starts", starts, "u32", BindingAccess::read)
        .param("keys", keys)
        .param("in_place", builder_.in_place())
        .launch_threads(volume(tile_.window) / width);
  }

 private:
  Range own_columns() const { return keys_.by_rows ? tile_.box.back() : Range{0, 1}; }

  /// The widest vector in which the updates can be read from `columns`.
  std::int64_t read_width(const Range& columns, std::int64_t most = 4) const {
    if (!keys_.by_rows) return 1;
    return vector_width(bytes_of(accumulator_.type), most,
                        {row_, tile_.job.row_size(), tile_.updates().base, columns.extent,
                         columns.begin - own_columns().begin});
  }

  WindowWork work_of(const Box& window) const {
    const std::int64_t start = tile_.job.data_position(window);
    WindowWork work{};
    work.first_key = (start - tile_.job.data_position(tile_.window)) / keys_.unit;
    work.keys = ceil_div(volume(window), keys_.unit);
    work.columns = keys_.by_rows ? overlap(own_columns(), window.back()) : own_columns();
    work.width =
        vector_width(bytes_of(accumulator_.type), read_width(work.columns),
                     {window.back().extent, start, work.columns.begin - window.back().begin});
    const std::int64_t vectors = std::max<std::int64_t>(1, work.columns.extent / work.width);
    work.strips = ceil_div(vectors, run_threads);
    work.strip_vectors = ceil_div(vectors, work.strips);
    work.pairs_per_group = std::clamp<std::int64_t>(
        builder_.tuning.scatter.fold_tasks / work.strip_vectors, 1, most_pairs_per_group);
    work.groups = ceil_div(count_, work.pairs_per_group) * work.strips;
    return work;
  }

  /// Adds levels of blocks until the longest possible run is short.
  void total_blocks(std::size_t number) {
    constexpr std::int64_t short_run = 1024;
    std::int64_t blocks = 0;
    for (std::int64_t run = tile_.box[tile_.job.problem.axis].extent;
         run > (blocks == 0 ? 64 : short_run); run /= 32) {
      level_starts_.push_back({blocks});
      blocks += count_ >> (5 * levels());
    }
    if (levels() == 0) return;
    partials_ = builder_.scratch(fmt::format("partials {}", number), blocks * row_,
                                 accumulator_.acc_bytes());
    const std::int64_t width = read_width(own_columns());
    for (std::int64_t level = 1; level <= levels(); ++level) {
      dispatch("scatter/runs_blocks", BindingAccess::write, width, own_columns())
          .param("level", level)
          .param("nowhere", keys_.nowhere)
          .launch_threads((count_ >> (5 * level)) * (row_ / width));
    }
  }

  std::int64_t levels() const { return std::ssize(level_starts_) - 1; }

  DispatchBuilder dispatch(std::string_view kernel, BindingAccess partials, std::int64_t width,
                           const Range& columns) const {
    DispatchBuilder made = builder_.dispatch(kernel, run_threads);
    accumulator_.apply(made, width, builder_.target);
    if (!keys_.inline_values) tile_.bind_updates(made, width);
    if (levels() > 0) {
      made.tensor("partials", partials_, std::min<std::int64_t>(width, 4), partials)
          .table("level_starts", level_starts_, 8)
          .param("levels", levels())
          .param("row", row_);
    }
    made.define("inline_values", keys_.inline_values)
        .define("has_blocks", levels() > 0)
        .tensor("pairs", pairs_, 1, BindingAccess::read)
        .param("count", count_)
        .param("first_column", columns.begin - own_columns().begin)
        .param("vectors", columns.extent / width);
    return made;
  }

  ScatterTile tile_;
  Builder& builder_;
  const Accumulator& accumulator_;
  std::int64_t row_;
  std::int64_t count_;
  Keys keys_;
  BufferRef pairs_;
  BufferRef partials_;
  std::vector<Row> level_starts_{{0}};
  std::vector<BufferRef> bounds_;  ///< One for each batch of windows.
};

/// Whether one dispatch can reach all the rows of data, and so many of them have updates that each
/// should look for its own.
bool gathers(const ScatterJob& job, std::int64_t most_updates) {
  const ops::ScatterProblem& p = job.problem;
  const std::int64_t destinations = p.data.element_count();
  return destinations <= job.builder.tuning.scatter.gather_sparsity * p.size() &&
         destinations <= job.builder.chunk_elements(ops::Role::output) &&
         destinations / job.row_size() < job.builder.target.chunk_bytes() / 4 &&
         job.reaches_every_sequence() &&
         pieces_for(job, whole_box(p.data), most_updates).size() == 1;
}

void emit_sorted(const ScatterJob& job, bool by_rows) {
  const ops::ScatterProblem& p = job.problem;
  const std::int64_t most_updates =
      job.builder.target.chunk_bytes() / 8 * (by_rows ? job.row_size() : 1);
  const bool by_destination = by_rows && gathers(job, most_updates);
  std::vector<ScatterRuns> shared;
  const auto sort_once = [&](const std::vector<ScatterTile>& pieces,
                             const std::vector<Box>& windows) {
    ScratchArena pairs(job.builder, "pairs", 8);
    ScratchArena bounds(job.builder, "bounds", indirect_args_bytes);
    shared.clear();
    for (const ScatterTile& piece : pieces)
      shared.emplace_back(piece, by_rows, pairs, shared.size()).find_bounds(windows, bounds);
  };
  const auto fold = [&](const ScatterTile& part) {
    if (!shared.empty()) return shared[part.box_number].fold(part);
    ScratchArena pairs(job.builder, "pairs", 8);
    const ScatterRuns runs(part, by_rows, pairs, 0);
    by_destination ? runs.gather() : runs.fold(part);
  };
  for_each_tile(job, {p.data.element_count(), most_updates, by_destination}, fold, sort_once);
}

}  // namespace

void emit_sorted_elements(const ScatterJob& job) { emit_sorted(job, false); }
void emit_sorted_rows(const ScatterJob& job) { emit_sorted(job, true); }

}  // namespace upsweep::plan
