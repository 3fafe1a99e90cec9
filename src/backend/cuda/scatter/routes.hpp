#pragma once

// The ways to solve a scatter. Each has a file of its own, with its kernels beside it.

#include "backend/cuda/scatter/indexing.hpp"

namespace upsweep::cuda {

void add_unique_scatter(const Scatter& scatter, Builder& builder);
void add_matching_scatter(const Scatter& scatter, Builder& builder);

/// Whether integer atomics can give the result.
bool has_accumulator(const ops::ScatterProblem& problem);
/// Whether they can work on the output itself, with no table.
bool accumulates_directly(const ops::ScatterProblem& problem);
void add_atomic_scatter(const Scatter& scatter, Builder& builder);
/// Whether a slab's table fits in shared memory.
bool fits_locally(const Scatter& scatter);
void add_local_scatter(const Scatter& scatter, Builder& builder);

/// This one also takes rows.
void add_sorted_scatter(const Scatter& scatter, Builder& builder);

/// Whether most of a table of all destinations would stay empty.
inline bool is_sparse(const Scatter& scatter) {
  return scatter.destinations / scatter.tuning.sparse_factor > scatter.count &&
         scatter.destinations * scatter.width > scatter.tuning.small_table;
}

}  // namespace upsweep::cuda
