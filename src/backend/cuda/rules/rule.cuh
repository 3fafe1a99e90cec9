#pragma once

// A rule says how elements combine. Kernels are templates over it. Every rule has
//
//   Term, Total              an element, widened; and what any number of them come to
//   identity()               the total of no terms
//   finish<Out>(total, n)    the result for n terms
//
// A rule for kernels that fold from left to right has
//
//   step(total, term)
//
// A rule for kernels that build a pairwise tree has
//
//   neutral()                a term that changes no total, for padding
//   leaf(terms)              the total of `leaf_size` terms
//   combine(left, right)
//
// Leaves have one size everywhere, so a total depends on its terms and on nothing else.

#include "common/numbers.cuh"

/// The defaults.
struct BasicRule {
  static constexpr bool commutes = true;
  /// A step of LinearScan has two operands.
  static constexpr bool has_coefficient = false;
  /// Its terms come from `lift(element, position)`, and it has `best_of_first`.
  static constexpr bool takes_positions = false;
};

template <class Rule, class Element>
typename Rule::Term term_at(Element element, i64 position) {
  if constexpr (Rule::takes_positions) {
    return Rule::lift(element, position);
  } else {
    return typename Rule::Term(element);
  }
}

/// The planner sizes scratch for totals, so it names each rule through this check.
template <class Rule, int TotalBytes>
  requires(sizeof(typename Rule::Total) == TotalBytes)
using Sized = Rule;

/// The pairwise tree of `value(First)` to `value(First + Count - 1)`.
template <int Count, int First = 0, class Value, class Combine>
auto pairwise(const Value& value, const Combine& combine) {
  if constexpr (Count == 1) {
    return value(First);
  } else {
    return combine(pairwise<Count / 2, First>(value, combine),
                   pairwise<Count / 2, First + Count / 2>(value, combine));
  }
}

template <class Rule, int Count, class Value>
typename Rule::Total pairwise_total(const Value& value) {
  return pairwise<Count>(value, [](const auto& a, const auto& b) { return Rule::combine(a, b); });
}

template <int Count, class Value>
auto pairwise_sum(const Value& value) {
  return pairwise<Count>(value, [](auto a, auto b) { return a + b; });
}

/// The total of a power of two of terms.
template <class Rule, int Count>
typename Rule::Total total_of(const typename Rule::Term (&terms)[Count]) {
  return pairwise_total<Rule, (Count + leaf_size - 1) / leaf_size>([&](int leaf) {
    typename Rule::Term part[leaf_size];
#pragma unroll
    for (int i = 0; i < leaf_size; ++i) {
      part[i] = i < Count ? terms[(leaf * leaf_size + i) % Count] : Rule::neutral();
    }
    return Rule::leaf(part);
  });
}

/// The total of a chunk's first `count` elements, which lie side by side from `position` on.
template <class Rule, class Element, int Items>
typename Rule::Total total_of_first(const Element (&elements)[Items], int count, i64 position) {
  if constexpr (Rule::takes_positions) {
    return Rule::best_of_first(elements, count, position);
  } else {
    typename Rule::Term terms[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) terms[i] = typename Rule::Term(elements[i]);
    // The branch saves a select for each term, but with bfloat16 it makes registers spill.
    if (is_same<Element, BFloat> || count < Items) {
#pragma unroll
      for (int i = 1; i < Items; ++i) terms[i] = i < count ? terms[i] : Rule::neutral();
    }
    return total_of<Rule>(terms);
  }
}

template <class Rule, class Element>
typename Rule::Total total_of_one(Element element) {
  const typename Rule::Term terms[] = {typename Rule::Term(element)};
  return total_of<Rule>(terms);
}

/// For later passes, whose terms are the totals of an earlier one.
template <class Rule>
struct OfTotals : Rule {
  using Total = typename Rule::Total;
  using Term = Total;
  static constexpr bool takes_positions = false;

  static Term neutral() { return Rule::identity(); }
  static Total leaf(const Term (&totals)[leaf_size]) {
    return pairwise_total<Rule, leaf_size>([&](int i) { return totals[i]; });
  }
};

// What a sum makes of each element, and of its total: as in ops/rules.hpp.
enum class TermOf : u8 { value, magnitude, square };
enum class Finish : u8 { none, divide_by_count, square_root, logarithm };
