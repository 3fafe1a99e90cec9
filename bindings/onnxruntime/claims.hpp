#pragma once

// Which nodes the plugin takes.

#include "graph.hpp"
#include "options.hpp"

namespace upsweep::ort {

/// For a node of `op`: why the plugin leaves it, or null if it takes it.
const char* reason_to_leave(const Ort::ConstNode& node, const ops::Operator& op,
                            const Options& options);

/// Whether a node that the plugin takes must be replaced by a fused node. The others keep their
/// place in the graph, and get their kernels from the registry.
bool needs_fusing(const Ort::ConstNode& node, const Options& options);

}  // namespace upsweep::ort
