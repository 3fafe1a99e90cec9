#pragma once

// Which of accumulators.cuh a scatter gets.

#include "backend/cuda/scatter/indexing.hpp"

namespace upsweep::cuda {

/// A mean is one too.
inline bool is_float_sum(const ops::ScatterProblem& p) {
  return ops::traits_of(p.rule).combine == ops::Combine::add && is_float(p.type);
}

/// The words in which a float sum counts a destination's updates.
inline std::int64_t count_words(const ops::ScatterProblem& p) {
  return p.rule == ops::Rule::mean ? 1 : 0;
}

/// The bits that one term may fill, so that `terms` of them fit in 63.
std::int64_t term_precision(std::int64_t terms);

/// The words of a float sum in fixed point.
std::int64_t fixed_point_words(DType type, std::int64_t terms);

/// Whether integer atomics can give the result.
bool has_accumulator(const ops::ScatterProblem& problem);

/// The first parameters of `Exponents` and `FixedPointSum`.
std::string float_types(const Scatter& scatter);

struct Accumulator {
  /// For destinations that get at most `most_terms` updates each. A float sum has the words that it
  /// needs with a scale for each destination, and at least `least_words`.
  Accumulator(const Scatter& scatter, std::int64_t most_terms, std::int64_t least_words = 1);

  /// As `Sources` in accumulators.cuh.
  Arguments sources(Word exponents = {}, Word range = {}) const {
    return {ops::Role::updates, broadcast,   std::int64_t{excludes_data},
            exponents,          range,       precision,
            significand,        words_needed};
  }
  /// What a destination takes with a float sum's exponent.
  std::int64_t entry_bytes() const { return bytes + (words_needed > 0 ? 4 : 0); }

  std::string name;
  /// Of a destination's words.
  std::int64_t bytes = 0;
  ops::Broadcast broadcast;
  bool excludes_data;
  std::int64_t precision = 0;
  std::int64_t significand = 0;
  std::int64_t words_needed = 0;
};

}  // namespace upsweep::cuda
