#pragma once

// Seeded workloads that search for slow shapes.

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/cases.hpp"

namespace upsweep::cli {

/// "scan" and "reduce" give `count` layouts of 128 MiB to 512 MiB. "scatter" gives up to `count`
/// index patterns, from no collisions to all on one slot, each group led by uniform indices.
std::vector<formats::Case> sweep(std::string_view family, int count, std::uint64_t seed);

}  // namespace upsweep::cli
