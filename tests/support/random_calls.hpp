#pragma once

// Calls of any operator, type, setting and layout, with no back end's tiles or gates in mind.

#include "support/trial.hpp"

namespace upsweep::testing {

/// What decides a call's arithmetic. A GPU compiles anew for each, so many calls share one.
struct CallKind {
  ops::OperatorId id;
  DType type;
  ops::Settings settings{};
  DType index_type = DType::int32;
  bool in_place = false;
  bool has_offsets = false;
};

/// Any that the back end supports.
CallKind random_kind(Random& random, Backend backend);

/// A call whose largest input has about `elements`, or now and then none.
Trial random_call(Random& random, CallKind kind, std::int64_t elements, Values values);

/// Lengths that are equal, random, mostly zero, drawn from a power law, or short beside a long one.
std::vector<std::int64_t> random_offsets(Random& random, std::int64_t length);

/// The same call on the same values, with its inputs permuted in memory or spread out with gaps.
Trial with_other_strides(Random& random, Trial trial);

/// The same, with a first input that is a slice of a larger row-major tensor.
Trial with_sliced_input(Random& random, Trial trial);

/// The call with the first elements of that input in `shape`, to be broadcast; and the same with
/// them written out.
std::pair<Trial, Trial> with_repeating(const Trial& trial, std::size_t input, const Shape& shape);

}  // namespace upsweep::testing
