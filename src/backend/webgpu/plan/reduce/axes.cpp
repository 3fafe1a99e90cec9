#include "backend/webgpu/plan/reduce/axes.hpp"

namespace upsweep::plan {

std::int64_t extent_of(std::span<const ReduceAxis> axes, bool reduced) {
  std::int64_t product = 1;
  for (const ReduceAxis& axis : axes) product *= axis.reduced == reduced ? axis.extent : 1;
  return product;
}

bool is_contiguous(std::span<const ReduceAxis> axes) {
  std::int64_t stride = 1;
  for (std::size_t d = axes.size(); d-- > 0; stride *= axes[d].extent) {
    if (axes[d].stride != stride) return false;
  }
  return true;
}

void list_axes(DispatchBuilder& dispatch, const std::string& name, std::span<const ReduceAxis> axes,
               bool reduced) {
  std::vector<Row> rows;
  for (std::size_t d = axes.size(); d-- > 0;) {
    if (axes[d].reduced == reduced) rows.push_back({axes[d].extent, axes[d].stride});
  }
  if (rows.empty()) rows.push_back({1, 0});
  dispatch.table(name, rows, most_axes).param(name + "_rank", std::ssize(rows), rows.size() <= 2);
}

}  // namespace upsweep::plan
