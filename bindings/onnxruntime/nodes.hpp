#pragma once

#include "invocation.hpp"

namespace upsweep::ort {

/// The kernel for a node, or an empty one if the node is left to the runtime.
Kernel make_kernel(const Ort::ConstNode& node, const Ports& ports);

/// The part of that for Scan.
Kernel make_scan_kernel(const Ort::ConstNode& node, const Ports& ports);

/// Whether a node is a step of a normalisation, which the runtime would fuse into one kernel.
bool is_fused_by_runtime(const Ort::ConstNode& node);

}  // namespace upsweep::ort
