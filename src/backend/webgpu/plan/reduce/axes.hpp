#pragma once

// The axes of a reduction's input; see shaders/reduce/axes.wgsl.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "backend/webgpu/plan/builder.hpp"

namespace upsweep::plan {

struct ReduceAxis {
  std::int64_t extent;
  std::int64_t stride;
  bool reduced;
};

/// Outermost first.
using ReduceAxes = std::vector<ReduceAxis>;

/// Kept and reduced axes alternate, so a table of either kind needs no more rows.
inline constexpr std::int64_t most_axes = Shape::max_rank / 2 + 1;

std::int64_t extent_of(std::span<const ReduceAxis> axes, bool reduced);
bool is_contiguous(std::span<const ReduceAxis> axes);

/// Adds a table of the axes of one kind, for the shader's `<name>_offset`.
void list_axes(DispatchBuilder& dispatch, const std::string& name, std::span<const ReduceAxis> axes,
               bool reduced);

}  // namespace upsweep::plan
