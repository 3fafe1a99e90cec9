#pragma once

// What a reduction of segments writes. Each has `write<Rule>(sequence, total, length)`, for a place
// in [outer, segments, inner].

#include "rules/rules.cuh"

template <class Out>
struct PlainResults {
  template <class Rule>
  void write(i64 sequence, const typename Rule::Total& total, i64 length) const {
    output[sequence] = Rule::template finish<Out>(total, length);
  }

  Out* output;
};

/// With PyTorch's `initial`, which `Step` combines with each finished result. For a mean that is a
/// sum, and each result gets its share.
template <class Out, class Step, bool IsMean>
struct ResultsWithInitial {
  using Float = Widened<Out>;

  template <class Rule>
  void write(i64 sequence, const typename Rule::Total& total, i64 length) const {
    const Float result =
        IsMean && length == 0 ? 0 : Float(Rule::template finish<Out>(total, length));
    const Float term = IsMean ? initial.value / Float(greater<i64>(length, 1)) : initial.value;
    output[sequence] =
        Step::template finish<Out>(Step::step(Step::step(Step::identity(), result), term), 1);
  }

  Out* output;
  Padded<Float> initial;
};

/// `Aggregation::extremum`, from the totals of a `FirstWithinLimit`.
template <class T>
struct ExtremaResults {
  template <class Rule>
  void write(i64 sequence, const typename Rule::Total& total, i64 length) const {
    const i64 position = Rule::template finish<i64>(total, length);
    const i64 slab = sequence / (segments * inner);
    const T best =
        length == 0 ? T{} : input[(slab * axis_length + position) * inner + sequence % inner];
    const bool counts = length > 0 && Rule::counts(best);
    values[sequence] = counts || length == 0 ? best : T(Rule::limit());
    positions[sequence] = counts ? position : axis_length;
  }

  const T* input;
  T* values;
  i64* positions;
  i64 segments;
  i64 axis_length;
  i64 inner;
};
