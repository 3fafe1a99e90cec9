// Runs a scan tile by tile: from the input, through a kernel and a buffer, to the output.

#include <utility>

#include "backend/cpu/families.hpp"
#include "backend/cpu/positions.hpp"
#include "backend/cpu/scan/call.hpp"
#include "backend/cpu/scan/chain.hpp"
#include "backend/cpu/scan/tiny.hpp"
#include "backend/cpu/spin.hpp"

namespace upsweep::cpu {
namespace {

using ops::Role;

/// One thread's part in a call.
class Scanner {
 public:
  explicit Scanner(const ScanCall& call)
      : call_(call),
        plan_(call.plan),
        p_(plan_.p),
        kernels_(plan_.kernels),
        tree_(plan_.variant.method.packed ? kernels_.packed : kernels_.columns),
        element_bytes_(bytes_of(kernels_.element)) {
    if (plan_.by_tree) place(levels_, 0);
  }

  void whole_jobs(std::int64_t first, std::int64_t last) {
    Job job = job_at(first);
    for (std::int64_t number = first; number < last; ++number) {
      const Job next = job_at(number + 1);
      seed(job, carries_);
      const bool runs_on = number + 1 < last && !output_descends();  // Into the next job's rows.
      for (std::int64_t step = 0; step < p_.length; step += plan_.tile_rows) {
        const std::int64_t then = step + plan_.tile_rows;
        scan_tile(job, step, p_.length - step + (runs_on ? p_.length : 0),
                  fetch(then < p_.length ? input_of(job, then) : input_of(next, 0)));
      }
      job = next;
    }
  }

  void seed(const Chain& chain) const {
    for (std::int64_t job = 0; job < plan_.jobs(); ++job) seed(job_at(job), chain.states(job));
  }

  /// A thread scans one block from cache while it totals another, so memory is never idle. A third
  /// waits between them for its turn in the chain, so a slower thread seldom holds this one up.
  void chained_blocks(TaskQueue& queue, Chain& chain) {
    Levels totals;
    place(totals, 1);
    Block scanned;
    Block waiting;
    // Threads that share a core take turns, and sleep at each. One alone is then far faster.
    constexpr std::int64_t least_sleeps = 8;
    constexpr std::int64_t blocks_a_sleep = 8;
    std::int64_t blocks = 0;
    std::int64_t sleeps = 0;
    bool has_left = false;
    chain.join();
    do {
      if (!has_left && sleeps >= least_sleeps && sleeps * blocks_a_sleep > blocks)
        has_left = chain.try_leave();
      const Block totalled = block_at(has_left ? queue.count() : queue.take());
      ++blocks;
      if (scanned.rows > 0) look_back(scanned, chain);
      for (std::int64_t row = 0; row < std::max(scanned.rows, totalled.rows);
           row += plan_.tile_rows) {
        append_if_due(waiting, chain);
        const Region next = input_of(totalled.job, totalled.first + row + plan_.tile_rows);
        const auto ahead = fetch_in_halves(next);
        if (row < scanned.rows)
          scan_tile(scanned.job, scanned.first + row, scanned.rows - row, ahead[0]);
        if (row < totalled.rows) total_tile(totalled, row, ahead[1], totals, chain);
      }
      // The block before it was handed out earlier, so this ends.
      if (spin_until([&] { return append_if_due(waiting, chain); })) ++sleeps;
      scanned = std::exchange(waiting, totalled);
    } while (scanned.rows > 0 || waiting.rows > 0);
  }

  /// Scans, one after another, the blocks of a recurrence that need the plain loop's state.
  void deferred_blocks(std::int64_t job, const Chain& chain) {
    for (std::int64_t number = chain.first_deferred(job); number < plan_.blocks(); ++number) {
      const Block block = block_at(number * plan_.jobs() + job);
      look_back(block, chain);
      std::memcpy(last_output_, chain.last_output(job, number - 1),
                  block.job.width * element_bytes_);
      for (std::int64_t step = block.first; step < block.end(); step += plan_.tile_rows) {
        scan_tile(block.job, step, block.end() - step,
                  fetch(input_of(block.job, step + plan_.tile_rows)));
      }
    }
  }

