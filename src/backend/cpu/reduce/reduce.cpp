// Runs a reduction job by job: folds its rows into carries, merges those, and writes the results.

#include <bit>
#include <limits>

#include "backend/cpu/families.hpp"
#include "backend/cpu/reduce/plan.hpp"
#include "backend/cpu/staging.hpp"

namespace upsweep::cpu {
namespace {

using ops::Role;

simd::Ending ending_of(const ops::ReduceProblem& p) {
  simd::Ending ending{p.rule, p.length, 0, 1};
  visit_dtype(p.type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      ending.lowest = +std::numeric_limits<T>::lowest();
      if (p.type != DType::boolean) ending.highest = std::numeric_limits<T>::max();
    }
  });
  return ending;
}

DType result_type(const ReducePlan& plan) {
  if (is_float(plan.p.type)) return plan.kernels.lane;
  return size_of(plan.kernels.lane) == 8 ? DType::int64 : DType::int32;
}

/// What the threads of one call share.
struct ReduceCall {
  ReduceCall(const Context& context, const ReducePlan& chosen, const ops::HostOperands& operands)
      : plan(chosen),
        move(simd::move_kernels(context.isa)),
        x(move, operands[Role::input], {plan.p.type, plan.p.size()}, plan.input,
          operands[Role::input] == operands[Role::output]),
        y(move, operands[Role::output], plan.p.output_type, result_type(plan),
          plan.p.sequences * bytes_of(plan.p.output_type) >= context.tuning.stream_bytes),
        ending(ending_of(plan.p)) {}

  const ReducePlan& plan;
  const simd::MoveKernels& move;
  Source x;
  Sink y;
  simd::Ending ending;
};

/// One thread's part in a call.
class Reducer {
 public:
  struct Job {
    std::int64_t start;   // In the input, of its first segment.
    std::int64_t output;  // Of its first result.
    std::int64_t slabs;
    std::int64_t width;
    std::int64_t lanes;  // In each slab.
  };

  explicit Reducer(const ReduceCall& call)
      : call_(call),
        plan_(call.plan),
        slab_(plan_.slab),
        kernels_(plan_.kernels),
        lane_bytes_(bytes_of(kernels_.lane)),
        groups_(plan_.groups()) {}

  Job job_at(std::int64_t number) const {
    const std::int64_t group = plan_.strips == 1 ? number : number / plan_.strips;
    const std::int64_t column = (number - group * plan_.strips) * plan_.strip;
    const std::int64_t outer = group < groups_ ? 0 : group / groups_;
    const std::int64_t first = (group - outer * groups_) * plan_.group;
    const std::int64_t width = std::min(plan_.strip, slab_.block - column);
    return {offset_of(outer, false) + first * slab_.size() + column,
            (outer * slab_.neighbours + first) * slab_.lanes + column,
            std::min(plan_.group, slab_.neighbours - first), width, std::min(width, slab_.lanes)};
  }

