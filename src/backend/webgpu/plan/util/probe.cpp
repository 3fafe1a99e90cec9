#include "backend/webgpu/plan/planner.hpp"
#include "backend/webgpu/plan/util/copy.hpp"

namespace upsweep::plan {

Plan plan_probe(const Target& target) {
  ops::ByRole<ops::OperandSize> sizes;
  sizes[ops::Role::output] = {DType::uint8, 4};
  Builder builder(target, sizes, false);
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
          .converts_halves = (faults & 4) == 0,
          .keeps_specials = (faults & 8) == 0};
}

}  // namespace upsweep::plan
