#pragma once

// How a thread loads consecutive elements; see shaders/common/contiguous.wgsl.

#include <cstdint>

#include "backend/webgpu/plan/builder.hpp"

namespace upsweep::plan {

inline constexpr std::int64_t widest_vector_bytes = 16;

struct ContiguousLoads {
  /// The elements that a thread holds.
  std::int64_t size;
  /// Each thread's first element starts a vector.
  bool aligned;
  std::int64_t vector_bytes = widest_vector_bytes;
  bool reversed = false;

  /// Binds the input, of which the piece spans `span` elements.
  void apply(DispatchBuilder& dispatch, const BufferRef& input, std::int64_t span) const {
    dispatch.tensor("input", input, vector_bytes / input.element_bytes, BindingAccess::read);
    describe(dispatch, input, span);
  }

  /// The same for an input that is already bound.
  void describe(DispatchBuilder& dispatch, const BufferRef& input, std::int64_t span) const {
    const std::int64_t vector = vector_bytes / input.element_bytes;
    dispatch.define("aligned", aligned)
        .define("input_reversed", reversed)
        .define("vector_words", vector_bytes / 4)
        .define("loads", ceil_div(size + (aligned ? 0 : vector - 1), vector))
        .param("last", (input.base + span - 1) / vector * vector);
  }
};

}  // namespace upsweep::plan
