#pragma once

#include "common/numbers.cuh"

/// As in ops/problem.hpp: memory holds `channels` values, each of which stands for `run` elements
/// in a row. A dense operand has no channels.
struct Broadcast {
  /// In memory, of the element at that position of the whole operand.
  template <class Offset>
  Offset position(Offset at) const {
    // Divisions are slow, and all threads branch alike.
    if (channels <= 1) return channels == 0 ? at : 0;
    return (run == 1 ? at : at / Offset(run)) % Offset(channels);
  }

  i64 channels;
  i64 run;
};
