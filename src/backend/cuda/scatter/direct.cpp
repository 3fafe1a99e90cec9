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
  scatter.write_with(builder, [&](std::int64_t checked) {
    scatter.launch(builder, "scatter/direct.cuh", "scatter_unique", loop_parameters(scatter),
                   {checked, ops::Role::updates, ops::Role::output});
  });
}

void add_matching_scatter(const Scatter& scatter, Builder& builder) {
  const std::int64_t length = scatter.problem.length();
  const std::int64_t sequences = scatter.count / length;
  const std::int64_t bucket_bits = bit_width(length - 1);
  const std::int64_t group = scatter_threads * scatter_items >> bucket_bits;
  const std::string name =
      fmt::format("scatter_matching<{}, {}>", loop_parameters(scatter), scatter.indexing);
  scatter.copy_data(builder);
  scatter.write_with(builder, [&](std::int64_t checked) {
    builder.launch({"scatter/direct.cuh", name}, ceil_div(sequences, group), scatter_threads,
                   {scatter.arguments, checked, ops::Role::updates, ops::Role::output, sequences,
                    bucket_bits});
  });
}

}  // namespace upsweep::cuda
