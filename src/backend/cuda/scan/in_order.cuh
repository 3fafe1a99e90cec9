#pragma once

// The plain loop: one thread walks through each sequence, with the state in a register. The kernels
// differ in how they keep its accesses coalesced.

#include "common/columns.cuh"
#include "scan/operands.cuh"

template <class Rule, class Operands>
class ScanLoop : public Terms<Rule, Operands> {
  using Total = typename Rule::Total;
  using Out = typename Operands::Out;

 public:
  void start(const Operands& operands, i64 sequence) {
    Terms<Rule, Operands>::start(operands, sequence);
    if constexpr (Operands::has_state) {
      state_ = Total(operands.initial_state[sequence]);
    } else {
      state_ = Rule::identity();
    }
  }

  /// Goes on from a state that was reached in another way.
  void resume(Total state) { state_ = state; }

  /// Takes a step, and returns its result.
  Out step(typename Rule::Term term, bool is_first) {
    const Total before = state_;
    state_ = Rule::step(state_, term);
    return Operands::exclusive ? Rule::template finish<Out>(before, !is_first)
                               : Rule::template finish<Out>(state_, 1);
  }

  void end(const Operands& operands, i64 sequence) const {
    if constexpr (Operands::has_state) {
      operands.final_state[sequence] = Rule::template finish<Out>(state_, 1);
    }
  }

 private:
  Total state_;
};

/// For any layout. A block moves along its sequences a tile at a time, which all its threads copy.
template <class Rule, class Tile, class Operands, class Input, class Output>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    scan_in_order(const Operands operands, const Extents extents) {
  wait_for_previous_kernel();
  Tile tile(extents);
  const ScanStages<Rule, Tile, Operands, Input, Output> stages(tile, operands);
  const int sequence = threadIdx.x;
  const bool walks = sequence < Tile::sequences && tile.holds(sequence);
  ScanLoop<Rule, Operands> loop{};
  if (walks) loop.start(operands, tile.offset_of(sequence));

  while (true) {
    stages.start_load();
    stages.finish_load();
    for (int chunk = 0; walks && chunk * Tile::items < tile.steps_left; ++chunk) {
      typename Rule::Term terms[Tile::items];
      typename Operands::Out results[Tile::items] = {};
      stages.read(sequence, chunk, terms);
      const int steps_left = tile.steps_left - chunk * Tile::items;
      const bool is_first = tile.index == 0 && chunk == 0;
#pragma unroll
      for (int i = 0; i < Tile::items; ++i) {
        // Steps beyond the end matter to nothing but the final state.
        if (!Operands::has_state || i < steps_left)
          results[i] = loop.step(terms[i], is_first && i == 0);
      }
      stages.write(sequence, chunk, results);
    }
    stages.store();
    if (tile.is_last()) break;
    tile.move_to(tile.index + 1);
    __syncthreads();
  }
  if (walks) loop.end(operands, tile.offset_of(sequence));
}

/// For short sequences of any length. A block holds `group` whole slabs in shared memory. The
/// coefficients and the results start at the given bytes of it.
template <class Rule, class Operands>
__global__ void __launch_bounds__(loop_threads)
    scan_slabs(const Operands operands, const Extents extents, i64 group, i64 coefficient_start,
               i64 output_start) {
  using In = typename Operands::In;
  constexpr int batch = 4;
  wait_for_previous_kernel();
  u8* memory = dynamic_shared_memory();
  const SlabStage<In> input(extents, group, operands.input, memory);
  const SlabStage<In> coefficient(extents, group, operands.coefficient, memory + coefficient_start);
  const SlabStage<typename Operands::Out> output(extents, group, operands.output,
                                                 memory + output_start);
  input.load();
  if constexpr (reads_coefficients<Rule, Operands>) coefficient.load();
  wait_for_copies();
  __syncthreads();

  const int length = int(extents.length);
  const u32 inner = u32(extents.inner);
  for (u32 sequence = threadIdx.x; sequence < input.slabs * inner; sequence += loop_threads) {
    const int start = start_in_slabs(sequence, length, inner);
    const auto at = [&](bool backwards, int step) {
      return start + (backwards ? length - 1 - step : step) * int(inner);
    };
    ScanLoop<Rule, Operands> loop;
    loop.start(operands, input.first_slab * inner + sequence);
    const auto term_of = [&](int step) {
      const int from = at(Operands::reads_backwards, step);
      return loop.term(
          input[from], [&] { return coefficient[from]; }, operands.position_of(step, length));
    };
    int step = 0;
    // Results may replace inputs, so the compiler would not move a load above a store by itself.
    for (; step + batch <= length; step += batch) {
      typename Rule::Term terms[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i) terms[i] = term_of(step + i);
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        output[at(Operands::writes_backwards, step + i)] = loop.step(terms[i], step + i == 0);
      }
    }
#pragma unroll 1
    for (; step < length; ++step) {
      output[at(Operands::writes_backwards, step)] = loop.step(term_of(step), step == 0);
    }
    loop.end(operands, input.first_slab * inner + sequence);
  }
  __syncthreads();
  output.store();
}

/// For many columns. A thread walks down a few of them, where they lie.
template <class Rule, class Operands, int Size, int Groups>
__global__ void __launch_bounds__(loop_threads, 4)
    scan_columns(const Operands operands, const Extents extents) {
  using Ins = Vector<typename Operands::In, Size>;
  using Outs = Vector<typename Operands::Out, Size>;
  constexpr int batch =
      reads_coefficients<Rule, Operands> && sizeof(Ins) > 8 ? 4 : lesser(16 / Groups, 8);
  wait_for_previous_kernel();
  const ThreadColumns<Size, Groups> columns(extents);
  const i64 length = extents.length;
  const auto row = [&](bool backwards, i64 step) {
    return (backwards ? length - 1 - step : step) * extents.inner;
  };

  ScanLoop<Rule, Operands> loops[Groups][Size];
  columns.for_each([&](int g, i64 sequence, i64) {
#pragma unroll
    for (int c = 0; c < Size; ++c) loops[g][c].start(operands, sequence + c);
  });
  for (i64 first = 0; first < length; first += batch) {
    const int steps = int(lesser<i64>(length - first, batch));
    Ins x[batch][Groups] = {};
    Ins a[batch][Groups] = {};
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (i >= steps) break;
      columns.for_each([&](int g, i64, i64 start) {
        const i64 from = start + row(Operands::reads_backwards, first + i);
        x[i][g] = *reinterpret_cast<const Ins*>(operands.input + from);
        if (reads_coefficients<Rule, Operands>)
          a[i][g] = *reinterpret_cast<const Ins*>(operands.coefficient + from);
      });
    }
    issue_loads();
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (i >= steps) break;
      columns.for_each([&](int g, i64, i64 start) {
        Outs results;
#pragma unroll
        for (int c = 0; c < Size; ++c) {
          const auto term = loops[g][c].term(
              x[i][g][c], [&] { return a[i][g][c]; }, operands.position_of(first + i, length));
          results[c] = loops[g][c].step(term, first + i == 0);
        }
        const i64 to = start + row(Operands::writes_backwards, first + i);
        *reinterpret_cast<Outs*>(operands.output + to) = results;
      });
    }
  }
  columns.for_each([&](int g, i64 sequence, i64) {
#pragma unroll
    for (int c = 0; c < Size; ++c) loops[g][c].end(operands, sequence + c);
  });
}
