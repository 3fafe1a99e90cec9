#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"
#include "backend/cuda/scatter/accumulators.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {
namespace {

/// As `PrivateTables` in private.cuh.
struct PrivateTables {
  explicit PrivateTables(const Scatter& scatter)
      : rule(is_float_sum(scatter.problem) ? RuleName{"WideSum", 8}
                                           : rule_name(scatter.problem, Grouping::tree)),
        slots(scatter.problem.data[scatter.problem.axis]),
        most_threads(std::min<std::int64_t>(
            scatter.tuning.private_bytes / (slots * rule.total_bytes) / warp_size * warp_size,
            scatter_threads)) {
    const ops::ScatterProblem& p = scatter.problem;
    columns =
        p.inner() <= std::min<std::int64_t>(most_threads, 2 * warp_size) ? p.inner() : warp_size;
    // Short sequences leave their threads to more columns.
    while (2 * columns <= std::min(p.inner(), most_threads) &&
           p.length() < most_threads / columns * slots) {
      columns *= 2;
    }
    ways = most_threads / columns;
  }

  /// The steps that a block should take at least, since it clears and combines whole tables.
  std::int64_t least_steps() const { return ways * std::max<std::int64_t>(slots / 4, 16); }

  RuleName rule;
  std::int64_t slots;
  std::int64_t most_threads;
  std::int64_t columns;
  std::int64_t ways;
};

}  // namespace

bool fits_private_tables(const Scatter& scatter) {
  const ops::ScatterProblem& p = scatter.problem;
  // A long chain of additions needs totals that are wider than its terms.
  if (p.rule == ops::Rule::last || p.rule == ops::Rule::mean || needs_loop(p) ||
      (is_float_sum(p) && p.type == DType::float64)) {
    return false;
  }
  // A table does not tell whether a destination has had an update.
  return !scatter.excludes_data && scatter.has_whole_rows_and_slabs() &&
         PrivateTables(scatter).ways > 0;
}

bool suits_private_tables(const Scatter& scatter) {
  const PrivateTables tables(scatter);
  const std::int64_t length = scatter.problem.length();
  // A sort is so slow that even a few, half idle threads beat it.
  if (!has_accumulator(scatter.problem)) return 4 * length >= tables.least_steps();
  // In the end each thread combines the tables for `slots / ways` destinations, one after another.
  // Where that is many, only a large scatter with no rows to sort makes up for it.
  if (tables.slots > 32 * tables.ways &&
      (scatter.problem.tuples || scatter.count < scatter.tuning.row_updates))
    return false;
  return tables.most_threads >= 3 * warp_size && length >= 2 * tables.least_steps();
}

void add_private_scatter(const Scatter& scatter, Builder& builder) {
  const ops::ScatterProblem& p = scatter.problem;
  const PrivateTables tables(scatter);
  const std::int64_t threads = tables.columns * tables.ways;
  const std::int64_t pitch = round_up(threads, warp_size);
  const std::int64_t bytes = round_up(tables.slots * pitch * tables.rule.total_bytes, 8 * KiB);
  const std::int64_t strips = ceil_div(p.inner(), tables.columns);
  // The chunks decide a result's bits, so their number does not depend on the GPU.
  const std::int64_t most_chunks = ceil_div(scatter.tuning.private_blocks, p.outer() * strips);
  const std::int64_t steps = std::max(ceil_div(p.length(), most_chunks), tables.least_steps());
  const std::int64_t chunks = ceil_div(p.length(), steps);
  const Word totals = builder.scratch(chunks * scatter.destinations * tables.rule.total_bytes);
  const Arguments arguments{p.inner(), tables.columns, tables.ways,          pitch, strips,
                            chunks,    steps,          scatter.destinations, totals};

  constexpr std::string_view header = "scatter/private.cuh";
  const std::string types =
      fmt::format("{}, {}, {}", tables.rule.text(), scatter.element(), scatter.indexing);
  builder.launch({header, fmt::format("total_chunks<{}>", types), bytes},
                 p.outer() * chunks * strips, threads,
                 {scatter.arguments, arguments, ops::Role::updates});
  const std::int64_t lanes = chunks >= 16 ? warp_size : 1;
  builder.launch({header, fmt::format("combine_chunks<{}, {}>", types, lanes)},
                 ceil_div(scatter.destinations * lanes, scatter_threads), scatter_threads,
                 {scatter.arguments, arguments, ops::Role::input, ops::Role::output});
}

}  // namespace upsweep::cuda
