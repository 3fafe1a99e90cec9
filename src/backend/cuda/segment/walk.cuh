#pragma once

// Short segments. Up to `in_order_limit`, one thread runs the plain loop through each column of
// each. Beyond it, threads take the chunks of the dense kernels, so the bits are the same. Wide
// rows are read where they lie, by one thread for each column. Narrow ones go to windows.cuh.

#include "scan/chunk.cuh"
#include "scan/in_order.cuh"
#include "segment/offsets.cuh"
#include "segment/results.cuh"

/// As the `Tree` rule, where every segment that is walked goes in order.
struct NoTree;

/// The totals to the left of a chunk, as in `LeftTotals`: one for each set bit of its number.
/// `total_for(bits)` gives that of the lowest of those bits.
template <class Rule, class TotalFor>
struct TotalsByBit {
  using Total = typename Rule::Total;

  template <class Visit>
  void for_each(Visit visit) const {
#pragma unroll 1
    for (u32 bits = chunk; bits != 0; bits &= bits - 1) visit(Total(total_for(bits)));
  }
  Total fold(Total own = Rule::identity()) const {
    for_each([&](const Total& left) { own = Rule::combine(left, own); });
    return own;
  }

  u32 chunk;
  TotalFor total_for;
};

template <class Rule, class TotalFor>
TotalsByBit<Rule, TotalFor> totals_by_bit(u32 chunk, TotalFor total_for) {
  return {chunk, total_for};
}

/// Keeps those totals for a thread that takes chunks one after another, as a binary counter does.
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
  auto totals() const {
    return totals_by_bit<Rule>(chunks_, [this](u32 bits) { return totals_[__ffs(bits) - 1]; });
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

/// One column of a segment, in each operand.
template <class Ins, class Outs>
struct Sequence {
  using Row = typename Ins::Row;
  Row length() const { return Row(part.length); }
  Row row(bool backwards, Row step) const { return backwards ? length() - 1 - step : step; }

  Part part;
  Ins input;
  Ins coefficient;
  Outs output;
};

/// A scan of one sequence. `Items` is the size of the tree's chunks.
template <class Loop, class TreeRule, class Operands, int Items>
struct ScanWalk {
  using In = typename Operands::In;
  using Out = typename Operands::Out;
  using State = Widened<In>;
  using Tree = TreeRule;
  static constexpr int items = Items;
  static constexpr bool scans = true;
  static constexpr bool has_state = Operands::has_state;
  static constexpr bool has_coefficients = reads_coefficients<Loop, Operands>;
  static constexpr bool may_leave_range = Loop::has_coefficient;

  /// Where the plain loop takes up a LinearScan that has left the range.
  struct Resumption {
    int step = -1;
    typename Loop::Total state{};
  };

  template <class Sequence>
  void in_order(const Sequence& sequence, const Resumption& from = {}) const {
    const Operands own = sequence.part.in(operands);
    ScanLoop<Loop, Operands> loop;
    loop.start(own, 0);
    if (from.step >= 0) loop.resume(from.state);
    for (typename Sequence::Row step = greater(from.step, 0); step < sequence.length();
         step += leaf_size) {
      typename Loop::Term terms[leaf_size];
      load(sequence, loop, step, terms);
#pragma unroll
      for (int i = 0; i < leaf_size; ++i) {
        if (step + i < sequence.length())
          write(sequence, step + i, loop.step(terms[i], step + i == 0));
      }
    }
    loop.end(own, 0);
  }

  template <class Sequence>
  void by_chunks(const Sequence& sequence) const {
    const State state = initial_state(sequence);
    LeftStack<Tree> left;
    Resumption resumption;
    for (int step = 0; step < sequence.length() && resumption.step < 0; step += Items) {
      left.push(scan(sequence, step, left.totals(), state, resumption));
    }
    if (may_leave_range && resumption.step >= 0) in_order(sequence, resumption);
  }

  template <class Sequence>
  State initial_state(const Sequence& sequence) const {
    return has_state ? operands.initial_state[sequence.part.sequence] : State{};
  }

  /// Of the chunk that starts at `step`.
  template <class Sequence>
  auto total(const Sequence& sequence, int step) const {
    typename Tree::Term terms[Items];
    load_chunk(sequence, step, terms);
    return total_of<Tree>(terms);
  }

  /// Writes that chunk's results, as far as the sequence is in range, and returns its total.
  template <class Sequence, class Left>
  auto scan(const Sequence& sequence, int step, const Left& left, State state,
            Resumption& resumption) const {
    typename Tree::Term terms[Items];
    Out results[Items];
    load_chunk(sequence, step, terms);
    const auto own = total_of<Tree>(terms);
    const int steps_left = int(sequence.length()) - step;
    int done = 0;
    const bool in_range = scan_chunk<Tree, Operands>(
        terms, left, own, step == 0, steps_left, [&] { return state; },
        [&](int steps, auto reached) {
          done = steps;
          resumption = {step + steps, reached};
        },
        results);
    if (in_range) done = steps_left;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (i < done) write(sequence, step + i, results[i]);
    }
    if (has_state && in_range && steps_left <= Items)
      operands.final_state[sequence.part.sequence] = pick(results, steps_left - 1);
    return own;
  }

  Operands operands;

 private:
  /// Steps past the end repeat the last, so that no load waits on a branch.
  template <class Sequence, class Maker, class Term, int Count>
  static void load(const Sequence& sequence, const Maker& maker, typename Sequence::Row first,
                   Term (&terms)[Count]) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const auto row =
          sequence.row(Operands::reads_backwards, lesser(first + i, sequence.length() - 1));
      terms[i] = maker.term(
          sequence.input[row], [&] { return sequence.coefficient[row]; },
          sequence.part.start + row);
    }
  }

  template <class Sequence, class Term>
  void load_chunk(const Sequence& sequence, int step, Term (&terms)[Items]) const {
    Terms<Tree, Operands> maker;
    maker.start(sequence.part.in(operands), 0);
    load(sequence, maker, step, terms);
  }

  template <class Sequence>
  static void write(const Sequence& sequence, typename Sequence::Row step, Out result) {
    sequence.output[sequence.row(Operands::writes_backwards, step)] = result;
  }
};

