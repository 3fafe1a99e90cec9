#pragma once

// The kernels that pass their data through workgroup memory; see shaders/common/stage.wgsl.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backend/webgpu/plan/rules/accumulator.hpp"

namespace upsweep::plan {

/// For shaders/common/item.wgsl: one coefficient for each of so many sequences.
void bind_constants(DispatchBuilder& dispatch, const BufferRef& first, std::int64_t sequences);

struct SharedOperands {
  BufferRef input;
  std::optional<BufferRef> coefficient{};
  std::optional<BufferRef> output{};
  /// Of a decoded element.
  std::int64_t value_bytes = 4;

  /// The names of the operands that are read.
  std::vector<std::string> inputs() const;
  /// What an item takes, in registers or in workgroup memory.
  std::int64_t item_bytes() const { return value_bytes * (coefficient ? 2 : 1); }
  /// Elements at the start of the stage that a span may leave unused.
  std::int64_t lead() const { return 32 * ceil_div(4, input.element_bytes) - 1; }
  /// Elements that a thread stages at once: whole words, and at most `bytes` of the stage.
  std::int64_t depth(std::int64_t wanted, std::int64_t bytes) const;
  void apply(DispatchBuilder& dispatch, std::int64_t depth, bool padded) const;
};

/// Contiguous [outer, length, inner], of which each workgroup stages whole slabs.
struct ShortSequences {
  SharedOperands operands;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;

  bool fit(const Builder& builder) const;
  /// Completes a dispatch of scan/short or reduce/short, made with `short_threads`.
  void launch(const Builder& builder, DispatchBuilder& dispatch) const;
};

std::int64_t short_threads(const Builder& builder);

}  // namespace upsweep::plan
