#pragma once

// The elements that a case or workload describes.

#include <cstdint>
#include <vector>

#include "formats/number.hpp"

namespace upsweep::formats {

struct Fill {
  enum class Kind : std::uint8_t {
    values,
    cycle,
    linspace,
    wave,
    // Random. Each element is a hash of the seed and its position, so threads change nothing.
    uniform,
    normal,
    randint,
    sign,
    permutation,
    randint_rows,
    zipf_rows,
    hot_rows,
    sorted_rows,
    // Offsets from 0 to `max`.
    uniform_offsets,
    power_law_offsets,
    hot_offsets,
  };

  Kind kind = Kind::values;
  std::vector<Number> values{};
  double start = 0;
  double end = 0;
  double offset = 0;
  double scale = 1;
  double sin_step = 0;
  double cos_step = 0;
  std::int64_t min = 0;
  std::int64_t max = 1;   ///< Not included.
  std::int64_t axis = 0;  ///< A permutation shuffles each sequence along this axis.
  std::uint64_t seed = 0;

  /// True if a smaller tensor of any shape gets the first elements of a larger one.
  bool ignores_shape() const {
    return kind != Kind::values && kind != Kind::linspace && kind < Kind::permutation;
  }
  friend bool operator==(const Fill&, const Fill&) = default;
};

struct TensorSpec {
  DType dtype = DType::float32;
  Shape shape{};
  Fill fill{};
  /// If there are any, `fill` describes the memory from the first element to the last, as one axis.
  Strides strides{};

  /// The dense tensor that holds its memory.
  TensorSpec in_memory() const;
};

/// Makes the tensor, on all cores if it is large.
Array generate(const TensorSpec& spec);

/// 64 random bits: number `counter` of the stream `seed` (SplitMix64).
constexpr std::uint64_t random_bits(std::uint64_t seed, std::uint64_t counter) {
  std::uint64_t z = seed * 0xd1342543de82ef95 + (counter + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

/// From 0 to below 1.
constexpr double unit_interval(std::uint64_t bits) {
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11)) * 0x1p-53;
}

}  // namespace upsweep::formats
