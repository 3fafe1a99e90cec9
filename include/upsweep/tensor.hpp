#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "upsweep/device.hpp"
#include "upsweep/view.hpp"

namespace upsweep {

namespace detail {
struct TensorState;
}

/// A dense tensor that lives on a device, and keeps that device alive. Copies share its elements.
class Tensor {
 public:
  DType dtype() const noexcept;
  const Shape& shape() const noexcept;
  const Device& device() const noexcept;
  std::size_t byte_size() const noexcept;

  /// Waits for the tensor and copies it into host memory of the same type and size. On a GPU, this
  /// is where a bad index in a scatter that led to it is thrown.
  void read(const MutableTensorView& destination) const;
  /// Replaces the elements with host values of the same type and size.
  void write(const TensorView& values);
  /// The elements themselves, with no copy. Throws for a tensor on a GPU.
  TensorView view() const;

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
      : tensor_(&tensor), dtype_(tensor.dtype()), shape_(&tensor.shape()) {}
  template <class Void>
  Input(const detail::View<Void>& view) noexcept
      : data_(view.data()), dtype_(view.dtype()), shape_(&view.shape()) {}

  DType dtype() const noexcept { return dtype_; }
  const Shape& shape() const noexcept { return *shape_; }

 private:
  friend struct detail::Access;

  const Tensor* tensor_ = nullptr;
  const void* data_ = nullptr;
  DType dtype_;
  const Shape* shape_;
};

/// What an operator writes: a tensor or host memory, of exactly the result's type and shape.
class Output : public Input {
 public:
  Output(Tensor& tensor) noexcept : Input(tensor) {}
  Output(const MutableTensorView& view) noexcept : Input(view) {}
};

}  // namespace upsweep
