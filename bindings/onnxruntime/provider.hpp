#pragma once

#include <map>
#include <string>

#include "options.hpp"
#include "registry.hpp"
#include "report.hpp"
#include "scan_node.hpp"

namespace upsweep::ort {

/// One session's execution provider. It claims nodes one at a time.
struct Provider : OrtEp {
  Provider(Options chosen, const OrtLogger* logger);

  Options options;
  Report report;
  Ort::KernelRegistry registry = make_registry();
  /// The runtime does not show a Scan's body to whoever makes its kernel, so the kernel is made
  /// when the node is claimed. It waits here under the node's name and that of its first output.
  std::map<std::pair<std::string, std::string>, ScanKernel> scans{};
};

}  // namespace upsweep::ort
