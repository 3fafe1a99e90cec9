#pragma once

// How updates become integers that can be added, or compared, in any order with the same result.
// Each destination has words in a table that starts as zeros. An accumulator has
//
//   Word, words, adds            a destination's words, and whether they add or take the maximum
//   words_in_use()               those of them that may be other than 0
//   encode(x, position, where)   what an update brings to them
//   needs_data(word)             whether the result depends on the data, given the first word
//   finalize(entry, where, x)    the result, from them and the data's element

#include "common/broadcast.cuh"
#include "rules/rules.cuh"

/// What accumulators read. All but the first three are for float sums.
template <class T>
struct Sources {
  const T* updates;
  Broadcast broadcast;
  /// As in `CallContext`. The result then depends on whether a destination has had an update. A sum
  /// with a common scale cannot tell, so the planner gives such a call none.
  i64 excludes_data;
  const u32* exponents;  ///< The table of `Exponents`.
  /// As in `ScatterStatus`. Null where it was not worth a pass to find.
  const u32* exponent_range;
  i64 precision;     ///< The bits that a term may fill in each word.
  i64 significand;   ///< The bits of an update.
  i64 words_needed;  ///< With a scale for each destination.
};

/// Its words may follow those of other accumulators in a table, from `First` on.
template <class T, class WordType, bool Adds, int Count = 1, class Read = Sources<T>, int First = 0>
struct BasicAccumulator {
  using From = Read;
  using Word = WordType;
  using Entry = Vector<Word, Count>;
  static constexpr int words = Count;
  static constexpr int first_word = First;
  static constexpr bool adds = Adds;

  explicit BasicAccumulator(const From& sources) : from(sources) {}
  static bool needs_data(Word) { return true; }
  int words_in_use() const { return Count; }
  static void merge(Entry& into, const Entry& more) {
#pragma unroll
    for (int w = 0; w < Count; ++w) into[w] = Adds ? into[w] + more[w] : greater(into[w], more[w]);
  }

  From from;
};

