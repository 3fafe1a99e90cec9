#pragma once

#include <cstdint>

#include "plan/rules.hpp"
#include "plan/stage.hpp"

namespace upsweep::plan {

/// One piece of a scan: [outer, length, inner] within one buffer of each operand.
struct ScanJob {
  Builder& builder;
  const ops::ScanProblem& problem;
  const Folder& folder;
  /// At their lowest positions.
  Staged operands;
  Ends ends;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;

  bool input_reversed() const { return problem.reverse; }
  bool output_reversed() const { return problem.reverse != problem.flip_output; }
  bool contiguous() const;
  /// The most columns, up to `most`, that a thread can read and write as one pack.
  std::int64_t width(std::int64_t most) const;

  /// A step with the rule, the ends and the settings.
  Step step(std::string_view kernel, std::int64_t threads, std::int64_t width) const;
  /// Binds the operands for a kernel that reads them where they lie.
  void bind_strided(Step& step, std::int64_t width) const;
};

bool can_scan_flat(const ScanJob& job);
bool flat_tiles_hold_whole_lanes(const ScanJob& job);
/// Wide partial results leave room for only a few packs a thread.
bool flat_tiles_are_large(const ScanJob& job);
void emit_flat_tiles(const ScanJob& job);

void emit_staged_tiles(const ScanJob& job);
void emit_strip_tiles(const ScanJob& job);

}  // namespace upsweep::plan
