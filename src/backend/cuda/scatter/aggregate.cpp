#include <numeric>

#include "backend/common/variants.hpp"
#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"
#include "backend/cuda/scatter/accumulators.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {
namespace {

using ops::Aggregation;
using ops::Role;

constexpr std::string_view aggregate_header = "scatter/aggregate.cuh";

/// One of aggregations.cuh.
struct Passes {
  std::string name;
  Arguments arguments;
  std::vector<std::int64_t> words;  ///< Of each pass.

  std::int64_t entry_bytes() const {
    return 8 * std::accumulate(words.begin(), words.end(), std::int64_t{0});
  }
};

Passes passes_of(const Scatter& scatter) {
  const ops::ScatterProblem& p = scatter.problem;
  const std::string element = scatter.element();
  const std::int64_t sum = fixed_point_words(p.type, p.length());
  const auto exponentials = [&](std::string_view result) -> Passes {
    return {fmt::format("Exponentials<{}, {}, Normalizes::{}>", element, sum, result),
            {Role::output, Base::state_number},
            {1, sum}};
  };
  switch (p.aggregation) {
    case Aggregation::extremum:
    case Aggregation::extremum_with_data: {
      const bool is_packed = bytes_of(p.type) <= 4 && scatter.offset == DType::uint32;
      return {fmt::format("FirstExtremum<{}, {}, {}>", element,
                          first_within_limit(p.rule, p.type, 0).text(), is_packed),
              {Role::input, Role::output, Role::positions},
              std::vector<std::int64_t>(is_packed ? 1 : 2, 1)};
    }
    case Aggregation::softmax: return exponentials("softmax");
    case Aggregation::log_softmax: return exponentials("log_softmax");
    case Aggregation::log_sum_exp: return exponentials("log_sum_exp");
    case Aggregation::deviation:
    case Aggregation::sample_deviation:
      return {fmt::format("Deviation<{}, {}, {}>", element, sum,
                          p.aggregation == Aggregation::sample_deviation),
              {Role::output},
              {2, 1 + sum, sum}};
    case Aggregation::none:
    case Aggregation::reduction: break;
  }
  ops::fail_rule(p.rule);
}

/// As `PassSources`.
Arguments sources(const Scatter& scatter, Word table) {
  return {Role::updates, table, scatter.destinations, term_precision(scatter.problem.length())};
}

void add_local_passes(const Scatter& scatter, Builder& builder) {
  const Passes passes = passes_of(scatter);
  add_by_slabs(scatter, builder,
               {aggregate_header, fmt::format("aggregate_local<{}, {}, {}>", passes.name,
                                              scatter.element(), scatter.indexing)},
               passes.entry_bytes(), {sources(scatter, Word()), passes.arguments});
}

std::string pass_name(const Passes& passes, std::size_t number) {
  constexpr std::string_view ordinals[] = {"First", "Second", "Third"};
  return fmt::format("{}::{}", passes.name, ordinals[number]);
}

void add_results(const Scatter& scatter, Builder& builder, const Passes& passes, Word table) {
  const bool for_each_update = ops::has_result_for_each_update(scatter.problem.aggregation);
  builder.launch_strided(
      {aggregate_header, fmt::format("aggregate_finalize<{}, {}, {}>", passes.name,
                                     scatter.element(), scatter.indexing)},
      for_each_update ? scatter.count : scatter.destinations, for_each_update ? scatter_items : 1,
      {scatter.arguments, sources(scatter, table), passes.arguments});
}

void add_atomic_passes(const Scatter& scatter, Builder& builder) {
  const Passes passes = passes_of(scatter);
  const Word table = builder.cleared_scratch(passes.entry_bytes() * scatter.destinations);
  std::int64_t bytes = 0;  // Of an entry so far, all of which a pass may read.
  for (std::size_t i = 0; i < passes.words.size(); ++i) {
    const Word own = table + bytes * scatter.destinations;
    bytes += 8 * passes.words[i];
    add_atomic_pass(scatter, builder, aggregate_header, pass_name(passes, i),
                    sources(scatter, table), own, bytes);
  }
  add_results(scatter, builder, passes, table);
}

void add_row_passes(const Scatter& scatter, Builder& builder) {
  const Passes passes = passes_of(scatter);
  const Word table = builder.cleared_scratch(passes.entry_bytes() * scatter.destinations);
  const Scatter rows = scatter.as(Unit::row, {});
  const Arguments runs = add_runs(rows, builder, false);
  for (std::size_t i = 0; i < passes.words.size(); ++i) {
    builder.launch_strided(
        {aggregate_header, fmt::format("aggregate_rows<{}, {}, {}>", pass_name(passes, i),
                                       scatter.element(), rows.indexing)},
        ceil_div(rows.count, run_radix) * rows.width, 1,
        {rows.arguments, runs, sources(scatter, table), rows.width});
  }
  add_results(scatter, builder, passes, table);
}

constexpr backend::Variant<Scatter, void (*)(const Scatter&, Builder&)> aggregation_table[] = {
    {"local", "a slab's destinations fit in shared memory, where one block makes every pass",
     add_local_passes, [](const Scatter& s) { return fits_locally(s, passes_of(s).entry_bytes()); },
     suits_locally},
    {"rows", "indices that stand for whole rows are sorted, so that each pass needs few atomics",
     add_row_passes, [](const Scatter& s) { return s.has_row_indices(); },
     [](const Scatter& s) {
       return s.problem.inner() >= s.tuning.row_width && s.count >= s.tuning.pass_row_updates;
     }},
    {"atomic", "each pass accumulates the updates by integer atomics", add_atomic_passes,
     backend::always, backend::always},
};

}  // namespace

Program plan_passes(const Scatter& scatter, Builder& builder) {
  const auto& variant = backend::choose(aggregation_table, scatter, builder.tuning.variant);
  variant.method(scatter, builder);
  return std::move(builder).finish(variant.name, variant.why);
}

}  // namespace upsweep::cuda
