#pragma once

// Runs any operator of the table. The public functions, the command and the bindings are fronts
// for this.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "ops/lower.hpp"
#include "upsweep/export.hpp"
#include "upsweep/tensor.hpp"

namespace upsweep::api {

struct Call {
  const ops::Operator& op;
  std::span<const Input> inputs;  ///< In port order.
  const ops::Settings& settings;
  /// By default, where the tensors live. Host operands of a call on a GPU are copied both ways.
  const std::optional<Device>& device;
  /// The caller's stream, threads and scratch. By default, the device's own.
  const backend::CallContext* context = nullptr;
  /// Which views are of a CUDA device's memory. Tensors of it would cost a small call 5% more.
  ops::ByRole<bool> device_views{};
};

/// Validates the call, and the outputs that it is to run into, if any are given.
UPSWEEP_API ops::Lowered lower(const Call& call, std::span<const Output> outputs = {});

/// Runs into `outputs`, in port order. `variant`, if given, gets the name of the kernel that ran.
UPSWEEP_API void run(const Call& call, std::span<const Output> outputs,
                     std::string* variant = nullptr);

/// Runs into new outputs that have the types, shapes and strides that `lower(call)` gave.
UPSWEEP_API void run_lowered(const Call& call, const ops::Lowered& lowered,
                             std::span<const Output> outputs);

/// Runs into new tensors.
UPSWEEP_API std::vector<Tensor> run(const Call& call, std::string* variant = nullptr);

/// Refuses tensors that live on another GPU than the one that the call runs on.
const Device& choose_device(const Call& call, std::span<const Output> outputs);

/// The operands as they lie, whether or not the back end can reach them.
backend::Operands operands_of(const Call& call, std::span<const Output> outputs);

}  // namespace upsweep::api
