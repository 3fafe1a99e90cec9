#pragma once

// The ways to solve a scatter. Each has a file of its own, with its kernels beside it.

#include "backend/cuda/scatter/indexing.hpp"

namespace upsweep::cuda {

void add_unique_scatter(const Scatter& scatter, Builder& builder);
void add_matching_scatter(const Scatter& scatter, Builder& builder);

/// Whether integer atomics can work on the output itself, with no table.
bool accumulates_directly(const ops::ScatterProblem& problem);
void add_atomic_scatter(const Scatter& scatter, Builder& builder);
/// One launch of `scatter_accumulate`, for an accumulator of `header` that fills `words`.
/// `entry_bytes` of each destination should stay in the cache.
void add_atomic_pass(const Scatter& scatter, Builder& builder, std::string_view header,
                     std::string_view accumulator, const Arguments& sources, Word words,
                     std::int64_t entry_bytes, Check check = Check::meanwhile);

// `fits_` says whether a route can solve the scatter, and `suits_` whether it is likely the
// fastest.

bool fits_gather(const Scatter& scatter);
bool suits_gather(const Scatter& scatter);
void add_gather_scatter(const Scatter& scatter, Builder& builder);

bool fits_private_tables(const Scatter& scatter);
bool suits_private_tables(const Scatter& scatter);
void add_private_scatter(const Scatter& scatter, Builder& builder);

bool fits_locally(const Scatter& scatter);
bool suits_locally(const Scatter& scatter);
void add_local_scatter(const Scatter& scatter, Builder& builder);
/// For any kernel that keeps `entry_bytes` for each destination in shared memory. Its parameters
/// are the indexing, a `Check`, the `Slabs` of local.cuh, and `more`.
bool fits_locally(const Scatter& scatter, std::int64_t entry_bytes);
void add_by_slabs(const Scatter& scatter, Builder& builder, Kernel kernel, std::int64_t entry_bytes,
                  const Arguments& more);

bool fits_bins(const Scatter& scatter);
bool suits_bins(const Scatter& scatter);
void add_binned_scatter(const Scatter& scatter, Builder& builder);

/// Sorts the updates by destination, and returns the `Runs` of runs.cuh.
Arguments add_runs(const Scatter& scatter, Builder& builder, bool with_table);
/// The only route that also takes a scatter whose unit is a row.
void add_sorted_scatter(const Scatter& scatter, Builder& builder);

/// For any aggregation but `none` and `reduction`, which have the routes above.
Program plan_passes(const Scatter& scatter, Builder& builder);

/// Whether most of a table of all destinations would stay empty.
inline bool is_sparse(const Scatter& scatter) {
  return scatter.destinations / scatter.tuning.sparse_factor > scatter.count &&
         scatter.destinations * scatter.width > scatter.tuning.small_table;
}

}  // namespace upsweep::cuda
