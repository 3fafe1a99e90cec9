// Runs a scan tile by tile: from the input, through a kernel and a buffer, to the output.

#include <utility>

#include "core/host_memory.hpp"
#include "cpu/families.hpp"
#include "cpu/scan_plan.hpp"
#include "cpu/staging.hpp"

namespace upsweep::cpu {
namespace {

using ops::Role;

/// What the threads of one call share.
struct ScanCall {
  ScanCall(const Context& context, const ScanPlan& chosen, const ops::HostOperands& operands)
      : plan(chosen),
        move(simd::move_kernels(context.isa)),
        in_place(operands[Role::input] == operands[Role::output]),
        x(source(operands[Role::input], plan.p.size())),
        coefficient(source(operands[Role::coefficient], plan.p.size())),
        initial_state(source(operands[Role::initial_state], 0)),
        y(move, operands[Role::output], plan.p.output_type, plan.kernels.lane,
          !in_place && plan.p.size() * bytes_of(plan.p.output_type) >= context.tuning.stream_bytes),
        final_state(move, operands[Role::final_state], plan.p.output_type, plan.kernels.lane,
                    false) {
    if (plan.variant.method.packed) plan.kernels.pack(packing, plan.p.inner, plan.p.reverse);
  }

  Source source(const void* data, std::int64_t elements) const {
    return {move, data, {plan.p.type, elements}, plan.kernels.lane, in_place};
  }

  const ScanPlan& plan;
  const simd::MoveKernels& move;
  bool in_place;
  Source x;
  Source coefficient;
  Source initial_state;
  Sink y;
  Sink final_state;
  simd::Packing packing;
};

/// Passes the carries of each job from one block to the next.
class Relay {
 public:
  explicit Relay(const ScanPlan& plan)
      : plane_bytes_(plan.carry_bytes()),
        job_bytes_(plan.kernels.planes * plane_bytes_),
        memory_(allocate_host(plan.jobs() * job_bytes_)),
        turns_(plan.jobs()) {
    std::memset(memory_.get(), 0, plan.jobs() * job_bytes_);
  }

  /// The carries before `block`. Its predecessor was handed out earlier, so the wait ends.
  simd::Carries await(std::int64_t job, std::int64_t block) const {
    spin_until([&] { return turns_[job].block.load(std::memory_order_acquire) == block; });
    return {memory_.get() + job * job_bytes_, plane_bytes_};
  }

  void pass_on(std::int64_t job) { turns_[job].block.fetch_add(1, std::memory_order_release); }

 private:
  struct alignas(64) Turn {
    std::atomic<std::int64_t> block{0};
  };

  std::int64_t plane_bytes_;
  std::int64_t job_bytes_;
  HostMemory memory_;
  std::vector<Turn> turns_;
};

/// One thread's part in a call.
class Scanner {
 public:
  explicit Scanner(const ScanCall& call)
      : call_(call),
        plan_(call.plan),
        p_(plan_.p),
        kernels_(plan_.kernels),
        passes_(plan_.variant.method.packed ? kernels_.packed : kernels_.columns),
        lane_bytes_(bytes_of(kernels_.lane)) {}

  void whole_jobs(std::int64_t first, std::int64_t last) {
    Job job = job_at(first);
    for (std::int64_t number = first; number < last; ++number) {
      const Job next = job_at(number + 1);
      seed(job, carries_);
      for (std::int64_t step = 0; step < p_.length; step += plan_.tile_rows) {
        const std::int64_t then = step + plan_.tile_rows;
        scan_tile(job, step, (then < p_.length ? input_of(job, then) : input_of(next, 0)).at);
      }
      job = next;
    }
  }

  /// A thread scans one block from cache while it totals its next, so memory is never idle.
  void chained_blocks(TaskQueue& queue, Relay& relay) {
    Block current{};
    do {
      const Block next = block_at(queue.take());
      std::int64_t totalled = 0;
      for (std::int64_t row = 0; row < std::max(current.rows, next.rows); row += plan_.tile_rows) {
        const std::int64_t then = next.first + row + plan_.tile_rows;
        if (row < current.rows) {
          scan_tile(current.job, current.first + row, input_of(next.job, then).at);
        }
        const std::int64_t fetched = std::min(row + plan_.tile_rows, next.rows);
        if (fetched > totalled &&
            (fetched - totalled >= plan_.total_rows || fetched == next.rows)) {
          const Region region =
              rows_of(next.job, next.first + totalled, fetched - totalled, p_.reverse);
          simd::ScanTile tile = read(region, region.at);
          tile.carries = totals_;
          tile.fresh = totalled == 0;
          passes_.total(tile);
          totalled = fetched;
        }
      }
      if (next.rows > 0) take_carries(next, relay);
      current = next;
    } while (current.rows > 0);
  }

