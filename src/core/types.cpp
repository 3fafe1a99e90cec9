#include "core/types.hpp"

#include <bit>
#include <cmath>

namespace upsweep {
namespace {

constexpr std::array<std::string_view, all_dtypes.size()> dtype_names = {
    "float16", "bfloat16", "float32", "float64", "int8",   "int16", "int32",
    "int64",   "uint8",    "uint16",  "uint32",  "uint64", "bool"};

constexpr std::uint32_t float_infinity = 0x7f800000;

constexpr std::uint32_t shift_right_to_even(std::uint32_t value, std::uint32_t shift) {
  return (value + (1U << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift;
}

/// An inexact result gets an odd last bit, so that a second, coarser rounding is still correct.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (static_cast<double>(nearest) == value || std::isnan(value)) return nearest;
  auto bits = std::bit_cast<std::uint32_t>(nearest);
  if (std::abs(static_cast<double>(nearest)) > std::abs(value)) --bits;
  return std::bit_cast<float>(bits | 1);
}

}  // namespace

std::string_view name_of(DType type) noexcept {
  const auto index = static_cast<std::size_t>(type);
  return index < dtype_names.size() ? dtype_names[index] : "unknown";
}

Float16::Float16(float value) noexcept {
  const auto wide = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = wide & 0x7fffffff;
  const std::uint32_t exponent = magnitude >> 23;
  std::uint32_t narrow = 0;
  if (magnitude > float_infinity) {
    narrow = 0x7e00;
  } else if (exponent >= 127 + 16) {
    narrow = 0x7c00;
  } else if (exponent >= 127 - 14) {
    narrow = shift_right_to_even(magnitude - ((127 - 15) << 23), 13);
  } else if (exponent >= 127 - 25) {
    narrow = shift_right_to_even((magnitude & 0x7fffff) | 0x800000, 126 - exponent);
  }
  bits = static_cast<std::uint16_t>(((wide >> 16) & 0x8000) | narrow);
}

Float16::operator float() const noexcept {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t magnitude = bits & 0x7fffU;
  std::uint32_t wide = (magnitude << 13) + ((127 - 15) << 23);
  if (magnitude >= 0x7c00) wide |= float_infinity;
  if (magnitude < 0x400) {
    wide = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  }
  return std::bit_cast<float>(sign | wide);
}

BFloat16::BFloat16(float value) noexcept {
  const auto wide = std::bit_cast<std::uint32_t>(value);
  bits = static_cast<std::uint16_t>(std::isnan(value) ? (wide >> 16) | 0x40
                                                      : shift_right_to_even(wide, 16));
}

BFloat16::operator float() const noexcept {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16);
}

template <Floating T>
T round_to(double value) {
  if constexpr (Half<T>) {
    return T(round_to_odd(value));
  } else {
    return static_cast<T>(value);
  }
}

template Float16 round_to<Float16>(double);
template BFloat16 round_to<BFloat16>(double);
template float round_to<float>(double);
template double round_to<double>(double);

double element_as_double(DType type, const void* data, std::int64_t index) {
  return visit_dtype(type, [&]<class T>(T) {
    return static_cast<double>(static_cast<Widened<T>>(static_cast<const T*>(data)[index]));
  });
}

}  // namespace upsweep
