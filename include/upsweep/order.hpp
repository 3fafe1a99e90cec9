#pragma once

#include <cstdint>

namespace upsweep {

/// How floating-point operations may be grouped. See docs/numerics.md.
enum class Order : std::uint8_t {
  /// A fixed tree: fast, and accurate at any length. Sums have the same bits on every device.
  parallel,
  /// The bits of a plain left-to-right loop, on every device.
  serial,
};

}  // namespace upsweep
