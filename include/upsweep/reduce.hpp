#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "upsweep/export.hpp"
#include "upsweep/order.hpp"
#include "upsweep/tensor.hpp"

namespace upsweep {

struct ReduceOptions {
  /// Empty means every axis, unless `noop_with_empty_axes` is set.
  std::vector<std::int64_t> axes{};
  /// Keep each reduced axis, with extent 1.
  bool keepdims = true;
  /// With no axes, reduce each element on its own: `reduce_sum_square` still squares.
  bool noop_with_empty_axes = false;
  Order order = Order::parallel;
  /// float32 for 16-bit floats, or for a sum or product of integers, any type that holds them. By
  /// default the input's type, but int64 or uint64 for such a result of bool, 8 or 16 bits.
  std::optional<DType> output_dtype{};
  /// By default, where the tensors live; the CPU if all are views.
  std::optional<Device> device{};
};

// The ONNX reductions. An integer result is exact, then clamped once to its type.

UPSWEEP_API Tensor reduce_sum(const Input& x, const ReduceOptions& options = {});
UPSWEEP_API void reduce_sum(const Input& x, const Output& y, const ReduceOptions& options = {});

UPSWEEP_API Tensor reduce_prod(const Input& x, const ReduceOptions& options = {});
UPSWEEP_API void reduce_prod(const Input& x, const Output& y, const ReduceOptions& options = {});

UPSWEEP_API Tensor reduce_min(const Input& x, const ReduceOptions& options = {});
UPSWEEP_API void reduce_min(const Input& x, const Output& y, const ReduceOptions& options = {});

UPSWEEP_API Tensor reduce_max(const Input& x, const ReduceOptions& options = {});
UPSWEEP_API void reduce_max(const Input& x, const Output& y, const ReduceOptions& options = {});

UPSWEEP_API Tensor reduce_mean(const Input& x, const ReduceOptions& options = {});
UPSWEEP_API void reduce_mean(const Input& x, const Output& y, const ReduceOptions& options = {});

UPSWEEP_API Tensor reduce_l1(const Input& x, const ReduceOptions& options = {});
UPSWEEP_API void reduce_l1(const Input& x, const Output& y, const ReduceOptions& options = {});

UPSWEEP_API Tensor reduce_l2(const Input& x, const ReduceOptions& options = {});
UPSWEEP_API void reduce_l2(const Input& x, const Output& y, const ReduceOptions& options = {});

UPSWEEP_API Tensor reduce_sum_square(const Input& x, const ReduceOptions& options = {});
UPSWEEP_API void reduce_sum_square(const Input& x, const Output& y,
                                   const ReduceOptions& options = {});

UPSWEEP_API Tensor reduce_log_sum(const Input& x, const ReduceOptions& options = {});
UPSWEEP_API void reduce_log_sum(const Input& x, const Output& y, const ReduceOptions& options = {});

UPSWEEP_API Tensor reduce_log_sum_exp(const Input& x, const ReduceOptions& options = {});
UPSWEEP_API void reduce_log_sum_exp(const Input& x, const Output& y,
                                    const ReduceOptions& options = {});

struct PositionOptions {
  std::int64_t axis = 0;
  /// Keep the axis, with extent 1.
  bool keepdims = true;
  /// Of equal elements, give the last and not the first.
  bool select_last_index = false;
  /// By default, where the tensors live; the CPU if all are views.
  std::optional<Device> device{};
};

// ONNX ArgMax and ArgMin, which give int64. NaN wins in both, and -0 equals +0, as in NumPy.

UPSWEEP_API Tensor argmax(const Input& x, const PositionOptions& options = {});
UPSWEEP_API void argmax(const Input& x, const Output& y, const PositionOptions& options = {});

UPSWEEP_API Tensor argmin(const Input& x, const PositionOptions& options = {});
UPSWEEP_API void argmin(const Input& x, const Output& y, const PositionOptions& options = {});

}  // namespace upsweep
