#pragma once

// Which element meets which, and in what order. The serial and the wide reference both follow it.

#include <cstdint>
#include <vector>

#include "ops/problem.hpp"

namespace upsweep::reference {

/// Calls `visit(sequence, from, to)` for each step of each sequence in scan order, with the flat
/// positions of the step's input and output.
template <class Visit>
void walk(const ops::ScanProblem& p, Visit&& visit) {
  if (p.size() == 0) return;
  for (std::int64_t o = 0; o < p.outer; ++o) {
    for (std::int64_t step = 0; step < p.length; ++step) {
      const std::int64_t from = p.reverse ? p.length - 1 - step : step;
      const std::int64_t to = p.flip_output ? p.length - 1 - from : from;
      for (std::int64_t i = 0; i < p.inner; ++i) {
        visit(o * p.inner + i, (o * p.length + from) * p.inner + i,
              (o * p.length + to) * p.inner + i);
      }
    }
  }
}

/// Where the coefficient of the step at flat position `from` lies.
inline std::int64_t coefficient_at(const ops::ScanProblem& p, std::int64_t sequence,
                                   std::int64_t from) {
  return p.constant_coefficient ? sequence : from;
}

/// Calls `visit(flat, offset)` in row-major order, where `offset` is coordinates times `strides`.
template <class Visit>
void walk_strided(const Shape& shape, const Strides& strides, Visit&& visit) {
  Strides at(shape.rank());
  std::int64_t offset = 0;
  for (std::int64_t flat = 0; flat < shape.element_count(); ++flat) {
    visit(flat, offset);
    for (std::size_t d = shape.rank(); d-- > 0;) {
      offset += strides[d];
      if (++at[d] < shape[d]) break;
      offset -= strides[d] * shape[d];
      at[d] = 0;
    }
  }
}

/// Calls `visit(from, sequence)` for each element of the input, in row-major order.
template <class Visit>
void walk(const ops::ReduceProblem& p, Visit&& visit) {
  Strides strides(p.extents.rank());
  std::int64_t stride = 1;
  for (std::size_t d = p.extents.rank(); d-- > 0;) {
    if (p.reduced(d)) continue;
    strides[d] = stride;
    stride *= p.extents[d];
  }
  walk_strided(p.extents, strides, visit);
}

inline std::int64_t index_at(DType type, const void* indices, std::int64_t position) {
  return type == DType::int32 ? static_cast<const std::int32_t*>(indices)[position]
                              : static_cast<const std::int64_t*>(indices)[position];
}

/// The index at `position`, counted from the start of an axis of `extent`.
inline std::int64_t checked_index(const ops::ScatterProblem& p, const void* indices,
                                  std::int64_t position, std::int64_t extent) {
  const std::int64_t index = index_at(p.index_type, indices, position);
  if (index < -extent || index >= extent) ops::fail_index(p, position, index);
  return index < 0 ? index + extent : index;
}

/// Calls `visit(from, to)` for each update in row-major order, with its destination.
template <class Visit>
void walk(const ops::ScatterProblem& p, const void* indices, Visit&& visit) {
  if (p.tuples) {
    const std::int64_t slice = p.data[1];
    std::int64_t position = 0;
    for (std::int64_t tuple = 0; tuple < p.length(); ++tuple) {
      std::int64_t row = 0;
      for (const std::int64_t extent : p.tuple_extents) {
        row = row * extent + checked_index(p, indices, position++, extent);
      }
      for (std::int64_t i = 0; i < slice; ++i) visit(tuple * slice + i, row * slice + i);
    }
    return;
  }
  Strides strides(p.data.rank());
  for (std::size_t d = 0; d < p.data.rank(); ++d) {
    strides[d] = extent_product(p.data, d + 1, p.data.rank());
  }
  const std::int64_t axis_stride = strides[p.axis];
  strides[p.axis] = 0;
  walk_strided(p.updates, strides, [&](std::int64_t from, std::int64_t offset) {
    visit(from, offset + axis_stride * checked_index(p, indices, from, p.data[p.axis]));
  });
}

}  // namespace upsweep::reference
