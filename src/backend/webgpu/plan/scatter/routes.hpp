#pragma once

// A route is the dispatches of one variant of a scatter. scatter.cpp chooses among them.

#include "backend/webgpu/plan/scatter/tile.hpp"

namespace upsweep::plan {

// match.cpp
void emit_matches(const ScatterJob& job);

// table.cpp
/// Whether integer atomics can fold the rule on this type.
bool can_accumulate(const ScatterJob& job);
void emit_table(const ScatterJob& job);

// bins.cpp
/// The most destinations that the table takes well at once without bins.
std::int64_t unbinned_window(const ScatterJob& job);
bool can_bin(const ScatterJob& job);
void emit_bins(const ScatterJob& job);

// slabs.cpp
bool can_own_slabs(const ScatterJob& job);
/// Whether the device stays busy even if all of each slab's updates go to one place.
bool has_enough_slabs(const ScatterJob& job);
void emit_slabs(const ScatterJob& job);

// runs.cpp
/// Sorts single updates by destination, and folds the runs.
void emit_sorted_elements(const ScatterJob& job);
/// The same for whole rows. It is right only where each row of indices repeats one value.
void emit_sorted_rows(const ScatterJob& job);

}  // namespace upsweep::plan
