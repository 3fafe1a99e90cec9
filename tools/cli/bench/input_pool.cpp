#include "cli/bench/input_pool.hpp"

#include "core/fail.hpp"
#include "formats/machine.hpp"
#include "formats/text.hpp"

namespace upsweep::cli {
namespace {

void check_runnable(const formats::Case& workload) {
  if (!workload.fault.empty()) fail_argument("{}", workload.fault);
  formats::check_memory(bytes_to_check(workload.lower()), "the workload");
}

}  // namespace

InputPool::InputPool(std::span<const formats::Case> workloads) {
  for (const formats::Case& workload : workloads) {
    try {
      check_runnable(workload);
    } catch (const Error&) {
      continue;  // `take` reports it. Until then, it must not enlarge what others share.
    }
    for (const formats::TensorSpec& input : workload.inputs) {
      const formats::TensorSpec spec = input.in_memory();
      Entry& entry = entry_for(spec);
      if (spec.shape.element_count() > entry.largest.shape.element_count()) entry.largest = spec;
      ++entry.uses;
    }
  }
}

InputPool::Entry& InputPool::entry_for(const formats::TensorSpec& spec) {
  for (Entry& entry : entries_) {
    const formats::TensorSpec& held = entry.largest;
    if (held.dtype == spec.dtype && held.fill == spec.fill &&
        (spec.fill.ignores_shape() || held.shape == spec.shape)) {
      return entry;
    }
  }
  return entries_.emplace_back(Entry{spec});
}

Arrays InputPool::take(const formats::Case& workload) {
  check_runnable(workload);
  Arrays inputs;
  for (const formats::TensorSpec& spec : workload.inputs) {
    Entry& entry = entry_for(spec.in_memory());
    const formats::Array values = entry.values
                                      ? *entry.values
                                      : formats::within(workload.op->inputs[inputs.size()].name,
                                                        [&] { return generate(entry.largest); });
    entry.values = --entry.uses > 0 ? std::optional(values) : std::nullopt;
    inputs.push_back(values.viewed_as(spec.shape, spec.strides));
  }
  return inputs;
}

}  // namespace upsweep::cli
