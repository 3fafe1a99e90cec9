// Reductions by pairwise trees. Each run of reduced axes is a stage, which asks the stage before it
// for a tile of totals at a time, so no intermediate tensor is made.

#include <atomic>
#include <memory>
#include <span>

#include "backend/cpu/levels.hpp"
#include "backend/cpu/reduce/tree_plan.hpp"

namespace upsweep::cpu {
namespace {

/// What the innermost stage reads, and by which rule.
struct Attempt {
  const simd::ReduceKernels& kernels;
  simd::Carries subtrees{};  ///< In scratch. Null for the call's input.
};

class StageReducer {
 public:
  /// It is the last of `stages`.
  StageReducer(const ReduceCall& call, std::span<const Stage> stages)
      : call_(call), stage_(stages.back()), lane_bytes_(bytes_of(call.setup.kernels.lane)) {
    if (stages.size() > 1) {
      before_ = std::make_unique<StageReducer>(call, stages.first(stages.size() - 1));
    }
    const simd::ReduceKernels& kernels = call.setup.kernels;
    if (stage_.variant->method == ReduceMethod::packed) {
      packing_ = &simd::packing_for(kernels, stage_.inner, false);
    }
    levels_.place(
        workspace_.buffer(stage_buffers),
        {kernels.lane, kernels.lanes, simd::ReduceKernels::most_planes}, stage_.length,
        transposed() ? std::max<std::int64_t>(stage_.group, 1) * stage_.inner : stage_.strip);
  }

  /// Writes `count` of the stage's totals from `at`, and overruns them by up to a vector.
  void fold(const Attempt& attempt, std::int64_t at, std::int64_t count, simd::Carries to) {
    std::int64_t slab = at / stage_.inner;
    std::int64_t column = at - slab * stage_.inner;
    const std::int64_t group = takes_scalars(attempt) ? 0 : stage_.group;
    while (count > 0) {
      std::int64_t slabs = column == 0 ? std::min(group, count / stage_.inner) : 0;
      if (slabs > 1 && reads_input(attempt)) slabs = slabs_to_read(slab, slabs);
      // A tile that holds the input's end may be copied, so a long last slab is left for its own.
      if (slabs > 1 && slab + slabs == stage_.count && reads_input(attempt) && !transposed())
        --slabs;
      const std::int64_t done =
          slabs > 0 ? slabs * stage_.inner : std::min({count, stage_.strip, stage_.inner - column});
      // One sequence alone goes as a strip, of which only the last few rows may need a copy.
      if (slabs > 1 || (slabs == 1 && (stage_.inner > 1 || transposed()))) {
        fold_slabs(attempt, slab, slabs, to);
      } else {
        fold_strip(attempt, slab, column, done, to);
      }
      column += slabs > 0 ? 0 : done;
      slab += column == stage_.inner ? 1 : slabs;
      if (column == stage_.inner) column = 0;
      count -= done;
      to = to + done * lane_bytes_;
    }
  }

 private:
  bool transposed() const { return stage_.variant->method == ReduceMethod::transposed; }
  bool reads_input(const Attempt& attempt) const { return !before_ && !attempt.subtrees.data; }

  /// Whether each sequence lies in one run of elements that are apart, and the rule has a kernel
  /// that reads those as they are.
  bool takes_scalars(const Attempt& attempt) const {
    const StridedView* strided = call_.x.strided();
    return strided != nullptr && strided->step() > 1 && stage_.inner == 1 && reads_input(attempt) &&
           attempt.kernels.total_apart != nullptr && call_.setup.input == call_.setup.p.type &&
           strided->run() % stage_.length == 0;
  }

