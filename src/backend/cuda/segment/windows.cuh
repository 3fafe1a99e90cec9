#pragma once

// Short segments of narrow rows. A block copies a window of them to shared memory. A thread walks
// each sequence that goes in order. The others are cut into chunks, with a thread for each, so the
// work is even for any mix of lengths.

#include "segment/walk.cuh"

/// Rows of one operand in shared memory. Threads read segments of any one length side by
/// side, so each 16 bytes are moved within their 128 to spread those over the banks.
template <class T>
class WindowStage {
 public:
  struct Column {
    using Row = int;
    T& operator[](int row) const {
      return *reinterpret_cast<T*>(place(memory, first + row * pitch));
    }

    u8* memory;
    u32 first;
    u32 pitch;
  };

  WindowStage(T* origin, int elements, u8* memory) : span_(origin, 0, elements), memory_(memory) {}

  void load() const {
    span_.load([&](u32 x) { return place(memory_, x); });
  }
  void store() const {
    span_.store([&](u32 x) { return place(memory_, x); });
  }
  Column column(int element, int inner) const {
    return {memory_, span_.lead + element * u32(sizeof(T)), inner * u32(sizeof(T))};
  }

 private:
  static u8* place(u8* memory, u32 x) { return memory + (x ^ ((x >> 3 ^ x >> 6) & 0x70)); }

  Span<T, segment_threads> span_;
  u8* memory_;
};

/// A chunk of a sequence. Its rows and segments count from the first of the window.
struct alignas(8) Chunk {
  u16 start;
  u16 length;
  u16 segment;
  u8 column;
  u8 number;
};

/// Where arrays start in shared memory, in bytes. The last three have an item for each chunk.
struct WindowMemory {
  i64 coefficients;
  i64 results;
  i64 chunks;
  i64 totals;
  i64 initial_states;
};

template <class T>
T* shared_array(i64 start) {
  return reinterpret_cast<T*>(dynamic_shared_memory() + start);
}

/// Called by the whole block, for `count` chunks. Those of one sequence lie side by side, and no
/// sequence has more than `most`. `sequence_of(chunk)` gives a chunk's sequence.
template <class Walk, class SequenceOf>
void solve_chunks(const Walk& walk, const WindowMemory& memory, u32 count, u32 most,
                  SequenceOf sequence_of) {
  using Tree = typename Walk::Tree;
  const Chunk* chunks = shared_array<Chunk>(memory.chunks);
  auto* totals = shared_array<typename Tree::Total>(memory.totals);
  auto* states = shared_array<Widened<typename Walk::In>>(memory.initial_states);
  // The first threads have the most sequences to walk, so the last ones take the first chunks.
  const u32 first = segment_threads - 1 - threadIdx.x;
  const auto left_of = [&](u32 at, u32 number) {
    const auto* own = totals + (at - chunks[at].number);
    return totals_by_bit<Tree>(number, [own](u32 bits) { return own[bits - 1]; });
  };

  for (u32 at = first; at < count; at += segment_threads) {
    const auto sequence = sequence_of(chunks[at]);
    totals[at] = walk.total(sequence, chunks[at].number * Walk::items);
    // The final state may replace the initial one while other chunks still need that.
    if constexpr (Walk::has_state) states[at] = walk.initial_state(sequence);
  }
  // Blelloch's upsweep, within each sequence.
  for (u32 size = 1; 2 * size <= most; size *= 2) {
    __syncthreads();
    for (u32 at = first; at < count; at += segment_threads) {
      if (((chunks[at].number + 1) & (2 * size - 1)) == 0)
        totals[at] = Tree::combine(totals[at - size], totals[at]);
    }
  }
  __syncthreads();

  for (u32 round = 0; round < count; round += segment_threads) {
    const u32 at = lesser(round + first, count - 1);
    const bool is_own = at == round + first;
    const Chunk chunk = chunks[at];
    const int step = chunk.number * Walk::items;
    if constexpr (Walk::scans) {
      typename Walk::Resumption resumption;
      if (is_own) {
        walk.scan(sequence_of(chunk), step, left_of(at, chunk.number),
                  Walk::has_state ? states[at] : typename Walk::State{}, resumption);
      }
      if constexpr (Walk::may_leave_range) {
        // Chunks after a step that is out of range write nothing, but they read their rows. The
        // barriers keep the plain loop, which overwrites those rows, apart from such reads.
        if (__syncthreads_or(resumption.step >= 0) == 0) continue;
        if (resumption.step >= 0) walk.in_order(sequence_of(chunk), resumption);
        __syncthreads();
      }
    } else if (is_own && step + Walk::items >= chunk.length) {
      walk.template finish<Tree>(sequence_of(chunk), left_of(at, chunk.number + 1).fold());
    }
  }
}

