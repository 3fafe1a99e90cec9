// Reductions from left to right: each lane walks through one sequence, in the order of memory.

#include <vector>

#include "backend/cpu/reduce/call.hpp"

namespace upsweep::cpu {
namespace {

/// A state is loaded and stored once a tile. More rows than this fight for a cache set.
constexpr std::int64_t least_tile_rows = 8;

/// The problem from one reduced axis on, as slabs whose rows may themselves hold reduced axes.
struct Suffix : ReduceSlabs {
  Suffix(const ReduceSetup& chosen, std::size_t from)
      : ReduceSlabs{&chosen, from > 0 ? chosen.p.extents[from - 1] : 1, chosen.p.extents[from], 1},
        axis(from) {
    const ops::ReduceProblem& p = chosen.p;
    for (std::size_t d = 0; d < p.extents.rank(); ++d) {
      if (d > axis) inner *= p.extents[d];
      if (d > axis && !p.reduced(d)) kept *= p.extents[d];
      if (d < axis && p.reduced(d)) visits *= p.extents[d];
    }
  }

  std::size_t axis;
  std::int64_t kept = 1;    ///< The sequences of a slab.
  std::int64_t visits = 1;  ///< The slabs that a sequence goes through.
};

/// A job is a group of neighbouring slabs, or a strip of one slab's columns, at all its visits.
struct Plan {
  Plan(const Context& context, const ReduceSetup& setup)
      : slabs(setup,
              setup.p.extents.rank() - (setup.p.reduced(setup.p.extents.rank() - 1) ? 1 : 2)) {
    Suffix largest = slabs;
    while (largest.axis >= 2 && can_transpose(Suffix(setup, largest.axis - 2))) {
      largest = Suffix(setup, largest.axis - 2);
    }
    variant = &choose_variant(largest, context.tuning.variant);
    transposed = variant->method == ReduceMethod::transposed;
    if (transposed) slabs = largest;

    strips = transposed ? 1 : ceil_div(slabs.inner, setup.strip);
    strip = std::min(slabs.inner, round_up(ceil_div(slabs.inner, strips), 4 * simd::most_lanes));
    strips = ceil_div(slabs.inner, strip);
    const std::int64_t fit =
        setup.tile / (transposed ? slabs.size() : round_up(strip, simd::most_lanes));
    group = transposed ? std::max<std::int64_t>(fit & -simd::most_lanes, simd::most_lanes) : fit;
    group = strips > 1 ? 1 : std::clamp<std::int64_t>(group, 1, slabs.count);
    groups = ceil_div(slabs.count, group);
    jobs = setup.p.sequences / (slabs.kept * slabs.count) * groups * strips;
    jobs_a_task =
        context.per_task(group * strip * slabs.length * slabs.visits * bytes_of(setup.p.type));
    if (transposed) sort_elements(setup.p);
  }

  Suffix slabs;
  const ReduceVariant* variant;
  bool transposed;
  std::int64_t strip;
  std::int64_t strips;
  std::int64_t group;
  std::int64_t groups;
  std::int64_t jobs;
  std::int64_t jobs_a_task;
  /// Sorts the elements of a transposed slab by their reduced coordinates, then their kept ones.
  /// Empty where they are so already.
  std::vector<std::uint16_t> row_of;

 private:
  void sort_elements(const ops::ReduceProblem& p) {
    if (slabs.axis + 2 >= p.extents.rank()) return;
    row_of.resize(slabs.size());
    for (std::int64_t at = 0; at < slabs.size(); ++at) {
      std::int64_t left = at;
      std::int64_t row = 0;
      std::int64_t kept_stride = 1;
      std::int64_t reduced_stride = slabs.kept;
      for (std::size_t d = p.extents.rank() - 1; d > slabs.axis; --d) {
        std::int64_t& stride = p.reduced(d) ? reduced_stride : kept_stride;
        row += left % p.extents[d] * stride;
        left /= p.extents[d];
        stride *= p.extents[d];
      }
      row_of[at] = static_cast<std::uint16_t>(row + left * reduced_stride);
    }
  }
};

/// One task's part in a call.
class Walker {
 public:
  Walker(const ReduceCall& call, const Plan& plan) : call_(call), plan_(plan), slabs_(plan.slabs) {}

  void reduce(std::int64_t number) {
    const std::int64_t group = plan_.strips == 1 ? number : number / plan_.strips;
    const std::int64_t column = (number - group * plan_.strips) * plan_.strip;
    const std::int64_t outer = group < plan_.groups ? 0 : group / plan_.groups;
    const std::int64_t first = (group - outer * plan_.groups) * plan_.group;
    const Job job{offset_of(outer, false) + first * slabs_.size() + column,
                  std::min(plan_.group, slabs_.count - first),
                  std::min(plan_.strip, slabs_.kept - column)};
    results_.write(
        {(outer * slabs_.count + first) * slabs_.kept + column, job.slabs * job.width},
        [&](const simd::ReduceKernels& kernels, simd::Carries to) {
          plan_.transposed ? fold_transposed(kernels, job, to) : fold(kernels, job, to);
          return true;
        },
        plan_.transposed || job.width % simd::most_lanes != 0);
  }

