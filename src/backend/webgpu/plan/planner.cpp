#include "backend/webgpu/plan/planner.hpp"

#include "backend/webgpu/plan/families.hpp"
#include "backend/webgpu/plan/util/copy.hpp"

namespace upsweep::plan {

Plan make_plan(const ops::Problem& problem, bool in_place, const Target& target) {
  Builder builder(target, ops::operand_sizes(problem), in_place);
  builder.plan.variant = "empty";
  builder.plan.why = "there is nothing to fold";
  std::visit([&](const auto& family) { plan_family(builder, family); }, problem);
  return std::move(builder.plan);
}

ops::Abilities abilities_of(const Target& target) {
  // A broadcast operand must lie in one buffer, whatever its type.
  return {.most_channels = target.chunk_bytes() / 8};
}

Plan plan_copy(std::int64_t bytes, const Target& target) {
  ops::ByRole<ops::OperandSize> sizes;
  sizes[ops::Role::input] = sizes[ops::Role::output] = {DType::uint8, bytes};
  Builder builder(target, sizes, false);
  copy_input(builder);
  return std::move(builder.plan);
}

std::vector<std::string_view> variant_names(const ops::Problem& problem) {
  return std::visit([](const auto& family) { return family_variants(family); }, problem);
}

}  // namespace upsweep::plan
