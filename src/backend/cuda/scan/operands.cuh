#pragma once

// A scan's operands, and their way through shared memory.

#include "common/tile.cuh"
#include "rules/rules.cuh"

/// `Flags` is a sum of the `scan_` constants of params.hpp.
template <class InAccess, class OutAccess, int Flags>
struct ScanOperands {
  using Input = InAccess;
  using Output = OutAccess;
  using In = typename Input::Element;
  using Out = typename Output::Element;
  static constexpr bool reads_backwards = (Flags & scan_reverse) != 0;
  static constexpr bool writes_backwards = reads_backwards != ((Flags & scan_flip_output) != 0);
  static constexpr bool exclusive = (Flags & scan_exclusive) != 0;
  static constexpr bool has_state = (Flags & scan_has_state) != 0;

  const In* input;
  const In* coefficient;
  const In* initial_state;
  Out* output;
  Out* final_state;
};

/// Results replace their inputs in shared memory, if they are of the same type.
template <class Rule, class Tile, class Operands>
class ScanStages {
  using In = typename Operands::In;
  using Term = typename Rule::Term;
  using InStage = Stage<Tile, typename Operands::Input, Operands::reads_backwards>;
  using OutStage = Stage<Tile, typename Operands::Output, Operands::writes_backwards>;
  static constexpr bool shares_stage = is_same<typename Operands::Input, typename Operands::Output>;
  static constexpr int input_bytes = (Rule::has_coefficient ? 2 : 1) * InStage::bytes;

 public:
  explicit ScanStages(const Operands& operands)
      : operands_(operands),
        input_(dynamic_shared_memory()),
        coefficient_(dynamic_shared_memory() + InStage::bytes),
        output_(dynamic_shared_memory() + (shares_stage ? 0 : input_bytes)) {}

  void start_load(const Tile& tile) const {
    input_.load(tile, operands_.input);
    if constexpr (Rule::has_coefficient) coefficient_.load(tile, operands_.coefficient);
  }

  void finish_load() const {
    wait_for_copies();
    __syncthreads();
  }

  void read(int sequence, int chunk, Term (&terms)[Tile::items]) const {
    In x[Tile::items];
    input_.read(sequence, chunk, x);
    if constexpr (Rule::has_coefficient) {
      using Float = decltype(Term::a);
      In a[Tile::items];
      coefficient_.read(sequence, chunk, a);
#pragma unroll
      for (int i = 0; i < Tile::items; ++i) terms[i] = {Float(a[i]), Float(x[i])};
    } else {
#pragma unroll
      for (int i = 0; i < Tile::items; ++i) terms[i] = Term(x[i]);
    }
  }

  void write(int sequence, int chunk, const typename Operands::Out (&results)[Tile::items]) const {
    output_.write(sequence, chunk, results);
  }

  void store(const Tile& tile) const {
    __syncthreads();
    output_.store(tile, operands_.output);
  }

 private:
  const Operands& operands_;
  InStage input_;
  InStage coefficient_;
  OutStage output_;
};

/// `values[index]`, by selects: an index that is not a constant would move the array to memory.
template <class T, int Count>
T pick(const T (&values)[Count], int index) {
  T value = values[0];
#pragma unroll
  for (int i = 1; i < Count; ++i) value = i == index ? values[i] : value;
  return value;
}
