#pragma once

// A route is the dispatches of one variant of a scatter. scatter.cpp chooses among them.

#include "backend/webgpu/plan/scatter/tile.hpp"

namespace upsweep::plan {

struct IndirectBatch;

// match.cpp
void emit_matches(const ScatterJob& job);

// table.cpp
/// Whether integer atomics can fold the rule on this type.
bool can_accumulate(const ScatterJob& job);
void emit_table(const ScatterJob& job);
bool can_hash(const ScatterJob& job);
void emit_hash_table(const ScatterJob& job);

// bins.cpp
/// The most destinations that the table takes well at once without bins.
std::int64_t unbinned_window(const ScatterJob& job);
bool can_bin(const ScatterJob& job);
void emit_bins(const ScatterJob& job);

// slabs.cpp
bool can_chunk_rows(const ScatterJob& job);
bool suits_row_chunks(const ScatterJob& job);
void emit_row_chunks(const ScatterJob& job);
bool can_own_slabs(const ScatterJob& job);
bool suits_slabs(const ScatterJob& job);
void emit_slabs(const ScatterJob& job);

// partition.cpp
bool can_partition(const ScatterJob& job);
bool suits_partition(const ScatterJob& job);
void emit_partition(const ScatterJob& job);
/// Whether the indices could send so many updates to one bin that the device would wait for it.
bool partition_may_crowd(const ScatterJob& job);
/// Has the device find out whether they do, and pick the route.
void emit_sample(const ScatterJob& job, const IndirectBatch& indirect);

// runs.cpp
/// Sorts single updates by destination, and folds the runs.
void emit_sorted_elements(const ScatterJob& job);
/// The same for whole rows. It is right only where each row of indices repeats one value.
void emit_sorted_rows(const ScatterJob& job);

}  // namespace upsweep::plan