  /// Each sequence has `rows` in the region.
  simd::FoldTile read(const Attempt& attempt, const Region& region, std::int64_t rows) {
    simd::FoldTile tile{{.x_pitch = region.pitch,
                         .rows = region.count,
                         .width = region.width,
                         .ahead = {reinterpret_cast<std::uintptr_t>(input_.data)},
                         .levels = levels_.data(),
                         .packing = packing_}};
    if (reads_input(attempt)) {
      const std::int64_t run =
          stage_.inner == 1 && packing_ != nullptr ? rows : std::min(region.width, stage_.inner);
      const std::int64_t lanes = attempt.kernels.lanes;
      const std::int64_t overrun = transposed() ? simd::most_lanes : run % lanes != 0 ? lanes : 0;
      const Source::Rows x = call_.x.read(region, input_.data, overrun);
      tile.x = x.data;
      tile.x_pitch = x.pitch;
      return tile;
    }
    simd::Carries totals = input_;
    if (!before_) {
      totals = attempt.subtrees + region.at * lane_bytes_;
    } else if (region.contiguous()) {
      before_->fold(attempt, region.at, region.count * region.width, input_);
    } else {
      tile.x_pitch = region.width;
      for (std::int64_t row = 0; row < region.count; ++row) {
        before_->fold(attempt, region.at + row * region.pitch, region.width,
                      input_ + row * region.width * lane_bytes_);
      }
    }
    tile.x = totals.plane(0);
    if (attempt.kernels.planes > 1) tile.x2 = totals.plane(1);
    return tile;
  }

  simd::Lookahead lookahead(const Region& region, std::int64_t column) const {
    simd::Lookahead ahead = lookahead_for(call_.x, region, column);
    const std::int64_t bytes_left =
        (call_.setup.p.size() - region.end()) * bytes_of(call_.setup.p.type);
    if (ahead.pitch == 0 && !transposed() && bytes_left >= 3 * call_.setup.window)
      ahead.window = call_.setup.window;
    ahead.start += ahead.window;
    return ahead;
  }

  /// Rows can be packed only where they are whole.
  void run_kernel(const Attempt& attempt, const simd::FoldTile& tile) const {
    const auto& trees = reads_input(attempt) ? attempt.kernels.elements : attempt.kernels.totals;
    (packing_ != nullptr && tile.width == stage_.inner ? trees.packed : trees.columns)(tile);
  }

  /// Of `count` rows of one element. A tile that meets a gap or the input's end is copied, so that
  /// part is split off. The kernel pairs four blocks at a time, and must start at a multiple of
  /// that.
  std::int64_t rows_to_read(std::int64_t at, std::int64_t count) const {
    constexpr std::int64_t whole = 4 * simd::block_vectors * simd::most_lanes;
    const StridedView* strided = call_.x.strided();
    const bool has_long_runs =
        strided == nullptr ? !call_.x.is_buffered() : strided->run() >= 4 * whole;
    if (!has_long_runs || count <= whole) return count;
    const std::int64_t readable = call_.x.readable_from(at);
    return readable >= count ? count : std::max(whole, readable / whole * whole);
  }

  /// Of `count` from `first` on. A tile that spans a gap is copied, so where gaps are many slabs
  /// apart, it ends at one.
  std::int64_t slabs_to_read(std::int64_t first, std::int64_t count) const {
    const StridedView* strided = call_.x.strided();
    const std::int64_t size = stage_.size();
    if (strided == nullptr || strided->step() > 1 || strided->run() < simd::most_lanes * size)
      return count;
    return std::clamp<std::int64_t>(strided->place_of(first * size).elements_left / size, 1, count);
  }

  /// Each call of a kernel interrupts the streams that the CPU fetches. So a tile of them that
  /// needs no buffer gets more of the `rows_left`, and is not cut into pieces. Returns whether it
  /// did.
  bool extend_streams(Region& tile, std::int64_t rows_left) const {
    Region taller = tile;
    taller.count = std::min(8 * tile.count, rows_left);
    if (!is_streamed(call_.x, taller) || !call_.x.readable_in_place(taller)) return false;
    tile = taller;
    return true;
  }

