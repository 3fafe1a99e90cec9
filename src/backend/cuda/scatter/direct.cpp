#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {
namespace {

std::string loop_parameters(const Scatter& scatter) {
  return fmt::format("{}, {}", rule_name(scatter.problem, Grouping::loop).text(),
                     scatter.element());
}

}  // namespace

void add_unique_scatter(const Scatter& scatter, Builder& builder) {
  scatter.copy_data(builder);
  scatter.check_indices(builder);
  scatter.launch(builder, "scatter/direct.cuh", "scatter_unique", loop_parameters(scatter),
                 {ops::Role::updates, ops::Role::output});
}

void add_matching_scatter(const Scatter& scatter, Builder& builder) {
  scatter.copy_data(builder);
  scatter.check_indices(builder);
  const std::int64_t length = scatter.problem.length();
  const std::int64_t sequences = scatter.count / length;
  const std::int64_t group = scatter_threads * scatter_items / match_pitch(int(length));
  const std::string name =
      fmt::format("scatter_matching<{}, {}>", loop_parameters(scatter), scatter.indexing);
  builder.launch_strided(
      {"scatter/direct.cuh", name}, ceil_div(sequences, group) * scatter_threads, 1,
      {scatter.arguments, ops::Role::updates, ops::Role::output, sequences, group});
}

}  // namespace upsweep::cuda
