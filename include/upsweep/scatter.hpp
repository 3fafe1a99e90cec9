#pragma once

#include <cstdint>
#include <optional>

#include "upsweep/export.hpp"
#include "upsweep/order.hpp"
#include "upsweep/reduction.hpp"
#include "upsweep/tensor.hpp"

namespace upsweep {

struct ScatterElementsOptions {
  std::int64_t axis = 0;
  Reduction reduction = Reduction::none;
  /// A promise that no two updates share a destination. If it is false, the result is unspecified.
  bool unique_indices = false;
  Order order = Order::parallel;
  /// By default, where the tensors live; the CPU if all are views.
  std::optional<Device> device{};
};

/// ONNX ScatterElements. `output` may be `data`, which a bad index then leaves as it was.
/// `updates` is broadcast to the shape of `indices`.
UPSWEEP_API Tensor scatter_elements(const Input& data, const Input& indices, const Input& updates,
                                    const ScatterElementsOptions& options = {});
UPSWEEP_API void scatter_elements(const Input& data, const Input& indices, const Input& updates,
                                  const Output& output, const ScatterElementsOptions& options = {});

struct ScatterNdOptions {
  Reduction reduction = Reduction::none;
  /// A promise that no two index tuples are equal. If it is false, the result is unspecified.
  bool unique_indices = false;
  Order order = Order::parallel;
  /// By default, where the tensors live; the CPU if all are views.
  std::optional<Device> device{};
};

/// ONNX ScatterND. `output` may be `data`, which a bad index then leaves as it was.
UPSWEEP_API Tensor scatter_nd(const Input& data, const Input& indices, const Input& updates,
                              const ScatterNdOptions& options = {});
UPSWEEP_API void scatter_nd(const Input& data, const Input& indices, const Input& updates,
                            const Output& output, const ScatterNdOptions& options = {});

}  // namespace upsweep
