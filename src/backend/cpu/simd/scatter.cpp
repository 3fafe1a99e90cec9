// A scatter's inner loops: read a cell, combine an update into it, and write it back. They are
// plain C++, and the compiler vectorizes those that go along a row.

#include "backend/cpu/simd/scatter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "backend/cpu/prefetch.hpp"
#include "backend/cpu/simd/targets.hpp"
#include "core/platform/int128.hpp"
#include "core/types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/scatter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

template <class T>
using BitsOf = hwy::UnsignedFromSize<sizeof(T)>;

/// A rule whose cell is a `Wide` number. The rule supplies `identity` and `combine`.
template <class T, class Wide = T>
struct NumberCell {
  using Value = T;
  using Cell = Wide;
  static Cell load(T value) { return value; }
  static T store(Cell cell) { return static_cast<T>(cell); }
};

template <class T>
struct Last : NumberCell<T> {
  static constexpr T identity = 0;
  static T combine(T, T later) { return later; }
};

template <class T, class Wide = T>
struct Sum : NumberCell<T, Wide> {
  static constexpr Wide identity = -Wide{0};
  static Wide combine(Wide a, Wide b) { return static_cast<Wide>(a + b); }
};

template <class T>
struct Product : NumberCell<T> {
  static constexpr T identity = 1;
  /// 1U keeps a small integer from becoming an int, which must not overflow.
  static T combine(T a, T b) { return static_cast<T>(1U * a * b); }
};

template <class T, bool greatest>
struct Extreme : NumberCell<T> {
  using Limits = std::numeric_limits<T>;
  static constexpr T top = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T bottom = Limits::has_infinity ? T(-Limits::infinity()) : Limits::lowest();
  static constexpr T identity = greatest ? bottom : top;

  static T combine(T a, T b) {
    if constexpr (std::is_integral_v<T>) {
      return greatest ? std::max(a, b) : std::min(a, b);
    } else {
      return greatest ? -least(-a, -b) : least(a, b);
    }
  }

 private:
  /// Where neither is less, the OR of both keeps a NaN or the sign of a zero.
  static T least(T a, T b) {
    return std::bit_cast<T>(std::bit_cast<BitsOf<T>>(a < b ? a : b) |
                            std::bit_cast<BitsOf<T>>(b < a ? b : a));
  }
};

/// A float64 sum with what its rounding lost.
struct CompensatedSum {
  using Value = double;
  struct Cell {
    double sum;
    double lost;
  };
  static constexpr Cell identity{-0.0, -0.0};

  static Cell load(double value) { return {value, -0.0}; }
  static double store(Cell cell) {
    // A mask, since a branch on whether anything was lost is not predictable. To add -0 changes
    // nothing.
    const auto bits = std::bit_cast<std::uint64_t>(cell.lost);
    const auto magnitude = static_cast<std::int64_t>(bits << 1 >> 1);
    const auto infinity = std::bit_cast<std::int64_t>(std::numeric_limits<double>::infinity());
    const auto ignored =
        static_cast<std::uint64_t>(((magnitude - 1) | (infinity - 1 - magnitude)) >> 63);
    return cell.sum + std::bit_cast<double>((bits & ~ignored) | ignored << 63);
  }
  static Cell combine(Cell a, Cell b) {
    const double sum = a.sum + b.sum;
    const double from_b = sum - a.sum;
    return {sum, a.lost + (b.lost + ((a.sum - (sum - from_b)) + (b.sum - from_b)))};
  }
};

template <class T>
using WideSum = std::conditional_t<sizeof(T) == 4, Sum<float, double>, CompensatedSum>;

/// A product in `Wide`, whose exponent is set apart before it could overflow or underflow.
template <class T, class Wide>
struct ScaledProduct {
  using Value = T;
  struct Cell {
    Wide significand;
    hwy::MakeSigned<Wide> exponent;
  };
  static constexpr Cell identity{1, 0};