 private:
  struct Job {
    std::int64_t start;  // In the input, at its first visit.
    std::int64_t slabs;
    std::int64_t width;  // Sequences in each slab.
  };

  /// Where the `number`th position of the kept or the reduced axes before the slabs lies.
  std::int64_t offset_of(std::int64_t number, bool reduced) const {
    const ops::ReduceProblem& p = call_.setup.p;
    std::int64_t offset = 0;
    std::int64_t stride = slabs_.count * slabs_.size();
    for (std::size_t d = slabs_.axis - 2; number > 0; --d) {
      if (p.reduced(d) == reduced) {
        offset += number % p.extents[d] * stride;
        number /= p.extents[d];
      }
      stride *= p.extents[d];
    }
    return offset;
  }

  void fold_transposed(const simd::ReduceKernels& kernels, const Job& job, simd::Carries to) const {
    const bool in_place = job.slabs == 1 || job.width == 1;
    const std::int64_t width = job.slabs * job.width;
    for (std::int64_t visit = 0, start = job.start; visit < slabs_.visits; ++visit) {
      const Region region{start, job.slabs * slabs_.size()};
      start = job.start + (visit + 1 < slabs_.visits ? offset_of(visit + 1, true) : region.width);
      const auto ahead = call_.x.lookahead(region, start - region.at).halves(region.width);
      call_.move.transposes(call_.x.lane_bytes())
          .to_columns(x_, call_.x.read(region, spare_).data,
                      {job.slabs, slabs_.size(), slabs_.size(),
                       plan_.row_of.empty() ? nullptr : plan_.row_of.data(), ahead[0]});
      kernels.walk({.x = x_,
                    .x_pitch = width,
                    .rows = slabs_.size() / job.width,
                    .width = width,
                    .position = visit,
                    .ahead = ahead[1],
                    .carries = in_place ? to : states_});
    }
    if (!in_place) restore_totals(call_, to, states_, kernels.planes, job.slabs, job.width);
  }

  /// A slab's states overrun those of the next, so each is finished before the next begins.
  void fold(const simd::ReduceKernels& kernels, const Job& job, simd::Carries to) const {
    for (std::int64_t slab = 0; slab < job.slabs; ++slab) {
      for (std::int64_t visit = 0; visit < slabs_.visits; ++visit) {
        const std::int64_t start = job.start + offset_of(visit, true) + slab * slabs_.size();
        fold_rows(kernels, {start, job.width, slabs_.length, slabs_.inner}, visit,
                  to + slab * job.width * bytes_of(kernels.lane));
      }
    }
  }

  void fold_rows(const simd::ReduceKernels& kernels, const Region& rows, std::int64_t visit,
                 simd::Carries states) const {
    const std::int64_t tile_rows = std::max(least_tile_rows, call_.setup.tile / rows.width);
    for (std::int64_t row = 0; row == 0 || row < rows.count; row += tile_rows) {
      const Region tile{rows.at + row * rows.pitch, rows.width,
                        std::min(tile_rows, rows.count - row), rows.pitch};
      for (std::int64_t column = 0; column < rows.width;) {
        const Region piece = piece_of(call_.x, tile, column);
        const Source::Rows x =
            call_.x.read(piece, x_, piece.width % kernels.lanes != 0 ? kernels.lanes : 0);
        kernels.walk({.x = x.data,
                      .x_pitch = x.pitch,
                      .rows = piece.count,
                      .width = piece.width,
                      .position = visit * rows.count + row,
                      .ahead = lookahead_for(call_.x, tile, column),
                      .carries = states + column * bytes_of(kernels.lane)});
        column += piece.width;
      }
    }
  }

  const ReduceCall& call_;
  const Plan& plan_;
  const Suffix& slabs_;
  Workspace workspace_{ResultWriter::buffers + 2 + simd::ReduceKernels::most_planes};
  ResultWriter results_{call_, workspace_};
  std::byte* x_ = workspace_.buffer(ResultWriter::buffers);
  std::byte* spare_ = workspace_.buffer(ResultWriter::buffers + 1);
  simd::Carries states_ = workspace_.carries(ResultWriter::buffers + 2);
};

}  // namespace

Summary summarize_in_order(const Context& context, const ReduceSetup& setup) {
  const Plan plan(context, setup);
  return {plan.variant->name, plan.variant->why, ceil_div(plan.jobs, plan.jobs_a_task)};
}

std::string_view reduce_in_order(const Context& context, const ReduceCall& call) {
  const Plan plan(context, call.setup);
  context.split(plan.jobs, plan.jobs_a_task, call.setup.traffic(),
                [&](std::int64_t first, std::int64_t last) {
                  Walker walker(call, plan);
                  for (std::int64_t job = first; job < last; ++job) walker.reduce(job);
                });
  return plan.variant->name;
}

}  // namespace upsweep::cpu
