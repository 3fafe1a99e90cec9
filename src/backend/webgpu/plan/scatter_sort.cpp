// The routes that sort updates, or rows of them, by destination and fold each run.

#include <fmt/format.h>

#include <algorithm>

#include "backend/webgpu/plan/scatter_pairs.hpp"
#include "backend/webgpu/plan/scatter_routes.hpp"
#include "backend/webgpu/plan/shelf.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

constexpr std::int64_t threads = 256;
constexpr std::int64_t most_reach = 2048;
constexpr std::int64_t bounds_batch = 64;

/// What one window takes of the sorted pairs, and how its workgroups share that.
struct Share {
  std::int64_t first_key;
  std::int64_t keys;
  Range columns;
  std::int64_t width;
  std::int64_t strips;
  std::int64_t strip_packs;
  std::int64_t reach;
  std::int64_t groups;
};

/// A box of updates as pairs, sorted by their destinations in a region of data.
class Runs {
 public:
  /// `number` tells apart those that must last at once.
  Runs(const Sites& sites, bool by_rows, Shelf& shelf, std::size_t number)
      : sites_(sites),
        builder_(sites.job.builder),
        folder_(sites.job.folder),
        row_(by_rows ? sites.box.back().extent : 1),
        count_(volume(sites.box) / row_),
        keys_{.by_rows = by_rows,
              .inline_values = !by_rows && bytes_of(folder_.type) <= 4,
              .unit = by_rows ? sites.window.back().extent : 1},
        pairs_(shelf.take(count_)) {
    keys_.nowhere = volume(sites.window) / keys_.unit;
    // Where the region takes every index, only a failed scatter has updates that go nowhere.
    const ops::ScatterProblem& whole = sites.job.problem;
    const bool filters = sites.window[whole.axis].extent < whole.data[whole.axis];
    const std::int64_t greatest = std::max<std::int64_t>(1, keys_.nowhere - (filters ? 0 : 1));
    emit_pairs(sites, keys_, {0, bit_width(greatest)}, pairs_);
    if (!folder_.exact && folder_.rule != ops::Rule::last) total_blocks(number);
  }

  /// Has the device find where each window's pairs lie, so that its fold reads no others.
  void find_bounds(const std::vector<Box>& windows, Shelf& shelf) {
    for (std::size_t first = 0; first < windows.size(); first += bounds_batch) {
      std::vector<Row> wanted;
      std::vector<Row> grids;
      for (std::size_t w = first; w < windows.size() && std::ssize(wanted) < bounds_batch; ++w) {
        const Share share = share_of(windows[w]);
        wanted.push_back({share.first_key, share.first_key + share.keys});
        grids.push_back({share.reach, share.strips, builder_.grid(share.groups)[0]});
      }
      bounds_.push_back(shelf.take(std::ssize(wanted)));
      Step step = builder_.step("scatter/bounds", bounds_batch);
      if (sites_.job.survey.gated) {
        step.array("status", {Buffer::Kind::status}, "vec4u", Access::read)
            .param("route", !keys_.by_rows);
      }
      step.define("routed", sites_.job.survey.gated)
          .tensor("pairs", pairs_, 1, Access::read)
          .tensor("bounds", bounds_.back(), 1, Access::write)
          .table("keys", wanted, bounds_batch)
          .table("grids", grids, bounds_batch)
          .param("count", count_)
          .param("windows", std::ssize(wanted))
          .launch(1);
    }
  }

  /// Into the window of `part`, which lies in the region.
  void fold(const Sites& part) const {
    const Share share = share_of(part.window);
    const std::int64_t column = keys_.by_rows ? share.columns.begin - part.window.back().begin : 0;
    Step made = step("scatter/fold", Access::read, share.width, share.columns);
    Ends{part.ends.origin + column, part.ends.result + column}.apply(made, share.width);
    if (!bounds_.empty()) {
      const auto window = static_cast<std::int64_t>(part.window_number);
      const Place bound = bounds_[window / bounds_batch] + window % bounds_batch;
      made.tensor("bounds", bound, 1, Access::read).gate(gate_at(bound));
    }
    made.define("most_reach", most_reach)
        .define("bounded", !bounds_.empty())
        .param("first_key", share.first_key)
        .param("keys", share.keys)
        .param("key_unit", keys_.unit)
        .param("strips", share.strips)
        .param("columns", share.strip_packs)
        .param("reach", share.reach)
        .launch(share.groups);
  }

 private:
  Range own_columns() const { return keys_.by_rows ? sites_.box.back() : Range{0, 1}; }

