#pragma once

// A scan's operands, and their way through shared memory.

#include "common/stage.cuh"
#include "rules/rules.cuh"

/// `Flags` is a sum of the `scan_` constants of params.hpp.
template <class InElement, class OutElement, int Flags>
struct ScanOperands {
  using In = InElement;
  using Out = OutElement;
  static constexpr bool reads_backwards = (Flags & scan_reverse) != 0;
  static constexpr bool writes_backwards = reads_backwards != ((Flags & scan_flip_output) != 0);
  static constexpr bool exclusive = (Flags & scan_exclusive) != 0;
  static constexpr bool has_state = (Flags & scan_has_state) != 0;

  In* input;
  In* coefficient;
  In* initial_state;
  Out* output;
  Out* final_state;
};

/// `coefficient()` is called only if the rule has one.
template <class Rule, class In, class Coefficient>
typename Rule::Term term_of(In element, Coefficient coefficient) {
  using Term = typename Rule::Term;
  if constexpr (Rule::has_coefficient) {
    using Float = decltype(Term::a);
    return {Float(coefficient()), Float(element)};
  } else {
    return Term(element);
  }
}

/// Results replace their inputs in shared memory, if they are staged alike.
template <class Rule, class Tile, class Operands, class Input, class Output>
class ScanStages {
  using In = typename Operands::In;
  using InStage = Stage<Tile, Input, Operands::reads_backwards>;
  using OutStage = Stage<Tile, Output, Operands::writes_backwards>;
  static constexpr int input_bytes = (Rule::has_coefficient ? 2 : 1) * InStage::bytes;

 public:
  /// Whether the input can be read again at little cost.
  static constexpr bool keeps_input = Input::staging != Staging::none;

  ScanStages(const Tile& tile, const Operands& operands)
      : input_(tile, operands.input, dynamic_shared_memory()),
        coefficient_(tile, operands.coefficient, dynamic_shared_memory() + InStage::bytes),
        output_(tile, operands.output,
                dynamic_shared_memory() + (is_same<Input, Output> ? 0 : input_bytes)) {}

  void start_load() const {
    input_.load();
    if constexpr (Rule::has_coefficient) coefficient_.load();
  }

  void finish_load() const {
    wait_for_copies();
    __syncthreads();
  }

  void read(int sequence, int chunk, typename Rule::Term (&terms)[Tile::items]) const {
    In x[Tile::items];
    In a[Tile::items];
    input_.read(sequence, chunk, x);
    if constexpr (Rule::has_coefficient) coefficient_.read(sequence, chunk, a);
#pragma unroll
    for (int i = 0; i < Tile::items; ++i) terms[i] = term_of<Rule>(x[i], [&] { return a[i]; });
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
  InStage input_;
  InStage coefficient_;
  OutStage output_;
};
