#pragma once

// Long segments, by the tiles of the dense kernels. Only the device knows how many there are, so
// one wave of blocks takes them by ticket. A look-back then waits only for tiles whose blocks run.

#include "reduce/tree.cuh"
#include "scan/tree.cuh"
#include "segment/offsets.cuh"
#include "segment/results.cuh"

/// Calls `work(part, tile, nodes)` with the whole block, for each tile that it takes.
template <class Tile, class Total, class Work>
__forceinline__ void for_each_tile(const Segments& segments, const SegmentTile* tiles,
                                   const Nodes<Total>& nodes, Work work) {
  __shared__ u64 ticket;
  const i64 strips = (segments.inner + Tile::columns - 1) / Tile::columns;
  const i64 across = segments.outer * strips;
  const i64 count = segments.failed() ? 0 : segments.long_tiles() * across;
  while (count > 0) {
    __syncthreads();
    if (threadIdx.x == 0) ticket = atomicAdd(&segments.status->tickets, u64{1});
    __syncthreads();
    if (i64(ticket) >= count) return;
    const i64 number = i64(ticket) / across;
    const u32 rest = u32(i64(ticket) - number * across);
    const SegmentTile own = tiles[number];
    const Part part(segments, rest / u32(strips), own.segment, own.start, own.length);
    const Extents extents{
        1,      own.length, segments.inner, (own.length + Tile::steps - 1) / Tile::steps,
        strips, strips};
    // A segment's tree has fewer than two nodes for each of its tiles.
    const Nodes<Total> own_nodes{
        nodes.first + part.channel * nodes.per_sequence + 2 * (number - own.index),
        nodes.per_sequence, nodes.epoch};
    work(part, Tile(extents, u32(own.index * strips) + rest % u32(strips)), own_nodes);
  }
}

template <class Rule, class Tile, class Operands, class Input, class Output, int Levels>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    scan_long_segments(const Segments segments, const SegmentTile* tiles,
                       const Nodes<typename Rule::Total> nodes, const Operands operands,
                       i64 tiles_ahead, ResumePoint<double>* resume_points) {
  wait_for_previous_kernel();
  for_each_tile<Tile>(
      segments, tiles, nodes, [&](const Part& part, const Tile& tile, const auto& own_nodes) {
        scan_tile<Rule, Input, Output, Levels>(part.in(operands), tile, own_nodes, Task::both,
                                               tiles_ahead, resume_points + part.sequence);
      });
}

/// With a thread for each sequence.
template <class Float, class Operands>
__global__ void resume_segments(const Segments segments, const Operands operands,
                                const ResumePoint<Float>* points) {
  static_assert(sizeof(ResumePoint<Float>) == sizeof(ResumePoint<double>));
  wait_for_previous_kernel();
  if (segments.failed() || segments.long_tiles() == 0) return;
  grid_stride(segments.outer * segments.count * segments.inner, [&](i64 sequence) {
    if (points[sequence].steps_left == 0) return;
    const Part part = Part::of(segments, sequence);
    resume(part.in(operands), Extents{1, part.length, segments.inner, 0, 0, 0}, 0,
           points[sequence]);
  });
}

template <class Rule, class Tile, class Input, class Results, int Levels>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    reduce_long_segments(const Segments segments, const SegmentTile* tiles,
                         const Nodes<typename Rule::Total> nodes, typename Input::Element* input,
                         const Results results) {
  wait_for_previous_kernel();
  for_each_tile<Tile>(
      segments, tiles, nodes, [&](const Part& part, const Tile& tile, const auto& own_nodes) {
        reduce_tile<Rule, Input, Levels>(
            tile, input + part.element, part.start, own_nodes, [&](i64 offset, const auto& total) {
              results.template write<Rule>(part.sequence + offset, total, part.length);
            });
      });
}
