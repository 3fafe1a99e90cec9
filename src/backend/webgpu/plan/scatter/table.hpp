#pragma once

// The histogram of shaders/scatter/table.wgsl, which takes one window of data at a time.

#include <optional>
#include <string>

#include "backend/webgpu/plan/scatter/tile.hpp"

namespace upsweep::plan {

/// What must be accumulated, in this order, for all of a destination's updates.
std::vector<std::string> quantities_for(const ScatterJob& job);

/// It has one word a destination. Float sums keep their exponents there, and the three words of the
/// sum in a second buffer. All are zero between windows.
class Table {
 public:
  /// For windows of up to `most` destinations. A sparse table instead has so many entries, a power
  /// of two, for the destinations that have updates; see shaders/scatter/table_sparse.wgsl.
  Table(const ScatterJob& job, std::int64_t most, bool sparse = false);

  /// The most destinations that a binding and the budget of scratch allow.
  static std::int64_t room(const ScatterJob& job);

  /// Binds the table to a dispatch of scatter/table. The caller binds the updates, and launches it.
  DispatchBuilder& accumulate(DispatchBuilder& dispatch, const std::string& quantity,
                              std::int64_t window) const;
  /// Combines the entries of some destinations with `carry.in`, into `carry.out`. Replacement needs
  /// the updates for that, which `bind` adds.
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
  std::optional<Buffer> owners_;
};

}  // namespace upsweep::plan