  static Cell load(T value) {
    return sizeof(T) == sizeof(Wide) ? kept_in_range({value, 0}) : Cell{value, 0};
  }
  static T store(Cell cell) {
    if (cell.exponent == 0) return static_cast<T>(cell.significand);
    const auto shift = static_cast<int>(std::clamp<std::int64_t>(cell.exponent, -4000, 4000));
    return static_cast<T>(std::ldexp(cell.significand, shift));
  }
  static Cell combine(Cell a, Cell b) {
    return kept_in_range({a.significand * b.significand, a.exponent + b.exponent});
  }

  /// The same for a cell in memory, whose exponent is touched only if it changes.
  static void multiply(Cell& cell, T value) {
    const bool is_plain = sizeof(T) < sizeof(Wide) || in_range(value);
    const Wide product = cell.significand * value;
    if (is_plain && in_range(product)) [[likely]] {
      cell.significand = product;
    } else {
      cell = combine(cell, load(value));
    }
  }

 private:
  /// So that the product of any two is a normal number.
  static bool in_range(Wide significand) {
    using Limits = std::numeric_limits<Wide>;
    constexpr unsigned bias = Limits::max_exponent - 1;
    constexpr unsigned range = bias / 2 - 1;
    const auto field = std::bit_cast<BitsOf<Wide>>(significand) << 1 >> Limits::digits;
    return field - (bias - range) <= 2 * range;
  }
  static Cell kept_in_range(Cell cell) { return in_range(cell.significand) ? cell : split(cell); }

  [[gnu::cold, gnu::noinline]] static Cell split(Cell cell) {
    if (cell.significand == 0 || !std::isfinite(cell.significand)) return cell;
    int shift = 0;
    const Wide significand = std::frexp(cell.significand, &shift);
    return {significand, cell.exponent + shift};
  }
};

/// A mean of floats by the rule `Total`. If it is `guarded`, a sum of scaled terms is kept beside
/// the plain one, as ops/order.hpp defines, and takes its place where that is not finite.
template <class Total, bool guarded, class T = typename Total::Value>
struct FloatMean {
  using Value = T;
  struct Cell {
    typename Total::Cell sum;
    typename Total::Cell scaled;
    std::int64_t count;
  };
  static constexpr Cell identity{Total::identity, Total::identity, 0};

  static Cell load(T value) {
    const T scaled = std::abs(value) < ops::least_scaled_term ? 0 : value * ops::overflow_scale;
    return {Total::load(value), Total::load(guarded ? scaled : 0), 1};
  }
  static T store(Cell cell) {
    const auto count = static_cast<T>(cell.count);
    const T sum = Total::store(cell.sum);
    if (!guarded || std::isfinite(sum)) return sum / count;
    // Only rounding can take the mean of finite values past the greatest one.
    constexpr T most = std::numeric_limits<T>::max();
    const T scaled = Total::store(cell.scaled);
    const T mean = scaled / count / ops::overflow_scale;
    return std::isfinite(scaled) ? std::clamp(mean, -most, most) : mean;
  }
  static Cell combine(Cell a, Cell b) {
    return {Total::combine(a.sum, b.sum), Total::combine(a.scaled, b.scaled), a.count + b.count};
  }
};

/// The exact mean, rounded toward negative infinity, as ONNX defines.
template <class T>
struct IntegerMean {
  using Value = T;
  struct Cell {
    Int128 sum;
    std::int64_t count;
  };
  static constexpr Cell identity{0, 0};

  static Cell load(T value) { return {value, 1}; }
  static T store(Cell cell) {
    return static_cast<T>(cell.count == 1 ? cell.sum : floor_div(cell.sum, cell.count));
  }
  static Cell combine(Cell a, Cell b) { return {a.sum + b.sum, a.count + b.count}; }
};