  /// Several slabs share a tile, and so the cost of reading and writing it.
  void short_slabs(std::int64_t first, std::int64_t last) {
    const std::int64_t slab_bytes = plan_.slab() * element_bytes_;
    for (std::int64_t at = first; at < last; at += plan_.tile_slabs) {
      const std::int64_t count = std::min(plan_.tile_slabs, last - at);
      const Region steps{at * plan_.slab(), p_.inner, count * p_.length, p_.inner};
      const simd::ScanTile all = read(steps, call_.x.lookahead(steps, count * plan_.slab()));
      std::byte* y = past_spare_row(p_.inner);
      for (std::int64_t done = 0; done < count; ++done) {
        // A scan overruns its end, which must lie in a slab that is yet to come.
        const std::int64_t i = output_descends() ? count - 1 - done : done;
        const std::int64_t offset = (p_.reverse ? i + 1 - count : i) * slab_bytes;
        simd::ScanTile tile = all;
        tile.rows = p_.length;
        tile.x += offset;
        tile.ahead.start += done * plan_.slab() * tile.ahead.element_bytes;
        if (affine()) tile.x2 += offset;
        const Job job = job_at(at + i);
        seed(job, carries_);
        const std::byte* last_row = scan(tile, y + i * slab_bytes);
        if (p_.has_state) call_.final_state.write(job.state, job.width, last_row);
      }
      writer_.begin(steps, y, narrowed_);
      std::swap(y_, earlier_y_);
    }
  }

  void transposed_slabs(std::int64_t first, std::int64_t last) {
    for (std::int64_t at = first; at < last; at += plan_.tile_slabs) {
      const std::int64_t count = std::min(plan_.tile_slabs, last - at);
      if (p_.has_state) {
        const Region states{at * p_.inner, p_.inner, count, p_.inner};
        kernels_.seed(carries_, transpose(call_.initial_state, states, x_), count * p_.inner,
                      nullptr);
      }
      for (std::int64_t step = 0; step < p_.length; step += plan_.tile_rows) {
        transposed_tile(at, count, step);
      }
    }
  }

  /// A scan of no steps gives its initial state back.
  void keep_states(const Source& states) {
    for (std::int64_t at = 0; at < p_.sequences(); at += Workspace::buffer_elements) {
      const Region region{at, std::min(Workspace::buffer_elements, p_.sequences() - at)};
      call_.final_state.write(region.at, region.width, states.read(region, x_).data);
    }
  }

 private:
  struct Job {
    std::int64_t start;  // Of its first row.
    std::int64_t state;
    std::int64_t width;
  };

  struct Block {
    std::int64_t end() const { return first + rows; }

    Job job{};
    std::int64_t job_number = 0;
    std::int64_t number = 0;
    std::int64_t first = 0;  // Step.
    std::int64_t rows = 0;   // None or fewer past the last block.
    bool appended = false;
  };

  bool affine() const { return p_.rule == ops::Rule::affine; }
  bool output_descends() const { return p_.reverse != p_.flip_output; }

  Job job_at(std::int64_t number) const {
    const std::int64_t slab = plan_.strips == 1 ? number : number / plan_.strips;
    const std::int64_t skipped = (number - slab * plan_.strips) * plan_.strip;
    const std::int64_t width = std::min(plan_.strip, p_.inner - skipped);
    // Strips are counted from the end that the kernels group columns from.
    const std::int64_t column = output_descends() ? p_.inner - skipped - width : skipped;
    return {slab * plan_.slab() + column, slab * p_.inner + column, width};
  }

  Block block_at(std::int64_t task) const {
    const std::int64_t first = task / plan_.jobs() * plan_.block_rows;
    return {job_at(task % plan_.jobs()), task % plan_.jobs(), task / plan_.jobs(), first,
            std::min(plan_.block_rows, p_.length - first)};
  }

  void place(Levels& levels, int which) const {
    const bool transposed = plan_.variant.method.transposed;
    levels.place(workspace_.buffer(scan_buffers) + which * scan_tree_bytes, kernels_, p_.length,
                 transposed ? std::min(plan_.tile_slabs, p_.outer) * p_.inner : plan_.strip);
  }

