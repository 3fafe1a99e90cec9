#pragma once

// A single-pass scan over a binary tree, with decoupled look-back. A thread holds one chunk, and
// reads and writes each element once.

#include "common/grid.cuh"
#include "scan/chunk.cuh"
#include "scan/left_totals.cuh"

/// Where `resume` takes up a LinearScan. It starts as zeros, which mean nowhere.
template <class Float>
struct ResumePoint {
  i64 steps_left;
  Float state;
};

/// Finishes a LinearScan that left the range, by the plain loop. `scan_tile` has put each remaining
/// step's `b` in the place of its result.
template <class Float, class Operands>
__forceinline__ void resume(const Operands& operands, const Extents& extents, i64 sequence,
                            ResumePoint<Float> point) {
  using Out = typename Operands::Out;
  constexpr int batch = 16;
  auto [steps_left, state] = point;
  if (steps_left == 0) return;

  const i64 length = extents.length;
  const i64 start = sequence / extents.inner * length * extents.inner + sequence % extents.inner;
  const auto offset = [&](bool backwards, i64 step) {
    return start + (backwards ? length - 1 - step : step) * extents.inner;
  };
  Float constant{};
  if constexpr (Operands::constant_coefficient) constant = operands.constants[sequence];
  for (i64 first = length - steps_left; first < length; first += batch) {
    AffineMap<Float> terms[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const i64 step = lesser(first + i, length - 1);
      terms[i] = {Operands::constant_coefficient
                      ? constant
                      : Float(operands.coefficient[offset(Operands::reads_backwards, step)]),
                  Float(operands.output[offset(Operands::writes_backwards, step)])};
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (first + i >= length) break;
      state = Recurrence<Float>::step(state, terms[i]);
      operands.output[offset(Operands::writes_backwards, first + i)] = Out(state);
    }
  }
  operands.final_state[sequence] = Out(state);
}

/// Brings into the L2 cache what the tile `ahead` further along will read. A tile must wait for the
/// slowest load of those before it, and loads from the cache are never slow.
template <class Tile, class Operands>
void prefetch_tile(const Tile& tile, i64 ahead, const typename Operands::In* tensor) {
  constexpr int line = 128 / sizeof(*tensor);
  const i64 length = tile.extents.length;
  const i64 step = tile.first_step() + ahead * Tile::steps;
  if (ahead == 0 || step + Tile::steps > length) return;
  tensor +=
      tile.offset_of(0, Operands::reads_backwards ? length - step - Tile::steps : step, length);
  const bool is_span = tile.inner() == Tile::columns;
  const int lines = is_span ? Tile::steps * Tile::columns / line : Tile::steps;
  for (int i = threadIdx.x; i < lines; i += Tile::threads) {
    prefetch_to_l2(tensor + i * (is_span ? line : tile.inner()));
  }
}

/// The same where a tile is whole slabs. A block loads, computes and stores in turn, so without
/// this, memory would be idle whenever a multiprocessor's few blocks all compute.
template <class Tile, class T>
void prefetch_slabs(const Extents& extents, i64 ahead, const T* tensor) {
  constexpr u32 line = 128 / sizeof(T);
  const u32 tile = blockIdx.x + u32(ahead);
  if (ahead == 0 || tile >= gridDim.x - 1) return;
  const u32 elements = u32(extents.length) * Tile::sequences;
#pragma unroll 1
  for (u32 i = threadIdx.x * line; i < elements; i += Tile::threads * line)
    prefetch_to_l2(tensor + u64(tile) * elements + i);
}

struct Assignment {
  u32 tile;
  Task task;
};

/// With a `lead`, each tile has two blocks, and the one that totals it comes so many tiles earlier.
inline Assignment assignment_of(u32 lead) {
  const u32 block = blockIdx.x;
  if (block < lead) return {block, Task::total};
  if (lead == 0) return {block, Task::both};
  if (block >= gridDim.x - lead) return {block - gridDim.x / 2, Task::scan};
  const u32 pair = (block - lead) / 2;
  return (block - lead) % 2 == 0 ? Assignment{pair, Task::scan}
                                 : Assignment{pair + lead, Task::total};
}