/// Whether a rule's terms may be grouped in any way: it is exact, or only the parallel order has
/// it.
template <class R>
constexpr bool regroups = std::is_integral_v<typename R::Cell>;
template <class T>
constexpr bool regroups<Last<T>> = false;
template <class T, bool greatest>
constexpr bool regroups<Extreme<T, greatest>> = true;
template <>
constexpr bool regroups<WideSum<float>> = true;
template <>
constexpr bool regroups<WideSum<double>> = true;

/// Turns an index into a count from the start. False if it is out of range.
[[gnu::always_inline]] inline bool normalize(std::int64_t& index, std::int64_t extent) {
  if (static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(extent)) [[likely]]
    return true;
  if (index >= 0) return false;
  index += extent;
  return index >= 0;
}

template <std::size_t count, class Index>
[[gnu::always_inline]] inline bool all_are(const Index* indices, Index index) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<Index, count> d;
  auto equal = hn::Eq(hn::LoadU(d, indices), hn::Set(d, index));
#pragma GCC unroll 8
  for (std::size_t i = hn::Lanes(d); i < count; i += hn::Lanes(d)) {
    equal = hn::And(equal, hn::Eq(hn::LoadU(d, indices + i), hn::Set(d, index)));
  }
  return hn::AllTrue(d, equal);
}

[[gnu::always_inline]] inline void fetch_operands(const Prefetch& ahead, std::int64_t at) {
  prefetch_address(ahead.starts[0] + at * ahead.element_bytes[0]);
  prefetch_address(ahead.starts[1] + at * ahead.element_bytes[1]);
}

template <class To, class From, To (*f)(To, From)>
[[gnu::always_inline]] inline void each(std::byte* to, const std::byte* from, std::int64_t count) {
  auto* y = reinterpret_cast<To*>(to);
  const auto* x = reinterpret_cast<const From*>(from);
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) y[i] = f(y[i], x[i]);
}

template <class R, class T = typename R::Value, class Cell = typename R::Cell>
struct Kernels {
  static Cell load(Cell, T value) { return R::load(value); }
  static T store(T, Cell cell) { return R::store(cell); }
  static Cell step(Cell cell, T value) { return R::combine(cell, R::load(value)); }

  [[gnu::always_inline]] static void update(Cell& cell, T value) {
    if constexpr (requires { R::multiply(cell, value); }) {
      R::multiply(cell, value);
    } else {
      cell = step(cell, value);
    }
  }

  static constexpr std::optional<DType> cell_type() {
    if constexpr (std::is_floating_point_v<Cell>) return dtype_of<Cell>;
    return std::nullopt;
  }

  static void clear(std::byte* cells, std::int64_t count) {
    std::fill_n(reinterpret_cast<Cell*>(cells), count, R::identity);
  }

  static void apply_rows(const Rows& given, const RowMove* moves, std::int64_t count) {
    constexpr std::int64_t line = 64 / sizeof(T);
    const Rows rows = given;
    const std::int64_t bytes = rows.width * rows.element_bytes;
    for (const RowMove* move = moves; move < moves + count; ++move) {
      std::byte* cells = rows.cells + (move->to - rows.first_row) * rows.cell_pitch;
      const std::byte* values = rows.updates + move->from * rows.update_pitch;
      if (rows.widen != nullptr) {
        rows.widen(rows.buffer, values, rows.width);
        values = rows.buffer;
      }
      // Line by line, since a whole row at once would stall the arithmetic.
      const RowMove later = move[std::min<std::int64_t>(rows.lead, rows.last - move)];
      const auto fetch = [&](std::int64_t offset) HWY_ATTR {
        hwy::Prefetch(rows.updates + later.from * rows.update_pitch + offset);
        hwy::Prefetch(rows.data + later.to * rows.data_pitch + offset);
      };
      fetch(bytes - 1);
      std::int64_t i = 0;
      for (; i + line <= rows.width; i += line) {
        fetch(i * rows.element_bytes);
        each<Cell, T, step>(cells + i * sizeof(Cell), values + i * sizeof(T), line);
      }
      if (i == rows.width) continue;
      fetch(i * rows.element_bytes);
      // The compiler leaves the end of a loop to scalars, so most of it is taken in short vectors.
      for (; i + line / 4 <= rows.width; i += line / 4) {
        each<Cell, T, step>(cells + i * sizeof(Cell), values + i * sizeof(T), line / 4);
      }
      for (; i < rows.width; ++i) {
        each<Cell, T, step>(cells + i * sizeof(Cell), values + i * sizeof(T), 1);
      }
    }
  }

