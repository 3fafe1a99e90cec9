#include "backend/cpu/reduce/tree_plan.hpp"

#include "backend/cpu/levels.hpp"

namespace upsweep::cpu {
namespace {

/// A subtree has this many times the bytes of its total. With a short one at the end of each
/// sequence, that keeps scratch under 5% of the input.
constexpr std::int64_t least_subtree_ratio = 48;
/// Enough to keep a large machine busy to the end.
constexpr std::int64_t enough_tasks = 256;

/// With those of a retry.
std::int64_t planes_in_scratch(const simd::ReduceKernels& kernels) {
  return kernels.planes + (kernels.retry != nullptr ? kernels.retry->planes : 0);
}

/// The innermost first.
std::vector<Stage> stages_of(const Context& context, const ReduceSetup& setup) {
  const ops::ReduceProblem& p = setup.p;
  std::vector<Stage> stages;
  std::int64_t inner = 1;
  for (std::size_t d = p.extents.rank(); d-- > 0;) {
    if (p.reduced(d)) {
      stages.emplace_back(ReduceSlabs{&setup, extent_product(p.extents, 0, d), p.extents[d], inner},
                          stages.empty() ? std::string_view(context.tuning.variant) : "");
    } else {
      inner *= p.extents[d];
    }
  }
  return stages;
}

/// The fewest of a stage's totals that are worth asking for at once: enough to fill its vectors,
/// and to read a `run` of its input. `inputs` is that number for the stage before.
std::int64_t least_totals(const Stage& stage, std::int64_t inputs, std::int64_t run) {
  if (stage.group > 0) return stage.group * stage.inner;
  if (stage.inner <= simd::most_lanes) return stage.inner;
  return std::min(stage.strip, round_up(std::max<std::int64_t>(run, 1), inputs));
}

}  // namespace

Stage::Stage(const ReduceSlabs& slabs, std::string_view forced)
    : ReduceSlabs(slabs), variant(&choose_variant(slabs, forced)), chunk_rows(length) {
  const simd::Lanes largest{setup->kernels.lane, setup->kernels.lanes,
                            simd::ReduceKernels::most_planes};
  const std::int64_t fits = Levels::widest(largest, length, Workspace::bytes_from(stage_buffers));
  const std::int64_t strips = ceil_div(inner, std::min(setup->strip, fits & -simd::most_lanes));
  strip = std::min(inner, round_up(ceil_div(inner, strips), simd::most_lanes));

  const std::int64_t vector_rows = std::max<std::int64_t>(1, setup->kernels.lanes / inner);
  // A tile that is read where it lies need not fit the cache, and a larger one costs less to start.
  const std::int64_t tile =
      std::min((setup->packs_input() ? 1 : 4) * setup->tile, Workspace::buffer_elements);
  tile_rows = bit_floor(std::max(simd::block_vectors * vector_rows, tile / strip));
  group = strip < inner ? 0 : tile / size();
  // A kernel takes a vector's worth of short sequences side by side.
  if (group > setup->kernels.lanes) group &= -setup->kernels.lanes;
  if (variant->method == ReduceMethod::transposed) {
    group = std::max<std::int64_t>(setup->tile / size() & -simd::most_lanes, simd::most_lanes);
  }
  group = std::min(group, count);
}

TreePlan::TreePlan(const Context& context, const ReduceSetup& setup) {
  const std::int64_t bytes = bytes_of(setup.p.type);
  // With no thread to share them, small tasks only cost the time to start each.
  const bool is_alone = context.pool.threads() == 1 || !context.may_share(setup.traffic());
  const std::int64_t scale = is_alone ? 8 : 1;
  // Cutting a sequence costs more, since the parts' totals go through memory. But a part should
  // stay in cache, for a second attempt.
  const std::int64_t uncut = is_alone ? context.tuning.stream_bytes / 2 / bytes : 0;
  const std::int64_t task_size =
      std::max({scale * context.per_task(bytes), uncut, setup.p.size() / enough_tasks});
  const std::int64_t least_subtree = ceil_div(
      least_subtree_ratio * planes_in_scratch(setup.kernels) * bytes_of(setup.kernels.lane), bytes);
  std::int64_t least = 1;
  std::int64_t subtree = 1;  // The elements in each of the last stage's totals.
  for (const Stage& stage : stages_of(context, setup)) {
    if (has_second()) {
      second.stages.push_back(stage);
      continue;
    }
    Stage& last = first.stages.emplace_back(stage);
    // Where totals are few beside the input, a task can afford to read one run and no more.
    const std::int64_t run = subtree >= 8 * least_subtree ? task_size : context.per_task(2 * bytes);
    least = least_totals(stage, least, run / subtree);
    const std::int64_t rows = std::max(bit_floor(task_size / (least * subtree)),
                                       bit_ceil(ceil_div(least_subtree, subtree)));
    if (rows < stage.length) {
      last.chunk_rows = rows;
      last.group = 0;
      least = std::min(least, stage.inner);
      second.stages.emplace_back(ReduceSlabs{&setup, stage.count, last.chunks(), stage.inner}, "");
    }
    subtree *= last.chunk_rows;
  }
  first.totals_a_task = scale * least * context.per_task(least * subtree * bytes);
  if (!has_second()) return;
  const Stage& last = second.stages.back();
  const std::int64_t whole = std::min(last.inner, last.strip);
  second.totals_a_task = whole * context.per_task(whole * setup.p.length / subtree * bytes);
}

std::int64_t TreePlan::plane_bytes() const {
  return cpu::plane_bytes(first.stages.front().setup->kernels, first.totals());
}

Summary summarize_by_tree(const Context& context, const ReduceSetup& setup) {
  const TreePlan plan(context, setup);
  Summary summary{plan.variant().name, plan.variant().why, plan.first.tasks()};
  summary.workspaces = 1 + std::ssize(plan.first.stages);
  if (plan.has_second()) {
    summary.scratch_bytes = planes_in_scratch(setup.kernels) * plan.plane_bytes();
    summary.workspaces =
        std::max<std::int64_t>(summary.workspaces, 1 + std::ssize(plan.second.stages));
  }
  return summary;
}

}  // namespace upsweep::cpu
