#pragma once

// Short segments: one thread walks through each column of each. Up to `in_order_limit` that is the
// plain loop. Beyond it, the thread takes the chunks of the dense kernels one after another, and
// keeps the totals to their left itself, so the bits are the same.
//
// Wide rows are read where they lie. Narrow ones pass through shared memory, a window at a time.

#include "common/warp.cuh"
#include "scan/chunk.cuh"
#include "scan/in_order.cuh"
#include "segment/offsets.cuh"

/// As the `Tree` rule, where every segment that is walked goes in order.
struct NoTree;

/// The totals to the left of a chunk: one for each set bit of its number, as in a binary counter.
template <class Rule>
class LeftStack {
  using Total = typename Rule::Total;

 public:
  void push(Total total) {
    int level = 0;
    for (; (chunks_ >> level & 1) != 0; ++level) total = Rule::combine(totals_[level], total);
    totals_[level] = total;
    ++chunks_;
  }

  /// These two are as in `LeftTotals`.
  template <class Visit>
  void for_each(Visit visit) const {
#pragma unroll 1
    for (u32 bits = chunks_; bits != 0; bits &= bits - 1) visit(Total(totals_[__ffs(bits) - 1]));
  }
  Total fold(Total own = Rule::identity()) const {
    for_each([&](const Total& left) { own = Rule::combine(left, own); });
    return own;
  }

 private:
  u32 chunks_ = 0;
  Total totals_[segment_levels];
};

/// One column of a segment, where it lies.
template <class T>
struct GlobalColumn {
  using Row = i64;
  T& operator[](i64 row) const { return first[row * pitch]; }

  T* first;
  i64 pitch;
};

/// Rows of one operand in shared memory. Threads read segments of any one length side by side, so
/// each 16 bytes are moved within their 128 to spread those over the banks.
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

/// A scan of one sequence. `Items` is the size of the tree's chunks.
template <class Loop, class Tree, class Operands, int Items>
struct ScanWalk {
  using In = typename Operands::In;
  using Out = typename Operands::Out;
  static constexpr bool has_coefficients = reads_coefficients<Loop, Operands>;
  static constexpr bool has_rows_out = true;

  template <class Ins, class Outs>
  void run(const Part& part, bool in_order, Ins input, Ins coefficient, Outs output) const {
    using Row = typename Ins::Row;
    const Operands own = part.in(operands);
    const Row length = Row(part.length);
    const auto row = [&](bool backwards, Row step) { return backwards ? length - 1 - step : step; };
    // Steps past the end repeat the last, so that no load waits on a branch.
    const auto load = [&](const auto& maker, Row first, auto& terms) {
#pragma unroll
      for (int i = 0; i < int(sizeof terms / sizeof terms[0]); ++i) {
        const Row from = row(Operands::reads_backwards, lesser<Row>(first + i, length - 1));
        terms[i] = maker.term(input[from], [&] { return coefficient[from]; }, own.origin + from);
      }
    };

    ScanLoop<Loop, Operands> loop;
    loop.start(own, 0);
    Row step = 0;
    if constexpr (!is_same<Tree, NoTree>) {
      if (!in_order) {
        Terms<Tree, Operands> maker;
        maker.start(own, 0);
        const In initial_state = Operands::has_state ? *own.initial_state : In{};
        LeftStack<Tree> left;
        for (bool in_range = true; in_range;) {
          typename Tree::Term terms[Items];
          Out results[Items];
          load(maker, step, terms);
          const auto total = total_of<Tree>(terms);
          const int steps_left = int(length - step);
          int done = lesser(steps_left, Items);
          in_range = scan_chunk<Tree, Operands>(
              terms, left, total, step == 0, steps_left, [&] { return initial_state; },
              [&](int steps, auto state) {
                done = steps;
                loop.resume(state);
              },
              results);
#pragma unroll
          for (int i = 0; i < Items; ++i) {
            if (i < done) output[row(Operands::writes_backwards, step + i)] = results[i];
          }
          step += done;
          if (step == length) {
            if constexpr (Operands::has_state) *own.final_state = pick(results, done - 1);
            return;
          }
          left.push(total);
        }
      }
    }
    for (; step < length; step += leaf_size) {
      typename Loop::Term terms[leaf_size];
      load(loop, step, terms);
#pragma unroll
      for (int i = 0; i < leaf_size; ++i) {
        if (step + i < length)
          output[row(Operands::writes_backwards, step + i)] = loop.step(terms[i], step + i == 0);
      }
    }
    loop.end(own, 0);
  }

  Operands operands;
};

/// A reduction of one sequence. It has a scan's operands, of which it uses the input and output.
template <class Loop, class Tree, class Operands, int Items>
struct ReduceWalk {
  using In = typename Operands::In;
  using Out = typename Operands::Out;
  static constexpr bool has_coefficients = false;
  static constexpr bool has_rows_out = false;

