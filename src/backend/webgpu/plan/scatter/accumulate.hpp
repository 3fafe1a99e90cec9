#pragma once

// A table of integer atomics, which takes one window of data at a time; see
// shaders/scatter/accumulate.wgsl.

#include <string>

#include "backend/webgpu/plan/scatter/tile.hpp"

namespace upsweep::plan {

/// What must be tallied, in this order, for all of a destination's updates.
std::vector<std::string> quantities_for(const ScatterJob& job);

/// It has one word a destination. Float sums keep their exponents there, and the three words of the
/// sum in a second buffer. All are zero between windows.
class Table {
 public:
  /// For windows of up to `most` destinations.
  Table(const ScatterJob& job, std::int64_t most);

  /// The most destinations that a binding and the budget of scratch allow.
  static std::int64_t room(const ScatterJob& job);

  /// Completes a step of scatter/accumulate that has its updates, but for its launch.
  DispatchBuilder& accumulate(DispatchBuilder& dispatch, const std::string& what,
                              std::int64_t window) const;
  /// Folds some destinations into their ends. For rule `last`, `bind` adds the updates.
  void finalize(const CarryInOut& carry, const Range& destinations,
                const std::function<void(DispatchBuilder&)>& bind) const;

  Buffer words() const { return words_; }

 private:
  bool sums_floats() const { return job_.accumulator.rounds; }
  void emit_range() const;

  const ScatterJob& job_;
  std::int64_t plane_;
  Buffer words_;
  Buffer sums_;
  Buffer range_;
};

}  // namespace upsweep::plan
