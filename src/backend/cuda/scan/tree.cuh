#pragma once

// A single-pass scan over a binary tree, with decoupled look-back. A thread holds one chunk, and
// reads and writes each element once.
//
// A float sum adds each of the totals to its chunk's left to each item, the smallest block first:
// that is Sklansky's scan. Other rules fold them into one carry, and run their plain loop from
// there.

#include "common/grid.cuh"
#include "scan/left_totals.cuh"
#include "scan/operands.cuh"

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

/// Takes a float product through one chunk.
template <bool Exclusive, class Float, int Items>
void product_scan(const Float (&terms)[Items], typename ShortProduct<Float>::Total carry,
                  Float (&results)[Items]) {
  // Splitting off exponents changes no rounding, so it is needed only if a product strays far.
  Float product = carry.mantissa;
  Float least = 1;
  Float most = 1;
#pragma unroll
  for (int i = 0; i < Items; ++i) {
    const Float before = product;
    product *= terms[i];
    least = fmin(least, fabs(product));
    most = fmax(most, fabs(product));
    results[i] = scale(Exclusive ? before : product, int(carry.exponent));
  }
  if ((least > Float(0x1p-60) || carry.mantissa == 0) && most < Float(0x1p60)) return;
#pragma unroll
  for (int i = 0; i < Items; ++i) {
    const auto before = carry;
    carry = ShortProduct<Float>::step(carry, terms[i]);
    results[i] = ShortProduct<Float>::template finish<Float>(Exclusive ? before : carry, 1);
  }
}

/// Where `scan_resume` takes up a LinearScan. It starts as zeros, which mean nowhere.
template <class Float>
struct ResumePoint {
  i64 steps_left;
  Float state;
};

/// Takes a LinearScan through one chunk, and returns how many steps it did before the sequence's
/// first step out of range, or -1 if that lies in an earlier chunk. Later results are their own
/// `b`, so that a scan in place still has it. `state` is the initial state, and becomes the last
/// one.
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

/// `values[index]`, by selects: an index that is not a constant would move the array to memory.
template <class T, int Count>
T pick(const T (&values)[Count], int index) {
  T value = values[0];
#pragma unroll
  for (int i = 1; i < Count; ++i) value = i == index ? values[i] : value;
  return value;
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

template <class Rule, class Tile, class Operands, class Input, class Output, int Levels>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    scan_tree(const Operands operands, const Extents extents,
              const Nodes<typename Rule::Total> nodes, i64 tiles_ahead, i64 lead,
              void* resume_points, const Condition condition) {
  using Term = typename Rule::Term;
  using Total = typename Rule::Total;
  using Out = typename Operands::Out;
  constexpr int items = Tile::items;
  wait_for_previous_kernel();
  if (!condition.holds()) return;
  const auto [number, task] = assignment_of(Levels > 0 ? u32(lead) : 0);
  const Tile tile(extents, number);
  const ScanStages<Rule, Tile, Operands, Input, Output> stages(tile, operands);
  const int sequence = Tile::own_sequence();
  const int chunk = Tile::own_chunk();
  const bool is_first = tile.index == 0 && chunk == 0;
  const int steps_left = tile.holds(sequence) ? tile.steps_left - chunk * items : 0;

  // The final state may replace the initial one. Each tile has read it before it publishes its
  // total, and the last tile waits for them all.
  __shared__ typename Operands::In initial_states[Tile::sequences];
  stages.start_load();
  if constexpr (Levels > 0) {
    prefetch_tile<Tile, Operands>(tile, tiles_ahead, operands.input);
    if (Rule::has_coefficient)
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
  if constexpr (Levels > 0 && decltype(stages)::keeps_input) stages.read(sequence, chunk, terms);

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
  } else if constexpr (is_float<Term>) {
#pragma unroll
    for (int i = 0; i < items; ++i) terms[i] = i < steps_left ? terms[i] : 1;
    Term products[items];
    product_scan<Operands::exclusive>(terms, Rule::shortened(left.fold()), products);
#pragma unroll
    for (int i = 0; i < items; ++i) results[i] = Out(products[i]);
  } else {
    Total state = left.fold();
    if constexpr (Operands::has_state) state = Rule::step(state, Term(initial_states[sequence]));
#pragma unroll
    for (int i = 0; i < items; ++i) {
      const Total before = state;
      state = Rule::step(state, terms[i]);
      results[i] = Out(Operands::exclusive ? before : state);
    }
  }

  if (has_final_state && steps_left > 0 && steps_left <= items) {
    operands.final_state[tile.offset_of(sequence)] = pick(results, steps_left - 1);
  }
  stages.write(sequence, chunk, results);
  stages.store();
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
