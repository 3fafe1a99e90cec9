#include "backend/cuda/common/params.hpp"
#include "backend/cuda/scatter/accumulators.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {
namespace {

/// How blocks share the destinations: as `Windows` in local.cuh.
struct Windows {
  explicit Windows(const Scatter& scatter)
      : accumulator(scatter, scatter.problem.length()),
        slabs(scatter.problem.outer()),
        slab_updates(scatter.count / slabs),
        slab_size(scatter.destinations / slabs),
        most_size(
            std::max<std::int64_t>(scatter.tuning.local_bytes / accumulator.entry_bytes(), 1)),
        per_slab(ceil_div(slab_size, most_size)) {}

  Accumulator accumulator;
  std::int64_t slabs;
  std::int64_t slab_updates;
  std::int64_t slab_size;
  std::int64_t most_size;
  std::int64_t per_slab;
};

}  // namespace

bool fits_locally(const Scatter& scatter) {
  constexpr std::int64_t most_windows = 256;
  return has_accumulator(scatter.problem) && scatter.has_whole_slabs() &&
         Windows(scatter).per_slab <= most_windows;
}

bool suits_locally(const Scatter& scatter) {
  const Windows windows(scatter);
  if (scatter.count < scatter.destinations / 32) return false;
  // Each block reads all updates of its slab, so there must be many slabs, or little in each.
  if (windows.per_slab == 1) {
    return windows.slab_updates <= 4096 * std::max<std::int64_t>(windows.slabs / 16, 1);
  }
  return windows.slab_updates <= windows.most_size;
}

void add_local_scatter(const Scatter& scatter, Builder& builder) {
  const Windows windows(scatter);
  // Enough slabs to give each thread its items, unless that would leave too few blocks.
  const std::int64_t group =
      std::min({std::max<std::int64_t>(windows.most_size / windows.slab_size, 1),
                ceil_div(2 * scatter_threads * scatter_items,
                         std::max(windows.slab_updates, windows.slab_size)),
                ceil_div(windows.slabs, 8 * builder.multiprocessors)});
  const std::int64_t size = ceil_div(group * windows.slab_size, windows.per_slab);
  const std::string name = fmt::format("scatter_local<{}, {}, {}>", windows.accumulator.name,
                                       scatter.element(), scatter.indexing);
  const Kernel kernel{"scatter/local.cuh", name,
                      round_up(size * windows.accumulator.entry_bytes(), 4 * KiB)};
  const std::int64_t per_group = ceil_div(group * windows.slab_size, size);
  scatter.write_with(builder, [&](std::int64_t checked) {
    builder.launch(kernel, ceil_div(windows.slabs, group) * per_group, scatter_threads,
                   {scatter.arguments, checked, windows.accumulator.sources(), windows.slabs, group,
                    windows.slab_updates, windows.slab_size, per_group, size, ops::Role::input,
                    ops::Role::output});
  });
}

}  // namespace upsweep::cuda
