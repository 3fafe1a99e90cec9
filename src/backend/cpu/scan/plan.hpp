#pragma once

#include "backend/cpu/context.hpp"
#include "backend/cpu/simd/kernels.hpp"
#include "core/types.hpp"

namespace upsweep::cpu {

/// A slab is one [length, inner] of the input. A job is a strip of a slab's columns.
struct ScanLayout {
  ScanLayout(const Context& context, const ops::ScanProblem& problem);

  std::int64_t slab() const { return p.length * p.inner; }
  std::int64_t traffic() const { return 2 * p.size() * bytes_of(p.type); }
  std::int64_t jobs() const { return p.outer * strips; }

  /// Into even strips, whose width is `most` or less before it is rounded up.
  void cut_strips(std::int64_t most);

  ops::ScanProblem p;
  const simd::ScanKernels& kernels;
  std::int64_t strip = 1;  ///< Columns in a job.
  std::int64_t strips = 1;
  std::int64_t narrowest;  ///< The least strip that is worth a thread.
  bool worth_chaining;
  std::int64_t tile;  ///< Elements.
  std::int64_t tile_rows;
  std::int64_t block_rows;  ///< A task's rows, where several share a job.
};

struct ScanMethod {
  bool transposed = false;
  bool packed = false;
  bool chained = false;
};

struct ScanPlan : ScanLayout {
  ScanPlan(const Context& context, const ops::ScanProblem& problem);

  std::int64_t blocks() const { return ceil_div(p.length, block_rows); }
  /// The bytes of one plane of one job's carries.
  std::int64_t carry_bytes() const;

  const Variant<ScanLayout, ScanMethod>& variant;
  std::int64_t tile_slabs = 1;  ///< More where they are short.
  std::int64_t jobs_a_task = 1;

 private:
  void share_columns(std::int64_t threads);
};

}  // namespace upsweep::cpu