  void transposed_slabs(std::int64_t first, std::int64_t last) {
    const auto to_columns = call_.move.to_columns[lane_bytes_ / 8];
    const auto to_slabs = call_.move.to_slabs[lane_bytes_ / 8];
    for (std::int64_t at = first; at < last; at += plan_.tile_slabs) {
      const std::int64_t count = std::min(plan_.tile_slabs, last - at);
      const Region steps{at * plan_.slab(), count * plan_.slab()};
      const Region states{at * p_.inner, count * p_.inner};
      const auto ahead = [&](const Source& source, const Region& region) {
        return source.lookahead(region, region.width).halves(region.width);
      };
      const auto transpose = [&](const Source& source, const Region& region, std::byte* to) {
        const std::int64_t size = region.width / count;
        to_columns(to, source.read(region, spare_).data,
                   {count, size, size, nullptr, ahead(source, region)[0]});
        return to;
      };
      const auto restore = [&](const std::byte* from, std::int64_t size, std::byte* to) {
        to_slabs(to, from, {count, size, size});
        return to;
      };

      if (p_.has_state) {
        kernels_.seed(carries_, transpose(call_.initial_state, states, x_), states.width);
      }
      simd::ScanTile tile =
          in_order({transpose(call_.x, steps, x_), states.width}, p_.length, states.width);
      tile.ahead = ahead(call_.x, steps)[1];
      if (affine()) {
        tile.coefficient_ahead = ahead(call_.coefficient, steps)[1].start;
        tile.coefficient = transpose(call_.coefficient, steps, coefficient_) + (tile.x - x_);
      }
      const Scanned scanned = scan(tile, true);
      if (p_.has_state)
        call_.final_state.write(states.at, states.width, restore(scanned.last, p_.inner, x_));
      writer_.begin(steps, restore(scanned.rows, plan_.slab(), earlier_y_), narrowed_);
    }
  }

  /// A scan of no steps gives its initial state back.
  void keep_states() {
    for (std::int64_t at = 0; at < p_.lanes(); at += Workspace::buffer_elements) {
      const Region region{at, std::min(Workspace::buffer_elements, p_.lanes() - at)};
      call_.final_state.write(region.at, region.width, call_.initial_state.read(region, x_).data);
    }
  }

 private:
  struct Job {
    std::int64_t start;  // Of its first row.
    std::int64_t state;
    std::int64_t width;
  };

  struct Block {
    Job job;
    std::int64_t job_number;
    std::int64_t number;
    std::int64_t first;  // Step.
    std::int64_t rows;   // None or fewer past the last block.
  };

  struct Scanned {
    std::byte* rows;
    const std::byte* last;
  };

  bool affine() const { return p_.rule == ops::Rule::affine; }
  bool output_descends() const { return p_.reverse != p_.flip_output; }

  Job job_at(std::int64_t number) const {
    const std::int64_t slab = plan_.strips == 1 ? number : number / plan_.strips;
    const std::int64_t column = (number - slab * plan_.strips) * plan_.strip;
    return {slab * plan_.slab() + column, slab * p_.inner + column,
            std::min(plan_.strip, p_.inner - column)};
  }

  Block block_at(std::int64_t task) const {
    const std::int64_t first = task / plan_.jobs() * plan_.block_rows;
    return {job_at(task % plan_.jobs()), task % plan_.jobs(), task / plan_.jobs(), first,
            std::min(plan_.block_rows, p_.length - first)};
  }

  /// Takes the carries before a block, and passes on those after it.
  void take_carries(const Block& block, Relay& relay) const {
    const simd::Carries shared = relay.await(block.job_number, block.number);
    const std::int64_t bytes = block.job.width * lane_bytes_;
    if (block.number == 0) seed(block.job, shared);
    copy_carries(carries_, shared, kernels_.planes, bytes);
    if (block.number == 0 && !p_.has_state) {
      copy_carries(shared, totals_, kernels_.planes, bytes);
    } else {
      kernels_.merge(shared, totals_, block.job.width);
    }
    relay.pass_on(block.job_number);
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
    kernels_.seed(carries, call_.initial_state.read({job.state, job.width}, x_).data, job.width);
  }

