#include "backend/common/variants.hpp"
#include "backend/cuda/common/params.hpp"
#include "backend/cuda/planner.hpp"
#include "backend/cuda/rules/names.hpp"
#include "backend/cuda/scatter/accumulators.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {
namespace {

bool writes(const Scatter& scatter) { return scatter.count > 0 && scatter.destinations > 0; }

void add_empty_scatter(const Scatter& scatter, Builder& builder) {
  scatter.copy_data(builder);
  scatter.check_indices(builder);
  scatter.report_indices(builder);
}

void add_row_scatter(const Scatter& scatter, Builder& builder);

constexpr backend::Variant<Scatter, void (*)(const Scatter&, Builder&)> scatter_table[] = {
    {"empty", "no update can be applied, so the indices are only checked", add_empty_scatter,
     [](const Scatter& s) { return !writes(s); }, backend::always},
    {"unique", "no two updates share a destination, so each is applied by itself",
     add_unique_scatter,
     [](const Scatter& s) { return writes(s) && (s.problem.unique || s.problem.length() == 1); },
     // Many single elements at random places are faster through bins.
     [](const Scatter& s) { return s.problem.inner() > 1 || !fits_bins(s) || !suits_bins(s); }},
    {"gather", "the call is small, so each destination looks through its sequence's updates",
     add_gather_scatter, [](const Scatter& s) { return writes(s) && fits_gather(s); },
     suits_gather},
    {"private", "sequences have few destinations, so each thread has a table of them all",
     add_private_scatter, [](const Scatter& s) { return writes(s) && fits_private_tables(s); },
     suits_private_tables},
    {"rows", "indices that stand for whole rows are sorted, and each row gathers its updates",
     add_row_scatter,
     // Under a condition, they are already known not to.
     [](const Scatter& s) { return writes(s) && !s.is_conditional() && s.may_have_rows(); },
     [](const Scatter& s) {
       const ops::ScatterProblem& p = s.problem;
       if (p.inner() >= s.tuning.row_width && p.size() >= s.tuning.row_updates) return true;
       // Where the elements would be sorted, it is better to sort the rows.
       return p.tuples && p.length() > ops::short_sequence_limit &&
              (!has_accumulator(p) || is_sparse(s));
     }},
    {"local", "a slab's destinations fit in shared memory, where one block accumulates them",
     add_local_scatter, [](const Scatter& s) { return writes(s) && fits_locally(s); },
     suits_locally},
    {"matching", "each update looks in its short sequence for others with its destination",
     add_matching_scatter,
     [](const Scatter& s) { return writes(s) && s.problem.length() <= ops::short_sequence_limit; },
     backend::always},
    {"binned", "updates are partitioned into bins, and a block accumulates each in shared memory",
     add_binned_scatter, [](const Scatter& s) { return writes(s) && fits_bins(s); }, suits_bins},
    {"atomic", "updates are accumulated by integer atomics, whose order does not matter",
     add_atomic_scatter, [](const Scatter& s) { return writes(s) && has_accumulator(s.problem); },
     [](const Scatter& s) { return accumulates_directly(s.problem) || !is_sparse(s); }},
    {"sorted", "updates are sorted by destination, and each destination gathers its own",
     add_sorted_scatter, writes, backend::always},
};

/// ScatterElements has rows only if its indices repeat across them. Unless their strides say so,
/// the device finds that out. So both routes are launched, and one of them does nothing.
void add_row_scatter(const Scatter& scatter, Builder& builder) {
  if (scatter.has_row_indices()) return add_sorted_scatter(scatter.as(Unit::row, {}), builder);
  const ops::ScatterProblem& p = scatter.problem;
  Condition mixed;
  builder.with_own_scratch([&] {
    const Word firsts = builder.scratch(p.size() / p.inner() * bytes_of(p.index_type));
    mixed = scatter.find_mixed_rows(builder, firsts);
    add_sorted_scatter(scatter.as(Unit::row, {mixed.flag, false}, firsts), builder);
  });
  const Scatter elements = scatter.as(Unit::element, mixed);
  backend::choose(scatter_table, elements, "").method(elements, builder);
}

}  // namespace

Program plan(const ops::ScatterProblem& problem, Builder builder) {
  using ops::Aggregation;
  const bool is_reduction = problem.aggregation == Aggregation::reduction;
  // Without data, the identity stands in for it, which a mean must not count.
  const bool excludes_data =
      builder.placement.excludes_data || (is_reduction && problem.rule == ops::Rule::mean);
  const Scatter scatter(
      {problem, builder.tuning.scatter, builder.cleared_scratch(sizeof(ScatterStatus)),
       excludes_data, builder.placement.has_factor},
      Unit::element);
  if (problem.aggregation != Aggregation::none && !is_reduction)
    return plan_passes(scatter, builder);
  const auto& variant = backend::choose(scatter_table, scatter, builder.tuning.variant);
  variant.method(scatter, builder);
  return std::move(builder).finish(variant.name, variant.why);
}

std::vector<std::string_view> scatter_variants() { return backend::names_in(scatter_table); }

}  // namespace upsweep::cuda
