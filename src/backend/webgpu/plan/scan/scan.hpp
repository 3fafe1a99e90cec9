#pragma once

#include <cstdint>
#include <optional>

#include "backend/webgpu/plan/common/carry_stack.hpp"
#include "backend/webgpu/plan/common/stage.hpp"
#include "backend/webgpu/plan/rules/accumulator.hpp"

namespace upsweep::plan {

/// How a thread reads columns where they lie; see shaders/scan/strided.wgsl.
struct Strided {
  std::int64_t width = 1;
  /// It takes two 16-bit columns, though every other row splits them between words.
  bool pairs = false;
};

/// One piece of a scan: [outer, length, inner] within one buffer of each operand.
struct ScanJob {
  Builder& builder;
  const ops::ScanProblem& problem;
  const Accumulator& accumulator;
  const Piece& piece;
  /// At their lowest positions.
  SharedOperands operands;
  /// A tree's pieces all start from the initial state, and carry the rest in `stack`.
  CarryInOut carry;
  /// A coefficient that is constant along each sequence.
  std::optional<BufferRef> constants;
  std::optional<CarryStack> stack;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
  /// The piece is the last in memory, so padding follows it.
  bool ends_tensor;

  /// A scan always has one.
  BufferRef output() const { return operands.output.value_or(BufferRef{}); }
  bool input_reversed() const { return problem.reverse; }
  bool output_reversed() const { return problem.reverse != problem.flip_output; }
  bool contiguous() const;
  std::int64_t size() const { return outer * length * inner; }
  std::int64_t vectors(std::int64_t width) const { return outer * ceil_div(inner, width); }
  /// With the most columns, up to `most`, that a thread can read and write as one vector.
  Strided strided(std::int64_t most) const;

  /// A dispatch with the rule and the settings.
  DispatchBuilder dispatch(std::string_view kernel, std::int64_t threads, std::int64_t width) const;
  /// For shaders/scan/thread_tile.wgsl.
  void describe_layout(DispatchBuilder& dispatch, std::int64_t width, std::int64_t items) const;
  /// The same, with the operands bound for shaders/scan/strided.wgsl.
  void bind(DispatchBuilder& dispatch, const Strided& strided, std::int64_t items) const;
};

bool fits_contiguous_tiles(const ScanJob& job);
void emit_contiguous_tiles(const ScanJob& job);
void emit_strided_tiles(const ScanJob& job);

}  // namespace upsweep::plan
