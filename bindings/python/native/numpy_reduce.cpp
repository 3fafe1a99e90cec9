// NumPy's reductions take elements in the order of memory, so a transposed or reversed array needs
// no copy.

#include <algorithm>
#include <numeric>

#include "api/call.hpp"
#include "arrays.hpp"
#include "call.hpp"
#include "core/extents.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "drivers.hpp"
#include "gil.hpp"
#include "numpy.hpp"
#include "settings.hpp"

namespace upsweep::python {
namespace {

AxisSet named_axes(nb::handle axes, std::size_t rank) {
  if (axes.is_none()) return AxisSet().set();
  AxisSet named;
  const auto add = [&](nb::handle item) {
    const std::int64_t given = parse_integer("axis", item);
    const auto axis = static_cast<std::size_t>(given) + (given < 0 ? rank : 0);
    if (axis >= rank || named[axis]) throw nb::value_error("an axis is out of range, or repeated");
    named.set(axis);
  };
  if (nb::isinstance<nb::tuple>(axes)) {
    for (const nb::handle item : nb::borrow<nb::tuple>(axes)) add(item);
  } else {
    add(axes);
  }
  return named;
}

/// The axes from the outermost to the innermost. An axis of one element may have any stride, but
/// its place can decide how a sum is grouped. So it stays between its neighbours, where it can.
std::vector<std::size_t> order_in_memory(const MutableTensorView& x) {
  bool falls = true;
  bool rises = true;
  std::optional<std::int64_t> previous;
  for (std::size_t d = 0; d < x.strides().size(); ++d) {
    if (x.shape()[d] == 1) continue;
    falls = falls && (!previous || x.strides()[d] <= *previous);
    rises = rises && (!previous || x.strides()[d] >= *previous);
    previous = x.strides()[d];
  }
  if (!falls && !rises) return axes_by_stride(x.strides());
  std::vector<std::size_t> order(x.shape().rank());
  std::iota(order.begin(), order.end(), 0);
  if (!falls) std::ranges::reverse(order);
  return order;
}

class ArrayReduction {
 public:
  /// `x` has had its `reversed` axes turned round.
  ArrayReduction(const MutableTensorView& x, AxisSet reversed, nb::handle axes, bool keepdims)
      : x_(x),
        order_(order_in_memory(x)),
        reduced_(named_axes(axes, order_.size())),
        flipped_(reversed & ~reduced_),
        keepdims_(keepdims) {}

  /// It writes to `out` if that lies as the result would, and then returns it.
  nb::object run(std::string_view name, std::optional<DType> type, nb::handle out) const {
    const bool is_in_order = std::ranges::is_sorted(order_);
    ops::Settings settings{
        .keepdims = keepdims_, .noop_with_empty_axes = true, .output_dtype = type};
    for (std::size_t d = 0; d < order_.size(); ++d) {
      if (reduced_[order_[d]]) settings.axes.push_back(static_cast<std::int64_t>(d));
    }
    std::optional<TensorView> sorted;
    if (!is_in_order) {
      sorted.emplace(x_.data(), x_.dtype(), Shape(permuted(x_.shape(), order_)),
                     permuted(x_.strides(), order_));
    }
    const std::array inputs{sorted ? Input(*sorted) : Input(x_)};
    const std::optional<Device> cpu = default_device(Backend::cpu);
    const api::Call call{find_operator(name), inputs, settings, cpu};
    const auto given = is_in_order && flipped_.none() ? borrow(out, true) : std::nullopt;
    if (!given) return run_into_new(call, is_in_order);
    {
      const WithoutGil unlocked;
      api::run(call, std::array{Output(*given)});
    }
    return nb::borrow(out);
  }

 private:
  bool has(std::size_t axis) const { return keepdims_ || !reduced_[axis]; }

  nb::object run_into_new(const api::Call& call, bool is_in_order) const {
    const ops::Lowered lowered = api::lower(call);
    const nb::object result = is_in_order ? new_array(lowered.output_type, lowered.output_shape)
                                          : new_in_order(lowered.output_type);
    const MutableTensorView view = view_of(result);
    {
      const MutableTensorView sorted(view.data(), view.dtype(), lowered.output_shape);
      const WithoutGil unlocked;
      api::run_lowered(call, lowered, std::array{Output(sorted)});
    }
    return flipped_.none() ? result : flipped_back(view);
  }

  /// An array for the result, whose axes lie in memory as those of x do.
  nb::object new_in_order(DType type) const {
    const auto extent = [&](std::size_t axis) { return reduced_[axis] ? 1 : x_.shape()[axis]; };
    std::array<std::int64_t, Shape::max_rank> stride_of;
    std::int64_t size = 1;
    for (std::size_t d = order_.size(); d-- > 0; size *= extent(order_[d]))
      stride_of[order_[d]] = size;
    ShapeBuilder shape;
    Strides strides;
    for (std::size_t axis = 0; axis < order_.size(); ++axis) {
      if (!has(axis)) continue;
      shape.push(extent(axis));
      strides.push_back(stride_of[axis]);
    }
    return new_array(type, shape.shape(), strides);
  }

  nb::object flipped_back(const MutableTensorView& view) const {
    auto* first = static_cast<std::byte*>(view.data());
    Strides strides = full_strides(view.shape(), view.strides());
    for (std::size_t axis = 0, d = 0; axis < order_.size(); ++axis) {
      if (!has(axis)) continue;
      if (flipped_[axis]) {
        first += (view.shape()[d] - 1) * strides[d] * bytes_of(view.dtype());
        strides[d] = -strides[d];
      }
      ++d;
    }
    return copy_of(first, view.dtype(), view.shape(), std::move(strides));
  }

  const MutableTensorView& x_;
  std::vector<std::size_t> order_;
  AxisSet reduced_;
  AxisSet flipped_;  ///< In the result.
  bool keepdims_;
};

}  // namespace

nb::object reduce_array(std::string_view name, nb::handle x, nb::handle axes, bool keepdims,
                        nb::handle dtype, nb::handle out) {
  AxisSet reversed;
  const std::optional<MutableTensorView> view = borrow_forwards(x, reversed);
  if (!view) return reduce_array(name, plain_array(x), axes, keepdims, dtype, out);
  const auto type = dtype.is_none() ? std::nullopt : std::optional(from_numpy_dtype(dtype));
  return ArrayReduction(*view, reversed, axes, keepdims).run(name, type, out);
}

nb::object reduce_floats(std::string_view name, nb::handle x, nb::handle axes, bool keepdims) {
  AxisSet reversed;
  const std::optional<MutableTensorView> view = borrow_forwards(x, reversed);
  if (!view || !is_float(view->dtype()) || view->dtype() == DType::bfloat16 ||
      view->shape().element_count() == 0 || view->shape().rank() == 0)
    return nb::none();
  return scalar_or_array(ArrayReduction(*view, reversed, axes, keepdims).run(name, {}, nb::none()));
}

}  // namespace upsweep::python
