#include "backend/webgpu/plan/planner.hpp"

#include "backend/webgpu/plan/families.hpp"
#include "backend/webgpu/plan/util/copy.hpp"

namespace upsweep::plan {
namespace {

Builder bytes_builder(std::int64_t bytes, const Target& target) {
  ops::ByRole<ops::OperandSize> sizes;
  sizes[ops::Role::input] = sizes[ops::Role::output] = {DType::uint8, bytes};
  return {target, sizes, false};
}

}  // namespace

Plan make_plan(const ops::Problem& problem, bool in_place, const Target& target) {
  Builder builder(target, ops::operand_sizes(problem), in_place);
  builder.plan.variant = "empty";
  builder.plan.why = "there is nothing to fold";
  std::visit([&](const auto& family) { plan_family(builder, family); }, problem);
  return std::move(builder.plan);
}

Plan plan_copy(std::int64_t bytes, const Target& target) {
  Builder builder = bytes_builder(bytes, target);
  copy_input(builder);
  return std::move(builder.plan);
}

Plan plan_probe(const Target& target) {
  Builder builder = bytes_builder(4, target);
  const Buffer faults = builder.at(ops::Role::output, 0).buffer;
  fill_output(builder, 0);
  builder.dispatch("util/probe")
      .array("faults", faults, "atomic<u32>", BindingAccess::write)
      .launch_threads(1 << 16);
  return std::move(builder.plan);
}

Arithmetic read_probe(std::uint32_t faults) {
  return {.rounds_to_even = (faults & 1) == 0,
          .fuses = (faults & 2) == 0,
          .converts_halves = (faults & 4) == 0};
}

std::vector<std::string_view> variant_names(const ops::Problem& problem) {
  return std::visit([](const auto& family) { return family_variants(family); }, problem);
}

}  // namespace upsweep::plan
