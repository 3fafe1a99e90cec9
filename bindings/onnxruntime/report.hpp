#pragma once

#include <fstream>
#include <optional>
#include <set>
#include <string>

#include "graph.hpp"

namespace upsweep::ort {

/// Tells the user which nodes the plugin took, and why it left the others: in the session's log,
/// and as lines of JSON in a file if there is a `path`.
class Report {
 public:
  Report(const OrtLogger* logger, const std::optional<std::string>& path);

  /// `reason` is null for a node that was taken. The runtime offers a graph again after it has
  /// inlined functions, so a node that is already listed is passed over.
  void add(const Ort::ConstNode& node, const char* reason);

 private:
  const OrtLogger* logger_;
  std::ofstream file_;
  std::set<std::string> listed_;
};

}  // namespace upsweep::ort