/// A reduction of one sequence. It has a scan's operands, of which it uses the input.
template <class Loop, class TreeRule, class Operands, int Items, class Results>
struct ReduceWalk {
  using In = typename Operands::In;
  using Out = typename Operands::Out;
  using Tree = TreeRule;
  static constexpr int items = Items;
  static constexpr bool scans = false;
  static constexpr bool has_state = false;
  static constexpr bool has_coefficients = false;

  template <class Sequence>
  void in_order(const Sequence& sequence) const {
    auto total = Loop::identity();
    for (typename Sequence::Row step = 0; step < sequence.length(); step += leaf_size) {
      In elements[leaf_size];
      load(sequence, step, elements);
      issue_loads();
#pragma unroll
      for (int i = 0; i < leaf_size; ++i) {
        if (step + i < sequence.length())
          total = Loop::step(total, term_at<Loop>(elements[i], sequence.part.start + step + i));
      }
    }
    finish<Loop>(sequence, total);
  }

  template <class Sequence>
  void by_chunks(const Sequence& sequence) const {
    LeftStack<Tree> left;
    for (int step = 0; step < sequence.length(); step += Items) left.push(total(sequence, step));
    finish<Tree>(sequence, left.totals().fold());
  }

  /// Of the chunk that starts at `step`.
  template <class Sequence>
  auto total(const Sequence& sequence, int step) const {
    In elements[Items];
    load(sequence, step, elements);
    return total_of_first<Tree>(elements, int(sequence.length()) - step,
                                sequence.part.start + step);
  }

  template <class Rule, class Sequence>
  void finish(const Sequence& sequence, const typename Rule::Total& total) const {
    results.template write<Rule>(sequence.part.sequence, total, sequence.length());
  }

  Operands operands;
  Results results;

 private:
  template <class Sequence, int Count>
  static void load(const Sequence& sequence, typename Sequence::Row first, In (&elements)[Count]) {
#pragma unroll
    for (int i = 0; i < Count; ++i)
      elements[i] = sequence.input[lesser(first + i, sequence.length() - 1)];
  }
};

/// The segments that a launch takes.
struct Lengths {
  bool holds(i64 length) const { return least <= length && length <= most; }

  i64 least;
  i64 most;
  i64 in_order_limit;
};

/// With a thread for each sequence.
template <class Walk, bool OneLaunch>
__global__ void __launch_bounds__(segment_threads)
    walk_segments(const Segments segments, const __grid_constant__ OffsetCheck check,
                  const Lengths lengths, const Walk walk) {
  wait_for_previous_kernel();
  const i64 number = i64(blockIdx.x) * segment_threads + threadIdx.x;
  const bool passes = OneLaunch ? check.passes(segments) : !segments.failed();
  if (!passes || number >= segments.outer * segments.count * segments.inner) return;
  const Part part = Part::of(segments, number);
  if (!lengths.holds(part.length)) return;
  const auto own = part.in(walk.operands);
  const Sequence<GlobalColumn<typename Walk::In>, GlobalColumn<typename Walk::Out>> sequence{
      part,
      {own.input, segments.inner},
      {own.coefficient, segments.inner},
      {own.output, segments.inner}};
  if constexpr (!is_same<typename Walk::Tree, NoTree>) {
    if (part.length > lengths.in_order_limit) return walk.by_chunks(sequence);
  }
  walk.in_order(sequence);
}