  simd::ScanTile in_order(Source::Rows x, std::int64_t rows, std::int64_t width) {
    simd::ScanTile tile;
    tile.x = x.data + (p_.reverse ? (rows - 1) * x.pitch * lane_bytes_ : 0);
    tile.x_pitch = p_.reverse ? -x.pitch : x.pitch;
    tile.rows = rows;
    tile.width = width;
    tile.backlog = &writer_.backlog;
    tile.packing = &call_.packing;
    return tile;
  }

  simd::ScanTile read(const Region& region, std::int64_t next) {
    const Source::Rows x = call_.x.read(region, x_);
    simd::ScanTile tile = in_order(x, region.count, region.width);
    const bool descends = p_.reverse && plan_.strips == 1 && p_.length > plan_.tile_rows;
    tile.ahead = call_.x.lookahead(region, next - region.at, descends);
    if (affine()) {
      tile.coefficient = call_.coefficient.read(region, coefficient_).data + (tile.x - x.data);
      tile.coefficient_ahead =
          call_.coefficient.lookahead(region, next - region.at, descends).start;
    }
    return tile;
  }

  /// An exclusive scan is an inclusive one, read from one row earlier.
  Scanned scan(simd::ScanTile& tile, bool starts_lane) {
    const std::int64_t row_bytes = tile.width * lane_bytes_;
    std::byte* lowest = y_ + round_up(row_bytes, 64);
    std::byte* highest = lowest + (tile.rows - 1) * row_bytes;
    const bool descends = output_descends();
    tile.y = descends ? highest : lowest;
    tile.y_pitch = descends ? -tile.width : tile.width;
    tile.carries = carries_;
    tile.fresh = starts_lane && !p_.has_state;
    std::int64_t shift = 0;
    if (p_.exclusive) {
      shift = descends ? row_bytes : -row_bytes;
      if (starts_lane) {
        fill_empty_prefix(tile.y + shift, tile.width);
      } else {
        kernels_.peek(tile.y + shift, carries_, tile.width);
      }
    }
    passes_.scan(tile);
    writer_.finish();
    return {lowest + shift, descends ? lowest : highest};
  }

  void fill_empty_prefix(std::byte* row, std::int64_t width) const {
    visit_dtype(kernels_.lane, [&]<class T>(T) {
      if constexpr (sizeof(T) >= 4) {
        std::fill_n(reinterpret_cast<T*>(row), width, T(p_.rule == ops::Rule::product ? 1 : 0));
      }
    });
  }

  void scan_tile(const Job& job, std::int64_t step, std::int64_t next) {
    simd::ScanTile tile = read(input_of(job, step), next);
    const Region output = rows_of(job, step, tile.rows, output_descends());
    const Scanned scanned = scan(tile, step == 0);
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
  std::int64_t lane_bytes_;
  Workspace workspace_;
  std::byte* x_ = workspace_.buffer(0);
  std::byte* coefficient_ = workspace_.buffer(1);
  std::byte* y_ = workspace_.buffer(2);
  std::byte* spare_ = workspace_.buffer(3);
  std::byte* earlier_y_ = workspace_.buffer(4);
  std::byte* narrowed_ = workspace_.buffer(5);
  simd::Carries carries_ = workspace_.carries(6);
  simd::Carries totals_ = workspace_.carries(6 + simd::most_planes);
  // Holds on to the last tile's output, in `earlier_y_` or `narrowed_`.
  Writer writer_{call_.y, output_descends() && p_.length > plan_.tile_rows &&
                              !plan_.variant.method.transposed};
};

}  // namespace

std::string_view run(const Context& context, const ops::ScanProblem& problem,
                     const ops::HostOperands& operands) {
  const ScanPlan plan(context, problem);
  const ScanCall call(context, plan, operands);
  const std::int64_t bytes = plan.traffic();
  if (problem.size() == 0) {
    if (problem.has_state) Scanner(call).keep_states();
  } else if (plan.variant.method.chained) {
    Relay relay(plan);
    context.share(plan.jobs() * plan.blocks(), bytes,
                  [&](TaskQueue& queue) { Scanner(call).chained_blocks(queue, relay); });
  } else {
    context.split(plan.jobs(), plan.jobs_a_task, bytes, [&](std::int64_t first, std::int64_t last) {
      Scanner scanner(call);
      plan.variant.method.transposed ? scanner.transposed_slabs(first, last)
                                     : scanner.whole_jobs(first, last);
    });
  }
  return plan.variant.name;
}

}  // namespace upsweep::cpu