  void fold_strip(const Attempt& attempt, std::int64_t slab, std::int64_t column,
                  std::int64_t width, simd::Carries to) {
    const std::int64_t outer = chunks_ == 1 ? slab : slab / chunks_;
    const std::int64_t first = (slab - outer * chunks_) * stage_.chunk_rows;
    const std::int64_t rows = std::min(stage_.chunk_rows, stage_.length - first);
    const std::int64_t start = (outer * stage_.length + first) * stage_.inner + column;
    if (takes_scalars(attempt)) {
      return attempt.kernels.total_apart(to.data, call_.x.strided_address(start), rows,
                                         call_.x.strided()->step());
    }
    for (std::int64_t row = 0, count = 0; row < rows; row += count) {
      // Once plain multiplication has failed, all of this will be done again.
      if (row > 0 && &attempt.kernels == call_.setup.kernels.plain && RangeFlags::raised()) return;
      count = std::min(stage_.tile_rows, rows - row);
      if (stage_.inner == 1 && reads_input(attempt)) count = rows_to_read(start + row, count);
      Region region{start + row * stage_.inner, width, count, stage_.inner};
      const bool is_whole = reads_input(attempt) && extend_streams(region, rows - row);
      count = region.count;
      for (std::int64_t piece = 0; piece < width;) {
        const Region part = is_whole               ? region
                            : reads_input(attempt) ? piece_of(call_.x, region, piece)
                                                   : piece_of(region, piece);
        simd::FoldTile tile = read(attempt, part, count);
        if (reads_input(attempt)) tile.ahead = lookahead(region, piece);
        tile.position = row;
        tile.column = piece;
        tile.ends = row + region.count == rows;
        tile.carries = to;
        run_kernel(attempt, tile);
        piece += tile.width;
      }
    }
  }

  void fold_slabs(const Attempt& attempt, std::int64_t first, std::int64_t count,
                  simd::Carries to) {
    const Region region{first * stage_.size(), stage_.inner, count * stage_.length, stage_.inner};
    // Slabs with gaps between them are read as rows, so that they can stay where they lie. So are
    // those to be transposed, which must have no gaps within them.
    const StridedView* strided = reads_input(attempt) ? call_.x.strided() : nullptr;
    const bool as_rows = strided != nullptr && (strided->run() == stage_.size() || transposed());
    simd::FoldTile tile =
        read(attempt, as_rows ? Region{region.at, stage_.size(), count, stage_.size()} : region,
             stage_.length);
    if (as_rows) {
      tile.slab_gap = std::exchange(tile.x_pitch, stage_.inner) - stage_.size();
      tile.width = stage_.inner;
    }
    if (reads_input(attempt)) tile.ahead = lookahead(region, 0);
    tile.rows = stage_.length;
    tile.ends = true;
    tile.carries = to;
    if (!transposed()) {
      tile.slabs = count;
      return run_kernel(attempt, tile);
    }
    const auto ahead = tile.ahead.halves(count * stage_.size());
    const auto& transposes =
        call_.move.transposes(reads_input(attempt) ? call_.x.lane_bytes() : lane_bytes_);
    const simd::Slabs slabs{count, stage_.size(), stage_.size() + tile.slab_gap, nullptr, ahead[0]};
    transposes.to_columns(columns_.plane(0), tile.x, slabs);
    if (tile.x2 != nullptr) transposes.to_columns(columns_.plane(1), tile.x2, slabs);
    tile.x = columns_.plane(0);
    tile.x2 = columns_.plane(1);
    tile.x_pitch = tile.width = count * stage_.inner;
    tile.ahead = ahead[1];
    if (stage_.inner > 1) tile.carries = totals_;
    run_kernel(attempt, tile);
    if (stage_.inner > 1) {
      restore_totals(call_, to, totals_, attempt.kernels.planes, count, stage_.inner);
    }
  }