  /// The carries of rows `first` to before `last`, as [lanes, slabs] if `ends_transposed`.
  simd::Carries fold(const Job& job, std::int64_t first, std::int64_t last) const {
    if (plan_.variant.method == ReduceMethod::transposed) {
      for (std::int64_t row = first; row < last; ++row) fold_transposed(job, row, row == first);
      return carries_;
    }
    const std::int64_t width = plan_.fold * job.width;
    const std::int64_t pitch = (width + kernels_.lanes - 1) & -kernels_.lanes;
    std::int64_t row = first;
    do {
      const std::int64_t segment = row == 0 ? 0 : row / slab_.length;
      const std::int64_t skipped = row - segment * slab_.length;
      const std::int64_t count = std::min(slab_.length - skipped, last - row);
      const std::int64_t start = job.start + offset_of(segment, true) + skipped * slab_.block;
      const std::int64_t apart = pitch <= widest_sheet ? job.slabs / sheets : 0;
      for (std::int64_t i = 0; i < job.slabs; i = i + 1 == apart ? sheets * apart : i + 1) {
        simd::ReduceTile tile{
            {.width = width, .carries = carries_ + i * pitch * lane_bytes_, .fresh = row == first},
            0,
            i < apart,
            apart * slab_.size(),
            apart * pitch};
        // Hardware prefetches best, but only once it has seen a stream go on for a while, in order.
        tile.ahead = tile.sheets && apart * slab_.size() < 2 * long_stream
                         ? call_.x.lookahead({start, 1}, (job.slabs + sheets * i) * slab_.size())
                         : nowhere();
        fold_rows(tile, start + i * slab_.size(), job.width, count);
      }
      row += count;
    } while (row < last);
    if (ends_transposed()) return merge_columns(job, width, pitch);
    if (job.slabs == 1 || pitch == width) return carries_;
    for (std::int64_t i = 0; i < job.slabs; ++i) {
      copy_carries(merged_ + i * width * lane_bytes_, carries_ + i * pitch * lane_bytes_,
                   kernels_.planes, width * lane_bytes_);
    }
    return merged_;
  }

  void finish(const Job& job, simd::Carries carries) {
    const Region region{job.output, job.slabs * job.lanes};
    kernels_.finish(results_, carries, region.width, call_.ending);
    if (ends_transposed() && job.slabs > 1 && job.lanes > 1) {
      call_.move.transposes(lane_bytes_)
          .to_slabs(x_, results_, {job.slabs, job.lanes, job.lanes, nullptr, nowhere()});
      y_.write(region, x_, spare_);
    } else {
      y_.write(region, results_, spare_);
    }
  }

 private:
  static constexpr std::int64_t sheets = simd::ReduceTile::most_sheets;
  static constexpr std::int64_t long_stream = 1024;
  static constexpr std::int64_t short_lead = 64;
  static constexpr std::int64_t stream_lead = 256;
  /// Sheets go down one vector of columns at a time, which for wider rows is no stream.
  static constexpr std::int64_t widest_sheet = 16;

  bool ends_transposed() const {
    return plan_.variant.method == ReduceMethod::transposed ||
           plan_.fold * slab_.block > slab_.lanes;
  }

  simd::Lookahead nowhere() const { return {reinterpret_cast<std::uintptr_t>(x_)}; }

  const std::uint16_t* row_of() const {
    return plan_.row_of.empty() ? nullptr : plan_.row_of.data();
  }

  /// Where the `number`th position of the kept or the reduced axes before the neighbours lies.
  std::int64_t offset_of(std::int64_t number, bool reduced) const {
    std::int64_t offset = 0;
    std::int64_t stride = slab_.neighbours * slab_.size();
    for (std::size_t d = slab_.axis - 2; number > 0; --d) {
      const std::int64_t extent = plan_.p.extents[d];
      if (plan_.p.reduced(d) == reduced) {
        offset += number % extent * stride;
        number /= extent;
      }
      stride *= extent;
    }
    return offset;
  }

  void fold_transposed(const Job& job, std::int64_t segment, bool fresh) const {
    const Region region{job.start + offset_of(segment, true), job.slabs * slab_.size()};
    const std::int64_t next = segment + 1 < slab_.segments
                                  ? job.start + offset_of(segment + 1, true)
                                  : job.start + region.width;
    const auto ahead = call_.x.lookahead(region, next - region.at).halves(region.width);
    call_.move.transposes(bytes_of(plan_.input))
        .to_columns(x_, call_.x.read(region, spare_).data,
                    {job.slabs, slab_.size(), slab_.size(), row_of(), ahead[0]});
    const std::int64_t width = job.slabs * slab_.lanes;
    kernels_.fold({{x_, width, slab_.size() / slab_.lanes, width, carries_, fresh, ahead[1]}});
  }

