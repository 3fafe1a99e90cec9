#pragma once

// A single-pass scan over a binary tree. A thread holds one chunk. Each set bit of that chunk's
// number in its sequence stands for an aligned block of chunks to its left, and the thread needs
// the pairwise totals of those blocks. The low bits' come from a butterfly in the warp, the next
// from the block's other warps, and the rest from earlier tiles.
//
// A float sum then adds each of those totals to each item, the smallest block first: that is
// Sklansky's scan. Other rules fold them into one carry, and run their plain loop from there.

#include "scan/look_back.cuh"
#include "scan/operands.cuh"

/// The totals to the left of one thread's chunk.
template <class Rule, class Tile, int Levels>
class LeftTotals {
  using Total = typename Rule::Total;
  static constexpr int lanes = lesser(Tile::chunks, warp_size);
  static constexpr int warps = Tile::chunks / lanes;
  static constexpr int lane_bits = log2_of(lanes);
  static constexpr int warp_bits = log2_of(warps);

 public:
  /// Called by the whole block, with the total of each thread's own chunk.
  LeftTotals(const Tile& tile, const Nodes<Total>& nodes, Total total)
      : chunk_(threadIdx.x % Tile::chunks), tile_(u32(tile.index)) {
    const int sequence = threadIdx.x / Tile::chunks;
    total = warp_tree<Rule, lanes>(
        total, [&](int bit, const Total& sibling) { in_warp_[bit] = sibling; });
    if constexpr (warps > 1 || Levels > 0) {
      __shared__ Total warp_totals[Tile::sequences][warps];
      __shared__ Total of_warps[Tile::sequences][warps][greater(warp_bits, 1)];
      __shared__ Total of_tiles[Tile::sequences][greater(Levels * lane_bits, 1)];
      const int warp = chunk_ / lanes;
      in_block_ = of_warps[sequence][warp];
      in_sequence_ = of_tiles[sequence];
      if constexpr (warps > 1) {
        if (lane_index() == 0) warp_totals[sequence][warp] = total;
        __syncthreads();
      }
      if (warp == 0) {
        if constexpr (warps > 1) {
          total = warp_tree<Rule, warps>(
              warp_totals[sequence][chunk_ % warps], [&](int bit, const Total& sibling) {
                if (chunk_ < warps) of_warps[sequence][chunk_][bit] = sibling;
              });
        }
        if constexpr (Levels > 0) {
          const i64 start = tile.offset_of(sequence) * nodes.per_sequence;
          look_back<Rule, lanes, Levels>(tile.holds(sequence) ? nodes.first + start : nullptr,
                                         u32(nodes.epoch), u32(tile.extents.tiles), tile_, total,
                                         of_tiles[sequence]);
        }
      }
      __syncthreads();
    }
  }

  /// Calls `visit(total)` for each, the nearest and smallest first.
  template <class Visit>
  void for_each(Visit visit) const {
#pragma unroll
    for (int bit = 0; bit < lane_bits; ++bit) {
      if (chunk_ >> bit & 1) visit(in_warp_[bit]);
    }
    if constexpr (warps > 1) for_each_bit(chunk_ / lanes, in_block_, visit);
    if constexpr (Levels > 0) for_each_bit(tile_, in_sequence_, visit);
  }

  /// The total of all that lies to the left, and then of `own`.
  Total fold(Total own = Rule::identity()) const {
    for_each([&](const Total& left) { own = Rule::combine(left, own); });
    return own;
  }

 private:
  template <class Visit>
  static void for_each_bit(u32 bits, const Total* totals, Visit visit) {
#pragma unroll 1
    for (; bits != 0; bits &= bits - 1) visit(Total(totals[__ffs(bits) - 1]));
  }

  int chunk_;
  u32 tile_;
  Total in_warp_[greater(lane_bits, 1)];
  const Total* in_block_ = nullptr;
  const Total* in_sequence_ = nullptr;
};

/// Sklansky's scan. `prefixes[i]` becomes the sum up to item i, or if `Exclusive`, before it.
template <bool Exclusive, class Float, int Items, class Left>
void sklansky_scan(const Float (&terms)[Items], const Left& left, Float (&prefixes)[Items]) {
  Float sums[Items];
#pragma unroll
  for (int i = 0; i < Items; ++i) sums[i] = terms[i];
#pragma unroll
  for (int size = 1; size < Items; size *= 2) {
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (i & size) sums[i] += sums[(i & -size) - 1];
    }
  }
#pragma unroll
  for (int i = 0; i < Items; ++i) prefixes[i] = i < Exclusive ? Float(-0.0) : sums[i - Exclusive];
  left.for_each([&](Float total) {
#pragma unroll
    for (Float& prefix : prefixes) prefix += total;
  });
}

/// Where `scan_resume` takes up a LinearScan. It starts as zeros, which mean nowhere.
template <class Float>
struct ResumePoint {
  i64 steps_left;
  Float state;
};

