#include "api/inspect.hpp"

#include <chrono>
#include <cstring>

#include "api/state.hpp"
#include "core/fail.hpp"

namespace upsweep::api {
namespace {

using detail::Access;

template <class Work>
double wall_seconds(int repeats, Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void tune(const Device& device, std::string_view key, std::string_view value) {
  const detail::DeviceState& state = Access::state(device);
  if (state.gpu) return state.gpu->tune(key, value);
  if (state.cpu) return state.cpu->tune(key, value);
  fail_argument("the reference has nothing to tune, so no '{}'", key);
}

std::string explain(const Device& device, const ops::Problem& problem, bool with_wgsl) {
  const detail::DeviceState& state = Access::state(device);
  if (state.gpu) return state.gpu->explain(problem, with_wgsl);
  if (state.cpu) return state.cpu->explain(problem);
  return "variant: loop\nwhy: the reference has one plain loop for each family\n";
}

std::int64_t scratch_bytes(const Device& device, const ops::Problem& problem) {
  const detail::DeviceState& state = Access::state(device);
  if (!state.gpu && !state.cpu)
    fail(ErrorCode::unsupported, "the reference does not plan its scratch");
  // In place, a flipped scan reads a copy of its input.
  const auto* scan = std::get_if<ops::ScanProblem>(&problem);
  const std::int64_t copy = scan != nullptr && scan->flip_output
                                ? ops::operand_sizes(problem)[ops::Role::input].bytes()
                                : 0;
  return copy + (state.gpu ? state.gpu->scratch_bytes(problem) : state.cpu->scratch_bytes(problem));
}

double time_runs(const Call& call, std::span<const Output> outputs, int repeats) {
  if (Access::resident(outputs.front()) == nullptr) {
    return wall_seconds(repeats, [&] { run(call, outputs); });
  }
  const ops::Lowered lowered = lower(call);
  webgpu::Operands operands;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    operands[call.op.inputs[i].role] = Access::resident(call.inputs[i]);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    operands[call.op.outputs[i].role] = Access::resident(outputs[i]);
  }
  const Device& device = Access::tensor(outputs.front())->device();
  return Access::state(device).gpu->time(lowered.problem, operands, repeats);
}

double time_copies(Tensor& to, const Tensor& from, int repeats) {
  const detail::DeviceState& state = Access::state(to.device());
  if (state.gpu)
    return state.gpu->time_copy(*Access::resident(to), *Access::resident(from), repeats);
  return wall_seconds(repeats, [&] {
    if (state.cpu) {
      state.cpu->copy(Access::host_data(to), Access::host_data(from),
                      static_cast<std::int64_t>(to.byte_size()));
    } else {
      to.write(from.view());
    }
  });
}

}  // namespace upsweep::api
