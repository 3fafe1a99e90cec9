// The geometry of shaders/scan/flat.wgsl.

#include <algorithm>

#include "core/types.hpp"
#include "plan/scan_passes.hpp"

namespace upsweep::plan {
namespace {

struct Flat {
  Flat(const ScanJob& job, std::int64_t most_threads, std::int64_t most_packs)
      : threads(job.builder.threads(most_threads)),
        elements(16 / bytes_of(job.problem.type)),
        steps(elements / job.inner) {
    const Tuning& tuning = job.builder.tuning;
    // Each pack has a total in the stage, and each thread one more in the cells.
    const std::int64_t bytes =
        std::min(tuning.flat_stage_share * threads, job.builder.target.limits.workgroup_bytes - 16);
    const std::int64_t room =
        bytes * 32 / 33 / (threads * job.inner * 4 * job.folder.acc_words) - 1;
    const std::int64_t wanted = is_small(job) ? 2 : most_packs / (job.operands.coefficient ? 2 : 1);
    packs = std::min({wanted, room, job.length / std::max<std::int64_t>(steps, 1)});
    fits = room >= std::min<std::int64_t>(wanted, 4);
    // A run of an even number of packs must not straddle the stage's padding.
    if (packs % 2 == 0 && packs > 0 && 32 % packs != 0) --packs;
  }

  std::int64_t tile_steps() const { return threads * packs * steps; }

  std::int64_t threads;
  std::int64_t elements;
  std::int64_t steps;
  std::int64_t packs;
  bool fits;
};

bool holds_whole_lanes(const ScanJob& job, const Flat& flat) {
  const std::int64_t steps = job.outer * job.length;
  const bool in_step =
      flat.tile_steps() % job.length == 0 && (!job.problem.reverse || steps % flat.steps == 0);
  return flat.packs >= 2 && (in_step || steps <= flat.tile_steps());
}

Flat flat_of(const ScanJob& job) {
  const Tuning& tuning = job.builder.tuning;
  const Flat alone(job, 256, tuning.flat_packs);
  if (alone.steps < 2 || is_small(job) || holds_whole_lanes(job, alone)) return alone;
  const Flat largest(job, 1024, 4);
  if (largest.fits && holds_whole_lanes(job, largest)) return largest;
  return {job, tuning.waiting_threads, tuning.waiting_packs};
}

}  // namespace

bool can_scan_flat(const ScanJob& job) {
  const ops::ScanProblem& p = job.problem;
  if (job.folder.exact || p.flip_output || p.type != p.output_type || job.inner != p.inner ||
      job.length != p.length || job.inner > 4) {
    return false;
  }
  // Whole packs are stored, so the last may reach only into the padding after the tensor.
  const Flat flat = flat_of(job);
  const bool aligned =
      job.outer == p.outer || (job.operands.input.base % flat.elements == 0 &&
                               job.outer * job.length * job.inner % flat.elements == 0);
  return aligned && flat.elements % job.inner == 0 && flat.steps >= 2 && flat.packs >= 2;
}

bool flat_tiles_hold_whole_lanes(const ScanJob& job) {
  return holds_whole_lanes(job, flat_of(job));
}

bool flat_tiles_are_large(const ScanJob& job) { return flat_of(job).fits; }

void emit_flat_tiles(const ScanJob& job) {
  const Flat flat = flat_of(job);
  const bool reversed = job.problem.reverse;
  const std::int64_t pack_count = ceil_div(job.outer * job.length, flat.steps);
  const Chains chains{.threads = flat.threads,
                      .width = job.inner,
                      .segments = flat.threads,
                      .tiles = ceil_div(pack_count, flat.threads * flat.packs),
                      .independent = flat_tiles_hold_whole_lanes(job),
                      .tile_steps = flat.tile_steps(),
                      .padding = reversed ? pack_count * flat.steps - job.outer * job.length : 0};
  std::vector<std::string> scan_order;
  for (std::int64_t e = 0; e < flat.elements; ++e) {
    const std::int64_t step = reversed ? flat.steps - 1 - e / job.inner : e / job.inner;
    scan_order.push_back(std::to_string(step * job.inner + e % job.inner));
  }
  emit_passes(job, chains, [&] {
    Step step = job.step("scan/flat", flat.threads, job.inner);
    step.tensor("input", job.operands.input, flat.elements, Access::read);
    if (job.operands.coefficient)
      step.tensor("coefficient", *job.operands.coefficient, flat.elements, Access::read);
    if (job.operands.output)
      step.tensor("output", *job.operands.output, flat.elements, Access::write);
    step.define("steps", flat.steps)
        .define("packs", flat.packs)
        .define("reversed", reversed)
        .define("scan_order", scan_order)
        .param("outer", job.outer)
        .param("pack_count", pack_count)
        .param("stripe_advance", flat.threads * flat.steps % job.length)
        .param("lane_runs",
               std::min(flat.threads, ceil_div(job.length, flat.packs * flat.steps) + 1));
    return step;
  });
}

}  // namespace upsweep::plan
