#pragma once

// Privatized atomic accumulation. Each destination has words in a table of zeros, which updates add
// to or raise. Those are integer operations, so their order does not matter. A block keeps the
// destinations that it meets first in shared memory, so a busy one costs it one global atomic.
//
// An accumulator has
//
//   Word, words, adds       a destination's words, and whether they add or take the maximum
//   encode(...)             what an update brings to them
//   finalize(...)           the result, from them and the data's element

#include "scatter/indexing.cuh"

template <class WordType, bool Adds, int Count = 1>
struct BasicAccumulator {
  using Word = WordType;
  using Entry = Vector<Word, Count>;
  static constexpr int words = Count;
  static constexpr bool adds = Adds;
};

/// What accumulators read.
template <class T>
struct Sources {
  const T* updates;
  const u32* exponents;  ///< The table of `Exponents`, for a float sum.
  i64 precision;         ///< The bits that a term may fill in each word of a float sum.
};

template <class T>
struct IntegerSum : BasicAccumulator<Bits<T>, true> {
  static Vector<Bits<T>, 1> encode(const Sources<T>& from, u64 position, u64) {
    return {{Bits<T>(from.updates[position])}};
  }
  static T finalize(const Sources<T>&, Vector<Bits<T>, 1> sum, u64, T data) {
    return T(Bits<T>(data) + sum[0]);
  }
};

template <class T, class Rule>
struct GreatestKey : BasicAccumulator<typename Rule::Total, false> {
  using Key = Vector<typename Rule::Total, 1>;
  using Term = typename Rule::Term;

  static Key encode(const Sources<T>& from, u64 position, u64) {
    return {{Rule::key_of(Term(from.updates[position]))}};
  }
  static T finalize(const Sources<T>&, Key key, u64, T data) {
    return key[0] == 0 ? data : Rule::template finish<T>(Rule::step(key[0], Term(data)), 1);
  }
};

/// The position of the last update, counted from 1.
template <class T, class Offset>
struct LastPosition : BasicAccumulator<Offset, false> {
  static Vector<Offset, 1> encode(const Sources<T>&, u64 position, u64) {
    return {{Offset(position + 1)}};
  }
  static T finalize(const Sources<T>& from, Vector<Offset, 1> last, u64, T data) {
    return last[0] == 0 ? data : from.updates[last[0] - 1];
  }
};

/// The first pass of a float sum: a bound on each destination's updates.
template <class T, class Float>
struct Exponents : BasicAccumulator<u32, false> {
  static constexpr u32 untouched = 0;
  static constexpr u32 all_zero = 1;
  static constexpr u32 not_finite = FloatFormat<Float>::special + 2;

  static Vector<u32, 1> encode(const Sources<T>& from, u64 position, u64) {
    const Float x = Float(from.updates[position]);
    return {{x == 0 ? all_zero : u32(exponent_field(x) + 2)}};
  }
  /// Every update is below 2 to this power.
  static int bound(u32 code) { return int(code) - 1 - FloatFormat<Float>::bias; }
};

/// The second pass: a sum in fixed point, scaled to each destination's largest update. A second word
/// takes what the first rounds off. Where the updates are all zero, or not all finite, the word only
/// has to tell which signs occur.
template <class T, class Float, int Count>
struct FixedPointSum : BasicAccumulator<u64, true, Count> {
  using Bound = Exponents<T, Float>;
  using Entry = Vector<u64, Count>;

  static Entry encode(const Sources<T>& from, u64 position, u64 destination) {
    const Float x = Float(from.updates[position]);
    const u32 code = from.exponents[destination];
    const int precision = int(from.precision);
    const Float scaled = scale(x, precision - Bound::bound(code));
    const Float whole = rint(scaled);
    Entry entry{};
    if (code == Bound::not_finite) {
      // Two counts in one word: of +inf or NaN, and of -inf or NaN.
      entry[0] = u64(!(x < infinity<Float>())) | u64(!(x > -infinity<Float>())) << 32;
    } else if (code == Bound::all_zero) {
      entry[0] = bit_cast<Bits<Float>>(x) == 0;
    } else {
      entry[0] = u64(i64(whole));
      if constexpr (Count > 1) {
        entry[1] = u64(i64(rint((scaled - whole) * power_of_two<Float>(precision))));
      }
    }
    return entry;
  }

  static T finalize(const Sources<T>& from, Entry entry, u64 destination, T data) {
    const u32 code = from.exponents[destination];
    const int precision = int(from.precision);
    double sum = double(i64(entry[0]));
    if constexpr (Count > 1) sum += double(i64(entry[1])) * power_of_two<double>(-precision);
    sum = scale(sum, Bound::bound(code) - precision);
    if (code == Bound::all_zero) sum = entry[0] != 0 ? 0.0 : -0.0;
    if (code == Bound::not_finite) {
      sum = (u32(entry[0]) != 0 ? infinity<double>() : 0.0) -
            (entry[0] >> 32 != 0 ? infinity<double>() : 0.0);
    }
    return code == Bound::untouched ? data : T(Float(double(Float(data)) + sum));
  }
};

