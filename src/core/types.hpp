#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "upsweep/dtype.hpp"

namespace upsweep {

inline constexpr std::array all_dtypes = {
    DType::float16, DType::bfloat16, DType::float32, DType::float64, DType::int8,
    DType::int16,   DType::int32,    DType::int64,   DType::uint8,   DType::uint16,
    DType::uint32,  DType::uint64,   DType::boolean};

constexpr bool is_float(DType type) { return type <= DType::float64; }
constexpr bool is_half(DType type) { return type <= DType::bfloat16; }
constexpr bool is_signed_integer(DType type) { return type >= DType::int8 && type <= DType::int64; }
constexpr std::int64_t bytes_of(DType type) { return static_cast<std::int64_t>(size_of(type)); }

template <class T>
concept Half = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;
template <class T>
concept Floating = Half<T> || std::is_floating_point_v<T>;

/// The type that arithmetic on `T` is done in.
template <class T>
using Widened = std::conditional_t<Half<T>, float, T>;

/// Calls `f(T{})` with the type that stores `type`. A bool is stored as a uint8.
template <class F>
decltype(auto) visit_dtype(DType type, F&& f) {
  switch (type) {
    case DType::float16: return f(Float16{});
    case DType::bfloat16: return f(BFloat16{});
    case DType::float32: return f(float{});
    case DType::float64: return f(double{});
    case DType::int8: return f(std::int8_t{});
    case DType::int16: return f(std::int16_t{});
    case DType::int32: return f(std::int32_t{});
    case DType::int64: return f(std::int64_t{});
    case DType::uint16: return f(std::uint16_t{});
    case DType::uint32: return f(std::uint32_t{});
    case DType::uint64: return f(std::uint64_t{});
    default: return f(std::uint8_t{});
  }
}

/// An element as its own type, or an integer as a wider signed one. A uint64 beyond the range of
/// int64 must not pass for a negative index, so it becomes the greatest.
template <class To, class From>
constexpr To converted(From value) {
  if constexpr (std::is_same_v<From, std::uint64_t> && std::is_same_v<To, std::int64_t>) {
    return value > INT64_MAX ? INT64_MAX : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// `value` in the float type `T`, rounded once: by way of float32 it would be rounded twice.
template <Floating T>
T round_to(double value);

/// Element `index` of `data` as a double, which rounds 64-bit integers.
double element_as_double(DType type, const void* data, std::int64_t index);

}  // namespace upsweep