/// With a block for each window of each slab. A long segment between short ones is copied with
/// them, and a later kernel writes its results. In place it keeps its input until then, since the
/// planner gives such a call one stage for both.
template <class Walk, bool OneColumn, bool OneLaunch>
__global__ void __launch_bounds__(segment_threads, 8)
    walk_windows(const Segments segments, const __grid_constant__ OffsetCheck check,
                 const Lengths lengths, const Walk walk, const Windows windows,
                 const WindowMemory memory) {
  using InStage = WindowStage<typename Walk::In>;
  using OutStage = WindowStage<typename Walk::Out>;
  constexpr bool has_tree = !is_same<typename Walk::Tree, NoTree>;
  __shared__ u32 chunk_count;
  __shared__ u32 most_chunks;
  wait_for_previous_kernel();
  const i64 slab = blockIdx.x / u32(windows.count);
  Window window{};
  bool passes = false;
  if constexpr (OneLaunch) {
    passes = check.passes(segments);
    window = {0, segments.count, segments.offset(0), segments.offset(segments.count)};
  } else {
    window = windows.table[blockIdx.x % u32(windows.count)];
    passes = !segments.failed();
  }
  const u32 inner = OneColumn ? 1 : u32(segments.inner);
  const u32 sequences = u32(window.end_segment - window.first_segment) * inner;
  if (!passes | (sequences == 0)) return;

  const auto rows = Part(segments, slab, 0, window.first_row, 0).in(walk.operands);
  const int elements = int((window.end_row - window.first_row) * inner);
  const InStage input(rows.input, elements, shared_array<u8>(0));
  const InStage coefficient(rows.coefficient, elements, shared_array<u8>(memory.coefficients));
  const OutStage output(rows.output, elements, shared_array<u8>(memory.results));
  input.load();
  if constexpr (Walk::has_coefficients) coefficient.load();

  // Calls `visit` with the first chunk of each of this thread's sequences of those lengths.
  const auto for_sequences = [&](i64 least, i64 most, auto visit) {
    for (u32 number = threadIdx.x; number < sequences; number += segment_threads) {
      const Part part = Part::of(segments, slab, window.first_segment + number / inner, 0);
      if (part.length < least || part.length > most) continue;
      visit(Chunk{u16(part.start - window.first_row), u16(part.length), u16(number / inner),
                  u8(number % inner), 0});
    }
  };
  const auto sequence_of = [&](const Chunk& chunk) {
    const int top = chunk.start * inner + chunk.column;
    return Sequence<typename InStage::Column, typename OutStage::Column>{
        {segments, slab, window.first_segment + chunk.segment, window.first_row + chunk.start,
         chunk.length, chunk.column},
        input.column(top, inner),
        coefficient.column(top, inner),
        output.column(top, inner)};
  };

  if constexpr (has_tree) {
    if (threadIdx.x == 0) chunk_count = most_chunks = 0;
    __syncthreads();
    // The sequences come in any order, which changes no result.
    for_sequences(lengths.in_order_limit + 1, lengths.most, [&](Chunk chunk) {
      const u32 count = (chunk.length + Walk::items - 1) / Walk::items;
      Chunk* own = shared_array<Chunk>(memory.chunks) + atomicAdd(&chunk_count, count);
      atomicMax(&most_chunks, count);
      for (u32 number = 0; number < count; ++number, ++chunk.number) own[number] = chunk;
    });
  }
  wait_for_copies();
  __syncthreads();

  for_sequences(0, has_tree ? lengths.in_order_limit : lengths.most,
                [&](const Chunk& chunk) { walk.in_order(sequence_of(chunk)); });
  if constexpr (has_tree) {
    if (chunk_count > 0) solve_chunks(walk, memory, chunk_count, most_chunks, sequence_of);
  }
  if constexpr (Walk::scans) {
    __syncthreads();
    output.store();
  }
}
