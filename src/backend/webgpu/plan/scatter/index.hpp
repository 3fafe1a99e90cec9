#pragma once

// The dispatches that check a scatter's indices, and that turn index tuples into row numbers.

#include "backend/webgpu/plan/scatter/tile.hpp"

namespace upsweep::plan {

struct IndirectBatch;

/// Checks every index, and writes the status. Where the check picks the route, it also writes
/// `indirect`.
void emit_index_check(const ScatterJob& job, const IndirectBatch* indirect = nullptr);

/// Whether a route may check the indices as it reads them. In place it may not, since nothing may
/// be written before all of them are known to be good.
bool can_check_in_route(const ScatterJob& job);
/// Where the route checks the indices, has this dispatch report the first bad one that it reads.
void check_indices_in(const ScatterTile& tile, DispatchBuilder& dispatch);

void emit_row_numbers(const ScatterJob& job);

}  // namespace upsweep::plan
