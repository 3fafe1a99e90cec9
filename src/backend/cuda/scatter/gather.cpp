#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"
#include "backend/cuda/scatter/accumulators.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {

bool fits_gather(const Scatter& scatter) {
  const ops::ScatterProblem& p = scatter.problem;
  // A lane adds its terms one after another, and more would pass the error bound of a sum.
  constexpr std::int64_t most_terms = 32;
  return p.rule != ops::Rule::last && !needs_loop(p) && p.length() <= most_terms * warp_size &&
         scatter.has_whole_rows_and_slabs() && !scatter.is_conditional();
}

bool suits_gather(const Scatter& scatter) {
  // It beats a sort and the atomics of a mean, but no others, nor the matching of short sequences.
  const ops::ScatterProblem& p = scatter.problem;
  const std::int64_t length = p.length();
  return (!has_accumulator(p) || p.rule == ops::Rule::mean) && length > ops::short_sequence_limit &&
         scatter.count <= scatter.tuning.gather_updates &&
         scatter.destinations * length <= scatter.tuning.gather_steps;
}

void add_gather_scatter(const Scatter& scatter, Builder& builder) {
  const std::string name = fmt::format("scatter_by_gather<{}, {}, {}>",
                                       rule_name(scatter.problem, Grouping::tree).text(),
                                       scatter.element(), scatter.indexing);
  builder.launch_strided({"scatter/gather.cuh", name}, scatter.destinations * warp_size, 1,
                         {scatter.arguments, ops::Role::updates, scatter.destinations,
                          ops::Role::input, ops::Role::output},
                         Grid::one_wave);
  builder.drop_cleared_scratch();
}

}  // namespace upsweep::cuda
