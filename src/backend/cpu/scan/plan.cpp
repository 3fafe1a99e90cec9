#include "backend/cpu/scan/plan.hpp"

#include <utility>

#include "backend/cpu/families.hpp"
#include "backend/cpu/positions.hpp"
#include "backend/cpu/staging.hpp"
#include "core/types.hpp"

namespace upsweep::cpu {
namespace {

/// Below this, a slab costs less to transpose than to give a kernel call of its own.
constexpr std::int64_t short_slab = 256;
/// Rows narrower than this leave lanes idle, so they are transposed if they must go in order.
constexpr std::int64_t narrow_row = 8;
/// With this many jobs, a chain's second pass costs more than uneven shares do.
constexpr std::int64_t enough_jobs = 16;
/// A chain loses time if its threads come late, so it needs more work than other variants do.
constexpr std::int64_t chain_wakes = 4;
/// Memory is read past the end of each row of a strip, so wider ones waste less. These are
/// multiples and fractions of the tuning's.
constexpr std::int64_t widest_strips = 4;
constexpr std::int64_t narrowest_strips = 8;
/// Kernels group up to this many columns, counted from the strip's start.
constexpr std::int64_t column_group = 4 * simd::most_lanes;
/// A chain passes one row of carries from thread to thread for each block.
constexpr std::int64_t least_block_rows = 64;
/// Where each thread has so many blocks, larger ones save more waiting than they lose in balance.
constexpr std::int64_t many_blocks = 32;
/// A block has this many times the bytes that the chain keeps for it, which is so under 5%.
constexpr std::int64_t least_block_ratio = 32;

bool regroups(const ScanLayout& l) { return !l.p.in_order || !ops::rounds(l.p); }

bool transposes(const ScanLayout& l) {
  const bool walks = l.p.length <= ops::short_sequence_limit || !regroups(l);
  // Within a vector, each step of a tree would take an exponential in every lane.
  const bool costly = l.p.rule == ops::Rule::log_sum_exp;
  return l.slab() <= short_slab || ((walks || costly) && l.p.inner < narrow_row);
}

bool packs(const ScanLayout& l) {
  return regroups(l) && l.p.inner > 0 && 2 * l.p.inner <= l.kernels.lanes;
}

/// From that length, a sum of single elements costs less within vectors than its transposes do.
bool sums_two_blocks(const ScanLayout& l) {
  return l.p.rule == ops::Rule::sum && l.p.inner == 1 && regroups(l) &&
         l.p.length > ops::short_sequence_limit &&
         l.p.length >= std::int64_t{2} * simd::block_vectors * l.kernels.lanes;
}

bool few_and_long(const ScanLayout& l) {
  return l.worth_chaining && l.jobs() < enough_jobs && l.p.length > 4 * l.block_rows;
}

constexpr Variant<ScanLayout, ScanMethod> scan_table[] = {
    {"transposed",
     "many short sequences: neighbouring slabs are transposed, so that each gets a vector lane",
     {.transposed = true},
     transposes,
     [](const ScanLayout& l) {
       if (sums_two_blocks(l)) return false;
       return l.p.outer >= (l.slab() <= short_slab ? l.kernels.lanes : simd::most_lanes);
     }},
    {"chained_rows",
     "few long, narrow sequences: threads total a block each, pass the carry on, and scan in "
     "registers",
     {.packed = true, .chained = true},
     packs,
     few_and_long},
    {"rows",
     "narrow sequences: each vector holds several steps, scanned in registers",
     {.packed = true},
     packs,
     [](const ScanLayout& l) { return l.p.length > ops::short_sequence_limit; }},
    {"chained_columns",
     "few columns on a long axis: threads total a block each, pass the carry on, and scan it",
     {.chained = true},
     regroups,
     few_and_long},
    {"columns", "each column gets a vector lane", {}, always, always},
};

/// Sequences of one step may as well be the columns of one row.
ops::ScanProblem simplified(ops::ScanProblem p) {
  if (p.length <= 1) p.inner *= std::exchange(p.outer, 1);
  return p;
}

}  // namespace

ScanLayout::ScanLayout(const Context& context, const ops::ScanProblem& problem)
    : p(simplified(problem)), kernels(simd::scan_kernels(context.isa, p)) {
  const Tuning& tuning = context.tuning;
  const bool far = traffic() >= 2 * tuning.stream_bytes;
  const std::int64_t inputs = p.rule == ops::Rule::affine ? 2 : 1;
  // Two-byte elements take the same room in twice the number.
  const std::int64_t scale = size_of(kernels.element) == 2 ? 2 : 1;
  tile = scale * tuning.tile;
  narrowest = scale * tuning.strip / narrowest_strips;
  const bool shares_evenly = p.outer % context.pool.threads() == 0;
  worth_chaining = traffic() >= chain_wakes * tuning.wake_bytes && !shares_evenly &&
                   p.sequences() < enough_jobs * narrowest;

  // Each row of each input is a stream, and they may all meet in one set of the L1 cache. Fewer
  // rows would load and store the carries too often, or leave a tree's registers idle.
  const bool may_use_tree = ops::rounds(p) ? !p.in_order : worth_chaining;
  const std::int64_t least_rows = may_use_tree ? simd::block_vectors : 4;
  const std::int64_t room = 8 * Workspace::buffer_elements / bytes_of(kernels.element);
  const std::int64_t spare_rows = p.exclusive ? 1 : 0;
  const std::int64_t fits = std::min(room / (least_rows + spare_rows),
                                     Levels::widest(kernels, p.length, scan_tree_bytes));
  cut_strips(std::min(scale * tuning.strip * (far ? widest_strips : 1), fits & -column_group));

  tile_rows = std::max(least_rows, (far ? 3 : 1) * tile / strip);
  tile_rows = bit_floor(std::min(tile_rows, room / strip - spare_rows));
  tile_rows = std::max(tile_rows, bit_floor(kernels.lanes / strip));
  const std::int64_t kept_bytes = kernels.planes * bytes_of(kernels.lane);
  block_rows = std::max(
      tile_rows * bit_floor(context.per_task(inputs * tile_rows * strip * bytes_of(p.type))),
      bit_ceil(least_block_ratio * kept_bytes / bytes_of(p.type)));
  if (far) block_rows = std::max(block_rows, least_block_rows);
  if (p.length / block_rows >= many_blocks * context.pool.threads()) block_rows *= 2;
}

void ScanLayout::cut_strips(std::int64_t most) {
  const std::int64_t inner = std::max<std::int64_t>(p.inner, 1);
  strip = std::min(inner, round_up(ceil_div(inner, ceil_div(inner, most)), column_group));
  strips = ceil_div(inner, strip);
}

ScanPlan::ScanPlan(const Context& context, const ops::ScanProblem& problem)
    : ScanLayout(context, problem),
      variant(choose(scan_table, *this, context.tuning.variant)),
      by_tree(ops::rounds(p) ? !p.in_order : variant.method.packed || variant.method.chained) {
  const std::int64_t fit = tile / std::max<std::int64_t>(slab(), 1);
  if (variant.method.transposed) {
    // Four vectors of slabs hide each other's latency, where the buffers have room for them.
    const std::int64_t least = slab() <= short_slab / 2 ? 2 : 1;
    tile_slabs = simd::most_lanes * std::max(least, fit / simd::most_lanes);
    strip = p.inner;
    strips = 1;
    tile_rows = slab() <= short_slab ? p.length : short_slab / p.inner;
    if (by_tree && tile_rows < p.length) tile_rows = bit_floor(tile_rows);  // Tiles are subtrees.
  } else if (!variant.method.chained) {
    if (traffic() >= context.tuning.wake_bytes) share_columns(context.pool.threads());
    if (strips == 1) tile_slabs = std::max<std::int64_t>(1, fit);
  }
  jobs_a_task = tile_slabs * context.per_task(tile_slabs * p.length * strip * bytes_of(p.type));
}

/// Narrows the strips until the threads get like shares.
void ScanPlan::share_columns(std::int64_t threads) {
  if (p.length <= tile_rows || jobs() >= 4 * threads) return;
  const std::int64_t wanted = ceil_div(round_up(jobs(), threads), p.outer);
  cut_strips(std::min(strip, std::max(narrowest, ceil_div(p.inner, wanted))));
}

Summary summarize(const Context& context, const ops::ScanProblem& problem) {
  if (ops::traits_of(problem.rule).gives_positions())
    return PositionSearch::of(problem).summarize(context);
  const ScanPlan plan(context, problem);
  Summary summary{plan.variant.name, plan.variant.why, ceil_div(plan.jobs(), plan.jobs_a_task)};
  if (plan.variant.method.chained) {
    summary.tasks = plan.jobs() * plan.blocks();
    summary.scratch_bytes = plan.jobs() * plan.chain_bytes();
  }
  return summary;
}

std::vector<std::string_view> scan_variants() { return names_in(scan_table); }

}  // namespace upsweep::cpu