  static void apply_slices(const Slices& given, const Prefetch& given_ahead) {
    const Slices slices = given;
    const Prefetch ahead = given_ahead;
    for (std::int64_t i = 0; i < slices.count; ++i) {
      Cell* cells = reinterpret_cast<Cell*>(slices.cells) + slices.rows[i] * slices.width;
      const T* values = reinterpret_cast<const T*>(slices.values) + i * slices.value_pitch;
      fetch_operands(ahead, i);
      cells[0] = step(cells[0], values[0]);
      for (std::int64_t j = 1; j < slices.width; ++j) cells[j] = step(cells[j], values[j]);
    }
  }

  /// Applies the run of updates from `i` that have one index, and returns where it ends. The cell
  /// stays in a register: through memory, each step would wait for a store.
  template <class Index>
  [[gnu::noinline]] static std::int64_t apply_run(Cell& to, const Index* at, const T* values,
                                                  std::int64_t i, std::int64_t end,
                                                  const Prefetch& given) {
    constexpr std::int64_t lanes = 16;
    const Prefetch ahead = given;
    const Index index = at[i];
    Cell cell = to;
    if constexpr (regroups<R>) {
      if (i + 4 * lanes <= end && at[i + 4 * lanes - 1] == index) {
        Cell totals[lanes];
        std::fill_n(totals, lanes, R::identity);
        for (; i + lanes <= end && all_are<lanes>(at + i, index); i += lanes) {
          fetch_operands(ahead, i);
          fetch_operands(ahead, i + lanes / 2);
          each<Cell, T, step>(reinterpret_cast<std::byte*>(totals),
                              reinterpret_cast<const std::byte*>(values + i), lanes);
        }
        for (const Cell total : totals) cell = R::combine(cell, total);
      }
    }
    for (; i < end && at[i] == index; ++i) cell = step(cell, values[i]);
    to = cell;
    return i;
  }

  template <class Index, bool checks>
  static bool apply(const Block& block, const Prefetch& given) {
    constexpr std::int64_t group = 8;
    // Enough to cover a miss in the TLB as well.
    constexpr std::int64_t lead = 12 * group;
    Prefetch ahead = given;
    const std::int64_t extent = block.extent;
    const std::int64_t count = block.rows * block.width;
    auto* cells = reinterpret_cast<Cell*>(block.cells);
    const auto* at = static_cast<const Index*>(block.indices);
    const auto* values = reinterpret_cast<const T*>(block.values);
    const auto fetch = [&](std::int64_t i) HWY_ATTR {
      prefetch_address(reinterpret_cast<std::uintptr_t>(cells) + at[i] * sizeof(Cell));
    };
    const auto one = [&](std::int64_t slot, const T& value) HWY_ATTR
        __attribute__((always_inline)) {
          if (checks && !normalize(slot, extent)) return false;
          update(cells[slot], value);
          return true;
        };
    const std::int64_t fetched_until = ahead.cells ? count - lead - group : -1;
    for (std::int64_t i = 0; ahead.cells && i < std::min(count, lead); ++i) fetch(i);
    for (std::int64_t i = 0, end = block.width;; end += block.width) {
      while (i + group <= end) {
        fetch_operands(ahead, i);
        // A short run would not repay the mispredicted branches at its start and end.
        if (all_are<group>(at + i, at[std::min(i + 4 * group, end) - 1])) [[unlikely]] {
          std::int64_t slot = at[i];
          if (!normalize(slot, extent)) return false;
          i = apply_run(cells[slot], at, values, i, end, given);
          continue;
        }
        if (i <= fetched_until) [[unlikely]] {
#pragma GCC unroll 8
          for (int j = 0; j < group; ++j) fetch(i + lead + j);
        }
        const Index* slots = at + i;
        const T* terms = values + i;
#pragma GCC unroll 8
        for (int j = 0; j < group; ++j) {
          if (!one(slots[j], terms[j])) return false;
        }
        i += group;
      }
      fetch_operands(ahead, end - 1);
      for (; i < end; ++i) {
        if (!one(at[i], values[i])) return false;
      }
      if (end == count) return true;
      cells += block.cell_pitch;
      values += block.value_gap;
      ahead.starts[0] += block.prefetch_gap * ahead.element_bytes[0];
      ahead.starts[1] += block.prefetch_gap * ahead.element_bytes[1];
    }
  }

