#pragma once

#include "backend/webgpu/plan/scatter/tile.hpp"
#include "backend/webgpu/plan/util/copy.hpp"

namespace upsweep::plan {

/// Whether integer atomics can fold the rule on this type.
bool can_accumulate(const ScatterJob& job);
void emit_table(const ScatterJob& job);
/// The most destinations that the table takes well at once without bins.
std::int64_t unbinned_window(const ScatterJob& job);
bool can_bin(const ScatterJob& job);
void emit_bins(const ScatterJob& job);

bool can_own_slabs(const ScatterJob& job);
/// Whether the device stays busy even if all of each slab's updates go to one place.
bool has_enough_slabs(const ScatterJob& job);
void emit_slabs(const ScatterJob& job);

/// Sorts single updates by destination, and folds the runs.
void emit_sorted_elements(const ScatterJob& job);
/// The same for whole rows. Right only where each row of indices repeats one value.
void emit_sorted_rows(const ScatterJob& job);

/// Checks every index, and writes the status. If the job has gates, it opens those of one route.
void emit_index_check(const ScatterJob& job);
/// Has the survey run the dispatches from `first_for_rows` if every row of indices repeats one
/// value, and otherwise those before.
void make_indirect(const ScatterJob& job, std::size_t first_for_rows);
/// Whether a route that reads every index before it needs a verdict can check them itself.
bool can_check_in_route(const ScatterJob& job);
/// What such a route must clear first.
Cleared route_reports(const ScatterJob& job);
/// Where the route checks the indices, has this step report the first bad one that it reads.
void check_indices_in(const ScatterTile& tile, DispatchBuilder& dispatch);

void emit_row_numbers(const ScatterJob& job);

}  // namespace upsweep::plan
