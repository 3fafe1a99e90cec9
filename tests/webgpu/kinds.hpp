#pragma once

// What the tests of variants and of segments both draw.

#include "support/trial.hpp"

namespace upsweep::testing {

struct Kind {
  ops::OperatorId id;
  DType type;
  ops::Settings settings{};
};

inline Values draw_values(Random& random) {
  return pick(random, {Values::plain, Values::plain, Values::full_range, Values::special});
}

}  // namespace upsweep::testing
