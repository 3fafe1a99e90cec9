#pragma once

// The one table of settings. The command, the case readers and the bindings take their names from
// here.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "ops/aggregation.hpp"
#include "upsweep/dtype.hpp"
#include "upsweep/order.hpp"
#include "upsweep/reduction.hpp"

namespace upsweep::ops {

/// Every operator's settings, with ONNX's names and defaults.
struct Settings {
  std::int64_t axis = 0;
  std::vector<std::int64_t> axes{};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
  bool exclusive = false;
  bool reverse = false;
  bool flip_output = false;
  Reduction reduction = Reduction::none;
  bool unique_indices = false;
  bool select_last_index = false;
  bool positions = false;
  Order order = Order::parallel;
  std::optional<DType> output_dtype{};

  // Only upsweep.torch sets these, so they are not in the table.
  /// In place of offsets, the call has the length of each segment.
  bool by_lengths = false;
  Aggregation aggregation = Aggregation::none;
};

struct Setting {
  /// A reader visits this, and so needs one parser for each type and none for each setting.
  using Field = std::variant<bool Settings::*, std::int64_t Settings::*,
                             std::vector<std::int64_t> Settings::*, Reduction Settings::*,
                             Order Settings::*, std::optional<DType> Settings::*>;

  std::string_view name;
  Field field;
  std::string_view help;
};

inline constexpr Setting setting_table[] = {
    {"axis", &Settings::axis, "The axis to work along (default 0); -1 is the last"},
    {"axes", &Settings::axes, "The axes to reduce (default: all)"},
    {"keepdims", &Settings::keepdims, "Keep each reduced axis, with extent 1 (default 1)"},
    {"noop_with_empty_axes", &Settings::noop_with_empty_axes, "Without axes, reduce no axis"},
    {"exclusive", &Settings::exclusive, "Leave each element out of its own result"},
    {"reverse", &Settings::reverse, "Scan from the end of the axis"},
    {"flip_output", &Settings::flip_output,
     "Write the steps of Scan or LinearScan in the opposite order"},
    {"reduction", &Settings::reduction,
     "For a scatter, none (default), add, mul, max, min or mean; for SegmentReduce, sum, prod, "
     "mean, min, max or logsumexp"},
    {"unique_indices", &Settings::unique_indices,
     "Promise that no two updates share a destination"},
    {"select_last_index", &Settings::select_last_index, "Of equal elements, give the last"},
    {"positions", &Settings::positions, "Also give the position of each minimum or maximum"},
    {"order", &Settings::order, "parallel (default), or serial for the bits of a plain loop"},
    {"output_dtype", &Settings::output_dtype,
     "The result's type, such as float32 for 16-bit floats, or int64 for a sum of int32"},
};

/// Null if there is none.
constexpr const Setting* find_setting(std::string_view name) {
  for (const Setting& setting : setting_table) {
    if (setting.name == name) return &setting;
  }
  return nullptr;
}

/// As in `name_of(&Settings::axis)`.
template <class T>
constexpr std::string_view name_of(T Settings::* field) {
  for (const Setting& setting : setting_table) {
    if (setting.field == Setting::Field(field)) return setting.name;
  }
  return {};
}

// In the order of each enum.
inline constexpr std::array<std::string_view, 9> reduction_names = {
    "none", "add", "mul", "max", "min", "mean", "sum", "prod", "logsumexp"};
inline constexpr std::array<std::string_view, 2> order_names = {"parallel", "serial"};

constexpr std::string_view name_of(Reduction reduction) {
  return reduction_names[static_cast<std::size_t>(reduction)];
}
constexpr std::string_view name_of(Order order) {
  return order_names[static_cast<std::size_t>(order)];
}

}  // namespace upsweep::ops
