// The geometry of shaders/scan/flat_tiles.wgsl.

#include <algorithm>
#include <numeric>

#include "backend/webgpu/plan/scan/look_back.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

constexpr std::int64_t vector_bytes = 16;
constexpr std::int64_t sector_bytes = 32;
/// The time slices of a store share the threads evenly.
constexpr std::int64_t most_time_slices = 16;
/// A longer chain of additions would break the error bound.
constexpr std::int64_t most_steps = 64;
/// For each column of a float product, NVIDIA's compiler keeps one of its 12 registers for meeting
/// diverged threads. When it spills them, some threads pass a barrier early.
constexpr std::int64_t most_product_columns = 4;

/// A workgroup's threads, and the vectors and bytes of workgroup memory that each should have.
struct Size {
  std::int64_t threads;
  std::int64_t vectors;
  std::int64_t shared_bytes;
};

/// The sequence goes on in another piece, so its last step here must end a thread's items.
bool carries_out(const ScanJob& job) { return job.carry.out.kind != CarryRef::Kind::nothing; }

struct FlatTiling {
  FlatTiling(const ScanJob& job, const Size& size)
      : threads(std::max(most_time_slices,
                         job.builder.threads(size.threads) / most_time_slices * most_time_slices)),
        row_bytes(job.inner * bytes_of(job.problem.type)) {
    const std::int64_t operands = job.operands.coefficient ? 2 : 1;
    const std::int64_t unit = steps_in(vector_bytes);
    const std::int64_t wanted =
        std::min({size.vectors / operands * vector_bytes / row_bytes, job.length, most_steps});
    items_per_thread = std::max(unit, wanted - wanted % unit);
    vectors = items_per_thread * row_bytes / vector_bytes;

    rake = std::max(job.builder.tuning.scan.rake, ceil_div(threads, threads / job.inner));
    const std::int64_t total_bytes =
        job.accumulator.acc_bytes() * (threads + round_up(threads, rake) * job.inner + job.inner) +
        16;
    const std::int64_t limit = job.builder.target.limits.workgroup_bytes;
    const auto bytes = [&] {
      return total_bytes + threads / time_slices * (vectors | 1) * vector_bytes;
    };
    while (bytes() > std::min(limit, size.shared_bytes * threads) &&
           time_slices < most_time_slices) {
      time_slices *= 2;
    }
    // A word has a bit for each thread of a rake.
    fits = items_per_thread <= job.length && rake <= 32 &&
           vectors * operands <= job.builder.tuning.scan.heavy_vectors && bytes() <= limit;

    // Tiles of whole sequences wait for nobody, which is worth some idle threads.
    const std::int64_t sequences_unit = std::lcm(job.length, steps_in(sector_bytes));
    const std::int64_t whole = threads * items_per_thread / sequences_unit * sequences_unit;
    const bool mostly_full =
        !carries_out(job) &&
        100 * whole >= job.builder.tuning.scan.whole_sequences_percent * threads * items_per_thread;
    tile_steps = mostly_full ? whole : threads * items_per_thread;
    independent = mostly_full || job.outer * job.length <= tile_steps;
  }

  /// The fewest steps that fill a whole number of `bytes`.
  std::int64_t steps_in(std::int64_t bytes) const { return bytes / std::gcd(bytes, row_bytes); }

  std::int64_t threads;
  std::int64_t row_bytes;
  std::int64_t items_per_thread;
  std::int64_t vectors;
  std::int64_t time_slices = 1;
  std::int64_t rake;
  std::int64_t tile_steps;
  bool independent;
  bool fits;
};

FlatTiling flat_tiling(const ScanJob& job) {
  const ScanTuning& tuning = job.builder.tuning.scan;
  const bool multiplies = job.accumulator.splits_exponent;
  const bool laborious = multiplies || is_half(job.problem.type);
  if (laborious && job.inner == 1 && !job.operands.coefficient && !is_small(job)) {
    const FlatTiling light(
        job, {tuning.tile_threads, tuning.light_vectors, tuning.shared_bytes_per_thread});
    if (light.independent) return light;
  }
  const FlatTiling usual(job, {tuning.tile_threads, is_small(job) ? 2 : tuning.flat_vectors,
                               tuning.shared_bytes_per_thread});
  if (usual.independent || is_small(job) || fits_cache(job)) return usual;
  const bool heavy = multiplies || job.inner * job.accumulator.acc_words >= 8;
  const std::int64_t vectors =
      bytes_of(job.problem.type) < 4 ? tuning.small_element_vectors : tuning.waiting_vectors;
  // A product holds its small elements unpacked.
  const std::int64_t heavy_vectors =
      tuning.heavy_vectors / (multiplies && is_half(job.problem.type) ? 2 : 1);
  const FlatTiling large(
      job, heavy ? Size{tuning.heavy_threads, heavy_vectors, tuning.heavy_shared_bytes}
                 : Size{tuning.waiting_threads, vectors, tuning.shared_bytes_per_thread});
  return large.fits ? large : usual;
}

