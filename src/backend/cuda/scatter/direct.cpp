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
  scatter.write_with(builder, [&](std::int64_t check) {
    scatter.launch(builder, "scatter/direct.cuh", "scatter_unique", loop_parameters(scatter),
                   {check, ops::Role::updates, ops::Role::output});
  });
}

void add_matching_scatter(const Scatter& scatter, Builder& builder) {
  const std::int64_t length = scatter.problem.length();
  const std::int64_t sequences = scatter.count / length;
  const std::int64_t bucket_bits = bit_width(length - 1);
  const std::int64_t group = scatter_threads * scatter_items >> bucket_bits;
  const std::string name =
      fmt::format("scatter_matching<{}, {}>", loop_parameters(scatter), scatter.indexing);
  const std::int64_t copies = builder.placement.in_place ? 0 : scatter.destinations;
  const bool alone =
      sequences <= group && !scatter.is_conditional() && copies <= 16 * scatter_threads;
  if (!alone) scatter.copy_data(builder);
  const auto add = [&](std::int64_t check) {
    builder.launch({"scatter/direct.cuh", name}, ceil_div(sequences, group), scatter_threads,
                   {scatter.arguments, check, ops::Role::updates, ops::Role::input,
                    alone ? copies : 0, ops::Role::output, sequences, bucket_bits});
  };
  scatter.write_with(builder, add, alone);
}

}  // namespace upsweep::cuda
