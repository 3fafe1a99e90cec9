#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "upsweep/export.hpp"

namespace upsweep {

enum class DType : std::uint8_t {
  float16,
  bfloat16,
  float32,
  float64,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  boolean,  ///< One byte, 0 or 1.
};

/// Bytes in one element.
constexpr std::size_t size_of(DType type) noexcept {
  switch (type) {
    case DType::float64:
    case DType::int64:
    case DType::uint64: return 8;
    case DType::float32:
    case DType::int32:
    case DType::uint32: return 4;
    case DType::float16:
    case DType::bfloat16:
    case DType::int16:
    case DType::uint16: return 2;
    default: return 1;
  }
}

/// NumPy's name for the type: "float32", "bool".
UPSWEEP_API std::string_view name_of(DType type) noexcept;

/// An IEEE binary16 value, for storage. Conversion rounds to nearest, ties to even.
struct Float16 {
  Float16() = default;
  UPSWEEP_API explicit Float16(float value) noexcept;
  UPSWEEP_API explicit operator float() const noexcept;

  std::uint16_t bits;
};

/// The upper half of a float32, for storage. Conversion rounds to nearest, ties to even.
struct BFloat16 {
  BFloat16() = default;
  UPSWEEP_API explicit BFloat16(float value) noexcept;
  UPSWEEP_API explicit operator float() const noexcept;

  std::uint16_t bits;
};

/// A C++ type that a tensor can hold.
template <class T>
concept Element = (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, float> ||
                  std::same_as<T, double> || std::same_as<T, Float16> || std::same_as<T, BFloat16>;

template <Element T>
inline constexpr DType dtype_of = [] {
  if (std::is_same_v<T, Float16>) return DType::float16;
  if (std::is_same_v<T, BFloat16>) return DType::bfloat16;
  if (std::is_same_v<T, float>) return DType::float32;
  if (std::is_same_v<T, double>) return DType::float64;
  if (std::is_same_v<T, bool>) return DType::boolean;
  switch (sizeof(T)) {
    case 1: return std::is_signed_v<T> ? DType::int8 : DType::uint8;
    case 2: return std::is_signed_v<T> ? DType::int16 : DType::uint16;
    case 4: return std::is_signed_v<T> ? DType::int32 : DType::uint32;
    default: return std::is_signed_v<T> ? DType::int64 : DType::uint64;
  }
}();

}  // namespace upsweep
