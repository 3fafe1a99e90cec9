#include "backend/webgpu/plan/scatter/indirect.hpp"

#include "backend/webgpu/plan/common/scratch_arena.hpp"

namespace upsweep::plan {

void IndirectBatch::bind(DispatchBuilder& dispatch) const {
  dispatch.tensor("indirect_args", first, 1, BindingAccess::write)
      .table("grids", grids, capacity)
      .param("indirect_count", std::ssize(grids));
}

void emit_one_of(Builder& builder, const std::vector<std::function<void()>>& routes,
                 const std::function<void(const IndirectBatch&)>& pick) {
  ScratchArena arena(builder, "indirect_args", indirect_args_bytes);
  std::vector<IndirectBatch> batches;
  // The pick runs first, but it needs the grids of every route.
  std::vector<std::vector<Dispatch>> planned;
  planned.reserve(routes.size());
  for (const std::function<void()>& emit : routes) {
    planned.push_back(builder.plan_branch(emit, [&](const Grid& grid) {
      if (batches.empty() || std::ssize(batches.back().grids) == IndirectBatch::capacity)
        batches.push_back({arena.take(IndirectBatch::capacity)});
      IndirectBatch& batch = batches.back();
      batch.grids.push_back({grid[0], grid[1], 1, std::ssize(planned)});
      return indirect_args_at(batch.first + (std::ssize(batch.grids) - 1));
    }));
  }
  pick(batches.front());
  for (std::size_t b = 1; b < batches.size(); ++b) {
    DispatchBuilder dispatch = builder.dispatch("scatter/indirect_batch");
    batches[b].bind(dispatch);
    dispatch.array("status", {Buffer::Kind::status}, "vec4u", BindingAccess::read).launch(1);
  }
  for (const std::vector<Dispatch>& route : planned) builder.append(route);
}

}  // namespace upsweep::plan
