#include "backend/webgpu/plan/scatter/indirect.hpp"

#include "backend/webgpu/plan/common/scratch_arena.hpp"
#include "backend/webgpu/plan/scatter/index.hpp"

namespace upsweep::plan {

void IndirectBatch::bind(DispatchBuilder& dispatch) const {
  dispatch.tensor("indirect_args", first, 1, BindingAccess::write)
      .table("grids", grids, capacity)
      .param("indirect_count", std::ssize(grids));
}

void emit_either(const ScatterJob& job, const std::function<void()>& whole_rows,
                 const std::function<void()>& otherwise) {
  Builder& builder = job.builder;
  ScratchArena arena(builder, "indirect_args", indirect_args_bytes);
  std::vector<IndirectBatch> batches;
  const auto plan_route = [&](bool rows_vary, const std::function<void()>& emit) {
    return builder.plan_branch(emit, [&](const Grid& grid) {
      if (batches.empty() || std::ssize(batches.back().grids) == IndirectBatch::capacity)
        batches.push_back({arena.take(IndirectBatch::capacity)});
      IndirectBatch& batch = batches.back();
      batch.grids.push_back({grid[0], grid[1], 1, rows_vary});
      return indirect_args_at(batch.first + (std::ssize(batch.grids) - 1));
    });
  };
  // The check runs first, but it needs the grids of both routes.
  const std::vector<Dispatch> routes[] = {plan_route(true, otherwise),
                                          plan_route(false, whole_rows)};
  emit_index_check(job, &batches.front());
  for (std::size_t b = 1; b < batches.size(); ++b) {
    DispatchBuilder dispatch = builder.dispatch("scatter/indirect_batch");
    batches[b].bind(dispatch);
    dispatch.array("status", {Buffer::Kind::status}, "vec4u", BindingAccess::read).launch(1);
  }
  for (const std::vector<Dispatch>& route : routes) builder.append(route);
}

}  // namespace upsweep::plan
