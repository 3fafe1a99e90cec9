// The geometry of shaders/scan/runs.wgsl.

#include <algorithm>
#include <numeric>

#include "backend/webgpu/plan/scan_passes.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

constexpr std::int64_t pack_bytes = 16;
constexpr std::int64_t sector_bytes = 32;
/// The windows share the threads evenly.
constexpr std::int64_t most_windows = 16;
/// A longer chain of additions would break the error bound.
constexpr std::int64_t most_steps = 64;
/// For each column of a float product, NVIDIA's compiler keeps one of its 12 registers for meeting
/// diverged threads. When it spills them, some threads pass a barrier early.
constexpr std::int64_t most_product_columns = 4;

/// A workgroup's threads, and the packs and bytes of workgroup memory that each should have.
struct Size {
  std::int64_t threads;
  std::int64_t packs;
  std::int64_t share;
};

/// The lane goes on in another piece, so its last step here must end a thread's run.
bool hands_on(const ScanJob& job) { return job.ends.result.kind != End::Kind::nothing; }

struct Runs {
  Runs(const ScanJob& job, const Size& size)
      : threads(std::max(most_windows,
                         job.builder.threads(size.threads) / most_windows * most_windows)),
        row_bytes(job.inner * bytes_of(job.problem.type)) {
    const std::int64_t operands = job.operands.coefficient ? 2 : 1;
    const std::int64_t unit = steps_in(pack_bytes);
    const std::int64_t wanted =
        std::min({size.packs / operands * pack_bytes / row_bytes, job.length, most_steps});
    run = std::max(unit, wanted - wanted % unit);
    packs = run * row_bytes / pack_bytes;

    rake = std::max(job.builder.tuning.rake, ceil_div(threads, threads / job.inner));
    const std::int64_t total_bytes =
        4 * job.folder.acc_words * (threads + round_up(threads, rake) * job.inner + job.inner) + 16;
    const std::int64_t limit = job.builder.target.limits.workgroup_bytes;
    const auto bytes = [&] { return total_bytes + threads / windows * (packs | 1) * pack_bytes; };
    while (bytes() > std::min(limit, size.share * threads) && windows < most_windows) {
      windows *= 2;
    }
    // A word has a bit for each run of a rake.
    fits = run <= job.length && rake <= 32 && packs * operands <= job.builder.tuning.heavy_packs &&
           bytes() <= limit;

    // Tiles of whole lanes wait for nobody, which is worth some idle threads.
    const std::int64_t lanes_unit = std::lcm(job.length, steps_in(sector_bytes));
    const std::int64_t whole = threads * run / lanes_unit * lanes_unit;
    const bool mostly_full =
        !hands_on(job) && 100 * whole >= job.builder.tuning.whole_lanes_percent * threads * run;
    tile_steps = mostly_full ? whole : threads * run;
    independent = mostly_full || job.outer * job.length <= tile_steps;
  }

  /// The fewest steps that fill a whole number of `bytes`.
  std::int64_t steps_in(std::int64_t bytes) const { return bytes / std::gcd(bytes, row_bytes); }

  std::int64_t threads;
  std::int64_t row_bytes;
  std::int64_t run;
  std::int64_t packs;
  std::int64_t windows = 1;
  std::int64_t rake;
  std::int64_t tile_steps;
  bool independent;
  bool fits;
};

Runs runs_of(const ScanJob& job) {
  const Tuning& tuning = job.builder.tuning;
  const bool multiplies = job.folder.acc_words == 4;
  const bool laborious = multiplies || is_half(job.problem.type);
  if (laborious && job.inner == 1 && !job.operands.coefficient && !is_small(job)) {
    const Runs light(job, {tuning.tile_threads, tuning.light_packs, tuning.run_share});
    if (light.independent) return light;
  }
  const Runs usual(job,
                   {tuning.tile_threads, is_small(job) ? 2 : tuning.run_packs, tuning.run_share});
  if (usual.independent || is_small(job) || fits_cache(job)) return usual;
  const bool heavy = multiplies || job.inner * job.folder.acc_words >= 8;
  const std::int64_t packs =
      bytes_of(job.problem.type) < 4 ? tuning.small_element_packs : tuning.waiting_packs;
  // A product holds its small elements unpacked.
  const std::int64_t heavy_packs =
      tuning.heavy_packs / (multiplies && is_half(job.problem.type) ? 2 : 1);
  const Runs large(job, heavy ? Size{tuning.heavy_threads, heavy_packs, tuning.heavy_share}
                              : Size{tuning.waiting_threads, packs, tuning.run_share});
  return large.fits ? large : usual;
}

