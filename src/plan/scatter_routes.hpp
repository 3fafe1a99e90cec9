#pragma once

#include "plan/scatter_sites.hpp"

namespace upsweep::plan {

/// Whether integer atomics can fold the rule on this type.
bool can_tally(const ScatterJob& job);
void emit_table(const ScatterJob& job);
/// The most destinations that the table takes well at once without bins.
std::int64_t unbinned_window(const ScatterJob& job);
bool can_bin(const ScatterJob& job);
void emit_bins(const ScatterJob& job);

/// Sorts single updates by destination, and folds the runs.
void emit_sorted_elements(const ScatterJob& job);
/// The same for whole rows. Right only where each row of indices repeats one value.
void emit_sorted_rows(const ScatterJob& job);

/// Checks every index, and writes the status. If the job has gates, it opens those of one route.
void emit_survey(const ScatterJob& job);
/// Where the route checks the indices, has this step report the first bad one that it reads.
void lend_to_survey(const ScatterJob& job, Step& step);
inline constexpr std::int64_t most_gates = 128;
Buffer gate_buffer(Builder& builder);
Buffer report_buffer(Builder& builder, std::int64_t reports);

void emit_row_numbers(const ScatterJob& job);

}  // namespace upsweep::plan
