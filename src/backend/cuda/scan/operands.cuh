#pragma once

// A scan's operands, and their way through shared memory.

#include "common/broadcast.cuh"
#include "common/stage.cuh"
#include "rules/rules.cuh"

/// An input that has one value for each sequence, from the `first` on.
template <class T, bool MayBeBroadcast>
struct PerSequence {
  Widened<T> operator[](i64 sequence) const {
    if (values == nullptr) return number.value;
    return Widened<T>(
        values[MayBeBroadcast ? broadcast.position(u64(first + sequence)) : first + sequence]);
  }
  PerSequence from(i64 sequence) const { return {values, number, broadcast, first + sequence}; }

  const T* values;
  Padded<Widened<T>> number;  ///< For every sequence, if there are no values.
  Broadcast broadcast;
  i64 first;
};

/// `Flags` is a sum of the `scan_` constants of params.hpp.
template <class InElement, class OutElement, int Flags>
struct ScanOperands {
  using In = InElement;
  using Out = OutElement;
  static constexpr bool reads_backwards = (Flags & scan_reverse) != 0;
  static constexpr bool writes_backwards = reads_backwards != ((Flags & scan_flip_output) != 0);
  static constexpr bool exclusive = (Flags & scan_exclusive) != 0;
  static constexpr bool has_state = (Flags & scan_has_state) != 0;
  static constexpr bool constant_coefficient = (Flags & scan_constant_coefficient) != 0;

  /// Those of a part that starts at that element, at that sequence of the states and of a constant
  /// coefficient, and at that position along the axis.
  ScanOperands from(i64 element, i64 state, i64 channel, i64 position) const {
    return {input + element,
            coefficient + element,
            constants.from(channel),
            initial_state.from(state),
            output + element,
            final_state + state,
            position};
  }

  /// Where along the whole axis a step's input lies.
  i64 position_of(i64 step, i64 length) const {
    return origin + (reads_backwards ? length - 1 - step : step);
  }

  In* input;
  In* coefficient;  ///< Where each step has one. Otherwise they are `constants`.
  PerSequence<In, (Flags & scan_broadcast) != 0> constants;
  PerSequence<In, (Flags & scan_broadcast) != 0> initial_state;
  Out* output;
  Out* final_state;
  i64 origin;
};

/// Whether each step has a coefficient of its own.
template <class Rule, class Operands>
inline constexpr bool reads_coefficients = Rule::has_coefficient && !Operands::constant_coefficient;

/// Makes the terms of one sequence.
template <class Rule, class Operands>
class Terms {
  using In = typename Operands::In;
  using Term = typename Rule::Term;

 public:
  void start(const Operands& operands, i64 sequence) {
    if constexpr (Operands::constant_coefficient) constant_ = operands.constants[sequence];
  }

  /// `coefficient()` is called only if each step has one.
  template <class Coefficient>
  Term term(In element, Coefficient coefficient, i64 position) const {
    if constexpr (Rule::has_coefficient) {
      using Float = decltype(Term::a);
      return {Operands::constant_coefficient ? constant_ : Float(coefficient()), Float(element)};
    } else {
      return term_at<Rule>(element, position);
    }
  }

 private:
  Widened<In> constant_{};
};

/// Results replace their inputs in shared memory, if they are staged alike.
template <class Rule, class Tile, class Operands, class Input, class Output>
class ScanStages {
  using In = typename Operands::In;
  using InStage = Stage<Tile, Input, Operands::reads_backwards>;
  using OutStage = Stage<Tile, Output, Operands::writes_backwards>;
  static constexpr int input_bytes = (reads_coefficients<Rule, Operands> ? 2 : 1) * InStage::bytes;

 public:
  /// Whether the input can be read again at little cost.
  static constexpr bool keeps_input = Input::staging != Staging::none;

  ScanStages(const Tile& tile, const Operands& operands)
      : tile_(tile),
        operands_(operands),
        input_(tile, operands.input, dynamic_shared_memory()),
        coefficient_(tile, operands.coefficient, dynamic_shared_memory() + InStage::bytes),
        output_(tile, operands.output,
                dynamic_shared_memory() + (is_same<Input, Output> ? 0 : input_bytes)) {}

  void start_load() const {
    input_.load();
    if constexpr (reads_coefficients<Rule, Operands>) coefficient_.load();
  }

  void finish_load() const {
    wait_for_copies();
    __syncthreads();
  }

  void read(int sequence, int chunk, typename Rule::Term (&terms)[Tile::items]) const {
    In x[Tile::items];
    In a[Tile::items];
    input_.read(sequence, chunk, x);
    if constexpr (reads_coefficients<Rule, Operands>) coefficient_.read(sequence, chunk, a);
    Terms<Rule, Operands> maker;
    if (tile_.holds(sequence)) maker.start(operands_, tile_.offset_of(sequence));
    const i64 step = tile_.first_step() + chunk * Tile::items;
#pragma unroll
    for (int i = 0; i < Tile::items; ++i) {
      terms[i] = maker.term(
          x[i], [&] { return a[i]; }, operands_.position_of(step + i, tile_.extents.length));
    }
  }

  /// With a span, the whole block calls it: a result may lie where another thread's input did.
  void write(int sequence, int chunk, const typename Operands::Out (&results)[Tile::items]) const {
    if constexpr (Output::staging == Staging::span) __syncthreads();
    output_.write(sequence, chunk, results);
  }

  void store() const {
    if constexpr (Output::staging != Staging::none) __syncthreads();
    output_.store();
  }

 private:
  const Tile& tile_;
  const Operands& operands_;
  InStage input_;
  InStage coefficient_;
  OutStage output_;
};
