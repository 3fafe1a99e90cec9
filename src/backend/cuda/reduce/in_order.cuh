#pragma once

// The plain loop, with a thread for each sequence.

#include "common/tile.cuh"
#include "rules/rules.cuh"

/// For one run of reduced axes. All threads copy a tile, and the first ones walk through it.
template <class Rule, class Tile, class Input, class Out>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    reduce_in_order(const typename Input::Element* input, Out* output, const Extents extents) {
  wait_for_previous_kernel();
  const Stage<Tile, Input> stage(dynamic_shared_memory());
  Tile tile(extents);
  const int sequence = threadIdx.x;
  const bool walks = sequence < Tile::sequences && tile.holds(sequence);

  auto total = Rule::identity();
  while (true) {
    stage.load(tile, input);
    wait_for_copies();
    __syncthreads();
    for (int chunk = 0; walks && chunk * Tile::items < tile.steps_left; ++chunk) {
      typename Input::Element elements[Tile::items];
      stage.read(sequence, chunk, elements);
      const int steps_left = tile.steps_left - chunk * Tile::items;
#pragma unroll
      for (int i = 0; i < Tile::items; ++i) {
        if (i < steps_left) total = Rule::step(total, typename Rule::Term(elements[i]));
      }
    }
    if (tile.is_last()) break;
    tile.move_to(tile.index + 1);
    __syncthreads();
  }
  if (walks) output[tile.offset_of(sequence)] = Rule::template finish<Out>(total, extents.length);
}

/// The offset of the `flat`-th element of the first `rank` axes, in row-major order.
inline i64 strided_offset(const StridedAxes& axes, i64 rank, i64 flat) {
  i64 offset = 0;
  for (i64 axis = rank - 1; axis > 0; --axis) {
    offset += flat % axes.extents[axis] * axes.strides[axis];
    flat /= axes.extents[axis];
  }
  return offset + flat * axes.strides[0];
}

/// For several runs of reduced axes, which it reads where they lie.
template <class Rule, class In, class Out>
__global__ void reduce_strided(const In* input, Out* output,
                               const __grid_constant__ StridedAxes kept,
                               const __grid_constant__ StridedAxes reduced) {
  wait_for_previous_kernel();
  const i64 sequence = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (sequence >= kept.count) return;
  input += strided_offset(kept, kept.rank, sequence);
  const i64 last = reduced.rank - 1;
  const i64 steps = reduced.extents[last];
  const i64 stride = reduced.strides[last];

  auto total = Rule::identity();
  for (i64 row = 0; row * steps < reduced.count; ++row) {
    const In* first = input + strided_offset(reduced, last, row);
#pragma unroll 8
    for (i64 step = 0; step < steps; ++step) {
      total = Rule::step(total, typename Rule::Term(first[step * stride]));
    }
  }
  output[sequence] = Rule::template finish<Out>(total, reduced.count);
}
