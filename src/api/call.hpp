#pragma once

// Runs any operator of the table. The public functions and the command are fronts for this.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ops/lower.hpp"
#include "upsweep/tensor.hpp"

namespace upsweep::api {

struct Call {
  const ops::Operator& op;
  std::span<const Input> inputs;  ///< In port order.
  const ops::Settings& settings;
  /// By default, where the tensors live. Host operands of a call on a GPU are copied both ways.
  const std::optional<Device>& device;
};

ops::Lowered lower(const Call& call);

/// Runs into `outputs`, in port order. `variant`, if given, gets the name of the kernel that ran.
void run(const Call& call, std::span<const Output> outputs, std::string* variant = nullptr);

/// Runs into new tensors.
std::vector<Tensor> run(const Call& call, std::string* variant = nullptr);

}  // namespace upsweep::api
