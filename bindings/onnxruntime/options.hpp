#pragma once

#include <onnxruntime_cxx_api.h>

#include <optional>
#include <string>
#include <vector>

#include "ops/operators.hpp"

namespace upsweep::ort {

/// What a session asks of the provider. docs/onnxruntime.md describes the options.
struct Options {
  Order order = Order::parallel;
  std::vector<const ops::Operator*> operators{};  ///< Those whose nodes it may take.
  std::optional<std::string> report{};            ///< The path of the list of nodes.
  /// Whether the session can hold fused nodes: the runtime refuses to save a model that has any.
  bool may_fuse = false;
  /// Whether the runtime may run a node itself. If not, leaving one fails the session.
  bool may_leave = true;
};

/// Throws for an option whose value is not one of its own.
Options read_options(const Ort::ConstSessionOptions& session);

/// Whether the session sets `order`, as upsweep.ort.enable always does.
bool is_enabled(const Ort::ConstSessionOptions& session);

}  // namespace upsweep::ort
