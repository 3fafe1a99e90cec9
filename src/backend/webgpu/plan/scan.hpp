#pragma once

#include <cstdint>
#include <optional>

#include "backend/webgpu/plan/rules.hpp"
#include "backend/webgpu/plan/stage.hpp"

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
  /// The piece is the last in memory, so padding follows it.
  bool ends_tensor;

  bool input_reversed() const { return problem.reverse; }
  bool output_reversed() const { return problem.reverse != problem.flip_output; }
  bool contiguous() const;
  /// The most columns, up to `most`, that a thread can read and write as one pack.
  std::int64_t width(std::int64_t most) const;
  /// Whether a thread takes two 16-bit columns, though every other row splits them between words.
  bool pairs() const;

  /// A step with the rule, the ends and the settings.
  Step step(std::string_view kernel, std::int64_t threads, std::int64_t width) const;
  /// The same, with the operands bound for shaders/scan/rows.wgsl.
  Step strided_step(std::string_view kernel, std::int64_t threads, std::int64_t width,
                    std::int64_t rows) const;
};

/// The elements in a pack, at which a piece must start and end to be scanned in runs. Empty if no
/// piece of this problem can be.
std::optional<std::int64_t> run_pack(const Builder& builder, const ops::ScanProblem& p,
                                     const Folder& folder);
bool can_scan_runs(const ScanJob& job);
bool runs_hold_whole_lanes(const ScanJob& job);
void emit_runs(const ScanJob& job);

void emit_staged_tiles(const ScanJob& job);
void emit_strip_tiles(const ScanJob& job);

}  // namespace upsweep::plan
