#pragma once

#include <cstdint>
#include <optional>

#include "backend/webgpu/plan/common/stage.hpp"
#include "backend/webgpu/plan/rules/accumulator.hpp"

namespace upsweep::plan {

/// One piece of a scan: [outer, length, inner] within one buffer of each operand.
struct ScanJob {
  Builder& builder;
  const ops::ScanProblem& problem;
  const Accumulator& accumulator;
  /// At their lowest positions.
  SharedOperands operands;
  CarryInOut carry;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
  /// The piece is the last in memory, so padding follows it.
  bool ends_tensor;

  bool input_reversed() const { return problem.reverse; }
  bool output_reversed() const { return problem.reverse != problem.flip_output; }
  bool contiguous() const;
  /// The most columns, up to `most`, that a thread can read and write as one vector.
  std::int64_t width(std::int64_t most) const;
  /// Whether a thread takes two 16-bit columns, though every other row splits them between words.
  bool pairs() const;

  /// A dispatch with the rule, the carries and the settings.
  DispatchBuilder dispatch(std::string_view kernel, std::int64_t threads, std::int64_t width) const;
  /// The same, with the operands bound for shaders/scan/rows.wgsl.
  DispatchBuilder strided_dispatch(std::string_view kernel, std::int64_t threads,
                                   std::int64_t width, std::int64_t rows) const;
};

/// The elements in a vector, at which a piece must start and end to be scanned in flat tiles. Empty
/// if no piece of this problem can be.
std::optional<std::int64_t> flat_vector_width(const Builder& builder, const ops::ScanProblem& p,
                                              const Accumulator& accumulator);
bool can_scan_flat(const ScanJob& job);
bool flat_tiles_hold_whole_sequences(const ScanJob& job);
void emit_flat_tiles(const ScanJob& job);

void emit_staged_tiles(const ScanJob& job);
void emit_strip_tiles(const ScanJob& job);

}  // namespace upsweep::plan
