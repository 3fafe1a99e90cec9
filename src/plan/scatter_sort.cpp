// The routes that sort updates, or rows of them, by destination and fold each run.

#include <algorithm>
#include <bit>

#include "core/types.hpp"
#include "plan/scatter_routes.hpp"

namespace upsweep::plan {
namespace {

constexpr std::int64_t threads = 256;
constexpr std::int64_t digit_bits = 8;
constexpr std::int64_t most_reach = 2048;

/// Sorts `count` pairs by keys up to `greatest`, and returns the buffer that they end in.
Buffer emit_sort(Builder& builder, Buffer pairs, std::int64_t count, std::int64_t greatest) {
  const std::int64_t bits = std::bit_width<std::uint64_t>(greatest);
  const std::int64_t pass_bits = ceil_div(bits, ceil_div(bits, digit_bits));
  constexpr std::int64_t rounds = 8;  // A tile then fills the memory that held its ballots.
  const std::int64_t tiles = ceil_div(count, threads * rounds);
  const Buffer counts = builder.scratch("digit counts", (4 << pass_bits) * (tiles + 1));
  Buffer spare = builder.scratch("more pairs", 8 * count);
  for (std::int64_t shift = 0; shift < bits; shift += pass_bits) {
    const auto step = [&](std::string_view kernel, Access access) {
      Step made = builder.step(kernel, threads);
      made.define("rounds", rounds)
          .array("pairs", pairs, "vec2u", Access::read)
          .array("counts", counts, "u32", access)
          .param("count", count)
          .param("tiles", tiles)
          .param("shift", shift)
          .param("digit_mask", (1 << pass_bits) - 1);
      return made;
    };
    step("sort/count", Access::write).launch(tiles);
    step("sort/offsets", Access::write).launch(1 << pass_bits);
    step("sort/place", Access::read).array("sorted", spare, "vec2u", Access::write).launch(tiles);
    std::swap(pairs, spare);
  }
  return pairs;
}

/// One part of a scatter as sorted pairs, each of which stands for a row of `packs` packs.
class Runs {
 public:
  Runs(const Sites& sites, bool by_rows)
      : sites_(sites),
        builder_(sites.job.builder),
        folder_(sites.job.folder),
        row_(by_rows ? sites.box.back().extent : 1),
        key_unit_(by_rows ? sites.window.back().extent : 1),
        key_count_(volume(sites.window) / key_unit_),
        count_(volume(sites.box) / row_),
        inline_values_(!by_rows && bytes_of(folder_.type) <= 4),
        ends_(sites.ends) {
    if (by_rows) {
      const ops::ScatterProblem& p = sites.job.problem;
      const std::int64_t column = sites.box.back().begin - sites.window.back().begin;
      ends_ = {ends_.origin + column, ends_.result + column};
      width_ = pack_width(bytes_of(folder_.type), 4,
                          {row_, key_unit_, p.updates[p.updates.rank() - 1], sites.updates().base,
                           ends_.origin.place.base, ends_.result.place.base});
    }
    pairs_ = builder_.scratch("pairs", 8 * count_);
    sites.step("scatter/keys", sites.box.size() - (by_rows ? 1 : 0))
        .define("inline_values", inline_values_)
        .array("pairs", pairs_, "vec2u", Access::write)
        .param("key_unit", key_unit_)
        .param("key_count", key_count_)
        .launch_threads(count_);
    // Where the window takes every index, only a failed scatter has updates that go nowhere.
    const ops::ScatterProblem& whole = sites.job.problem;
    const bool filters = sites.window[whole.axis].extent < whole.data[whole.axis];
    pairs_ = emit_sort(builder_, pairs_, count_,
                       std::max<std::int64_t>(1, key_count_ - (filters ? 0 : 1)));
  }

  void fold() {
    if (!folder_.exact && folder_.rule != ops::Rule::last) total_blocks();
    const std::int64_t strips = ceil_div(packs(), threads);
    const std::int64_t columns = ceil_div(packs(), strips);
    const std::int64_t reach =
        std::clamp<std::int64_t>(builder_.tuning.fold_tasks / columns, 1, most_reach);
    Step made = step("scatter/fold", Access::read);
    ends_.apply(made, width_);
    made.define("most_reach", most_reach)
        .param("key_unit", key_unit_)
        .param("strips", strips)
        .param("columns", columns)
        .param("reach", reach)
        .launch(ceil_div(count_, reach) * strips);
  }

 private:
  std::int64_t packs() const { return row_ / width_; }

  /// Adds levels of blocks until the longest possible run is short.
  void total_blocks() {
    constexpr std::int64_t short_run = 1024;
    std::int64_t blocks = 0;
    level_starts_ = {{0}};
    for (std::int64_t run = sites_.box[sites_.job.problem.axis].extent;
         run > (blocks == 0 ? 64 : short_run); run /= 32) {
      level_starts_.push_back({blocks});
      blocks += count_ >> (5 * levels());
    }
    if (levels() > 0)
      partials_ = builder_.scratch("partials", blocks * row_, 4 * folder_.acc_words);
    for (std::int64_t level = 1; level <= levels(); ++level) {
      step("scatter/blocks", Access::write)
          .param("level", level)
          .launch_threads((count_ >> (5 * level)) * packs());
    }
  }

  std::int64_t levels() const { return std::ssize(level_starts_) - 1; }

  Step step(std::string_view kernel, Access partials) const {
    Step made = builder_.step(kernel, threads);
    folder_.apply(made, width_, builder_.target);
    if (!inline_values_) made.tensor("updates", sites_.updates(), width_, Access::read);
    if (levels() > 0) {
      made.tensor("partials", partials_, width_, partials)
          .table("level_starts", level_starts_, 8)
          .param("levels", levels());
    }
    made.define("inline_values", inline_values_)
        .define("has_blocks", levels() > 0)
        .array("pairs", pairs_, "vec2u", Access::read)
        .param("count", count_)
        .param("key_count", key_count_)
        .param("packs", packs());
    return made;
  }

  const Sites& sites_;
  Builder& builder_;
  const Folder& folder_;
  std::int64_t row_;
  std::int64_t key_unit_;
  std::int64_t key_count_;
  std::int64_t count_;
  bool inline_values_;
  Ends ends_;
  std::int64_t width_ = 1;
  Buffer pairs_;
  Place partials_;
  std::vector<Row> level_starts_;
};

void emit_sorted(const ScatterJob& job, bool by_rows) {
  const ops::ScatterProblem& p = job.problem;
  const std::int64_t row = by_rows ? p.updates[p.updates.rank() - 1] : 1;
  each_part(job,
            {.destinations = p.data.element_count(),
             .updates = job.builder.target.chunk_bytes() / 8 * row},
            [&](const Sites& sites) { Runs(sites, by_rows).fold(); });
}

}  // namespace

void emit_sorted_elements(const ScatterJob& job) { emit_sorted(job, false); }
void emit_sorted_rows(const ScatterJob& job) { emit_sorted(job, true); }

}  // namespace upsweep::plan
