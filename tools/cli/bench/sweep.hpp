#pragma once

// Seeded workloads that search for slow shapes.

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/cases.hpp"

namespace upsweep::cli {

/// `count` layouts of 1 MiB to 512 MiB. For "scatter", the first are index patterns instead, from
/// no collisions to all on one slot, each group led by uniform indices.
std::vector<formats::Case> sweep(std::string_view family, int count, std::uint64_t seed);

}  // namespace upsweep::cli