  void look_back(const Block& block, const Chain& chain) {
    place(levels_, 0);
    chain.find_left_totals(block.job_number, block.number, levels_);
    carries_ = chain.states(block.job_number);
    if (affine()) last_output_ = chain.last_output(block.job_number, block.number);
  }

  void total_tile(const Block& block, std::int64_t row, const simd::Lookahead& ahead,
                  const Levels& levels, const Chain& chain) {
    simd::FoldTile tile{read(input_of(block.job, block.first + row), ahead)};
    tile.position = row;
    tile.levels = levels.data();
    tile.carries = chain.slot(block.job_number, block.number);
    tile.ends = row + tile.rows == block.rows;
    tree_.total(tile);
  }

  /// Enters a block's total in the chain. False if those before it are yet to come.
  bool append_if_due(Block& block, Chain& chain) {
    if (block.rows <= 0 || block.appended) return true;
    const std::int64_t job = block.job_number;
    if (!chain.has_reached(job, block.number)) return false;
    Levels levels;
    chain.find_left_totals(job, block.number, levels);
    levels[chain.level_of(block.number)] = chain.slot(job, block.number);
    const simd::Tile subtree{.rows = plan_.block_rows,
                             .width = block.job.width,
                             .position = block.first,
                             .carries = chain.states(job),
                             .levels = levels.data()};
    kernels_.append({subtree, p_.has_state}, chain.slot(job, block.number));
    if (has_left_range(block, chain)) {
      chain.defer(job, block.number);
      block.rows = 0;
    }
    chain.pass_on(job);
    return block.appended = true;
  }

  /// Whether a recurrence's state after the block is NaN. It follows the two planes of the node.
  bool has_left_range(const Block& block, const Chain& chain) const {
    if (!affine()) return false;
    const std::byte* states = chain.slot(block.job_number, block.number).plane(2);
    const bool in_top_lanes = call_.packing != nullptr && p_.reverse;
    const std::int64_t first = in_top_lanes ? kernels_.lanes - block.job.width : 0;
    return kernels_.any_nan(states + first * element_bytes_, block.job.width);
  }

  Region rows_of(const Job& job, std::int64_t step, std::int64_t rows, bool descends) const {
    const std::int64_t row = descends ? p_.length - step - rows : step;
    return {job.start + row * p_.inner, job.width, rows, p_.inner};
  }

  Region input_of(const Job& job, std::int64_t step) const {
    return rows_of(job, step, std::min(plan_.tile_rows, p_.length - step), p_.reverse);
  }

  void seed(const Job& job, simd::Carries carries) const {
    if (!p_.has_state) return;
    kernels_.seed(carries, call_.initial_state.read({job.state, job.width}, spare_).data, job.width,
                  call_.packing);
  }

  simd::ScanTile in_order(Source::Rows x, std::int64_t rows, std::int64_t width) {
    simd::ScanTile tile;
    tile.x = x.data + (p_.reverse ? (rows - 1) * x.pitch * element_bytes_ : 0);
    tile.x_pitch = p_.reverse ? -x.pitch : x.pitch;
    tile.rows = rows;
    tile.width = width;
    tile.pending_stores = &writer_.pending_stores;
    tile.packing = call_.packing;
    return tile;
  }

  simd::Lookahead fetch(const Region& region) const {
    return call_.x.lookahead(region, 0,
                             p_.reverse && plan_.strips == 1 && p_.length > plan_.tile_rows);
  }

  /// Shares the prefetching between two kernels, so that memory is busy during both.
  std::array<simd::Lookahead, 2> fetch_in_halves(const Region& region) const {
    return fetch(region).halves((region.contiguous() ? region.count : 1) * region.width);
  }

  simd::Lookahead nowhere() const { return {reinterpret_cast<std::uintptr_t>(x_)}; }

  simd::ScanTile read(const Region& region, const simd::Lookahead& ahead) {
    const Source::Rows x = call_.x.read(region, x_);
    simd::ScanTile tile = in_order(x, region.count, region.width);
    tile.ahead = ahead;
    if (affine()) {
      tile.x2 = call_.coefficient.read(region, coefficient_).data + (tile.x - x.data);
      tile.x2_apart = call_.coefficient_apart;
    }
    return tile;
  }