  static constexpr ScatterKernels table{dtype_of<T>,
                                        sizeof(Cell),
                                        cell_type(),
                                        each<Cell, T, load>,
                                        each<T, Cell, store>,
                                        each<Cell, Cell, R::combine>,
                                        clear,
                                        apply_rows,
                                        apply_slices,
                                        apply<std::int32_t, true>,
                                        apply<std::int64_t, true>,
                                        apply<std::int32_t, false>};
};

template <class T>
const ScatterKernels& sums([[maybe_unused]] Arithmetic arithmetic) {
  if constexpr (std::is_integral_v<T>) {
    return Kernels<Sum<std::make_unsigned_t<T>>>::table;
  } else {
    return arithmetic == Arithmetic::wide ? Kernels<WideSum<T>>::table : Kernels<Sum<T>>::table;
  }
}

template <class T>
const ScatterKernels& means([[maybe_unused]] Arithmetic arithmetic) {
  if constexpr (std::is_integral_v<T>) {
    return Kernels<IntegerMean<T>>::table;
  } else {
    if (arithmetic == Arithmetic::plain) return Kernels<FloatMean<Sum<T>, false>>::table;
    return arithmetic == Arithmetic::wide ? Kernels<FloatMean<WideSum<T>, true>>::table
                                          : Kernels<FloatMean<Sum<T>, true>>::table;
  }
}

template <class T>
const ScatterKernels& products([[maybe_unused]] Arithmetic arithmetic) {
  if constexpr (std::is_integral_v<T>) {
    return Kernels<Product<std::make_unsigned_t<T>>>::table;
  } else {
    if (arithmetic == Arithmetic::plain) return Kernels<Product<T>>::table;
    return arithmetic == Arithmetic::wide ? Kernels<ScaledProduct<T, double>>::table
                                          : Kernels<ScaledProduct<T, T>>::table;
  }
}

const ScatterKernels& find(ops::Rule rule, DType type, Arithmetic arithmetic) {
  return visit_dtype(type, [&]<class T>(T) -> const ScatterKernels& {
    using Value = Widened<T>;
    switch (ops::traits_of(rule).combine) {
      case ops::Combine::add:
        return rule == ops::Rule::mean ? means<Value>(arithmetic) : sums<Value>(arithmetic);
      case ops::Combine::multiply: return products<Value>(arithmetic);
      case ops::Combine::replace: return Kernels<Last<BitsOf<T>>>::table;
      case ops::Combine::min: return Kernels<Extreme<Value, false>>::table;
      case ops::Combine::max: return Kernels<Extreme<Value, true>>::table;
      case ops::Combine::argmin:
      case ops::Combine::argmax:
      case ops::Combine::affine:
      case ops::Combine::log_add_exp: break;
    }
    ops::fail_rule(rule);
  });
}

}  // namespace
}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace upsweep::cpu::simd {

#define UPSWEEP_DISPATCHED find(rule, type, arithmetic)
const ScatterKernels& scatter_kernels(Isa isa, ops::Rule rule, DType type, Arithmetic arithmetic) {
  UPSWEEP_DISPATCH();
}

}  // namespace upsweep::cpu::simd
#endif
