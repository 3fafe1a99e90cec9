#pragma once

// A view inside a device, for tests, `upsweep explain` and `upsweep bench`.

#include <span>
#include <string>
#include <string_view>

#include "api/call.hpp"
#include "upsweep/export.hpp"

namespace upsweep::api {

/// Changes one of a back end's tuning numbers, while no call is running. The key "variant" forces
/// a variant by name ("" frees it); a problem that it cannot solve is then `unsupported`.
void tune(const Device& device, std::string_view key, std::string_view value);

/// Puts guard regions round each tensor that is made on a GPU from now on. Reading the tensor then
/// throws if a kernel has written to them.
void guard_buffers(const Device& device);

/// Drops the compiled kernels, so that a benchmark can time their first use again.
void forget_kernels(const Device& device);

/// Whether the device is a GPU that is emulated on the CPU, whose times say nothing about a GPU.
bool is_software(const Device& device);

/// False for a GPU, where host operands are copied in and out.
UPSWEEP_API bool uses_host_memory(const Device& device);

/// Like `Device::upload`, but the tensor keeps the view's strides, and what lies in its gaps.
Tensor upload_with_strides(const Device& device, const TensorView& values);

/// The variant that a call would get and why, its steps and its scratch, as lines of text.
std::string explain(const Device& device, const ops::Lowered& call, bool with_source);

/// See `experimental::scratch_bytes`.
std::int64_t scratch_bytes(const Device& device, const ops::Lowered& call);

/// Seconds for `repeats` runs back to back, with every operand already on the call's device: by
/// the GPU's own clock there, and by the wall clock on the host.
double time_runs(const Call& call, std::span<const Output> outputs, int repeats);

/// The same for a plain copy between two tensors of one size on one device.
double time_copies(Tensor& to, const Tensor& from, int repeats);

}  // namespace upsweep::api