  template <class Ins, class Outs>
  void run(const Part& part, bool in_order, Ins input, Ins /*coefficient*/, Outs /*output*/) const {
    using Row = typename Ins::Row;
    const Row length = Row(part.length);
    const auto element = [&](Row step) { return input[lesser<Row>(step, length - 1)]; };
    if constexpr (!is_same<Tree, NoTree>) {
      if (!in_order) {
        LeftStack<Tree> left;
        for (Row step = 0; step < length; step += Items) {
          typename Tree::Term terms[Items];
#pragma unroll
          for (int i = 0; i < Items; ++i) {
            const auto term = term_at<Tree>(element(step + i), 0);
            terms[i] = step + i < length ? term : Tree::neutral();
          }
          left.push(total_of<Tree>(terms));
        }
        operands.output[part.sequence] = Tree::template finish<Out>(left.fold(), length);
        return;
      }
    }
    auto total = Loop::identity();
    for (Row step = 0; step < length; step += leaf_size) {
      In elements[leaf_size];
#pragma unroll
      for (int i = 0; i < leaf_size; ++i) elements[i] = element(step + i);
      issue_loads();
#pragma unroll
      for (int i = 0; i < leaf_size; ++i) {
        if (step + i < length)
          total = Loop::step(total, term_at<Loop>(elements[i], part.start + step + i));
      }
    }
    operands.output[part.sequence] = Loop::template finish<Out>(total, length);
  }

  Operands operands;
};

/// The segments that a launch takes.
struct Lengths {
  bool holds(i64 length) const { return least <= length && length <= most; }

  i64 least;
  i64 most;
  i64 in_order_limit;
};

/// With a thread for each sequence.
template <class Walk>
__global__ void __launch_bounds__(segment_threads)
    walk_segments(const Segments segments, const Lengths lengths, const Walk walk) {
  using Ins = GlobalColumn<typename Walk::In>;
  wait_for_previous_kernel();
  const i64 sequence = i64(blockIdx.x) * segment_threads + threadIdx.x;
  if (sequence >= segments.outer * segments.count * segments.inner || segments.failed()) return;
  const Part part = Part::of(segments, sequence);
  if (!lengths.holds(part.length)) return;
  const auto own = part.in(walk.operands);
  walk.run(part, part.length <= lengths.in_order_limit, Ins{own.input, segments.inner},
           Ins{own.coefficient, segments.inner},
           GlobalColumn<typename Walk::Out>{own.output, segments.inner});
}

/// With a block for each window of each slab. The coefficients and the results start at the given
/// bytes of shared memory. A long segment between short ones is copied with them: in place it keeps
/// its input, and its results are written by a later kernel.
template <class Walk>
__global__ void __launch_bounds__(segment_threads)
    walk_windows(const Segments segments, const Lengths lengths, const Walk walk,
                 const Windows windows, i64 coefficient_start, i64 output_start) {
  __shared__ u32 bounds[2];  // The first short row's complement, and the end of the last.
  wait_for_previous_kernel();
  if (segments.failed()) return;
  const i64 slab = blockIdx.x / u32(windows.count);
  const i64 first = windows.first_segments[blockIdx.x % u32(windows.count)];
  const int count = int(windows.first_segments[blockIdx.x % u32(windows.count) + 1] - first);
  if (count == 0) return;
  const i64 origin = segments.offset(first);
  const int inner = int(segments.inner);

  if (threadIdx.x < 2) bounds[threadIdx.x] = 0;
  __syncthreads();
  u32 own_bounds[2] = {0, 0};
  for (int i = threadIdx.x; i < count; i += segment_threads) {
    const Part part = Part::of(segments, slab, first + i, 0);
    if (part.length == 0 || !lengths.holds(part.length)) continue;
    own_bounds[0] = greater(own_bounds[0], ~u32(part.start - origin));
    own_bounds[1] = u32(part.start + part.length - origin);
  }
  for (int i = 0; i < 2; ++i) {
    const u32 bound = warp_tree<Maximum<u32>, warp_size>(own_bounds[i]);
    if (lane_index() == 0) atomicMax(&bounds[i], bound);
  }
  __syncthreads();
  const i64 first_row = origin + (bounds[1] == 0 ? 0 : ~bounds[0]);
  const int elements = bounds[1] == 0 ? 0 : int(bounds[1] - ~bounds[0]) * inner;

  const auto rows = Part(segments, slab, first, first_row, 0).in(walk.operands);
  u8* memory = dynamic_shared_memory();
  const WindowStage<typename Walk::In> input(rows.input, elements, memory);
  const WindowStage<typename Walk::In> coefficient(rows.coefficient, elements,
                                                   memory + coefficient_start);
  const WindowStage<typename Walk::Out> output(rows.output, elements, memory + output_start);
  input.load();
  if constexpr (Walk::has_coefficients) coefficient.load();
  wait_for_copies();
  __syncthreads();

  for (u32 sequence = threadIdx.x; sequence < u32(count * inner); sequence += segment_threads) {
    const int column = inner == 1 ? 0 : int(sequence % inner);
    const Part part =
        Part::of(segments, slab, first + (inner == 1 ? sequence : sequence / inner), column);
    if (!lengths.holds(part.length)) continue;
    const int top = int(part.start - first_row) * inner + column;
    walk.run(part, part.length <= lengths.in_order_limit, input.column(top, inner),
             coefficient.column(top, inner), output.column(top, inner));
  }
  if constexpr (Walk::has_rows_out) {
    __syncthreads();
    output.store();
  }
}
