#pragma once

#include "backend/cpu/scatter/call.hpp"

namespace upsweep::cpu {

/// Enough to share the work evenly on a large machine.
inline constexpr std::int64_t most_private_tables = 64;

/// Privatization, for a range of data that gets too many updates for one task. Each of several
/// tasks applies a part of them to a table of its own, and the tables are merged in order.
class PrivateTables {
 public:
  static std::int64_t bytes(const ScatterLayout& layout, std::int64_t cells, std::int64_t tables);

  PrivateTables(const ScatterCall& call, std::int64_t origin, std::int64_t cells,
                std::int64_t tables);

  /// The first table starts as the data, and the others as the rule's identity.
  std::byte* open(std::int64_t table, const Workspace& workspace) const;
  /// Merges the cells from `first` to before `last` into the output.
  void close(std::int64_t first, std::int64_t last) const;

 private:
  const ScatterCall& call_;
  std::int64_t origin_;
  std::int64_t cells_;
  std::int64_t tables_;
  std::int64_t pitch_;
  Scratch memory_;
};

}  // namespace upsweep::cpu
