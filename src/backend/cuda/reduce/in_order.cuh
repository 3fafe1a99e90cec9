#pragma once

// The plain loop: one thread walks through each sequence. The kernels differ in how they keep its
// loads coalesced.

#include "common/columns.cuh"
#include "common/stage.cuh"
#include "rules/rules.cuh"

/// For one run of reduced axes. All threads copy a tile, and the first ones walk through it.
template <class Rule, class Tile, class Input, class Out>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    reduce_in_order(typename Input::Element* input, Out* output, const Extents extents) {
  wait_for_previous_kernel();
  Tile tile(extents);
  const Stage<Tile, Input> stage(tile, input, dynamic_shared_memory());
  const int sequence = threadIdx.x;
  const bool walks = sequence < Tile::sequences && tile.holds(sequence);

  auto total = Rule::identity();
  while (true) {
    stage.load();
    wait_for_copies();
    __syncthreads();
    for (int chunk = 0; walks && chunk * Tile::items < tile.steps_left; ++chunk) {
      typename Input::Element elements[Tile::items];
      stage.read(sequence, chunk, elements);
      const int steps_left = tile.steps_left - chunk * Tile::items;
#pragma unroll
      for (int i = 0; i < Tile::items; ++i) {
        if (i < steps_left)
          total = Rule::step(
              total, term_at<Rule>(elements[i], tile.first_step() + chunk * Tile::items + i));
      }
    }
    if (tile.is_last()) break;
    tile.move_to(tile.index + 1);
    __syncthreads();
  }
  if (walks) output[tile.offset_of(sequence)] = Rule::template finish<Out>(total, extents.length);
}

/// For short sequences of any length. A block holds `group` whole slabs in shared memory.
template <class Rule, class In, class Out>
__global__ void __launch_bounds__(loop_threads)
    reduce_slabs(In* input, Out* output, const Extents extents, i64 group) {
  wait_for_previous_kernel();
  const SlabStage<In> stage(extents, group, input, dynamic_shared_memory());
  stage.load();
  wait_for_copies();
  __syncthreads();

  const u32 length = u32(extents.length);
  const u32 inner = u32(extents.inner);
  for (u32 sequence = threadIdx.x; sequence < stage.slabs * inner; sequence += loop_threads) {
    const int start = start_in_slabs(sequence, length, inner);
    auto total = Rule::identity();
#pragma unroll 4
    for (u32 step = 0; step < length; ++step) {
      total = Rule::step(total, term_at<Rule>(stage[start + int(step * inner)], step));
    }
    output[stage.first_slab * inner + sequence] = Rule::template finish<Out>(total, length);
  }
}

/// For many columns. A thread walks down a few of them, where they lie.
template <class Rule, class In, class Out, int Size, int Groups>
__global__ void __launch_bounds__(loop_threads,
                                  sizeof(typename Rule::Total) * Size * Groups > 32 ? 2 : 3)
    reduce_columns(const In* input, Out* output, const Extents extents) {
  constexpr int batch = lesser(16 / Groups, 8);
  wait_for_previous_kernel();
  const ThreadColumns<Size, Groups> columns(extents);
  const i64 length = extents.length;

  typename Rule::Total totals[Groups][Size];
#pragma unroll
  for (int i = 0; i < Groups * Size; ++i) totals[i / Size][i % Size] = Rule::identity();
  for (i64 first = 0; first < length; first += batch) {
    const int steps = int(lesser<i64>(length - first, batch));
    Vector<In, Size> x[batch][Groups] = {};
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (i >= steps) break;
      const In* row = input + (first + i) * extents.inner;
      columns.for_each([&](int g, i64, i64 start) {
        x[i][g] = *reinterpret_cast<const Vector<In, Size>*>(row + start);
      });
    }
    issue_loads();
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (i >= steps) break;
#pragma unroll
      for (int k = 0; k < Groups * Size; ++k) {
        auto& total = totals[k / Size][k % Size];
        total = Rule::step(total, term_at<Rule>(x[i][k / Size][k % Size], first + i));
      }
    }
  }
  columns.for_each([&](int g, i64 sequence, i64) {
    Vector<Out, Size> results;
#pragma unroll
    for (int c = 0; c < Size; ++c) results[c] = Rule::template finish<Out>(totals[g][c], length);
    *reinterpret_cast<Vector<Out, Size>*>(output + sequence) = results;
  });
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
      total = Rule::step(total, term_at<Rule>(first[step * stride], row * steps + step));
    }
  }
  output[sequence] = Rule::template finish<Out>(total, reduced.count);
}
