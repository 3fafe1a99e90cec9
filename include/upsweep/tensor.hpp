#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "upsweep/device.hpp"
#include "upsweep/export.hpp"
#include "upsweep/view.hpp"

namespace upsweep {

namespace detail {
struct TensorState;
}

/// A tensor that lives on a device, and keeps that device alive. Copies share its elements.
class Tensor {
 public:
  UPSWEEP_API DType dtype() const noexcept;
  UPSWEEP_API const Shape& shape() const noexcept;
  /// Empty for a dense, row-major tensor.
  UPSWEEP_API const Strides& strides() const noexcept;
  UPSWEEP_API const Device& device() const noexcept;
  UPSWEEP_API std::size_t byte_size() const noexcept;

  /// The same elements, with axis `axes[i]` as axis i. By default, the axes are reversed.
  UPSWEEP_API Tensor transposed(std::vector<std::int64_t> axes = {}) const;
  /// The same elements, repeated to fill `shape` by NumPy's rule. It cannot be written to.
  UPSWEEP_API Tensor broadcast_to(const Shape& shape) const;

  /// Waits for the tensor and copies it into host memory of the same type and size. On a GPU, this
  /// is where a bad index in a scatter that led to it is thrown.
  UPSWEEP_API void read(const MutableTensorView& destination) const;
  /// Replaces the elements with host values of the same type and size.
  UPSWEEP_API void write(const TensorView& values);
  /// The elements themselves, with no copy. Throws for a tensor on a GPU.
  UPSWEEP_API TensorView view() const;

  /// `read` into a new vector. `T` is the tensor's own type.
  template <Element T>
  std::vector<T> to_vector() const {
    // std::vector<bool> has no contiguous storage to read into.
    constexpr bool packed = std::is_same_v<T, bool>;
    std::vector<std::conditional_t<packed, unsigned char, T>> values(
        static_cast<std::size_t>(shape().element_count()));
    read(MutableTensorView(values.data(), dtype_of<T>, shape()));
    if constexpr (packed) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

 private:
  friend struct detail::Access;
  explicit Tensor(std::shared_ptr<detail::TensorState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::TensorState> state_;
};

/// What an operator reads: a tensor or host memory. A parameter type, not one to keep.
class Input {
 public:
  Input(const Tensor& tensor) noexcept
      : tensor_(&tensor),
        dtype_(tensor.dtype()),
        shape_(&tensor.shape()),
        strides_(&tensor.strides()) {}
  template <class Void>
  Input(const detail::View<Void>& view) noexcept
      : data_(view.data()),
        dtype_(view.dtype()),
        shape_(&view.shape()),
        strides_(&view.strides()) {}

  DType dtype() const noexcept { return dtype_; }
  const Shape& shape() const noexcept { return *shape_; }
  const Strides& strides() const noexcept { return *strides_; }

 private:
  friend struct detail::Access;

  const Tensor* tensor_ = nullptr;
  const void* data_ = nullptr;
  DType dtype_;
  const Shape* shape_;
  const Strides* strides_;
};

/// What an operator writes: a tensor or host memory, of exactly the result's type and shape.
class Output : public Input {
 public:
  Output(Tensor& tensor) noexcept : Input(tensor) {}
  Output(const MutableTensorView& view) noexcept : Input(view) {}
};

/// Where the segments of an axis start, and the last one ends: integers that run from 0 to the
/// axis's length, and never fall. By default there are none, and the axis is one sequence.
using Offsets = std::variant<std::monostate, Tensor, TensorView>;

/// Minima or maxima, and the position of each along its axis, as int64. That is -1 where there is
/// no element.
struct Extrema {
  Tensor values;
  Tensor positions;
};

}  // namespace upsweep
