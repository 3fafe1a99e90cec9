#include "api/inspect.hpp"

#include <chrono>

#include "api/state.hpp"
#include "backend/common/solve.hpp"
#include "core/strides.hpp"

namespace upsweep::api {
namespace {

using detail::Access;

template <class Work>
double wall_seconds(const Device& device, int repeats, Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) work();
  device.synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void tune(const Device& device, std::string_view key, std::string_view value) {
  Access::backend(device).tune(key, value);
}

void guard_buffers(const Device& device) { Access::backend(device).guard_buffers(); }

void forget_kernels(const Device& device) { Access::backend(device).forget_kernels(); }

bool is_software(const Device& device) { return Access::backend(device).is_software(); }

bool uses_host_memory(const Device& device) { return Access::backend(device).uses_host_memory(); }

Tensor upload_with_strides(const Device& device, const TensorView& values) {
  const Shape extent{extent_in_memory(values.shape(), values.strides())};
  const Tensor flat = device.upload({values.data(), values.dtype(), extent});
  return Access::tensor(
      {device, values.dtype(), values.shape(), Access::state(flat).buffer, values.strides()});
}

std::string explain(const Device& device, const ops::Lowered& call, bool with_source) {
  return backend::explain(Access::backend(device), call, with_source);
}

std::int64_t scratch_bytes(const Device& device, const ops::Lowered& call) {
  return backend::scratch_bytes(Access::backend(device), call);
}

double time_runs(const Call& call, std::span<const Output> outputs, int repeats) {
  const Device& device = choose_device(call, outputs);
  const std::optional<double> seconds = backend::time(Access::backend(device), lower(call, outputs),
                                                      operands_of(call, outputs), repeats);
  return seconds ? *seconds : wall_seconds(device, repeats, [&] { run(call, outputs); });
}

double time_copies(Tensor& to, const Tensor& from, int repeats) {
  backend::Backend& backend = Access::backend(to.device());
  const std::optional<double> seconds =
      backend.time_copy(Access::buffer(to), Access::buffer(from), repeats);
  if (seconds) return *seconds;
  return wall_seconds(to.device(), repeats,
                      [&] { backend.copy(Access::buffer(to), Access::operand(from), {}); });
}

}  // namespace upsweep::api