template <class Accumulator, class Word>
void accumulate_shared(Word* word, Word value) {
  if (value == 0) return;
  if constexpr (!Accumulator::adds) {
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

template <class T>
struct IntegerSum : BasicAccumulator<T, Bits<T>, true> {
  using IntegerSum::BasicAccumulator::BasicAccumulator;
  using Entry = Vector<Bits<T>, 1>;

  Entry encode(T update, u64, u64) const { return {{Bits<T>(update)}}; }
  T finalize(Entry sum, u64, T data) const { return T(Bits<T>(data) + sum[0]); }
};

template <class T, class Rule>
struct GreatestKey : BasicAccumulator<T, typename Rule::Total, false> {
  using GreatestKey::BasicAccumulator::BasicAccumulator;
  using Entry = Vector<typename Rule::Total, 1>;
  using Term = typename Rule::Term;

  Entry encode(T update, u64, u64) const { return {{Rule::key_of(Term(update))}}; }
  T finalize(Entry key, u64, T data) const {
    if (key[0] == 0) return data;
    return Rule::template finish<T>(
        this->from.excludes_data != 0 ? key[0] : Rule::step(key[0], Term(data)), 1);
  }
};

/// The position of the last update, counted from 1. If the update itself fits in the low half of
/// the word, it rides along there, which saves a gather.
template <class T, class Offset>
struct LastUpdate : BasicAccumulator<T, u64, false> {
  using LastUpdate::BasicAccumulator::BasicAccumulator;
  using Entry = Vector<u64, 1>;
  static constexpr bool holds_update = sizeof(T) <= 4 && sizeof(Offset) == 4;

  static bool needs_data(u64 last) { return last == 0; }
  Entry encode(T update, u64 position, u64) const {
    return {{holds_update ? (position + 1) << 32 | update : position + 1}};
  }
  T finalize(Entry last, u64, T data) const {
    if (last[0] == 0) return data;
    if (holds_update) return T(last[0]);
    return this->from.updates[this->from.broadcast.position(last[0] - 1)];
  }
};

/// The first word is `scaled` rounded to a whole number. Each further one, of up to `words`, takes
/// what the one before it rounds off, times 2^`precision`.
template <int Count, class Float>
Vector<u64, Count> to_fixed_point(Float scaled, int precision, int words = Count) {
  Vector<u64, Count> entry{};
#pragma unroll
  for (int w = 0; w < Count; ++w) {
    const Float whole = rint(scaled);
    entry[w] = u64(i64(whole));
    if (w + 1 == words || scaled == whole) break;
    scaled = (scaled - whole) * power_of_two<Float>(precision);
  }
  return entry;
}

template <int Count>
double from_fixed_point(const Vector<u64, Count>& entry, int precision) {
  double sum = 0;
#pragma unroll
  for (int w = Count - 1; w >= 0; --w)
    sum = double(i64(entry[w])) + sum * power_of_two<double>(-precision);
  return sum;
}

/// Those words, after one that counts updates.
template <int Count>
Vector<u64, Count + 1> counted(const Vector<u64, Count>& words) {
  Vector<u64, Count + 1> entry{{1}};
#pragma unroll
  for (int w = 0; w < Count; ++w) entry[w + 1] = words[w];
  return entry;
}

/// A float sum is kept in fixed point. If the updates' exponents are close enough together, one
/// scale holds them all exactly. Otherwise each destination gets the scale of its own largest
/// update.
template <class Float>
struct CommonScale {
  // A scale is named by a code: one of these, or 2 more than the largest update's exponent field.
  static constexpr u32 untouched = 0;
  static constexpr u32 all_zero = 1;
  static constexpr u32 not_finite = FloatFormat<Float>::special + 2;

  template <class T>
  explicit CommonScale(const Sources<T>& from) : words(int(from.words_needed)) {
    if (from.exponent_range == nullptr) return;
    const u32 greatest = from.exponent_range[0];
    const i64 bits = greatest - lesser(~from.exponent_range[1], greatest) + from.significand;
    if (greatest + 2 == not_finite || bits > 2 * from.precision) return;
    code = greatest + 2;
    words = bits > from.precision ? 2 : 1;
  }
  bool exists() const { return code != untouched; }

  u32 code = untouched;
  int words;
};

/// The first pass of a float sum that has no common scale: the code of each destination's own.
template <class T, class Float>
struct Exponents : BasicAccumulator<T, u32, false> {
  using Exponents::BasicAccumulator::BasicAccumulator;

  int words_in_use() const { return CommonScale<Float>(this->from).exists() ? 0 : 1; }
  Vector<u32, 1> encode(T update, u64, u64) const {
    const Float x = Float(update);
    return {{x == 0 ? CommonScale<Float>::all_zero : u32(exponent_field(x) + 2)}};
  }
};

/// Where a destination's updates are all zero, or not all finite, its words only have to tell which
/// signs occur.
template <class T, class Float, int Count>
class FixedPointSum : public BasicAccumulator<T, u64, true, Count> {
  using Scale = CommonScale<Float>;

 public:
  using Entry = Vector<u64, Count>;
  using FirstPass = Exponents<T, Float>;

  explicit FixedPointSum(const Sources<T>& sources)
      : FixedPointSum::BasicAccumulator(sources), common_(sources) {}

  int words_in_use() const { return lesser(common_.words, Count); }

  Entry encode(T update, u64, u64 destination) const {
    const Float x = Float(update);
    if (common_.exists()) return fixed_point(x, common_.code);
    const u32 code = this->from.exponents[destination];
    Entry entry = fixed_point(x, code);
    // Two counts: of +inf or NaN, and of -inf or NaN. Sums of one word are short enough to share
    // it.
    if (code == Scale::not_finite) {
      const u64 falls = !(x > -infinity<Float>());
      entry = {{!(x < infinity<Float>())}};
      if (words_in_use() == 1) {
        entry[0] |= falls << 32;
      } else {
        entry[second] = falls;
      }
    }
    if (code == Scale::all_zero) entry = {{bit_cast<Bits<Float>>(x) == 0}};
    return entry;
  }

  T finalize(Entry entry, u64 destination, T data) const {
    if (code_of(destination) == Scale::untouched) return data;
    // It may be untouched, and is not -0, so this is right in either case.
    if (common_.exists() && unscaled(entry) == 0) return data;
    return T(Float(total(entry, destination, data)));
  }

  /// Of a destination that has had an update, times 2^`exponent`.
  double total(Entry entry, u64 destination, T data, int exponent = 0) const {
    const u32 code = code_of(destination);
    double sum = scale(unscaled(entry), exponent - shift_of(code));
    if (code == Scale::all_zero) sum = entry[0] != 0 ? 0.0 : -0.0;
    if (code == Scale::not_finite) {
      const u64 rises = words_in_use() == 1 ? u32(entry[0]) : entry[0];
      const u64 falls = words_in_use() == 1 ? entry[0] >> 32 : entry[second];
      sum = (rises != 0 ? infinity<double>() : 0.0) - (falls != 0 ? infinity<double>() : 0.0);
    }
    const double own = this->from.excludes_data != 0 ? 0 : double(Float(data));
    return own * power_of_two<double>(exponent) + sum;
  }

 private:
  static constexpr int second = Count > 1 ? 1 : 0;

  int precision() const { return int(this->from.precision); }
  /// The power of two that takes every update of that code to below 2^precision.
  int shift_of(u32 code) const { return precision() + 1 + FloatFormat<Float>::bias - int(code); }

  u32 code_of(u64 destination) const {
    return common_.exists() ? common_.code : this->from.exponents[destination];
  }

  double unscaled(Entry entry) const { return from_fixed_point(entry, precision()); }

  Entry fixed_point(Float x, u32 code) const {
    return to_fixed_point<Count>(scale(x, shift_of(code)), precision(), common_.words);
  }

  Scale common_;
};

/// The first word counts the updates, and `Count` more hold their sum.
template <class T, class Float, int Count>
class FixedPointMean : public BasicAccumulator<T, u64, true, Count + 1> {
  using Sum = FixedPointSum<T, Float, Count>;

 public:
  using Entry = Vector<u64, Count + 1>;
  using FirstPass = typename Sum::FirstPass;

  explicit FixedPointMean(const Sources<T>& sources)
      : FixedPointMean::BasicAccumulator(sources), sum_(sources) {}

  int words_in_use() const { return 1 + sum_.words_in_use(); }

  Entry encode(T update, u64 position, u64 destination) const {
    return counted(sum_.encode(update, position, destination));
  }

  T finalize(Entry entry, u64 destination, T data) const {
    if (entry[0] == 0) return data;
    typename Sum::Entry part;
#pragma unroll
    for (int w = 0; w < Count; ++w) part[w] = entry[w + 1];
    const double terms = double(entry[0] + 1 - this->from.excludes_data);
    const double total = sum_.total(part, destination, data);
    if (sizeof(Float) < 8 || is_finite(total)) return T(Float(total / terms));
    // A mean may fit float64 though its sum does not.
    constexpr int room = 64;
    const double scaled = sum_.total(part, destination, data, -room) / terms;
    const double limit = greatest_finite<double>();
    return T(Float(is_finite(scaled) ? clamp(scale(scaled, room), -limit, limit) : scaled));
  }

 private:
  Sum sum_;
};