/// For each column, and each of its steps in scan order: the pack, and the element in it.
void list_elements(Step& step, const ScanJob& job, const Runs& runs) {
  const std::int64_t pack = pack_bytes / bytes_of(job.problem.type);
  const bool reversed = job.problem.reverse;
  std::vector<std::string> pack_of;
  std::vector<std::string> element_of;
  for (std::int64_t column = 0; column < job.inner; ++column) {
    for (std::int64_t s = 0; s < runs.run; ++s) {
      const std::int64_t at = (reversed ? runs.run - 1 - s : s) * job.inner + column;
      pack_of.push_back(std::to_string(reversed ? runs.packs - 1 - at / pack : at / pack));
      element_of.push_back(std::to_string(at % pack));
    }
  }
  step.define("pack_of", pack_of).define("element_of", element_of);
}

}  // namespace

std::optional<std::int64_t> run_pack(const Builder& builder, const ops::ScanProblem& p,
                                     const Folder& folder) {
  const std::int64_t most_columns = folder.acc_words == 4
                                        ? std::min(most_product_columns, builder.tuning.run_columns)
                                        : builder.tuning.run_columns;
  const bool possible =
      !folder.exact && !p.flip_output && p.type == p.output_type && p.inner <= most_columns;
  return possible ? std::optional(pack_bytes / bytes_of(p.type)) : std::nullopt;
}

bool can_scan_runs(const ScanJob& job) {
  const std::optional<std::int64_t> pack = run_pack(job.builder, job.problem, job.folder);
  // Handing on takes a branch for each column, which may be too many; see `most_product_columns`.
  if (!pack || (hands_on(job) && job.folder.acc_words == 4 && job.inner > 1)) return false;
  // Whole packs are stored, so the last may reach only into the padding after the tensor.
  return job.contiguous() && job.operands.input.base % *pack == 0 &&
         (job.ends_tensor || job.outer * job.length * job.inner % *pack == 0) && runs_of(job).fits;
}

bool runs_hold_whole_lanes(const ScanJob& job) { return runs_of(job).independent; }

void emit_runs(const ScanJob& job) {
  const Runs runs = runs_of(job);
  const std::int64_t steps = job.outer * job.length;
  const std::int64_t tiles = ceil_div(steps, runs.tile_steps);
  const std::int64_t padding =
      job.problem.reverse || hands_on(job) ? tiles * runs.tile_steps - steps : 0;
  const std::int64_t rake = runs.rake;
  const Chains chains{.threads = runs.threads,
                      .width = 1,
                      .columns = job.inner,
                      .segments = runs.threads / job.inner,
                      .tiles = tiles,
                      .independent = runs.independent,
                      .tile_steps = runs.tile_steps,
                      .phase = round_up(padding, job.length) - padding};
  const std::int64_t pack = pack_bytes / bytes_of(job.problem.type);
  const std::int64_t ahead = job.builder.tuning.prefetch_bytes / (job.operands.coefficient ? 2 : 1);
  emit_passes(job, chains, [&] {
    Step step = job.step("scan/runs", runs.threads, 1);
    step.tensor("input", job.operands.input, pack, Access::read);
    if (job.operands.coefficient)
      step.tensor("coefficient", *job.operands.coefficient, pack, Access::read);
    if (job.operands.output) step.tensor("output", *job.operands.output, pack, Access::write);
    list_elements(step, job, runs);
    step.define("columns", job.inner)
        .define("run", runs.run)
        .define("blocks", ceil_div(runs.run, 4))
        .define("pack", pack)
        .define("packs", runs.packs)
        .define("rake", rake)
        .define("prefetches", ahead > 0)
        .define("windows", runs.windows)
        .define("store_rounds", ceil_div(runs.packs, runs.windows))
        .define("reversed", job.problem.reverse)
        .define("hands_on", hands_on(job))
        .define("partial", job.length < job.problem.length)
        .param("outer", job.outer)
        .param("padding", padding)
        .param("ahead", ahead / pack_bytes)
        .param("pack_count", ceil_div(steps * job.inner, pack))
        .param("tile_packs", runs.tile_steps * job.inner / pack)
        .param("lane_segments",
               std::min(ceil_div(runs.threads, rake), ceil_div(job.length, rake * runs.run) + 1));
    return step;
  });
}

}  // namespace upsweep::plan
