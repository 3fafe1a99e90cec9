#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cli/calls.hpp"

namespace upsweep::cli {

/// Generates values that several workloads use only once, and drops them after their last use.
class InputPool {
 public:
  explicit InputPool(std::span<const formats::Case> workloads);

  /// The inputs of one of the workloads. Throws if it is broken or too large.
  Arrays take(const formats::Case& workload);

 private:
  struct Entry {
    formats::TensorSpec largest;
    int uses = 0;
    std::optional<formats::Array> values{};
  };

  Entry& entry_for(const formats::TensorSpec& spec);

  std::vector<Entry> entries_;
};

}  // namespace upsweep::cli
