#pragma once

// Element types, and the little of the standard library that kernels need.

#include "common/intrinsics.cuh"

using i128 = __int128;

template <bool Condition, class A, class B>
struct Select {
  using Type = A;
};
template <class A, class B>
struct Select<false, A, B> {
  using Type = B;
};
template <bool Condition, class A, class B>
using Conditional = typename Select<Condition, A, B>::Type;

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <class T>
inline constexpr bool is_float = is_same<T, float> || is_same<T, double>;
template <class T>
inline constexpr bool is_signed = T(-1) < T(0);

/// The unsigned integer as wide as a type of 4 or 8 bytes.
template <class T>
using Bits = Conditional<sizeof(T) == 8, u64, u32>;

template <class To, class From>
To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}
template <class T>
constexpr T clamp(T value, T low, T high) {
  return lesser(greater(value, low), high);
}
constexpr int log2_of(int power) { return power <= 1 ? 0 : 1 + log2_of(power / 2); }

/// Elements that move in one instruction, or in as few as their size allows.
template <class T, int Size>
struct alignas(sizeof(T) * Size < 16 ? sizeof(T) * Size : 16) Vector {
  T& operator[](int i) { return items[i]; }
  const T& operator[](int i) const { return items[i]; }

  T items[Size];
};

/// A kernel's parameter that is narrower than the 8 bytes which the planner gives each.
template <class T>
struct alignas(8) Padded {
  T value;
};

/// For what is read once, and should not push a table out of the cache.
template <class T>
T load_streaming(const T* address) {
  using Word = Conditional<sizeof(T) == 1, u8, Conditional<sizeof(T) == 2, u16, Bits<T>>>;
  return bit_cast<T>(__ldcs(reinterpret_cast<const Word*>(address)));
}

struct Half {
  Half() = default;
  explicit Half(float value) : bits(half_from_float(value)) {}
  explicit operator float() const { return float_from_half(bits); }

  u16 bits;
};

struct BFloat {
  BFloat() = default;
  explicit BFloat(float value) : bits(bfloat_from_float(value)) {}
  explicit operator float() const { return bit_cast<float>(u32{bits} << 16); }

  u16 bits;
};

/// Unlike in C++'s own bool, any byte but 0 is true.
struct Bool {
  Bool() = default;
  explicit Bool(bool value) : byte(value) {}
  operator u32() const { return byte != 0; }

  u8 byte;
};

/// The type that arithmetic on a float is done in. Any other type stays as it is.
template <class T>
using Widened = Conditional<is_same<T, Half> || is_same<T, BFloat>, float, T>;

// Integers

template <class T>
inline constexpr T greatest_integer = T(~u64{0} >> (64 - 8 * sizeof(T) + is_signed<T>));
template <class T>
inline constexpr T least_integer = is_signed<T> ? T(-greatest_integer<T> - 1) : T(0);

template <class Out>
Out saturate(i128 value) {
  if constexpr (is_same<Out, Bool>) {
    return Bool(value > 0);
  } else {
    return Out(clamp<i128>(value, least_integer<Out>, greatest_integer<Out>));
  }
}

// Floats

template <class Float>
struct FloatFormat {
  static constexpr int fraction_bits = sizeof(Float) == 8 ? 52 : 23;
  static constexpr int bias = sizeof(Float) == 8 ? 1023 : 127;
  /// The exponent field of infinities and NaNs.
  static constexpr int special = 2 * bias + 1;
  static constexpr Bits<Float> infinity_bits = Bits<Float>{special} << fraction_bits;
};

template <class Float>
Float infinity() {
  return bit_cast<Float>(FloatFormat<Float>::infinity_bits);
}
template <class Float>
Float not_a_number() {
  return bit_cast<Float>(~Bits<Float>{0} >> 1);
}
template <class Float>
Float greatest_finite() {
  return bit_cast<Float>(FloatFormat<Float>::infinity_bits - 1);
}
/// The greatest finite element of any type of numbers.
template <class T>
Widened<T> greatest_element() {
  if constexpr (is_same<T, Half>) {
    return 65504;
  } else if constexpr (is_same<T, BFloat>) {
    return 0x1.fep127F;
  } else if constexpr (is_float<T>) {
    return greatest_finite<T>();
  } else {
    return greatest_integer<T>;
  }
}
template <class Float>
bool is_finite(Float x) {
  return fabs(x) < infinity<Float>();
}
template <class Float>
bool is_nan(Float x) {
  return !(fabs(x) <= infinity<Float>());
}

template <class Float>
int exponent_field(Float x) {
  using Format = FloatFormat<Float>;
  return int(bit_cast<Bits<Float>>(x) >> Format::fraction_bits) & Format::special;
}

/// For the exponent of a normal number.
template <class Float>
Float power_of_two(int exponent) {
  using Format = FloatFormat<Float>;
  return bit_cast<Float>(Bits<Float>(exponent + Format::bias) << Format::fraction_bits);
}

/// x * 2^exponent, in two steps. For |x| near 1 the first is exact unless the result is 0 or
/// infinite anyway, so it is rounded once.
template <class Float>
Float scale(Float x, int exponent) {
  constexpr int limit = 2 * (FloatFormat<Float>::bias - 1);
  exponent = clamp(exponent, -limit, limit);
  const int half = exponent >> 1;
  return x * power_of_two<Float>(half) * power_of_two<Float>(exponent - half);
}

/// mantissa * 2^exponent, for products that would leave the range of `Float`.
template <class Float, class Exponent>
struct Scaled {
  Float mantissa;
  Exponent exponent;
};

/// Splits off the exponent, which leaves a mantissa in [1, 2). Zero, subnormal numbers, infinities
/// and NaN stay as they are.
template <class Float>
Scaled<Float, int> split_normal(Float x) {
  using Format = FloatFormat<Float>;
  const int field = exponent_field(x);
  const int exponent = field == 0 || field == Format::special ? 0 : field - Format::bias;
  const Bits<Float> shifted = Bits<Float>(exponent) << Format::fraction_bits;
  return {bit_cast<Float>(bit_cast<Bits<Float>>(x) - shifted), exponent};
}

/// The same for subnormal numbers too.
template <class Float>
Scaled<Float, int> split(Float x) {
  const bool subnormal = exponent_field(x) == 0;
  const auto [mantissa, exponent] = split_normal(subnormal ? x * Float(0x1p64) : x);
  return {mantissa, subnormal ? exponent - 64 : exponent};
}
