#pragma once

// Rules that pick one of their terms.

#include "rules/rule.cuh"

/// A minimum or a maximum, as the maximum of unsigned keys. NaN has the greatest key, and -0 lies
/// below +0. Atomics can use the keys too: 0 never wins over a term.
template <class Value, bool Least>
struct Extremum : BasicRule {
  using Term = Value;
  using Total = Bits<Value>;

  static Total key_of(Value x) {
    Total key = bit_cast<Total>(x);
    if constexpr (is_float<Value>) {
      if (is_nan(x)) return ~Total{0};
      key ^= (key & sign) != 0 ? ~Total{0} : sign;
    } else if constexpr (is_signed<Value>) {
      key ^= sign;
    }
    return Least ? ~key : key;
  }

  static Term neutral() {
    if constexpr (is_float<Value>) {
      return Least ? infinity<Value>() : -infinity<Value>();
    } else {
      return Least ? greatest_integer<Value> : least_integer<Value>;
    }
  }
  static Total identity() { return key_of(neutral()); }
  static Total step(Total total, Term x) { return combine(total, key_of(x)); }
  static Total combine(Total left, Total right) { return greater(left, right); }
  static Total leaf(const Term (&x)[leaf_size]) {
    return pairwise_total<Extremum, leaf_size>([&](int i) { return key_of(x[i]); });
  }

  template <class Out>
  static Out finish(Total key, i64) {
    if (Least) key = ~key;
    if constexpr (is_float<Value>) {
      return Out(bit_cast<Value>(key ^ ((key & sign) != 0 ? sign : ~Total{0})));
    } else {
      // The identity may lie beyond the range of a narrow type.
      return saturate<Out>(bit_cast<Value>(is_signed<Value> ? key ^ sign : key));
    }
  }

 private:
  static constexpr Total sign = Total{1} << (8 * sizeof(Value) - 1);
};

template <class Value>
using Minimum = Extremum<Value, true>;
template <class Value>
using Maximum = Extremum<Value, false>;

/// The position of the least or the greatest term. Of equal ones, that is the `Last` along the
/// axis, or else the first. A `Word` holds any key, and any position.
template <class Value, bool Least, bool Last, class Word>
struct BestPosition : BasicRule {
  static constexpr bool takes_positions = true;
  /// The greatest key wins, and then the greatest rank. A rank of 0 stands for no term.
  struct Total {
    Word key;
    Word rank;
  };
  using Term = Total;

  template <class Element>
  static Term lift(Element element, i64 position) {
    // Adding 0 turns -0 into +0.
    return {Extremum<Value, Least>::key_of(Value(element) + Value(0)),
            Last ? Word(position) + 1 : ~Word(position)};
  }
  /// Compares the values themselves, which takes half the instructions that keys would.
  template <class Element, int Items>
  static Total best_of_first(const Element (&elements)[Items], int count, i64 position) {
    Value best = Value(elements[0]);
    int at = 0;
#pragma unroll
    for (int i = 1; i < Items; ++i) {
      const Value x = Value(elements[i]);
      // NaN wins, and fails every comparison.
      // NOLINTBEGIN(misc-redundant-expression)
      const bool wins = Last ? (Least ? x <= best : x >= best) | (x != x)
                             : !(Least ? x >= best : x <= best) & (best == best);
      // NOLINTEND(misc-redundant-expression)
      best = (wins & (i < count)) ? x : best;
      at = (wins & (i < count)) ? i : at;
    }
    return lift(best, position + at);
  }
  static Term neutral() { return {0, 0}; }
  static Total identity() { return {0, 0}; }
  static Total step(Total total, Term x) { return combine(total, x); }
  static Total combine(Total a, Total b) {
    const bool b_wins = (b.key > a.key) | ((b.key == a.key) & (b.rank > a.rank));
    return {greater(a.key, b.key), b_wins ? b.rank : a.rank};
  }
  static Total leaf(const Term (&x)[leaf_size]) {
    return pairwise_total<BestPosition, leaf_size>([&](int i) { return x[i]; });
  }

  template <class Out>
  static Out finish(Total total, i64) {
    return Out(Last || total.rank == 0 ? i64(total.rank) - 1 : i64(~total.rank));
  }
};

/// The position for `Aggregation::extremum`, in a reduction of elements of type `T`. One that does
/// not count stands as the limit.
template <class T, class Value, bool Least, class Word>
struct FirstWithinLimit : BestPosition<Value, Least, false, Word> {
  using Best = BestPosition<Value, Least, false, Word>;

  static Value limit() {
    if constexpr (Least) {
      return greatest_element<T>();
    } else if constexpr (is_float<Value>) {
      return -greatest_element<T>();
    } else {
      return least_integer<T>;
    }
  }
  static bool beats(T element, Value bound) {
    return Least ? Value(element) < bound : Value(element) > bound;
  }
  static bool counts(T element) { return beats(element, limit()); }

  static typename Best::Term lift(T element, i64 position) {
    return Best::lift(limited(element), position);
  }
  template <int Items>
  static typename Best::Total best_of_first(const T (&elements)[Items], int count, i64 position) {
    Value values[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) values[i] = limited(elements[i]);
    return Best::best_of_first(values, count, position);
  }

 private:
  static Value limited(T element) { return counts(element) ? Value(element) : limit(); }
};

/// The later term replaces the earlier. Elements of any type come as unsigned integers, so that
/// they keep their bits.
template <class Word>
struct Last : BasicRule {
  using Term = Word;
  using Total = Word;

  static Total identity() { return 0; }
  static Total step(Total, Term x) { return x; }
  template <class Out>
  static Out finish(Total total, i64) {
    return Out(total);
  }
};
