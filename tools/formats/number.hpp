#pragma once

// Numbers as they are written, and host arrays of them.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "upsweep/view.hpp"

namespace upsweep::formats {

/// Integers keep all 64 bits. One is a `uint64_t` only if it is too large for an `int64_t`.
using Number = std::variant<std::int64_t, std::uint64_t, double>;

/// Reads integers, decimals, and nan, inf and infinity in any letter case.
std::optional<Number> parse_number(std::string_view text);

double to_double(const Number& number);
/// Empty for a fraction, or a value that does not fit.
std::optional<std::int64_t> to_integer(const Number& number);

/// A tensor in host memory, dense unless it was made by `viewed_as`. Copies share its elements.
class Array {
 public:
  /// The elements are unspecified. Refuses a size above the machine's memory.
  Array(DType dtype, const Shape& shape);

  const MutableTensorView& view() const { return view_; }
  DType dtype() const { return view_.dtype(); }
  const Shape& shape() const { return view_.shape(); }
  std::int64_t size() const { return shape().element_count(); }
  std::byte* bytes() const { return memory_.get(); }

  /// The bytes from its first element to its last.
  std::int64_t extent_bytes() const;

  /// The same memory, shared, as an array that reaches no further.
  Array viewed_as(const Shape& shape, const Strides& strides = {}) const;

  /// Rounds once to a float type. Refuses what an integer type cannot hold exactly.
  void set(std::int64_t index, const Number& value) const;

 private:
  std::shared_ptr<std::byte> memory_;
  MutableTensorView view_;
};

/// Element `index`, in the fewest digits that tell it from its neighbours.
std::string element_text(const TensorView& values, std::int64_t index);

/// The same for a finite value of a float type, always as "-1.25e+02".
std::string shortest_scientific(DType type, double value);

}  // namespace upsweep::formats
