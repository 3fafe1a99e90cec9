#include "backend/cuda/common/params.hpp"
#include "backend/cuda/scatter/accumulators.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {

bool fits_locally(const Scatter& scatter, std::int64_t entry_bytes) {
  return scatter.has_whole_slabs() &&
         scatter.destinations / scatter.problem.outer() <= scatter.tuning.local_bytes / entry_bytes;
}

bool fits_locally(const Scatter& scatter) {
  const ops::ScatterProblem& p = scatter.problem;
  return has_accumulator(p) &&
         fits_locally(scatter, Accumulator(scatter, p.length()).entry_bytes());
}

bool suits_locally(const Scatter& scatter) {
  // One block takes a whole slab, so there must be many, or little in each.
  const std::int64_t slabs = scatter.problem.outer();
  return scatter.count / slabs <= 4096 * std::max<std::int64_t>(slabs / 16, 1) &&
         scatter.count >= scatter.destinations / 32;
}

void add_by_slabs(const Scatter& scatter, Builder& builder, Kernel kernel, std::int64_t entry_bytes,
                  const Arguments& more) {
  const std::int64_t slabs = scatter.problem.outer();
  const std::int64_t slab_updates = scatter.count / slabs;
  const std::int64_t slab_size = scatter.destinations / slabs;
  const std::int64_t slab_bytes = slab_size * entry_bytes;
  // Enough slabs to give each thread its items, unless that would leave too few blocks.
  const std::int64_t group =
      std::min({scatter.tuning.local_bytes / slab_bytes,
                ceil_div(2 * scatter_threads * scatter_items, std::max(slab_updates, slab_size)),
                ceil_div(slabs, 8 * builder.multiprocessors)});
  kernel.shared_bytes = round_up(group * slab_bytes, 4 * KiB);
  const auto add = [&](std::int64_t check) {
    builder.launch(kernel, ceil_div(slabs, group), scatter_threads,
                   {scatter.arguments, check, slabs, group, slab_updates, slab_size, more});
  };
  scatter.write_with(builder, add, slabs <= group && !scatter.is_conditional());
}

void add_local_scatter(const Scatter& scatter, Builder& builder) {
  const Accumulator accumulator(scatter, scatter.problem.length());
  const std::string name = fmt::format("scatter_local<{}, {}, {}>", accumulator.name,
                                       scatter.element(), scatter.indexing);
  add_by_slabs(scatter, builder, {"scatter/local.cuh", name}, accumulator.entry_bytes(),
               {accumulator.sources(), ops::Role::input, ops::Role::output});
}

}  // namespace upsweep::cuda
