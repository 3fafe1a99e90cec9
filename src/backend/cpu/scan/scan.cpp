// Runs a scan tile by tile: from the input, through a kernel and a buffer, to the output.

#include <utility>

#include "backend/cpu/families.hpp"
#include "backend/cpu/scan/call.hpp"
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
        passes_(plan_.variant.method.packed ? kernels_.packed : kernels_.columns),
        element_bytes_(bytes_of(kernels_.element)) {}

  void whole_jobs(std::int64_t first, std::int64_t last) {
    Job job = job_at(first);
    for (std::int64_t number = first; number < last; ++number) {
      const Job next = job_at(number + 1);
      seed(job, carries_);
      for (std::int64_t step = 0; step < p_.length; step += plan_.tile_rows) {
        const std::int64_t then = step + plan_.tile_rows;
        scan_tile(job, step, fetch(then < p_.length ? input_of(job, then) : input_of(next, 0)));
      }
      job = next;
    }
  }

  /// A thread scans one block from cache while it totals another, so memory is never idle. A third
  /// waits between them for its carries, so a slower thread seldom holds this one up.
  void chained_blocks(TaskQueue& queue, ChainedCarries& chain) {
    Block scanned{.carries = carries_};
    Block waiting{.carries = carries_in(8)};
    simd::Carries vacant = carries_in(9);
    do {
      const Block totalled = block_at(queue.take(), vacant);
      carries_ = scanned.carries;
      for (std::int64_t row = 0; row < std::max(scanned.rows, totalled.rows);
           row += plan_.tile_rows) {
        pass_carry_if_due(waiting, chain);
        const Region next = input_of(totalled.job, totalled.first + row + plan_.tile_rows);
        const auto ahead = fetch_in_halves(next);
        if (row < scanned.rows) scan_tile(scanned.job, scanned.first + row, ahead[0]);
        if (row < totalled.rows) total_tile(totalled, row, ahead[1]);
      }
      // The block before it was handed out earlier, so this ends.
      spin_until([&] { return pass_carry_if_due(waiting, chain); });
      vacant = scanned.carries;
      scanned = std::exchange(waiting, totalled);
    } while (scanned.rows > 0 || waiting.rows > 0);
  }

  /// Several slabs share a tile, and so the cost of reading and writing it.
  void short_slabs(std::int64_t first, std::int64_t last) {
    const std::int64_t slab_bytes = plan_.slab() * element_bytes_;
    for (std::int64_t at = first; at < last; at += plan_.tile_slabs) {
      const std::int64_t count = std::min(plan_.tile_slabs, last - at);
      const Region steps{at * plan_.slab(), p_.inner, count * p_.length, p_.inner};
      const simd::ScanTile all = read(steps, call_.x.lookahead(steps, count * plan_.slab()));
      std::byte* y = past_margin(p_.inner);
      for (std::int64_t done = 0; done < count; ++done) {
        // A scan overruns its end, which must lie in a slab that is yet to come.
        const std::int64_t i = output_descends() ? count - 1 - done : done;
        const std::int64_t offset = (p_.reverse ? i + 1 - count : i) * slab_bytes;
        simd::ScanTile tile = all;
        tile.rows = p_.length;
        tile.x += offset;
        tile.ahead.start += done * plan_.slab() * tile.ahead.element_bytes;
        if (affine()) tile.coefficient += offset;
        const Job job = job_at(at + i);
        seed(job, carries_);
        const Scanned scanned = scan(tile, y + i * slab_bytes, true);
        if (p_.has_state) call_.final_state.write(job.state, job.width, scanned.last);
      }
      writer_.begin(steps, y + exclusive_shift(p_.inner), narrowed_);
      std::swap(y_, earlier_y_);
    }
  }

  void transposed_slabs(std::int64_t first, std::int64_t last) {
    for (std::int64_t at = first; at < last; at += plan_.tile_slabs) {
      const std::int64_t count = std::min(plan_.tile_slabs, last - at);
      const Region steps{at * plan_.slab(), count * plan_.slab()};
      const Region states{at * p_.inner, count * p_.inner};
      const auto ahead = [&](const Source& source, const Region& region) {
        return source.lookahead(region, region.width).halves(region.width);
      };
      const auto transpose = [&](const Source& source, const Region& region, std::byte* to) {
        const std::int64_t size = region.width / count;
        call_.move.transposes(source.lane_bytes())
            .to_columns(to, source.read(region, spare_).data,
                        {count, size, size, nullptr, ahead(source, region)[0]});
        return to;
      };
      const auto restore = [&](const std::byte* from, std::int64_t size, std::byte* to,
                               const simd::Lookahead& later) {
        call_.move.transposes(element_bytes_)
            .to_slabs(to, from, {count, size, size, nullptr, later});
        return to;
      };

      if (p_.has_state) {
        kernels_.seed(carries_, transpose(call_.initial_state, states, x_), states.width);
      }
      simd::ScanTile tile =
          in_order({transpose(call_.x, steps, x_), states.width}, p_.length, states.width);
      // Each pass fetches a share of the next tile, so that memory is never idle.
      tile.ahead = affine() ? ahead(call_.coefficient, steps)[1] : nowhere();
      if (affine()) {
        tile.coefficient = transpose(call_.coefficient, steps, coefficient_) + (tile.x - x_);
      }
      const Scanned scanned = scan(tile, past_margin(tile.width), true);
      writer_.finish();
      if (p_.has_state) {
        call_.final_state.write(states.at, states.width,
                                restore(scanned.last, p_.inner, x_, nowhere()));
      }
      writer_.begin(steps,
                    restore(scanned.rows, plan_.slab(), earlier_y_, ahead(call_.x, steps)[1]),
                    narrowed_);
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
    Job job{};
    std::int64_t job_number = 0;
    std::int64_t number = 0;
    std::int64_t first = 0;  // Step.
    std::int64_t rows = 0;   // None or fewer past the last block.
    simd::Carries carries;   // Its totals; once has_carry_in, what came before it.
    bool has_carry_in = false;
  };

  struct Scanned {
    std::byte* rows;
    const std::byte* last;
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

  Block block_at(std::int64_t task, simd::Carries carries) const {
    const std::int64_t first = task / plan_.jobs() * plan_.block_rows;
    return {job_at(task % plan_.jobs()),
            task % plan_.jobs(),
            task / plan_.jobs(),
            first,
            std::min(plan_.block_rows, p_.length - first),
            carries};
  }

  /// A scan's carries have two planes at most, which fit one buffer.
  simd::Carries carries_in(int buffer) const {
    return {workspace_.buffer(buffer), Workspace::buffer_pitch / 128 * 64};
  }

  void total_tile(const Block& block, std::int64_t row, const simd::Lookahead& ahead) {
    simd::ScanTile tile = read(input_of(block.job, block.first + row), ahead);
    tile.carries = block.carries;
    tile.fresh = row == 0;
    passes_.total(tile);
  }

  /// Takes the carries before a block and passes on those after it. False if they are yet to come.
  bool pass_carry_if_due(Block& block, ChainedCarries& chain) {
    if (block.rows <= 0 || block.has_carry_in) return true;
    if (!chain.has_reached(block.job_number, block.number)) return false;
    const simd::Carries shared = chain.carries(block.job_number);
    const std::int64_t bytes = block.job.width * bytes_of(kernels_.lane);
    if (block.number == 0) seed(block.job, shared);
    copy_carries(spare_carries_, shared, kernels_.planes, bytes);
    if (block.number == 0 && !p_.has_state) {
      copy_carries(shared, block.carries, kernels_.planes, bytes);
    } else {
      kernels_.merge(shared, block.carries, block.job.width);
    }
    chain.pass_on(block.job_number);
    std::swap(block.carries, spare_carries_);
    return block.has_carry_in = true;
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
    kernels_.seed(carries, call_.initial_state.read({job.state, job.width}, spare_).data,
                  job.width);
  }

  simd::ScanTile in_order(Source::Rows x, std::int64_t rows, std::int64_t width) {
    simd::ScanTile tile;
    tile.x = x.data + (p_.reverse ? (rows - 1) * x.pitch * element_bytes_ : 0);
    tile.x_pitch = p_.reverse ? -x.pitch : x.pitch;
    tile.rows = rows;
    tile.width = width;
    tile.pending_stores = &writer_.pending_stores;
    tile.packing = &call_.packing;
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
      tile.coefficient = call_.coefficient.read(region, coefficient_).data + (tile.x - x.data);
      tile.coefficient_apart = call_.coefficient_apart;
    }
    return tile;
  }

  /// Leaves room in the output's buffer for one more row, before the first in scan order.
  std::byte* past_margin(std::int64_t width) const {
    return output_descends() ? y_ : y_ + round_up(width * element_bytes_, 64);
  }

  /// An exclusive scan is an inclusive one, read from one row earlier.
  std::int64_t exclusive_shift(std::int64_t width) const {
    return !p_.exclusive ? 0 : (output_descends() ? width : -width) * element_bytes_;
  }

  Scanned scan(simd::ScanTile& tile, std::byte* lowest, bool starts_sequence) {
    std::byte* highest = lowest + (tile.rows - 1) * tile.width * element_bytes_;
    const bool descends = output_descends();
    tile.y = descends ? highest : lowest;
    tile.y_pitch = descends ? -tile.width : tile.width;
    tile.carries = carries_;
    tile.fresh = starts_sequence && !p_.has_state;
    const std::int64_t shift = exclusive_shift(tile.width);
    if (p_.exclusive && starts_sequence) fill_empty_prefix(tile.y + shift, tile.width);
    if (p_.exclusive && !starts_sequence) kernels_.peek(tile.y + shift, carries_, tile.width);
    passes_.scan(tile);
    return {lowest + shift, descends ? lowest : highest};
  }

  void fill_empty_prefix(std::byte* row, std::int64_t width) const {
    if (ops::traits_of(p_.rule).combine == ops::Combine::add)
      return void(std::memset(row, 0, width * element_bytes_));
    visit_dtype(kernels_.element, [&]<class T>(T) {
      if constexpr (sizeof(T) >= 4) {
#pragma omp simd
        for (std::int64_t i = 0; i < width; ++i) reinterpret_cast<T*>(row)[i] = 1;
      }
    });
  }

  void scan_tile(const Job& job, std::int64_t step, const simd::Lookahead& ahead) {
    simd::ScanTile tile = read(input_of(job, step), ahead);
    const Region output = rows_of(job, step, tile.rows, output_descends());
    writer_.expect(output);
    const Scanned scanned = scan(tile, past_margin(tile.width), step == 0);
    writer_.begin(output, scanned.rows, narrowed_);
    std::swap(y_, earlier_y_);
    if (p_.has_state && step + tile.rows == p_.length) {
      call_.final_state.write(job.state, job.width, scanned.last);
    }
  }

  const ScanCall& call_;
  const ScanPlan& plan_;
  const ops::ScanProblem& p_;
  const simd::ScanKernels& kernels_;
  const simd::ScanKernels::Passes& passes_;
  std::int64_t element_bytes_;
  Workspace workspace_{10};
  std::byte* x_ = workspace_.buffer(0);
  std::byte* coefficient_ = workspace_.buffer(1);
  std::byte* y_ = workspace_.buffer(2);
  std::byte* spare_ = workspace_.buffer(3);
  std::byte* earlier_y_ = workspace_.buffer(4);
  std::byte* narrowed_ = workspace_.buffer(5);
  simd::Carries carries_ = carries_in(6);
  simd::Carries spare_carries_ = carries_in(7);
  // Holds on to the last tile's output, in `earlier_y_` or `narrowed_`.
  Writer writer_{call_.y, output_descends() && p_.length > plan_.tile_rows &&
                              !plan_.variant.method.transposed};
};

}  // namespace

std::string_view run(const Context& context, const ops::ScanProblem& problem,
                     const ops::HostOperands& operands) {
  if (scan_if_tiny(context, problem, operands)) return "columns";
  const ScanPlan plan(context, problem);
  const ScanCall call(context, plan, operands);
  const std::int64_t bytes = plan.traffic();
  if (problem.size() == 0) {
    if (problem.has_state) Scanner(call).keep_states(call.source(operands[Role::initial_state]));
  } else if (plan.variant.method.chained) {
    ChainedCarries chain(context, plan);
    context.share(plan.jobs() * plan.blocks(), bytes,
                  [&](TaskQueue& queue) { Scanner(call).chained_blocks(queue, chain); });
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