/// Takes a LinearScan through one chunk, and returns how many steps it did before the sequence's
/// first step out of range, or -1 if that lies in an earlier chunk. Later results are their own `b`,
/// so that a scan in place still has it. `state` is the initial state, and becomes the last one.
template <class Float, int Items, class Left>
int affine_scan(const AffineMap<Float> (&terms)[Items], const Left& left, AffineMap<Float> own,
                bool is_first, Float& state, Float (&results)[Items]) {
  using Rule = Affine<Float>;
  const AffineMap<Float> before = left.fold();
  // The chunk ends on the very state that the next one starts from, which may resume there.
  const Float last = Rule::apply(left.fold(own), state);
  bool in_range = Rule::in_range(state) && !is_nan(before.a);
  int done = in_range || is_first ? 0 : -1;
  if (!is_first) state = Rule::apply(before, state);
#pragma unroll
  for (int i = 0; i < Items; ++i) {
    in_range = in_range && Rule::in_range(terms[i]);
    if (in_range) {
      state = i == Items - 1 ? last : Rule::Loop::step(state, terms[i]);
      ++done;
    }
    results[i] = in_range ? state : terms[i].b;
  }
  return done;
}

/// `Levels` is the height of the look-back's tree, or 0 if a tile holds whole sequences.
template <class Rule, class Tile, class Operands, int Levels>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    scan_tree(const Operands operands, const Extents extents, const Nodes<typename Rule::Total> nodes, void* resume_points) {
  using Term = typename Rule::Term;
  using Total = typename Rule::Total;
  using Out = typename Operands::Out;
  constexpr int items = Tile::items;
  wait_for_previous_kernel();
  const ScanStages<Rule, Tile, Operands> stages(operands);
  const Tile tile(extents);
  const int sequence = threadIdx.x / Tile::chunks;
  const int chunk = threadIdx.x % Tile::chunks;
  const bool is_first = tile.index == 0 && chunk == 0;
  const int steps_left = tile.holds(sequence) ? tile.steps_left - chunk * items : 0;

  // The final state may replace the initial one. Each tile has read it before it publishes its
  // total, and the last tile waits for them all.
  __shared__ typename Operands::In initial_states[Tile::sequences];
  stages.start_load(tile);
  if (Operands::has_state && chunk == 0 && tile.holds(sequence)) {
    initial_states[sequence] = operands.initial_state[tile.offset_of(sequence)];
  }
  stages.finish_load();

  // What lies beyond the end of a sequence reaches no prefix within it, so nothing is padded.
  Term terms[items];
  stages.read(sequence, chunk, terms);
  const Total own = total_of<Rule>(terms);
  const LeftTotals<Rule, Tile, Levels> left(tile, nodes, own);

  Out results[items];
  bool has_final_state = Operands::has_state && tile.is_last();
  if constexpr (is_same<Rule, FloatSum<Term>>) {
    Term prefixes[items];
    sklansky_scan<Operands::exclusive>(terms, left, prefixes);
    if (Operands::exclusive && is_first) prefixes[0] = 0;
#pragma unroll
    for (int i = 0; i < items; ++i) {
      if constexpr (Operands::has_state) prefixes[i] += Term(initial_states[sequence]);
      results[i] = Out(prefixes[i]);
    }
  } else if constexpr (Rule::has_coefficient) {
    using Float = decltype(Term::a);
    Float state = Float(initial_states[sequence]);
    Float states[items];
    const int done = affine_scan(terms, left, own, is_first, state, states);
    has_final_state = has_final_state && done >= steps_left;
    if (done >= 0 && done < lesser(steps_left, items)) {
      const i64 step = tile.first_step() + chunk * items + done;
      static_cast<ResumePoint<Float>*>(resume_points)[tile.offset_of(sequence)] = {
          extents.length - step, state};
    }
#pragma unroll
    for (int i = 0; i < items; ++i) results[i] = Out(states[i]);
  } else {
    using Loop = typename Rule::Loop;
    auto state = Rule::enter_loop(left.fold());
    if constexpr (Operands::has_state) state = Loop::step(state, Term(initial_states[sequence]));
#pragma unroll
    for (int i = 0; i < items; ++i) {
      const auto before = state;
      state = Loop::step(state, terms[i]);
      results[i] = Loop::template finish<Out>(Operands::exclusive ? before : state, 1);
    }
  }

  if (has_final_state && steps_left > 0 && steps_left <= items) {
    operands.final_state[tile.offset_of(sequence)] = pick(results, steps_left - 1);
  }
  stages.write(sequence, chunk, results);
  stages.store(tile);
}

/// Finishes the LinearScans that left the range, by the plain loop, with a thread for each
/// sequence. `scan_tree` has put each remaining step's `b` in the place of its result.
template <class Float, class Operands>
__global__ void scan_resume(const Operands operands, const Extents extents,
                            const ResumePoint<Float>* points) {
  using Out = typename Operands::Out;
  constexpr int batch = 16;
  wait_for_previous_kernel();
  const i64 sequence = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (sequence >= extents.outer * extents.inner) return;
  auto [steps_left, state] = points[sequence];
  if (steps_left == 0) return;

  const i64 length = extents.length;
  const i64 start = sequence / extents.inner * length * extents.inner + sequence % extents.inner;
  const auto offset = [&](bool backwards, i64 step) {
    return start + (backwards ? length - 1 - step : step) * extents.inner;
  };
  for (i64 first = length - steps_left; first < length; first += batch) {
    AffineMap<Float> terms[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const i64 step = lesser(first + i, length - 1);
      terms[i] = {Float(operands.coefficient[offset(Operands::reads_backwards, step)]),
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
