#pragma once

#include <cstdint>

namespace upsweep {

/// How a scatter's update meets its destination, or how a segment is reduced. With `none`, the last
/// update to a position wins. `sum` and `prod` are other names for ONNX's `add` and `mul`.
enum class Reduction : std::uint8_t { none, add, mul, max, min, mean, sum, prod, logsumexp };

}  // namespace upsweep
