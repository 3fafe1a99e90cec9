#include "formats/fill.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <future>
#include <numbers>

#include "core/arithmetic.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/platform/int128.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "formats/machine.hpp"

namespace upsweep::formats {
namespace {

using Kind = Fill::Kind;

constexpr std::int64_t block_size = 2048;

/// Calls `work(first, count)` for each block of `size` elements.
void for_each_block(std::int64_t size,
                    const std::function<void(std::int64_t, std::int64_t)>& work) {
  const std::int64_t threads = std::clamp<std::int64_t>(size / MiB, 1, platform::usable_cores());
  const std::int64_t per_thread = ceil_div(size, threads);
  const auto run = [&](std::int64_t thread) {
    const std::int64_t end = std::min(size, (thread + 1) * per_thread);
    for (std::int64_t first = thread * per_thread; first < end; first += block_size) {
      work(first, std::min(block_size, end - first));
    }
  };
  std::vector<std::future<void>> others;
  for (std::int64_t t = 1; t < threads; ++t)
    others.push_back(std::async(std::launch::async, run, t));
  run(0);
  for (std::future<void>& other : others) other.get();
}

/// Casts each value once: floats round, and integers drop the fraction.
template <class Value>
void store(const Array& array, std::int64_t first, std::span<const Value> values) {
  visit_dtype(array.dtype(), [&]<class T>(T) {
    T* out = static_cast<T*>(array.view().data()) + first;
    if constexpr (Half<T>) {
      for (const Value value : values) *out++ = round_to<T>(static_cast<double>(value));
    } else if constexpr (Floating<T> || std::is_integral_v<Value>) {
      for (const Value value : values) *out++ = static_cast<T>(value);
    } else {
      for (const Value value : values) array.set(first++, std::trunc(value));
    }
  });
}

/// Sets element i to `formula(i)`: a double, or an integer that is known to fit.
template <class Formula>
void tabulate(const Array& array, Formula formula) {
  using Value = decltype(formula(std::int64_t{}));
  for_each_block(array.size(), [&](std::int64_t first, std::int64_t count) {
    std::array<Value, block_size> values;
    for (std::int64_t i = 0; i < count; ++i) values[i] = formula(first + i);
    store<Value>(array, first, std::span(values).first(count));
  });
}

void check_range(DType type, std::int64_t min, std::int64_t max) {
  if (min >= max) fail_argument("min is {}, but must be below max, {}", min, max);
  const Array probe(type, {});
  probe.set(0, min);
  probe.set(0, max - 1);
}

std::int64_t random_integer(const Fill& fill, std::int64_t counter) {
  const auto min = static_cast<std::uint64_t>(fill.min);
  const std::uint64_t range = static_cast<std::uint64_t>(fill.max) - min;
  return static_cast<std::int64_t>(min + (Uint128{random_bits(fill.seed, counter)} * range >> 64));
}

void repeat(const Array& array, const std::vector<Number>& values) {
  if (values.empty() && array.size() > 0) fail_argument("there are no values to repeat");
  const std::int64_t period = std::min<std::int64_t>(std::ssize(values), array.size());
  for (std::int64_t i = 0; i < period; ++i) array.set(i, values[i]);
  const std::size_t total = array.view().byte_size();
  for (std::size_t done = period * size_of(array.dtype()); done < total; done *= 2) {
    std::memcpy(array.bytes() + done, array.bytes(), std::min(done, total - done));
  }
}

void linspace(const Array& array, const Fill& fill) {
  const std::int64_t last = array.size() - 1;
  tabulate(array, [&](std::int64_t i) {
    if (i == 0 || i == last) return i == 0 ? fill.start : fill.end;
    // Dividing last keeps whole steps whole.
    return fill.start +
           (fill.end - fill.start) * static_cast<double>(i) / static_cast<double>(last);
  });
}

/// Where `key`'s shuffle of 0 to `count` - 1 sends `value`. Each round permutes the numbers below
/// the next power of two. Repeating until the value is below `count` again (cycle walking) makes
/// that a permutation of the smaller range.
std::int64_t shuffled(std::uint64_t value, std::uint64_t count, std::uint64_t key) {
  const int bits = static_cast<int>(std::bit_width(count - 1));
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  do {
    for (int round = 0; round < 4; ++round) {
      value = (value * (random_bits(0, round) | 1) + std::rotr(key, 16 * round)) & mask;
      value ^= value >> (bits / 2 + 1);
    }
  } while (value >= count);
  return static_cast<std::int64_t>(value);
}

void permute_sequences(const Array& array, const Fill& fill) {
  const Shape& shape = array.shape();
  const auto rank = static_cast<std::int64_t>(shape.rank());
  if (fill.axis < -rank || fill.axis >= rank) {
    fail_argument("shape {} has no axis {} to permute", to_string(shape), fill.axis);
  }
  if (array.size() == 0) return;
  const auto axis = static_cast<std::size_t>((fill.axis + rank) % rank);
  const std::int64_t length = shape[axis];
  const std::int64_t inner = extent_product(shape, axis + 1, shape.rank());
  check_range(array.dtype(), 0, length);
  tabulate(array, [&](std::int64_t i) {
    const std::int64_t row = i / inner;
    return shuffled(row % length, length, random_bits(fill.seed, row / length * inner + i % inner));
  });
}

/// Repeats `draw(row)` along the last axis. At rank 1, each element is a row.
template <class Draw>
void fill_rows(const Array& array, Draw draw) {
  const Shape& shape = array.shape();
  const std::int64_t width = shape.rank() > 1 ? shape[shape.rank() - 1] : 1;
  for_each_block(array.size(), [&](std::int64_t first, std::int64_t count) {
    std::array<std::int64_t, block_size> values;
    for (std::int64_t i = 0; i < count;) {
      const std::int64_t repeats = std::min(count - i, width - (first + i) % width);
      std::fill_n(&values[i], repeats, draw((first + i) / width));
      i += repeats;
    }
    store<std::int64_t>(array, first, std::span(values).first(count));
  });
}

void zipf_rows(const Array& array, const Fill& fill) {
  check_range(array.dtype(), 0, fill.max);
  const Array table(DType::float64, {fill.max});
  const std::span cumulative(static_cast<double*>(table.view().data()), fill.max);
  double total = 0;
  for (std::int64_t r = 0; r < fill.max; ++r)
    cumulative[r] = total += 1 / static_cast<double>(r + 1);
  fill_rows(array, [&](std::int64_t row) -> std::int64_t {
    const double target = unit_interval(random_bits(fill.seed, row)) * total;
    return std::ranges::lower_bound(cumulative, target) - cumulative.begin();
  });
}

void sorted_rows(const Array& array, const Fill& fill) {
  check_range(array.dtype(), fill.min, fill.max);
  const Shape& shape = array.shape();
  if (array.size() == 0) return;
  const std::int64_t rows = array.size() / (shape.rank() > 1 ? shape[shape.rank() - 1] : 1);
  const Array table(DType::int64, {rows});
  const std::span drawn(static_cast<std::int64_t*>(table.view().data()), rows);
  for (std::int64_t row = 0; row < rows; ++row) drawn[row] = random_integer(fill, row);
  std::ranges::sort(drawn);
  fill_rows(array, [&](std::int64_t row) { return drawn[row]; });
}

/// Shares the axis among the segments in proportion to `weight(segment)`.
template <class Weight>
void fill_offsets(const Array& array, std::int64_t length, Weight weight) {
  check_range(array.dtype(), 0, length + 1);
  if (array.size() == 0) return;
  const Array table(DType::float64, {array.size()});
  const std::span before(static_cast<double*>(table.view().data()), array.size());
  before[0] = 0;
  for (std::int64_t i = 1; i < array.size(); ++i) before[i] = before[i - 1] + weight(i - 1);
  const double scale = before.back() > 0 ? static_cast<double>(length) / before.back() : 0;
  tabulate(array, [&](std::int64_t i) {
    if (i == array.size() - 1) return length;
    return std::min<std::int64_t>(length, std::llround(before[i] * scale));
  });
}

double standard_normal(std::uint64_t seed, std::int64_t i) {
  const double radius = std::sqrt(-2 * std::log1p(-unit_interval(random_bits(seed, 2 * i))));
  return radius * std::cos(2 * std::numbers::pi * unit_interval(random_bits(seed, 2 * i + 1)));
}

}  // namespace

TensorSpec TensorSpec::in_memory() const {
  return {dtype, strides.empty() ? shape : Shape{extent_in_memory(shape, strides)}, fill};
}

Array generate(const TensorSpec& spec) {
  if (!spec.strides.empty()) return generate(spec.in_memory()).viewed_as(spec.shape, spec.strides);
  const Fill& fill = spec.fill;
  if (fill.kind == Kind::values && std::ssize(fill.values) != spec.shape.element_count()) {
    fail_argument("shape {} needs {} values, but {} are given", to_string(spec.shape),
                  spec.shape.element_count(), fill.values.size());
  }
  Array array(spec.dtype, spec.shape);
  const auto scaled = [&](auto unit) {
    tabulate(array, [&](std::int64_t i) { return fill.offset + fill.scale * unit(i); });
  };
  const auto draw = [&](std::int64_t i) { return unit_interval(random_bits(fill.seed, i)); };
  switch (fill.kind) {
    case Kind::values:
    case Kind::cycle: repeat(array, fill.values); break;
    case Kind::linspace: linspace(array, fill); break;
    case Kind::wave:
      tabulate(array, [&](std::int64_t i) {
        const auto x = static_cast<double>(i);
        return fill.offset + fill.scale * std::sin(x * fill.sin_step) * std::cos(x * fill.cos_step);
      });
      break;
    case Kind::uniform: scaled(draw); break;
    case Kind::normal: scaled([&](std::int64_t i) { return standard_normal(fill.seed, i); }); break;
    case Kind::randint:
      check_range(spec.dtype, fill.min, fill.max);
      tabulate(array, [&](std::int64_t i) { return random_integer(fill, i); });
      break;
    case Kind::sign:
      check_range(spec.dtype, -1, 2);
      tabulate(array, [&](std::int64_t i) {
        return 1 - 2 * static_cast<std::int64_t>(random_bits(fill.seed, i) >> 63);
      });
      break;
    case Kind::permutation: permute_sequences(array, fill); break;
    case Kind::randint_rows:
      check_range(spec.dtype, fill.min, fill.max);
      fill_rows(array, [&](std::int64_t row) { return random_integer(fill, row); });
      break;
    case Kind::zipf_rows: zipf_rows(array, fill); break;
    case Kind::hot_rows:
      check_range(spec.dtype, fill.min, fill.max);
      fill_rows(array, [&](std::int64_t row) {
        return row % 2 == 0 ? fill.min : random_integer(fill, row);
      });
      break;
    case Kind::sorted_rows: sorted_rows(array, fill); break;
    case Kind::uniform_offsets: fill_offsets(array, fill.max, draw); break;
    case Kind::power_law_offsets:
      fill_offsets(array, fill.max, [&](std::int64_t i) { return 1 / (1 - draw(i)); });
      break;
    case Kind::hot_offsets: {
      const std::int64_t others = array.size() - 2;
      const auto hot = static_cast<double>(std::max<std::int64_t>(0, fill.max - others * fill.min));
      fill_offsets(array, fill.max, [&](std::int64_t i) {
        return i == others / 2 ? hot : static_cast<double>(fill.min);
      });
      break;
    }
  }
  return array;
}

}  // namespace upsweep::formats