/// Called by the whole block.
template <class Rule, class Input, class Output, int Levels, class Tile, class Operands>
__forceinline__ void scan_tile(const Operands& operands, const Tile& tile,
                               const Nodes<typename Rule::Total>& nodes, Task task, i64 tiles_ahead,
                               void* resume_points) {
  using Term = typename Rule::Term;
  using Total = typename Rule::Total;
  using Out = typename Operands::Out;
  constexpr int items = Tile::items;
  const ScanStages<Rule, Tile, Operands, Input, Output> stages(tile, operands);
  const int sequence = Tile::own_sequence();
  const int chunk = Tile::own_chunk();
  const bool is_first = tile.index == 0 && chunk == 0;
  const int steps_left = tile.holds(sequence) ? tile.steps_left - chunk * items : 0;

  // The final state may replace the initial one. Each tile has read it before it publishes its
  // total, and the last tile waits for them all.
  __shared__ Widened<typename Operands::In> initial_states[Tile::sequences];
  stages.start_load();
  if constexpr (Levels > 0) {
    prefetch_tile<Tile, Operands>(tile, tiles_ahead, operands.input);
    if (reads_coefficients<Rule, Operands>)
      prefetch_tile<Tile, Operands>(tile, tiles_ahead, operands.coefficient);
  }
  if (Operands::has_state && chunk == 0 && tile.holds(sequence)) {
    initial_states[sequence] = operands.initial_state[tile.offset_of(sequence)];
  }
  stages.finish_load();

  // What lies beyond the end of a sequence reaches no prefix within it, so nothing is padded.
  Term terms[items];
  stages.read(sequence, chunk, terms);
  const Total own = total_of<Rule>(terms);
  const LeftTotals<Rule, Tile, Levels> left(tile, nodes, task, own);
  if (task == Task::total) return;
  // Holding the terms through the look-back would take registers, and so leave room for fewer
  // tiles.
  if constexpr ((Levels > 0 || Rule::has_coefficient) && decltype(stages)::keeps_input)
    stages.read(sequence, chunk, terms);

  Out results[items];
  using Point = ResumePoint<Conditional<sizeof(typename Operands::In) == 8, double, float>>;
  Point point{};
  const bool in_range = scan_chunk<Rule, Operands>(
      terms, left, own, is_first, steps_left, [&] { return initial_states[sequence]; },
      [&](int done, auto state) {
        const i64 step = tile.first_step() + chunk * items + done;
        point = {tile.extents.length - step, state};
        if constexpr (Levels > 0)
          static_cast<Point*>(resume_points)[tile.offset_of(sequence)] = point;
      },
      results);

  const bool has_final_state = Operands::has_state && tile.is_last() && in_range;
  if (has_final_state && steps_left > 0 && steps_left <= items) {
    operands.final_state[tile.offset_of(sequence)] = pick(results, steps_left - 1);
  }
  stages.write(sequence, chunk, results);
  stages.store();
  // A block that holds whole sequences resumes them itself, which saves the call two launches.
  if constexpr (Rule::has_coefficient && Levels == 0) {
    __syncthreads();
    resume(operands, tile.extents, tile.offset_of(sequence), point);
  }
}

template <class Rule, class Tile, class Operands, class Input, class Output, int Levels>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    scan_tree(const Operands operands, const Extents extents,
              const Nodes<typename Rule::Total> nodes, i64 tiles_ahead, i64 lead,
              void* resume_points, const Condition condition) {
  wait_for_previous_kernel();
  if (!condition.holds()) return;
  if constexpr (Levels == 0) {
    prefetch_slabs<Tile>(extents, tiles_ahead, operands.input);
    if constexpr (reads_coefficients<Rule, Operands>)
      prefetch_slabs<Tile>(extents, tiles_ahead, operands.coefficient);
  }
  const auto [number, task] = assignment_of(Levels > 0 ? u32(lead) : 0);
  scan_tile<Rule, Input, Output, Levels>(operands, Tile(extents, number), nodes, task, tiles_ahead,
                                         resume_points);
}

/// With a thread for each sequence, where those have several tiles.
template <class Float, class Operands>
__global__ void scan_resume(const Operands operands, const Extents extents,
                            const ResumePoint<Float>* points) {
  wait_for_previous_kernel();
  const i64 sequence = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (sequence < extents.outer * extents.inner)
    resume(operands, extents, sequence, points[sequence]);
}
