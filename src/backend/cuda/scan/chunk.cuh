#pragma once

// One thread's part of a scan over a binary tree: the results of one chunk, from its terms and the
// totals to its left.
//
// A float sum adds each of those totals to each item, the smallest block first: that is Sklansky's
// scan. Other rules fold them into one carry, and run their plain loop from there.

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

/// Takes a LinearScan through one chunk, and returns how many steps it did before the sequence's
/// first step out of range, or -1 if that lies in an earlier chunk. Later results are their own
/// `b`, so that a scan in place still has it. `state` is the initial state, and becomes the last
/// one.
template <class Float, int Items, class Left>
int affine_scan(const AffineMap<Float> (&terms)[Items], const Left& left, AffineMap<Float> own,
                bool is_first, Float& state, Float (&results)[Items]) {
  using Rule = Affine<Float>;
  const bool steps_in_range = !is_nan(own.a);
  AffineMap<Float> before = Rule::identity();
  left.for_each([&](const AffineMap<Float>& total) {
    before = Rule::combine(total, before);
    own = Rule::combine(total, own);
  });
  // The chunk ends on the very state that the next one starts from, which may resume there.
  const Float last = Rule::apply(own, state);
  bool in_range = Rule::in_range(state) && !is_nan(before.a);
  int done = in_range || is_first ? 0 : -1;
  if (!is_first) state = Rule::apply(before, state);
  if (in_range && steps_in_range) {
#pragma unroll
    for (int i = 0; i < Items; ++i)
      results[i] = state = i == Items - 1 ? last : Rule::Loop::step(state, terms[i]);
    return Items;
  }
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

/// `own` is the total of `terms`, whose sequence has `steps_left` from the first, and
/// `initial_state()` is called only if there is one. Where a LinearScan leaves the range in this
/// chunk, it calls `leave_range(steps done, state)`. False if the sequence has left it by the
/// chunk's end.
template <class Rule, class Operands, int Items, class Left, class InitialState, class LeaveRange>
bool scan_chunk(typename Rule::Term (&terms)[Items], const Left& left, typename Rule::Total own,
                bool is_first, int steps_left, InitialState initial_state, LeaveRange leave_range,
                typename Operands::Out (&results)[Items]) {
  using Term = typename Rule::Term;
  using Out = typename Operands::Out;
  if constexpr (is_same<Rule, FloatSum<Term>>) {
    Term prefixes[Items];
    sklansky_scan<Operands::exclusive>(terms, left, prefixes);
    if (Operands::exclusive && is_first) prefixes[0] = 0;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if constexpr (Operands::has_state) prefixes[i] += Term(initial_state());
      results[i] = Out(prefixes[i]);
    }
  } else if constexpr (Rule::has_coefficient) {
    using Float = decltype(Term::a);
    Float state = Float(initial_state());
    Float states[Items];
    const int done = affine_scan(terms, left, own, is_first, state, states);
    if (done >= 0 && done < lesser(steps_left, Items)) leave_range(done, state);
#pragma unroll
    for (int i = 0; i < Items; ++i) results[i] = Out(states[i]);
    return done >= lesser(steps_left, Items);
  } else if constexpr (is_same<Rule, LongProduct<Term>>) {
#pragma unroll
    for (int i = 0; i < Items; ++i) terms[i] = i < steps_left ? terms[i] : 1;
    Term products[Items];
    product_scan<Operands::exclusive>(terms, Rule::shortened(left.fold()), products);
#pragma unroll
    for (int i = 0; i < Items; ++i) results[i] = Out(products[i]);
  } else {
    auto state = left.fold();
    if constexpr (Operands::has_state) state = Rule::step(state, Term(initial_state()));
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const auto before = state;
      state = Rule::step(state, terms[i]);
      results[i] = Rule::template finish<Out>(Operands::exclusive ? before : state, 1);
    }
  }
  return true;
}