/// A small cache would lose what was prefetched before its tile ran, so it would be read twice.
std::int64_t prefetch_bytes(const Builder& builder) {
  const std::int64_t wanted = builder.tuning.scan.prefetch_bytes;
  return builder.target.cache_bytes / 8 >= wanted ? wanted : 0;
}

/// For each column, and each of its steps in scan order: the vector, and the element in it.
void list_elements(DispatchBuilder& dispatch, const ScanJob& job, const FlatTiling& tiling) {
  const std::int64_t vector = vector_bytes / bytes_of(job.problem.type);
  const bool reversed = job.problem.reverse;
  std::vector<std::string> vector_of;
  std::vector<std::string> element_of;
  for (std::int64_t column = 0; column < job.inner; ++column) {
    for (std::int64_t s = 0; s < tiling.items_per_thread; ++s) {
      const std::int64_t at = (reversed ? tiling.items_per_thread - 1 - s : s) * job.inner + column;
      vector_of.push_back(
          std::to_string(reversed ? tiling.vectors - 1 - at / vector : at / vector));
      element_of.push_back(std::to_string(at % vector));
    }
  }
  dispatch.define("vector_of", vector_of).define("element_of", element_of);
}

}  // namespace

std::optional<std::int64_t> flat_vector_width(const Builder& builder, const ops::ScanProblem& p,
                                              const Accumulator& accumulator) {
  const std::int64_t most_columns =
      accumulator.splits_exponent ? std::min(most_product_columns, builder.tuning.scan.flat_columns)
                                  : builder.tuning.scan.flat_columns;
  const bool possible =
      !accumulator.exact && !p.flip_output && p.type == p.output_type && p.inner <= most_columns;
  return possible ? std::optional(vector_bytes / bytes_of(p.type)) : std::nullopt;
}

bool can_scan_flat(const ScanJob& job) {
  const std::optional<std::int64_t> vector =
      flat_vector_width(job.builder, job.problem, job.accumulator);
  // Handing on takes a branch for each column, which may be too many; see `most_product_columns`.
  if (!vector || (carries_out(job) && job.accumulator.splits_exponent && job.inner > 1))
    return false;
  // Whole vectors are stored, so the last may reach only into the padding after the tensor.
  return job.contiguous() && job.operands.input.base % *vector == 0 &&
         (job.ends_tensor || job.outer * job.length * job.inner % *vector == 0) &&
         flat_tiling(job).fits;
}

bool flat_tiles_hold_whole_sequences(const ScanJob& job) { return flat_tiling(job).independent; }

void emit_flat_tiles(const ScanJob& job) {
  const FlatTiling tiling = flat_tiling(job);
  const std::int64_t steps = job.outer * job.length;
  const std::int64_t tiles = ceil_div(steps, tiling.tile_steps);
  const std::int64_t padding =
      job.problem.reverse || carries_out(job) ? tiles * tiling.tile_steps - steps : 0;
  const std::int64_t rake = tiling.rake;
  const Chains chains{.threads = tiling.threads,
                      .width = 1,
                      .columns = job.inner,
                      .thread_rows = tiling.threads / job.inner,
                      .tiles = tiles,
                      .independent = tiling.independent,
                      .tile_steps = tiling.tile_steps,
                      .phase = round_up(padding, job.length) - padding};
  const std::int64_t vector = vector_bytes / bytes_of(job.problem.type);
  const std::int64_t ahead = prefetch_bytes(job.builder) / (job.operands.coefficient ? 2 : 1);
  emit_passes(job, chains, [&] {
    DispatchBuilder dispatch = job.dispatch("scan/flat_tiles", tiling.threads, 1);
    dispatch.tensor("input", job.operands.input, vector, BindingAccess::read);
    if (job.operands.coefficient)
      dispatch.tensor("coefficient", *job.operands.coefficient, vector, BindingAccess::read);
    if (job.operands.output)
      dispatch.tensor("output", *job.operands.output, vector, BindingAccess::write);
    list_elements(dispatch, job, tiling);
    dispatch.define("columns", job.inner)
        .define("items_per_thread", tiling.items_per_thread)
        .define("blocks", ceil_div(tiling.items_per_thread, 4))
        .define("vector", vector)
        .define("vectors", tiling.vectors)
        .define("rake", rake)
        .define("prefetches", ahead > 0)
        .define("time_slices", tiling.time_slices)
        .define("store_rounds", ceil_div(tiling.vectors, tiling.time_slices))
        .define("reversed", job.problem.reverse)
        .define("carries_out", carries_out(job))
        .define("partial", job.length < job.problem.length)
        .param("outer", job.outer)
        .param("padding", padding)
        .param("ahead", ahead / vector_bytes)
        .param("vector_count", ceil_div(steps * job.inner, vector))
        .param("tile_vectors", tiling.tile_steps * job.inner / vector)
        .param("sequence_thread_rows",
               std::min(ceil_div(tiling.threads, rake),
                        ceil_div(job.length, rake * tiling.items_per_thread) + 1));
    return dispatch;
  });
}

}  // namespace upsweep::plan
