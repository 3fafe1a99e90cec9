#pragma once

// The aggregations of ops/aggregation.hpp that no rule gives. Each makes a few passes over the
// updates. A pass is an accumulator with words of its own in one table, and may read those of the
// passes before it. Integer atomics fill them, so the order of the updates changes nothing.
//
// Each sum is of terms that an earlier pass has brought into [0, 1], and that add up to 1/2 or
// more, if to anything. So one scale holds them all in fixed point.

#include "scatter/accumulators.cuh"

/// What the passes read. The table is [words, destinations], and starts as zeros.
template <class T>
struct PassSources {
  u64& word(int number, u64 destination) const {
    return table[number * destinations + destination];
  }

  /// Of `Count` words, from the `First` on.
  template <int First, int Count>
  double sum(u64 destination) const {
    Vector<u64, Count> words;
#pragma unroll
    for (int w = 0; w < Count; ++w) words[w] = word(First + w, destination);
    return from_fixed_point(words, int(precision)) * power_of_two<double>(-int(precision));
  }

  template <int Count, class Float>
  Vector<u64, Count> term(Float fraction) const {
    return to_fixed_point<Count>(fraction * power_of_two<Float>(int(precision)), int(precision));
  }

  const T* updates;
  u64* table;
  i64 destinations;
  i64 precision;  ///< As in `Sources`.
};

template <class T, int First, int Count, bool Adds>
using Pass = BasicAccumulator<T, u64, Adds, Count, PassSources<T>, First>;

/// The key of the greatest update, and if there are two words, that of the least.
template <class T, int Count>
struct Bounds : Pass<T, 0, Count, false> {
  using Float = Widened<T>;
  using Bounds::BasicAccumulator::BasicAccumulator;

  Vector<u64, Count> encode(T update, u64, u64) const {
    Vector<u64, Count> keys{{Maximum<Float>::key_of(Float(update))}};
    if constexpr (Count > 1) keys[1] = Minimum<Float>::key_of(Float(update));
    return keys;
  }

  /// NaN for a destination that has had no update, or a NaN.
  template <bool Least>
  static Float found(const PassSources<T>& from, u64 destination) {
    const auto key = Bits<Float>(from.word(Least ? 1 : 0, destination));
    return Extremum<Float, Least>::template finish<Float>(key, 1);
  }
};

/// `Rule` is a `FirstWithinLimit`. With `Packed`, a key and a position share one word.
template <class T, class Rule, bool Packed>
struct FirstExtremum {
  using Value = decltype(Rule::limit());
  static constexpr bool for_each_update = false;
  static constexpr int words = Packed ? 1 : 2;

  /// Data may lie beyond the type's finite limit, so the passes leave out nothing but NaN.
  static bool counts(T update) {
    if constexpr (is_float<Value>) return !is_nan(Value(update));
    return true;
  }
  static u64 key_of(T update) { return Rule::Best::lift(update, 0).key; }

  struct First : Pass<T, 0, 1, false> {
    using First::BasicAccumulator::BasicAccumulator;
    Vector<u64, 1> encode(T update, u64 position, u64) const {
      if (!counts(update)) return {};
      return {{Packed ? key_of(update) << 32 | ~u32(position) : key_of(update)}};
    }
  };
  struct Second : Pass<T, 1, 1, false> {
    using Second::BasicAccumulator::BasicAccumulator;
    Vector<u64, 1> encode(T update, u64 position, u64 destination) const {
      const bool ties = key_of(update) == this->from.word(0, destination);
      return {{ties && counts(update) ? ~position : 0}};
    }
  };

  template <class Indexing>
  void write(const Indexing& indexing, const PassSources<T>& from, u64 destination, u64 at) const {
    using Offset = typename Indexing::Offset;
    const u64 word = from.word(words - 1, destination);
    const auto position = Offset(Packed ? ~u32(word) : ~word);
    const T start = Indexing::has_data ? data[at] : T{};
    const T best = word != 0 ? from.updates[indexing.source(position)] : start;
    const bool wins =
        word != 0 && Rule::beats(best, Indexing::has_data ? Value(start) : Rule::limit());
    values[at] = wins ? best : start;
    positions[at] = wins ? indexing.locate(position).step : indexing.length();
  }

  const T* data;
  T* values;
  i64* positions;
};

