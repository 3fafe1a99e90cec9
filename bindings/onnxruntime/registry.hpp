#pragma once

#include <onnxruntime_cxx_api.h>

namespace upsweep::ort {

/// A kernel for each operator. The runtime treats a node whose kernel comes from a registry as it
/// does its own: it can save the node, name it in a profile, and reuse its input's memory.
Ort::KernelRegistry make_registry();

}  // namespace upsweep::ort