  void fold_rows(simd::ReduceTile tile, std::int64_t start, std::int64_t columns,
                 std::int64_t rows) const {
    const std::int64_t sheet_pitch = tile.sheet_pitch;
    const auto fold_bits = std::countr_zero(static_cast<std::uint64_t>(plan_.fold));
    const std::int64_t pitch = plan_.fold * slab_.block;
    if (!tile.sheets) {
      const Region whole{start, tile.width, rows >> fold_bits, pitch};
      const bool long_enough = rows * columns >= plan_.streams * long_stream;
      // One stream is as fast as several on most cores, and twice as fast on Zen 5.
      std::int64_t done = sweep(tile, whole);
      if (done == 0 && plan_.streamed && long_enough) done = fold_streams(tile, whole);
      start += done * pitch;
      rows -= done * plan_.fold;
    }
    while (rows > 0 || tile.fresh) {
      const std::int64_t count = std::min(rows, plan_.tile_rows * plan_.fold);
      tile.rows = count >> fold_bits;
      tile.tail = (count & (plan_.fold - 1)) * columns;
      if (tile.sheets) {
        const Source::Rows x = call_.x.read({start, count * columns, sheets, sheet_pitch}, x_);
        tile.x = x.data;
        tile.x_pitch = pitch;
        tile.sheet_pitch = x.pitch;
        kernels_.fold(tile);
        tile.ahead.start += sheets * count * columns * tile.ahead.element_bytes;
      } else {
        fold_tile(tile, {start, columns, count, slab_.block}, plan_.fold);
      }
      tile.fresh = false;
      rows -= count;
      start += count * slab_.block;
    }
  }

  /// Each row of a tile starts a stream of its own through memory. An odd number of rows apart,
  /// they do not all meet in one cache set. Returns the rows that it has done.
  std::int64_t fold_streams(simd::ReduceTile& tile, const Region& region) const {
    std::int64_t tiles = region.count / plan_.streams;
    if (tiles > plan_.streams) tiles = (tiles - 1) | 1;
    tile.rows = plan_.streams;
    for (std::int64_t i = 0; i < tiles; ++i) {
      fold_tile(tile, {region.at + i * region.pitch, tile.width, tile.rows, tiles * region.pitch},
                1);
      tile.fresh = false;
    }
    return tiles * plan_.streams;
  }

  /// As one stream, if the kernel can read it in place. Returns the rows that it has done.
  std::int64_t sweep(simd::ReduceTile& tile, const Region& region) const {
    if (kernels_.sweep == nullptr || region.width <= widest_sheet || region.pitch != region.width ||
        !call_.x.readable_in_place(region)) {
      return 0;
    }
    tile.x_pitch = region.pitch;
    for (std::int64_t row = 0; row < region.count; row += tile.rows) {
      tile.rows = std::min(kernels_.chain, region.count - row);
      tile.x = call_.x.read({region.at + row * region.pitch, region.width}, x_).data;
      kernels_.sweep(tile, merged_);
      tile.fresh = false;
    }
    return region.count;
  }

  /// A wide region goes in pieces, each of which fits a buffer.
  void fold_tile(simd::ReduceTile tile, const Region& region, std::int64_t fold) const {
    constexpr std::int64_t piece = Workspace::buffer_elements / 8;
    for (std::int64_t column = 0; column < region.width; column += piece) {
      const std::int64_t width = std::min(piece, region.width - column);
      const Source::Rows x =
          call_.x.read({region.at + column, width, region.count, region.pitch}, x_);
      if (region.contiguous()) {
        const std::int64_t lead = std::max(long_stream, region.count * region.width);
        tile.ahead = call_.x.lookahead({region.at + column * region.count, 1}, lead);
      } else {
        // Hardware loses track of many streams, or is kept from them by heavy arithmetic.
        tile.ahead = call_.x.lookahead({region.at + column, width, region.count, region.pitch},
                                       kernels_.heavy ? short_lead : stream_lead);
      }
      tile.x = x.data;
      tile.x_pitch = fold * x.pitch;
      tile.width = fold * width;
      kernels_.fold(tile);
      tile.carries = tile.carries + piece * lane_bytes_;
    }
  }

