// The routes with a thread for each update, which searches its sequence where indices may repeat.

#include "backend/webgpu/plan/scatter/index.hpp"
#include "backend/webgpu/plan/scatter/routes.hpp"

namespace upsweep::plan {

void emit_matches(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  for_each_tile(job, {p.data.element_count(), p.size()}, [&](const ScatterTile& tile) {
    const Box after(tile.box.begin() + std::ptrdiff_t(p.axis) + 1, tile.box.end());
    DispatchBuilder dispatch = tile.dispatch("scatter/match");
    tile.carry.apply(dispatch, 1);
    check_indices_in(tile, dispatch);
    dispatch.define("searches", !p.unique && p.length() > 1)
        .param("length", tile.box[p.axis].extent)
        .param("inner", volume(after))
        .param("index_stride", tile.index_stride(p.axis))
        .param("update_stride", p.inner())
        .launch_threads(volume(tile.box));
  });
}

}  // namespace upsweep::plan
