#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <type_traits>
#include <utility>

#include "upsweep/dtype.hpp"
#include "upsweep/export.hpp"
#include "upsweep/shape.hpp"

namespace upsweep {

namespace detail {
UPSWEEP_API void check_view(const void* data, DType dtype, const Shape& shape);
/// Returns none if they are those of a dense tensor.
UPSWEEP_API Strides checked_strides(const Shape& shape, Strides strides);
UPSWEEP_API void check_element_count(std::size_t count, const Shape& shape);

template <class Range, class Void>
concept ViewableAs = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                     Element<std::ranges::range_value_t<Range>> &&
                     requires(Range& range, Void* data) { data = std::ranges::data(range); };

template <class Void>
class View {
 public:
  /// `data` is dense, row-major, and aligned to its element size.
  View(Void* data, DType dtype, const Shape& shape) : data_(data), dtype_(dtype), shape_(shape) {
    check_view(data, dtype, shape);
  }

  /// The same with `strides`, as for a transposed, sliced or broadcast array.
  View(Void* data, DType dtype, const Shape& shape, Strides strides) : View(data, dtype, shape) {
    if (!strides.empty()) strides_ = checked_strides(shape, std::move(strides));
  }

  /// Views a vector, array or span, whose size must match `shape`.
  template <ViewableAs<Void> Range>
  View(Range&& values, const Shape& shape)
      : data_(std::ranges::data(values)),
        dtype_(dtype_of<std::ranges::range_value_t<Range>>),
        shape_(shape) {
    check_element_count(std::ranges::size(values), shape);
  }

  /// Views a vector, array or span as one axis.
  template <ViewableAs<Void> Range>
  explicit View(Range&& values)
      : View(values, Shape{static_cast<std::int64_t>(std::ranges::size(values))}) {}

  /// A mutable view can be read.
  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  View(const View<Other>& other)
      : data_(other.data()),
        dtype_(other.dtype()),
        shape_(other.shape()),
        strides_(other.strides()) {}

  Void* data() const noexcept { return data_; }
  DType dtype() const noexcept { return dtype_; }
  const Shape& shape() const noexcept { return shape_; }
  /// Empty for a dense view.
  const Strides& strides() const noexcept { return strides_; }
  std::size_t byte_size() const noexcept {
    return static_cast<std::size_t>(shape_.element_count()) * size_of(dtype_);
  }

 private:
  Void* data_;
  DType dtype_;
  Shape shape_;
  Strides strides_;
};
}  // namespace detail

/// The caller's host memory, seen as a tensor. It owns nothing.
using TensorView = detail::View<const void>;
/// The same, for an operator to write into.
using MutableTensorView = detail::View<void>;

}  // namespace upsweep
