#include "formats/number.hpp"

#include <fast_float/fast_float.h>

#include <cmath>
#include <limits>
#include <utility>

#include "core/fail.hpp"
#include "core/host_memory.hpp"
#include "core/parse.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "formats/machine.hpp"

namespace upsweep::formats {
namespace {

/// As `parse_as`. The C++ runtimes of macOS and WebAssembly have no `from_chars` for floats.
std::optional<double> parse_double(std::string_view text) {
  double value = 0;
  const char* const last = std::to_address(text.end());
  const auto [end, error] = fast_float::from_chars(std::to_address(text.begin()), last, value);
  return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

HostMemory allocate(DType dtype, const Shape& shape) {
  const std::int64_t bytes = shape.element_count() * bytes_of(dtype);
  check_memory(static_cast<double>(bytes), fmt::format("{} {}", name_of(dtype), to_string(shape)));
  return allocate_host(bytes);
}

template <class T>
T exact_integer(DType type, const Number& value) {
  const T lowest = std::numeric_limits<T>::lowest();
  const T highest = type == DType::boolean ? 1 : std::numeric_limits<T>::max();
  const auto fits = [&](auto whole) {
    return std::cmp_less_equal(lowest, whole) && std::cmp_less_equal(whole, highest);
  };
  if (const auto* large = std::get_if<std::uint64_t>(&value); large != nullptr && fits(*large)) {
    return static_cast<T>(*large);
  }
  if (const auto whole = to_integer(value); whole && fits(*whole)) return static_cast<T>(*whole);
  fail_argument("{} does not fit {}, which holds whole numbers from {} to {}",
                std::visit([](auto v) { return fmt::to_string(v); }, value), name_of(type), +lowest,
                +highest);
}

}  // namespace

std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto value = parse_as<std::int64_t>(text)) {
    return *value == 0 && text.starts_with('-') ? Number(-0.0) : Number(*value);
  }
  if (const auto value = parse_as<std::uint64_t>(text)) return *value;
  if (const auto value = parse_double(text)) return *value;
  return std::nullopt;
}

double to_double(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

std::optional<std::int64_t> to_integer(const Number& number) {
  if (const auto* whole = std::get_if<std::int64_t>(&number)) return *whole;
  // Above 2^53, a decimal may already have been rounded to another whole number.
  const double value = to_double(number);
  if (std::abs(value) <= 0x1p53 && value == std::trunc(value)) {
    return static_cast<std::int64_t>(value);
  }
  return std::nullopt;
}

Array::Array(DType dtype, const Shape& shape)
    : memory_(allocate(dtype, shape)), view_(memory_.get(), dtype, shape) {}

std::int64_t Array::extent_bytes() const {
  return extent_in_memory(shape(), view_.strides()) * bytes_of(dtype());
}

Array Array::viewed_as(const Shape& shape, const Strides& strides) const {
  Array part = *this;
  part.view_ = {bytes(), dtype(), shape, strides};
  return part;
}

void Array::set(std::int64_t index, const Number& value) const {
  visit_dtype(dtype(), [&]<class T>(T) {
    T& element = static_cast<T*>(view_.data())[index];
    if constexpr (Floating<T>) {
      element = round_to<T>(to_double(value));
    } else {
      element = exact_integer<T>(dtype(), value);
    }
  });
}

std::string shortest_scientific(DType type, double value) {
  for (int digits = 0;; ++digits) {
    std::string text = fmt::format("{:.{}e}", value, digits);
    const double read_back = visit_dtype(type, [&]<class T>(T) -> double {
      if constexpr (Floating<T>)
        return Widened<T>(round_to<T>(parse_double(text).value_or(HUGE_VAL)));
      return value;
    });
    if (read_back == value || digits == std::numeric_limits<double>::max_digits10) return text;
  }
}

std::string element_text(const TensorView& values, std::int64_t index) {
  return visit_dtype(values.dtype(), [&]<class T>(T) -> std::string {
    const Widened<T> value(static_cast<const T*>(values.data())[index]);
    if (values.dtype() == DType::boolean) return value != 0 ? "True" : "False";
    if constexpr (Floating<T>) {
      if (std::isnan(value)) return "nan";
    }
    return fmt::to_string(+value);
  });
}

}  // namespace upsweep::formats
