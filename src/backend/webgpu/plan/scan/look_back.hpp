#pragma once

// How the tiles of a scan learn their predecessors' totals; see shaders/scan/look_back.wgsl and
// two_pass.wgsl.

#include <cstdint>

#include "backend/webgpu/plan/common/block_tree.hpp"
#include "backend/webgpu/plan/scan/scan.hpp"

namespace upsweep::plan {

/// The scratch for the nodes of every chain, and a mark for each tile.
std::int64_t look_back_bytes(const ScanJob& job, const TileShape& shape);
/// The totals that a tile holds in workgroup memory to look back with.
std::int64_t sibling_cells(const ScanJob& job, const TileShape& shape);

/// Whether the tiles wait for one another in a single pass.
bool tiles_wait(const ScanJob& job, const TileShape& shape);

/// Launches `tiles`, a dispatch of scan/tiles, in as many passes as it takes.
void launch_with_look_back(const ScanJob& job, const TileShape& shape, DispatchBuilder tiles);

}  // namespace upsweep::plan
