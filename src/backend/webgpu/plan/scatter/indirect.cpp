// Lets the device choose between two routes: each dispatch takes its grid from a gate, which the
// survey leaves empty for the route that is not taken.

#include <algorithm>

#include "backend/webgpu/plan/common/scratch_arena.hpp"
#include "backend/webgpu/plan/scatter/routes.hpp"

namespace upsweep::plan {

void IndirectBatch::bind(DispatchBuilder& dispatch) const {
  dispatch.tensor("indirect_args", first, 1, BindingAccess::write)
      .table("grids", grids, capacity)
      .param("indirect_count", std::ssize(grids));
}

void make_indirect(const ScatterJob& job, std::size_t first_for_rows) {
  std::vector<Dispatch>& dispatches = job.builder.plan.dispatches;
  // A route's own gates stay. What writes them must always run, and reads the verdict itself.
  std::vector<Buffer> own;
  for (const Dispatch& dispatch : dispatches) {
    if (dispatch.indirect && std::ranges::count(own, dispatch.indirect->buffer) == 0)
      own.push_back(dispatch.indirect->buffer);
  }
  const auto is_own = [&](const Binding& b) { return std::ranges::count(own, b.buffer) > 0; };

  ScratchArena arena(job.builder, "indirect_args", indirect_args_bytes);
  std::vector<IndirectBatch>& batches = job.index_check.indirect_args;
  for (std::size_t d = 0; d < dispatches.size(); ++d) {
    Dispatch& dispatch = dispatches[d];
    if (std::ranges::any_of(dispatch.bindings, is_own)) continue;
    if (batches.empty() || std::ssize(batches.back().grids) == IndirectBatch::capacity)
      batches.push_back({arena.take(IndirectBatch::capacity)});
    IndirectBatch& batch = batches.back();
    dispatch.indirect = indirect_args_at(batch.first + std::ssize(batch.grids));
    batch.grids.push_back({dispatch.grid[0], dispatch.grid[1], 1, d < first_for_rows});
  }
}

}  // namespace upsweep::plan
