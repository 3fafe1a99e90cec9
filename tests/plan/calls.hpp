#pragma once

// Calls described by their shapes alone, so that they may be of any size.

#include <fmt/ranges.h>

#include <string>
#include <vector>

#include "backend/webgpu/plan/planner.hpp"
#include "ops/lower.hpp"

namespace upsweep::testing {

using Id = ops::OperatorId;

/// The limits of a large desktop GPU.
inline const plan::Target large_device{
    .limits = {.binding_bytes = 2 * GiB, .workgroup_bytes = 48 * KiB, .workgroup_threads = 1024},
    .arithmetic = {true, true, true}};

struct ShapeCall {
  Id id;
  DType type;
  std::vector<Shape> shapes;  ///< In port order.
  ops::Settings settings{};
  DType index_type = DType::int32;
  bool in_place = false;

  ops::Problem problem() const {
    const ops::Operator& op = ops::get_operator(id);
    std::vector<ops::OperandSpec> inputs(shapes.size());
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      inputs[i] = {op.inputs[i].role == ops::Role::indices ? index_type : type, &shapes[i]};
    }
    return ops::lower(op, inputs, settings).problem;
  }

  plan::Plan plan(const plan::Target& target) const {
    return plan::make_plan(problem(), in_place, target);
  }

  std::string describe() const {
    std::string text = fmt::format("{} {}", ops::get_operator(id).name, name_of(type));
    for (const Shape& shape : shapes) text += " " + to_string(shape);
    return fmt::format("{} axis={} axes={} reduction={} serial={} indices={} in_place={}", text,
                       settings.axis, settings.axes, static_cast<int>(settings.reduction),
                       settings.order == Order::serial, name_of(index_type), in_place);
  }
};

inline ShapeCall cumsum_of(const Shape& x, std::int64_t axis, Order order = Order::parallel) {
  return {Id::cumsum, DType::float32, {x}, {.axis = axis, .order = order}};
}

inline ShapeCall sum_of(const Shape& x, const std::vector<std::int64_t>& axes,
                        Order order = Order::parallel) {
  return {Id::reduce_sum, DType::float32, {x}, {.axes = axes, .order = order}};
}

inline ShapeCall scatter_of(const Shape& data, const Shape& updates,
                            const ops::Settings& settings) {
  return {Id::scatter_elements, DType::float32, {data, updates, updates}, settings};
}

}  // namespace upsweep::testing