  /// Transposes the carries, so that those of one lane lie in one column, and halves the rows.
  simd::Carries merge_columns(const Job& job, std::int64_t width, std::int64_t pitch) const {
    const bool sorted = job.slabs == 1 && row_of() == nullptr;
    const simd::Carries merged = sorted ? carries_ : merged_;
    for (int plane = 0; !sorted && plane < kernels_.planes; ++plane) {
      call_.move.transposes(lane_bytes_)
          .to_columns(merged_.plane(plane), carries_.plane(plane),
                      {job.slabs, width, pitch, row_of(), nowhere()});
    }
    const std::int64_t row = job.slabs * job.lanes;
    for (std::int64_t rows = width / job.lanes; rows > 1;) {
      const std::int64_t half = rows / 2;
      rows -= half;
      kernels_.merge(merged, merged + rows * row * lane_bytes_, half * row);
    }
    return merged;
  }

  const ReduceCall& call_;
  const ReducePlan& plan_;
  const Slab& slab_;
  const simd::ReduceKernels& kernels_;
  std::int64_t lane_bytes_;
  std::int64_t groups_;
  Writer y_{call_.y};
  Workspace workspace_{3 + 2 * simd::most_planes};
  std::byte* x_ = workspace_.buffer(0);
  std::byte* results_ = workspace_.buffer(1);
  std::byte* spare_ = workspace_.buffer(2);
  simd::Carries carries_ = workspace_.carries(3);
  simd::Carries merged_ = workspace_.carries(3 + simd::most_planes);
};

/// Each chunk leaves its carries in scratch; those of a job are then merged in order.
void run_in_chunks(const Context& context, const ReduceCall& call, std::int64_t bytes) {
  const ReducePlan& plan = call.plan;
  const std::int64_t jobs = plan.jobs();
  const std::int64_t tasks = jobs * plan.chunks();
  const std::int64_t task_bytes = plan.kernels.planes * plan.partial_bytes();
  const Scratch scratch(context.scratch(), tasks * task_bytes);
  const auto partial = [&](std::int64_t task) {
    return simd::Carries{scratch.get() + task * task_bytes, plan.partial_bytes()};
  };

  context.split(tasks, 1, bytes, [&](std::int64_t task, std::int64_t) {
    const Reducer reducer(call);
    const std::int64_t first = task / jobs * plan.chunk_rows;
    const simd::Carries carries = reducer.fold(reducer.job_at(task % jobs), first,
                                               std::min(plan.rows, first + plan.chunk_rows));
    copy_carries(partial(task), carries, plan.kernels.planes, plan.partial_bytes());
  });
  context.split(jobs, 1, tasks * task_bytes, [&](std::int64_t number, std::int64_t) {
    Reducer reducer(call);
    const Reducer::Job job = reducer.job_at(number);
    for (std::int64_t task = number + jobs; task < tasks; task += jobs) {
      plan.kernels.merge(partial(number), partial(task), job.slabs * job.lanes);
    }
    reducer.finish(job, partial(number));
  });
}

}  // namespace

std::string_view run(const Context& context, const ops::ReduceProblem& problem,
                     const ops::HostOperands& operands) {
  const ReducePlan plan(context, problem);
  const ReduceCall call(context, plan, operands);
  const std::int64_t bytes = (problem.size() + problem.sequences) * bytes_of(problem.type);
  if (plan.chunks() > 1) {
    run_in_chunks(context, call, bytes);
  } else {
    context.split(plan.jobs(), plan.jobs_a_task, bytes, [&](std::int64_t first, std::int64_t last) {
      Reducer reducer(call);
      for (std::int64_t number = first; number < last; ++number) {
        const Reducer::Job job = reducer.job_at(number);
        reducer.finish(job, reducer.fold(job, 0, plan.rows));
      }
    });
  }
  return plan.variant.name;
}

}  // namespace upsweep::cpu
