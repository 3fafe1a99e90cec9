#pragma once

#include <cstdint>
#include <optional>

#include "upsweep/export.hpp"
#include "upsweep/order.hpp"
#include "upsweep/tensor.hpp"

namespace upsweep {

struct CumulativeOptions {
  std::int64_t axis = 0;
  /// Leave each element out of its own result.
  bool exclusive = false;
  /// Start from the end of the axis.
  bool reverse = false;
  Order order = Order::parallel;
  /// float32 for 16-bit floats, or for a sum or product of integers, any type that holds them. By
  /// default the input's type, but int64 or uint64 for such a result of bool, 8 or 16 bits.
  std::optional<DType> output_dtype{};
  /// By default, where the tensors live; the CPU if all are views.
  std::optional<Device> device{};
  /// The scan starts afresh in each segment.
  Offsets offsets{};
};

/// ONNX CumSum. `y` may be `x`.
UPSWEEP_API Tensor cumsum(const Input& x, const CumulativeOptions& options = {});
UPSWEEP_API void cumsum(const Input& x, const Output& y, const CumulativeOptions& options = {});

/// ONNX CumProd. `y` may be `x`.
UPSWEEP_API Tensor cumprod(const Input& x, const CumulativeOptions& options = {});
UPSWEEP_API void cumprod(const Input& x, const Output& y, const CumulativeOptions& options = {});

/// ONNX LogCumSumExp, for floats. `y` may be `x`.
UPSWEEP_API Tensor logcumsumexp(const Input& x, const CumulativeOptions& options = {});
UPSWEEP_API void logcumsumexp(const Input& x, const Output& y,
                              const CumulativeOptions& options = {});

/// Running maxima and minima. `y` may be `x`.
UPSWEEP_API Tensor cummax(const Input& x, const CumulativeOptions& options = {});
UPSWEEP_API void cummax(const Input& x, const Output& y, const CumulativeOptions& options = {});
UPSWEEP_API Tensor cummin(const Input& x, const CumulativeOptions& options = {});
UPSWEEP_API void cummin(const Input& x, const Output& y, const CumulativeOptions& options = {});

/// The same with their positions. Of equal elements, the one that was met last counts.
UPSWEEP_API Extrema cummax_with_positions(const Input& x, const CumulativeOptions& options = {});
UPSWEEP_API void cummax_with_positions(const Input& x, const Output& y, const Output& positions,
                                       const CumulativeOptions& options = {});
UPSWEEP_API Extrema cummin_with_positions(const Input& x, const CumulativeOptions& options = {});
UPSWEEP_API void cummin_with_positions(const Input& x, const Output& y, const Output& positions,
                                       const CumulativeOptions& options = {});

struct ScanOptions {
  /// The axis of steps. The state has the input's shape without it, or is broadcast to that.
  std::int64_t axis = 0;
  /// Start from the last step. Each output stays at its own step's position.
  bool reverse = false;
  /// Write the outputs in the opposite order along the axis.
  bool flip_output = false;
  Order order = Order::parallel;
  /// float32, to keep the results of 16-bit floats unrounded. By default, the input's type.
  std::optional<DType> output_dtype{};
  /// By default, where the tensors live; the CPU if all are views.
  std::optional<Device> device{};
  /// Each segment is scanned by itself, and the states have one along `axis` for each.
  Offsets offsets{};
};

struct ScanResult {
  Tensor final_state;
  Tensor scan_output;
};

/// ONNX Scan whose body is `state += step`. Each output may be the input of its shape.
UPSWEEP_API ScanResult scan(const Input& initial_state, const Input& scan_input,
                            const ScanOptions& options = {});
UPSWEEP_API void scan(const Input& initial_state, const Input& scan_input,
                      const Output& final_state, const Output& scan_output,
                      const ScanOptions& options = {});

/// The recurrence `state = a * state + b`, for floats. `a` is broadcast to `b`'s shape.
/// `final_state` may be `initial_state`, and `scan_output` may be `b`.
UPSWEEP_API ScanResult linear_scan(const Input& initial_state, const Input& a, const Input& b,
                                   const ScanOptions& options = {});
UPSWEEP_API void linear_scan(const Input& initial_state, const Input& a, const Input& b,
                             const Output& final_state, const Output& scan_output,
                             const ScanOptions& options = {});

}  // namespace upsweep