enum class Normalizes : u8 { softmax, log_softmax, log_sum_exp };

/// The greatest update, and then the sum of the exponentials relative to it, in `Count` words.
template <class T, int Count, Normalizes Result>
struct Exponentials {
  using Float = Widened<T>;
  static constexpr bool for_each_update = Result != Normalizes::log_sum_exp;
  static constexpr int words = 1 + Count;

  using First = Bounds<T, 1>;
  struct Second : Pass<T, 1, Count, true> {
    using Second::BasicAccumulator::BasicAccumulator;
    Vector<u64, Count> encode(T update, u64, u64 destination) const {
      const Float greatest = First::template found<false>(this->from, destination);
      return this->from.template term<Count>(is_finite(greatest) ? exp(Float(update) - greatest)
                                                                 : Float(0));
    }
  };

  /// For an update.
  T result(const PassSources<T>& from, u64 destination, T update) const {
    const Float greatest = First::template found<false>(from, destination);
    if (!is_finite(greatest)) {
      const bool is_log_of_zero = Result == Normalizes::log_softmax && greatest < 0;
      return T(is_log_of_zero ? greatest - log(epsilon.value) : not_a_number<Float>());
    }
    const Float shifted = Float(update) - greatest;
    const auto sum = Float(from.template sum<1, Count>(destination));
    return T(Result == Normalizes::softmax ? exp(shifted) / sum
                                           : shifted - log(sum + epsilon.value));
  }

  /// torch_scatter gives 0 in place of NaN and of an empty sum, and no infinity.
  template <class Indexing>
  void write(const Indexing&, const PassSources<T>& from, u64 destination, u64 at) const {
    const Float greatest = First::template found<false>(from, destination);
    const Float total =
        log(Float(from.template sum<1, Count>(destination)) + epsilon.value) + greatest;
    const bool is_zero = is_nan(total) || greatest == -infinity<Float>();
    output[at] = T(is_zero ? 0 : lesser(total, greatest_element<T>()));
  }

  T* output;
  Padded<Float> epsilon;
};

/// The two-pass standard deviation, of the updates as fractions of their range.
template <class T, int Count, bool IsSample>
struct Deviation {
  /// Terms are rounded to this, so that most of them leave a sum's second word alone.
  using Float = Widened<T>;
  static constexpr bool for_each_update = false;
  static constexpr int words = 3 + 2 * Count;

  using First = Bounds<T, 2>;
  /// The count, and the sum.
  struct Second : Pass<T, 2, 1 + Count, true> {
    using Second::BasicAccumulator::BasicAccumulator;
    Vector<u64, 1 + Count> encode(T update, u64, u64 destination) const {
      const auto own = Float(fraction(this->from, destination, update));
      return counted(this->from.template term<Count>(own));
    }
  };
  struct Third : Pass<T, 3 + Count, Count, true> {
    using Third::BasicAccumulator::BasicAccumulator;
    Vector<u64, Count> encode(T update, u64, u64 destination) const {
      const PassSources<T>& from = this->from;
      const double mean =
          from.template sum<3, Count>(destination) / double(from.word(2, destination));
      const double deviation = fraction(from, destination, update) - mean;
      return from.template term<Count>(Float(deviation * deviation));
    }
  };

  template <class Indexing>
  void write(const Indexing&, const PassSources<T>& from, u64 destination, u64 at) const {
    const i64 count = i64(from.word(2, destination));
    // torch_scatter adds this to its divisor. _aggregations.py has it as `VARIANCE_EPSILON`.
    const double divisor = double(greater<i64>(count - (IsSample ? 1 : 0), 1)) + 1e-6;
    const double squares = from.template sum<3 + Count, Count>(destination);
    const double deviation = count > 0 ? range(from, destination) * sqrt(squares / divisor) : 0;
    output[at] = T(Float(deviation));
  }

  T* output;

 private:
  static double range(const PassSources<T>& from, u64 destination) {
    return double(First::template found<false>(from, destination)) -
           double(First::template found<true>(from, destination));
  }

  /// 0 if the range is not finite, which makes the result NaN.
  static double fraction(const PassSources<T>& from, u64 destination, T update) {
    const double width = range(from, destination);
    const double least = First::template found<true>(from, destination);
    return width > 0 && is_finite(width) ? (double(Float(update)) - least) / width : 0;
  }
};