  /// The widest pack in which the updates can be read from `columns`.
  std::int64_t read_width(const Range& columns) const {
    if (!keys_.by_rows) return 1;
    return pack_width(bytes_of(folder_.type), 4,
                      {row_, sites_.job.row_size(), sites_.updates().base, columns.extent,
                       columns.begin - own_columns().begin});
  }

  Share share_of(const Box& window) const {
    const std::int64_t start = sites_.job.data_position(window);
    Share share{};
    share.first_key = (start - sites_.job.data_position(sites_.window)) / keys_.unit;
    share.keys = ceil_div(volume(window), keys_.unit);
    share.columns = keys_.by_rows ? overlap(own_columns(), window.back()) : own_columns();
    share.width =
        pack_width(bytes_of(folder_.type), read_width(share.columns),
                   {window.back().extent, start, share.columns.begin - window.back().begin});
    const std::int64_t packs = std::max<std::int64_t>(1, share.columns.extent / share.width);
    share.strips = ceil_div(packs, threads);
    share.strip_packs = ceil_div(packs, share.strips);
    share.reach =
        std::clamp<std::int64_t>(builder_.tuning.fold_tasks / share.strip_packs, 1, most_reach);
    share.groups = ceil_div(count_, share.reach) * share.strips;
    return share;
  }

  /// Adds levels of blocks until the longest possible run is short.
  void total_blocks(std::size_t number) {
    constexpr std::int64_t short_run = 1024;
    std::int64_t blocks = 0;
    for (std::int64_t run = sites_.box[sites_.job.problem.axis].extent;
         run > (blocks == 0 ? 64 : short_run); run /= 32) {
      level_starts_.push_back({blocks});
      blocks += count_ >> (5 * levels());
    }
    if (levels() == 0) return;
    partials_ =
        builder_.scratch(fmt::format("partials {}", number), blocks * row_, 4 * folder_.acc_words);
    const std::int64_t width = read_width(own_columns());
    for (std::int64_t level = 1; level <= levels(); ++level) {
      step("scatter/blocks", Access::write, width, own_columns())
          .param("level", level)
          .param("nowhere", keys_.nowhere)
          .launch_threads((count_ >> (5 * level)) * (row_ / width));
    }
  }

  std::int64_t levels() const { return std::ssize(level_starts_) - 1; }

  Step step(std::string_view kernel, Access partials, std::int64_t width,
            const Range& columns) const {
    Step made = builder_.step(kernel, threads);
    folder_.apply(made, width, builder_.target);
    if (!keys_.inline_values) made.tensor("updates", sites_.updates(), width, Access::read);
    if (levels() > 0) {
      made.tensor("partials", partials_, width, partials)
          .table("level_starts", level_starts_, 8)
          .param("levels", levels())
          .param("row", row_);
    }
    made.define("inline_values", keys_.inline_values)
        .define("has_blocks", levels() > 0)
        .tensor("pairs", pairs_, 1, Access::read)
        .param("count", count_)
        .param("first_column", columns.begin - own_columns().begin)
        .param("packs", columns.extent / width);
    return made;
  }

  Sites sites_;
  Builder& builder_;
  const Folder& folder_;
  std::int64_t row_;
  std::int64_t count_;
  Keys keys_;
  Place pairs_;
  Place partials_;
  std::vector<Row> level_starts_{{0}};
  std::vector<Place> bounds_;  ///< One for each batch of windows.
};

void emit_sorted(const ScatterJob& job, bool by_rows) {
  const ops::ScatterProblem& p = job.problem;
  const std::int64_t row = by_rows ? job.row_size() : 1;
  std::vector<Runs> shared;
  const auto sort_once = [&](const std::vector<Sites>& pieces, const std::vector<Box>& windows) {
    Shelf pairs(job.builder, "pairs", 8);
    Shelf bounds(job.builder, "bounds", gate_bytes);
    shared.clear();
    for (const Sites& piece : pieces)
      shared.emplace_back(piece, by_rows, pairs, shared.size()).find_bounds(windows, bounds);
  };
  const auto fold = [&](const Sites& part) {
    if (!shared.empty()) return shared[part.box_number].fold(part);
    Shelf pairs(job.builder, "pairs", 8);
    Runs(part, by_rows, pairs, 0).fold(part);
  };
  each_part(job,
            {.destinations = p.data.element_count(),
             .updates = job.builder.target.chunk_bytes() / 8 * row},
            fold, sort_once);
}

}  // namespace

void emit_sorted_elements(const ScatterJob& job) { emit_sorted(job, false); }
void emit_sorted_rows(const ScatterJob& job) { emit_sorted(job, true); }

}  // namespace upsweep::plan