  /// Leaves room in the output's buffer for the row that an exclusive scan writes past its last.
  /// Its stores start a row late, and are then aligned.
  std::byte* past_spare_row(std::int64_t width) const {
    if (!p_.exclusive) return y_;
    const std::int64_t row = width * element_bytes_;
    return y_ + (output_descends() ? row : round_up(row, 64) - row);
  }

  /// Scans into the rows from `lowest` up, and returns the last of them in scan order.
  const std::byte* scan(simd::ScanTile& tile, std::byte* lowest) {
    const std::int64_t highest = (tile.rows - 1) * tile.width * element_bytes_;
    const bool descends = output_descends();
    const std::byte* last_row = lowest + (descends ? 0 : highest);
    tile.y = lowest + (descends ? highest : 0);
    tile.y_pitch = descends ? -tile.width : tile.width;
    tile.carries = carries_;
    tile.levels = levels_.data();
    tile.has_state = p_.has_state;
    tile.exclusive = p_.exclusive;
    (plan_.by_tree ? tree_.scan : kernels_.walk)(tile);
    if (kernels_.resume == nullptr) return last_row;
    const std::int64_t row_bytes = tile.width * element_bytes_;
    if (kernels_.any_nan(last_row, tile.width)) {
      std::memcpy(spare_, lowest, highest + row_bytes);
      kernels_.resume(tile, spare_ + (tile.y - lowest), last_output_);
    }
    std::memcpy(last_output_, last_row, row_bytes);
    return last_row;
  }

  /// Whether the kernel overruns none of the output, or only the `rows_left` that come next, if
  /// those do not hold their input.
  bool overruns_harmlessly(const Region& output, std::int64_t rows_left) const {
    // Beside a strip, even of one row, lie the columns of another.
    if (output.width != p_.inner) return false;
    // A recurrence that is resumed has a vector for each row, however they were packed.
    const bool packed = call_.packing != nullptr && kernels_.resume == nullptr;
    const std::int64_t vector_rows = packed ? 1 << call_.packing->steps : 1;
    const bool fills_vectors = (output.count & (vector_rows - 1)) == 0 &&
                               (vector_rows * output.width & (kernels_.lanes - 1)) == 0;
    if (fills_vectors && !p_.exclusive) return true;
    return !call_.in_place && (rows_left - 1) * output.width >= kernels_.lanes;
  }

  /// From this tile's first row on, this thread writes `own_rows` that follow one another.
  void scan_tile(const Job& job, std::int64_t step, std::int64_t own_rows,
                 const simd::Lookahead& ahead) {
    simd::ScanTile tile = read(input_of(job, step), ahead);
    tile.position = step;
    const Region output = rows_of(job, step, tile.rows, output_descends());
    const std::byte* last_row = nullptr;
    if (std::byte* y = call_.y.address(output.at);
        y != nullptr && overruns_harmlessly(output, own_rows - tile.rows)) {
      last_row = scan(tile, y);
    } else {
      writer_.expect(output);
      y = past_spare_row(tile.width);
      last_row = scan(tile, y);
      writer_.begin(output, y, narrowed_);
      std::swap(y_, earlier_y_);
    }
    if (p_.has_state && step + tile.rows == p_.length) {
      call_.final_state.write(job.state, job.width, last_row);
    }
  }

  /// Half of the next tile of whole slabs. Each pass fetches a share, so memory is never idle.
  simd::Lookahead half_of_next(const Source& source, const Region& region, int half) const {
    const std::int64_t size = region.count * region.width;
    return region.contiguous() ? source.lookahead(region, size).halves(size)[half] : nowhere();
  }

  /// Each row of `region` is part of a slab.
  std::byte* transpose(const Source& source, const Region& region, std::byte* to) const {
    const Source::Rows slabs = source.read(region, spare_);
    call_.move.transposes(source.lane_bytes())
        .to_columns(
            to, slabs.data,
            {region.count, region.width, slabs.pitch, nullptr, half_of_next(source, region, 0)});
    return to;
  }

