#include "backend/cpu/reduce/plan.hpp"

#include "backend/cpu/families.hpp"
#include "backend/cpu/staging.hpp"
#include "core/types.hpp"

namespace upsweep::cpu {
namespace {

using ops::Rule;

/// Below this, a slab costs less to transpose than to give a kernel call of its own.
constexpr std::int64_t short_slab = 128;
/// In serial order a narrow slab has no other way to fill a vector, so more of them are transposed.
constexpr std::int64_t serial_slab = Workspace::buffer_elements / simd::most_lanes;
constexpr std::int64_t narrow_row = 8;
/// Fewer elements back to back are too little work for a kernel call.
constexpr std::int64_t short_run = 512;
/// From this width on, a row's last, partial vector wastes little.
constexpr std::int64_t wide_row = 128;
/// A carry is loaded and stored once a tile. More rows than this fight for a cache set.
constexpr std::int64_t least_tile_rows = 8;
/// What it costs to start on a vector of columns, and to merge it, as so many of its rows.
constexpr std::int64_t start_rows = 4;
constexpr std::int64_t merge_rows = 12;
/// The carries of a group of slabs: about the L1 cache.
constexpr std::int64_t carry_bytes = 24 * KiB;
/// Keeps the carries of all chunks under 5% of the input, even for int8.
constexpr std::int64_t least_chunk_length = 512;
/// Enough to keep a large machine busy to the end.
constexpr std::int64_t enough_tasks = 256;

bool interleaves(const ReduceLayout& l) {
  return l.regroups && l.transposes && l.small.axis >= 2 &&
         l.small.neighbours * l.small.size() < short_run;
}

constexpr Variant<ReduceLayout, ReduceMethod> variants[] = {
    {"interleaved",
     "short kept and reduced axes alternate: all are taken as columns, and sorted out at the end",
     ReduceMethod::interleaved, interleaves, always},
    {"transposed",
     "many short sequences: neighbouring slabs are transposed, so that each gets a vector lane",
     ReduceMethod::transposed, [](const ReduceLayout& l) { return l.transposes; },
     [](const ReduceLayout& l) { return l.small.neighbours > 1; }},
    {"rows", "long, narrow sequences: several rows are taken as one, and merged at the end",
     ReduceMethod::folded,
     [](const ReduceLayout& l) { return l.regroups && l.last.block < 2 * wide_row; },
     [](const ReduceLayout& l) { return l.last.length >= 2 * least_tile_rows; }},
    {"columns", "each column gets a vector lane, and is folded in order", ReduceMethod::columns,
     always, always},
};

/// Sequences of one element or none may as well be the columns of one row.
ops::ReduceProblem simplified(ops::ReduceProblem p) {
  if (p.length <= 1 || p.sequences == 0) {
    p.extents = {p.length, std::max<std::int64_t>(p.sequences, 1)};
    p.first_reduced = true;
  }
  return p;
}

DType input_type(const ops::ReduceProblem& p) {
  if (p.type == DType::float16 && p.rule != Rule::log_sum_exp) return p.type;
  if (size_of(p.type) == 8) return p.type;
  if (is_float(p.type)) return DType::float32;
  return p.type == DType::uint32 ? DType::int64 : DType::int32;
}

Slab slab_for(const ReduceLayout& l, ReduceMethod method) {
  if (method == ReduceMethod::interleaved) return l.slab_from(l.small.axis - 2);
  return method == ReduceMethod::transposed ? l.small : l.last;
}

}  // namespace

ReduceLayout::ReduceLayout(const Context& context, const ops::ReduceProblem& problem)
    : p(simplified(problem)),
      regroups(!p.serial || !is_float(p.type) || !ops::traits_of(p.rule).rounds()),
      last(slab_from(p.extents.rank() - (p.reduced(p.extents.rank() - 1) ? 1 : 2))),
      small(last),
      strip(4 * context.tuning.strip) {
  const std::int64_t limit = regroups || last.block >= narrow_row ? short_slab : serial_slab;
  transposes = p.length > 1 && last.size() <= limit;
  while (transposes && small.axis >= 2 && slab_from(small.axis - 2).size() <= limit) {
    small = slab_from(small.axis - 2);
  }
}

Slab ReduceLayout::slab_from(std::size_t axis) const {
  Slab slab{.axis = axis, .length = p.extents[axis]};
  for (std::size_t d = 0; d < p.extents.rank(); ++d) {
    if (d > axis) slab.block *= p.extents[d];
    if (d > axis && !p.reduced(d)) slab.lanes *= p.extents[d];
    if (d < axis && p.reduced(d)) slab.segments *= p.extents[d];
  }
  if (axis > 0) slab.neighbours = p.extents[axis - 1];
  return slab;
}

ReducePlan::ReducePlan(const Context& context, const ops::ReduceProblem& problem)
    : ReduceLayout(context, problem),
      variant(choose(variants, *this, context.tuning.variant)),
      slab(slab_for(*this, variant.method)),
      input(input_type(p)),
      kernels(is_float(p.type) ? simd::float_reduce_kernels(context.isa, p, input)
                               : simd::integer_reduce_kernels(context.isa, p, input)) {
  shape_tiles(context.tuning);
  cut_tasks(context);
}

void ReducePlan::shape_tiles(const Tuning& tuning) {
  const std::int64_t tile = 2 * tuning.tile;  // There is no output to share the cache with.
  const auto whole_vectors = [](std::int64_t count) {
    return std::max<std::int64_t>(1, count / simd::most_lanes) * simd::most_lanes;
  };
  if (variant.method == ReduceMethod::transposed) {
    strip = slab.block;
    group = std::min(slab.neighbours, whole_vectors(tile / slab.size()));
    rows = slab.segments;
    sort_elements(slab.size());
    return;
  }

  if (variant.method != ReduceMethod::columns || slab.block <= strip) {
    strip = slab.block;
  } else {
    const std::int64_t even = ceil_div(slab.block, ceil_div(slab.block, strip));
    strip = std::min(slab.block, round_up(even, 4 * simd::most_lanes));
    strips = ceil_div(slab.block, strip);
  }
  // Small slabs share the cost of ending a job, and are read side by side.
  const bool small_slabs = slab.size() * bytes_of(p.type) <= tuning.task_bytes / 2 &&
                           slab.neighbours >= simd::ReduceTile::most_sheets && strips == 1;
  if (variant.method != ReduceMethod::columns) {
    // A heavy rule needs no second stream from memory, and gains from long chains in registers.
    fold = small_slabs ? cheapest_fold()
                       : widest_fold(tile / (kernels.heavy ? 4 : 1) / least_tile_rows);
  }
  const std::int64_t width = fold * strip;
  streamed = regroups && !kernels.heavy;
  streams = std::min(least_tile_rows, kernels.chain);
  tile_rows = std::max(streams, tile / width / streams * streams);
  rows = slab.segments * slab.length;
  sort_elements(width);

  if (small_slabs && width <= 2 * wide_row) {
    const std::int64_t fit =
        carry_bytes / (round_up(width, kernels.lanes) * kernels.planes * bytes_of(kernels.lane));
    const std::int64_t slab_bytes = std::max<std::int64_t>(slab.size(), 1) * bytes_of(p.type);
    group = std::min(slab.neighbours, whole_vectors(std::min(fit, tuning.task_bytes / slab_bytes)));
    tile_rows = std::max(streams, tile_rows / 2 / streams * streams);
  }
}

bool ReducePlan::can_double(std::int64_t folded) const {
  return folded * strip < 4 * wide_row && 2 * folded * least_tile_rows <= slab.length;
}

/// The kernel works on four vectors of a row at a time: a ragged row must be twice as wide.
std::int64_t ReducePlan::widest_fold(std::int64_t enough) const {
  std::int64_t folded = 1;
  const auto ragged = [&] { return folded * strip % (4 * kernels.lanes) != 0; };
  while (folded * strip < (ragged() ? 2 : 1) * enough && can_double(folded)) folded *= 2;
  return folded;
}

/// Folding fills idle lanes, but leaves carries to merge.
std::int64_t ReducePlan::cheapest_fold() const {
  const auto cost = [&](std::int64_t folded) {
    const std::int64_t steps = slab.segments * (slab.length / folded + start_rows);
    return ceil_div(folded * strip, kernels.lanes) * (steps + (folded > 1 ? merge_rows : 0));
  };
  std::int64_t best = 1;
  for (std::int64_t folded = 1; can_double(folded) && folded * strip < wide_row / 2; folded *= 2) {
    if (cost(2 * folded) < cost(best)) best = 2 * folded;
  }
  return best;
}

void ReducePlan::cut_tasks(const Context& context) {
  const bool transposed = variant.method == ReduceMethod::transposed;
  const std::int64_t row_bytes = group * (transposed ? slab.size() : strip) * bytes_of(p.type);
  chunk_rows = std::max<std::int64_t>(rows, 1);
  if (regroups && rows > 0 && p.sequences > 0) {
    const std::int64_t least =
        std::max({context.per_task(row_bytes), ceil_div(least_chunk_length, p.length / rows),
                  rows / ceil_div(enough_tasks, jobs())});
    const std::int64_t even = ceil_div(rows, std::max<std::int64_t>(1, rows / least));
    chunk_rows = round_up(even, fold * tile_rows);
  }
  jobs_a_task = context.per_task(row_bytes * rows);
}

void ReducePlan::sort_elements(std::int64_t count) {
  if (slab.axis + 2 >= p.extents.rank()) return;
  row_of.resize(count);
  for (std::int64_t at = 0; at < count; ++at) {
    std::int64_t left = at;
    std::int64_t row = 0;
    std::int64_t kept_stride = 1;
    std::int64_t reduced_stride = slab.lanes;
    for (std::size_t d = p.extents.rank() - 1; d > slab.axis; --d) {
      std::int64_t& stride = p.reduced(d) ? reduced_stride : kept_stride;
      row += left % p.extents[d] * stride;
      left /= p.extents[d];
      stride *= p.extents[d];
    }
    row_of[at] = static_cast<std::uint16_t>(row + left * reduced_stride);
  }
}

std::int64_t ReducePlan::partial_bytes() const {
  return round_up(job_lanes(), kernels.lanes) * bytes_of(kernels.lane);
}

Summary summarize(const Context& context, const ops::ReduceProblem& problem) {
  const ReducePlan plan(context, problem);
  Summary summary{plan.variant.name, plan.variant.why, ceil_div(plan.jobs(), plan.jobs_a_task)};
  if (plan.chunks() > 1) {
    summary.tasks = plan.jobs() * plan.chunks();
    summary.scratch_bytes = summary.tasks * plan.kernels.planes * plan.partial_bytes();
  }
  return summary;
}

std::vector<std::string_view> reduce_variants() { return names_in(variants); }

}  // namespace upsweep::cpu
