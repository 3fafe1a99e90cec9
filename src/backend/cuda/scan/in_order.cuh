#pragma once

// The plain loop. A block moves along its sequences a tile at a time. All threads copy the tile,
// and one thread for each sequence walks through its chunks with the state in a register.

#include "scan/operands.cuh"

template <class Rule, class Tile, class Operands>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    scan_in_order(const Operands operands, const Extents extents) {
  using Out = typename Operands::Out;
  using Total = typename Rule::Total;
  wait_for_previous_kernel();
  const ScanStages<Rule, Tile, Operands> stages(operands);
  Tile tile(extents);
  const int sequence = threadIdx.x;
  const bool walks = sequence < Tile::sequences && tile.holds(sequence);

  Total state{};
  if constexpr (Operands::has_state) {
    if (walks) state = Total(operands.initial_state[tile.offset_of(sequence)]);
  } else {
    state = Rule::identity();
  }

  while (true) {
    stages.start_load(tile);
    stages.finish_load();
    for (int chunk = 0; walks && chunk * Tile::items < tile.steps_left; ++chunk) {
      typename Rule::Term terms[Tile::items];
      Out results[Tile::items];
      stages.read(sequence, chunk, terms);
      const int steps_left = tile.steps_left - chunk * Tile::items;
      const bool is_first = tile.index == 0 && chunk == 0;
#pragma unroll
      for (int i = 0; i < Tile::items; ++i) {
        const Total before = state;
        // Steps beyond the end matter to nothing but the final state.
        if (!Operands::has_state || i < steps_left) state = Rule::step(state, terms[i]);
        results[i] = Operands::exclusive ? Rule::template finish<Out>(before, i > 0 || !is_first)
                                         : Rule::template finish<Out>(state, 1);
      }
      stages.write(sequence, chunk, results);
    }
    stages.store(tile);
    if (tile.is_last()) break;
    tile.move_to(tile.index + 1);
    __syncthreads();
  }

  if (Operands::has_state && walks) {
    operands.final_state[tile.offset_of(sequence)] = Rule::template finish<Out>(state, 1);
  }
}