  const ReduceCall& call_;
  const Stage& stage_;
  std::int64_t lane_bytes_;
  std::int64_t chunks_ = stage_.chunks();
  const simd::Packing* packing_ = nullptr;
  std::unique_ptr<StageReducer> before_;
  Workspace workspace_{stage_buffers};
  simd::Carries input_ = workspace_.carries(0);
  simd::Carries columns_ = workspace_.carries(simd::ReduceKernels::most_planes);
  simd::Carries totals_ = workspace_.carries(2 * simd::ReduceKernels::most_planes);
  Levels levels_;
};

/// Calls `work(reducer, results, workspace, region)` for regions of a pass's totals that fit a
/// buffer.
template <class Work>
void for_each_region(const Context& context, const ReduceCall& call, const TreePass& pass,
                     std::int64_t traffic, const Work& work) {
  const Stage& last = pass.stages.back();
  const std::int64_t whole = std::max(last.strip, last.group * last.inner);
  const std::int64_t step = std::max<std::int64_t>(1, call.setup.tile / whole) * whole;
  context.split(pass.totals(), pass.totals_a_task, traffic,
                [&](std::int64_t first, std::int64_t end) {
                  const Workspace workspace(ResultWriter::buffers);
                  ResultWriter results(call, workspace);
                  StageReducer reducer(call, pass.stages);
                  for (std::int64_t at = first; at < end; at += step) {
                    work(reducer, results, workspace, Region{at, std::min(step, end - at)});
                  }
                });
}

/// The first of two passes, into scratch.
class Subtrees {
 public:
  Subtrees(const Context& context, const ReduceCall& call, const TreePlan& plan,
           const simd::ReduceKernels& kernels)
      : scratch_(context.scratch(), kernels.planes * plan.plane_bytes()),
        attempt_{kernels, {scratch_.get(), plan.plane_bytes()}} {
    const std::int64_t bytes = bytes_of(kernels.lane);
    for_each_region(context, call, plan.first, call.setup.traffic(),
                    [&](StageReducer& reducer, ResultWriter& results, const Workspace& workspace,
                        Region region) {
                      const auto fold = [&](const simd::ReduceKernels& by, simd::Carries to) {
                        reducer.fold({by}, region.at, region.width, to);
                        return true;
                      };
                      // Not straight into scratch, where it would overrun another task's totals.
                      const simd::Carries totals = workspace.carries(0);
                      if (results.try_plain(totals, fold)) {
                        kernels.lift(totals, region.width);
                      } else {
                        fold(kernels, totals);
                      }
                      copy_carries(attempt_.subtrees + region.at * bytes, totals, kernels.planes,
                                   region.width * bytes);
                    });
  }

  const Attempt& attempt() const { return attempt_; }

 private:
  Scratch scratch_;
  Attempt attempt_;
};

/// The last pass. False if it needs a `retry`, and has none.
bool write_results(const Context& context, const ReduceCall& call, const TreePass& pass,
                   std::int64_t traffic, const Attempt& first, const Attempt* retry) {
  std::atomic<bool> complete = true;
  for_each_region(
      context, call, pass, traffic,
      [&](StageReducer& reducer, ResultWriter& results, const Workspace&, Region region) {
        results.write(region, [&](const simd::ReduceKernels& kernels, simd::Carries to) {
          if (&kernels == first.kernels.plain) {
            const bool reads_input = first.subtrees.data == nullptr;  // Subtrees have exponents.
            if (reads_input) reducer.fold({kernels}, region.at, region.width, to);
            return reads_input;
          }
          const Attempt* attempt = &kernels == &first.kernels ? &first : retry;
          if (attempt == nullptr) return complete = false;
          reducer.fold(*attempt, region.at, region.width, to);
          return true;
        });
      });
  return complete;
}

}  // namespace

std::string_view reduce_by_tree(const Context& context, const ReduceCall& call) {
  const TreePlan plan(context, call.setup);
  const simd::ReduceKernels& kernels = call.setup.kernels;
  if (!plan.has_second()) {
    const Attempt retry{call.may_retry && kernels.retry != nullptr ? *kernels.retry : kernels};
    write_results(context, call, plan.first, call.setup.traffic(), {kernels}, &retry);
    return plan.variant().name;
  }
  const Subtrees first(context, call, plan, kernels);
  if (!write_results(context, call, plan.second, plan.plane_bytes(), first.attempt(), nullptr)) {
    const Subtrees retry(context, call, plan, *kernels.retry);
    write_results(context, call, plan.second, plan.plane_bytes(), first.attempt(),
                  &retry.attempt());
  }
  return plan.variant().name;
}

}  // namespace upsweep::cpu