template <bool Adds, class Word>
void accumulate_global(Word* word, Word value) {
  if constexpr (Adds) {
    atomicAdd(word, value);
  } else if (__ldcg(word) < value) {  // A load is cheaper than an atomic, and most do not win.
    atomicMax(word, value);
  }
}

template <bool Adds, class Word>
void accumulate_shared(Word* word, Word value) {
  if constexpr (!Adds) {
    atomicMax(word, value);
  } else if constexpr (sizeof(Word) == 4) {
    atomicAdd(word, value);
  } else {
    // Shared memory has no 64-bit addition, and a loop of compare-and-swap stalls on busy words.
    u32* halves = reinterpret_cast<u32*>(word);
    const u32 low = u32(value);
    const u32 carry = atomicAdd(&halves[0], low) + low < low;
    atomicAdd(&halves[1], u32(value >> 32) + carry);
  }
}

/// Where a pass stands among a scatter's kernels.
enum class Pass { first, later, last };

/// `table` is [words, destinations].
template <class Accumulator, class T, class Indexing, Pass Place>
__global__ void __launch_bounds__(scatter_threads)
    scatter_accumulate(const __grid_constant__ Indexing indexing, const Sources<T> sources,
                       typename Accumulator::Word* table, i64 destinations) {
  using Offset = typename Indexing::Offset;
  using Word = typename Accumulator::Word;
  constexpr int words = Accumulator::words;
  constexpr int slot_bits = 10;
  constexpr int slots = 1 << slot_bits;
  wait_for_previous_kernel();
  if (!indexing.condition.holds()) return;
  if (Place == Pass::later && indexing.failed()) return;
  if (Place == Pass::last && indexing.report_failure()) return;

  __shared__ Offset owners[slots];
  __shared__ Word cache[words][slots];
  for (int slot = threadIdx.x; slot < slots; slot += scatter_threads) {
    owners[slot] = destinations <= slots ? slot : Indexing::invalid;
    for (int w = 0; w < words; ++w) cache[w][slot] = 0;
  }
  __syncthreads();

  struct Loaded {
    Offset destination;
    typename Accumulator::Entry entry;
  };
  grid_stride<Offset>(
      indexing.layout.count,
      [&](Offset at) {
        const Offset destination = indexing.destination(at);
        return Loaded{destination, Accumulator::encode(sources, at, destination)};
      },
      [&](Offset at, const Loaded& loaded) {
        const Offset destination = loaded.destination;
        if (Place == Pass::first && destination == Indexing::invalid) return indexing.note_bad(at);
        u32 slot = u32(destination);
        bool cached = true;
        if (destinations > slots) {
          slot = slot * 0x9e3779b1U >> (32 - slot_bits);  // Fibonacci hashing.
          const Offset owner = atomicCAS(&owners[slot], Indexing::invalid, destination);
          cached = owner == destination || owner == Indexing::invalid;
        }
#pragma unroll
        for (int w = 0; w < words; ++w) {
          const Word value = loaded.entry[w];
          if (value == 0) continue;
          if (cached) {
            accumulate_shared<Accumulator::adds>(&cache[w][slot], value);
          } else {
            accumulate_global<Accumulator::adds>(&table[w * destinations + destination], value);
          }
        }
      });

  __syncthreads();
  for (int slot = threadIdx.x; slot < slots; slot += scatter_threads) {
    for (int w = 0; w < words; ++w) {
      if (cache[w][slot] == 0) continue;
      accumulate_global<Accumulator::adds>(&table[w * destinations + owners[slot]], cache[w][slot]);
    }
  }
}

template <class Accumulator, class T, class Indexing>
__global__ void scatter_finalize(const __grid_constant__ Indexing indexing,
                                 const Sources<T> sources, const typename Accumulator::Word* table,
                                 i64 destinations, const T* data, T* output) {
  using Offset = typename Indexing::Offset;
  wait_for_previous_kernel();
  if (!indexing.condition.holds()) return;
  const bool failed = indexing.report_failure();
  grid_stride<Offset>(
      destinations,
      [&](Offset at) {
        typename Accumulator::Entry entry;
#pragma unroll
        for (int w = 0; w < Accumulator::words; ++w) entry[w] = table[w * destinations + at];
        const T result = Accumulator::finalize(sources, entry, at, data[at]);
        return failed ? data[at] : result;
      },
      [&](Offset at, T result) { output[at] = result; });
}
