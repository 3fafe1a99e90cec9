// Lets the device choose between two routes: each dispatch takes its grid from a gate, which the
// survey leaves empty for the route that is not taken.

#include <algorithm>

#include "backend/webgpu/plan/scatter_routes.hpp"
#include "backend/webgpu/plan/shelf.hpp"

namespace upsweep::plan {

void GateBatch::bind(Step& step) const {
  step.tensor("gates", first, 1, Access::write)
      .table("grids", grids, capacity)
      .param("gate_count", std::ssize(grids));
}

void put_behind_gates(const ScatterJob& job, std::size_t first_for_rows) {
  std::vector<Dispatch>& dispatches = job.builder.plan.dispatches;
  // A route's own gates stay. What writes them must always run, and reads the verdict itself.
  std::vector<Buffer> own;
  for (const Dispatch& dispatch : dispatches) {
    if (dispatch.gate && std::ranges::count(own, dispatch.gate->buffer) == 0)
      own.push_back(dispatch.gate->buffer);
  }
  const auto is_own = [&](const Binding& b) { return std::ranges::count(own, b.buffer) > 0; };

  Shelf shelf(job.builder, "gates", gate_bytes);
  std::vector<GateBatch>& batches = job.survey.gates;
  for (std::size_t d = 0; d < dispatches.size(); ++d) {
    Dispatch& dispatch = dispatches[d];
    if (std::ranges::any_of(dispatch.bindings, is_own)) continue;
    if (batches.empty() || std::ssize(batches.back().grids) == GateBatch::capacity)
      batches.push_back({shelf.take(GateBatch::capacity)});
    GateBatch& batch = batches.back();
    dispatch.gate = gate_at(batch.first + std::ssize(batch.grids));
    batch.grids.push_back({dispatch.grid[0], dispatch.grid[1], 1, d < first_for_rows});
  }
}

}  // namespace upsweep::plan
