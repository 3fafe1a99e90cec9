#include "backend/webgpu/plan/util/clear.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace upsweep::plan {

void clear(Builder& builder, const std::vector<Cleared>& buffers) {
  constexpr std::int64_t rounds = 2;
  DispatchBuilder dispatch = builder.dispatch("util/clear");
  std::vector<Row> counts;
  for (const auto& [scratch, bytes] : buffers) {
    dispatch.array(fmt::format("cleared{}", counts.size()), scratch, "vec4u", BindingAccess::write);
    counts.push_back({ceil_div(bytes, buffer_granule)});
  }
  dispatch.define("buffers", std::int64_t{std::ssize(counts)})
      .define("rounds", rounds)
      .table("counts", counts, std::ssize(counts))
      .launch(ceil_div(std::ranges::max(counts)[0], rounds * 256));
}

}  // namespace upsweep::plan