  void transposed_tile(std::int64_t slab, std::int64_t count, std::int64_t step) {
    const std::int64_t rows = std::min(plan_.tile_rows, p_.length - step);
    const auto part = [&](bool descends) {
      const std::int64_t row = descends ? p_.length - step - rows : step;
      return Region{slab * plan_.slab() + row * p_.inner, rows * p_.inner, count, plan_.slab()};
    };
    const auto restore = [&](const std::byte* from, std::int64_t size, std::byte* to,
                             const simd::Lookahead& ahead) {
      call_.move.transposes(element_bytes_).to_slabs(to, from, {count, size, size, nullptr, ahead});
      return to;
    };
    const Region input = part(p_.reverse);
    const std::int64_t width = count * p_.inner;
    simd::ScanTile tile = in_order({transpose(call_.x, input, x_), width}, rows, width);
    tile.position = step;
    tile.ahead = affine() ? half_of_next(call_.coefficient, input, 1) : nowhere();
    if (affine()) tile.x2 = transpose(call_.coefficient, input, coefficient_) + (tile.x - x_);
    std::byte* y = past_spare_row(width);
    const std::byte* last_row = scan(tile, y);
    writer_.finish();
    if (p_.has_state && step + rows == p_.length) {
      call_.final_state.write(slab * p_.inner, width, restore(last_row, p_.inner, x_, nowhere()));
    }
    writer_.begin(part(output_descends()),
                  restore(y, input.width, earlier_y_, half_of_next(call_.x, input, 1)), narrowed_);
  }

  const ScanCall& call_;
  const ScanPlan& plan_;
  const ops::ScanProblem& p_;
  const simd::ScanKernels& kernels_;
  const simd::ScanKernels::Tree& tree_;
  std::int64_t element_bytes_;
  Workspace workspace_{scan_buffers};
  std::byte* x_ = workspace_.buffer(0);
  std::byte* coefficient_ = workspace_.buffer(1);
  std::byte* y_ = workspace_.buffer(2);
  std::byte* spare_ = workspace_.buffer(3);
  std::byte* earlier_y_ = workspace_.buffer(4);
  std::byte* narrowed_ = workspace_.buffer(5);
  // A state has two planes at most, which fit one buffer.
  simd::Carries carries_{workspace_.buffer(6), Workspace::buffer_pitch / 128 * 64};
  std::byte* last_output_ = carries_.plane(1);  // Of a recurrence's tile before.
  Levels levels_;
  // Holds on to the last tile's output, in `earlier_y_` or `narrowed_`.
  Writer writer_{call_.y, output_descends() && p_.length > plan_.tile_rows &&
                              !plan_.variant.method.transposed};
};

}  // namespace

std::string_view run(const Context& context, const ops::ScanProblem& problem,
                     const ops::HostOperands& operands) {
  if (ops::traits_of(problem.rule).gives_positions())
    return PositionSearch::of(problem).run(context, operands);
  if (scan_if_tiny(context, problem, operands)) return "columns";
  const ScanPlan plan(context, problem);
  const ScanCall call(context, plan, operands);
  const std::int64_t bytes = plan.traffic();
  if (problem.size() == 0) {
    if (problem.has_state) Scanner(call).keep_states(call.source(operands[Role::initial_state]));
  } else if (plan.variant.method.chained) {
    Chain chain(context, plan);
    if (problem.has_state) Scanner(call).seed(chain);
    context.share(plan.jobs() * plan.blocks(), bytes,
                  [&](TaskQueue& queue) { Scanner(call).chained_blocks(queue, chain); });
    if (chain.any_deferred()) {
      context.split(plan.jobs(), 1, bytes, [&](std::int64_t job, std::int64_t /*last*/) {
        Scanner(call).deferred_blocks(job, chain);
      });
    }
  } else {
    context.split(plan.jobs(), plan.jobs_a_task, bytes, [&](std::int64_t first, std::int64_t last) {
      Scanner scanner(call);
      if (plan.variant.method.transposed) return scanner.transposed_slabs(first, last);
      const bool shares_tiles = plan.tile_slabs > 1 && last - first > 1;
      shares_tiles ? scanner.short_slabs(first, last) : scanner.whole_jobs(first, last);
    });
  }
  return plan.variant.name;
}

}  // namespace upsweep::cpu
