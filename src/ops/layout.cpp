#include "ops/layout.hpp"

#include <algorithm>

#include "core/strides.hpp"
#include "core/types.hpp"
#include "upsweep/view.hpp"

namespace upsweep::ops {

DType kernel_index_type(DType type) {
  return bytes_of(type) < 4 || type == DType::int32 ? DType::int32 : DType::int64;
}

Shape collapsed(const Shape& shape, std::size_t first, std::size_t last) {
  ShapeBuilder result;
  for (std::size_t d = 0; d < shape.rank(); ++d) result.push(first <= d && d < last ? 1 : shape[d]);
  return result.shape();
}

Layout::Layout(const Contract& call) : call_(call) {
  if (call.is_plain) return;
  const Shape& x = call.shape(Role::input);
  // A scatter keeps its axes in order, since a bad index is reported by its position.
  if (!call.is_scatter()) choose_order();
  if (call.has(Role::coefficient) && !is_whole(Role::coefficient, x)) {
    // For a single step, only an `a` of fewer elements gains by it.
    has_constant_coefficient_ = x[call.axis] > 1
                                    ? given_strides(Role::coefficient, x)[call.axis] == 0
                                    : x[call.axis] == 1 && call.shape(Role::coefficient) != x;
  }
  if (call.op.form == Form::scatter_elements && call.axis == 0) {
    const Shape& indices = call.shape(Role::indices);
    const Strides strides = given_strides(Role::indices, indices);
    has_row_indices_ = std::equal(x.begin() + 1, x.end(), indices.begin() + 1) &&
                       indices.element_count() > indices[0] &&
                       std::all_of(strides.begin() + 1, strides.end(),
                                   [](std::int64_t stride) { return stride == 0; });
  }
}

void Layout::choose_order() {
  const OperandSpec& x = call_.specs[Role::input];
  std::vector<std::size_t> order = axes_by_stride(x.strides);
  if (!order.empty() && is_dense(Shape(permuted(*x.shape, order)), permuted(x.strides, order)) &&
      keeps_bits(order)) {
    order_ = std::move(order);
  }
}

/// A result that rounds depends on the order of the folded axes, and on which of them are adjacent.
bool Layout::keeps_bits(std::span<const std::size_t> order) const {
  if (!is_float(call_.type()) || !traits_of(call_.rule).rounds()) return true;
  const Shape& x = call_.shape(Role::input);
  std::optional<std::size_t> previous;
  bool is_apart = false;  // In memory, a kept axis lies between the previous folded one and this.
  for (const std::size_t axis : order) {
    if (x[axis] == 1) continue;
    if (!call_.folded[axis]) {
      is_apart = true;
      continue;
    }
    if (previous && (axis < *previous || (is_apart && !call_.keeps_any(*previous, axis))))
      return false;
    previous = axis;
    is_apart = false;
  }
  return true;
}

std::vector<std::size_t> Layout::order_for(const Shape& shape) const {
  if (shape.rank() == order_.size()) return order_;
  std::vector<std::size_t> order;
  for (const std::size_t axis : order_) {
    const std::size_t folded_before = (call_.folded << (Shape::max_rank - axis)).count();
    if (!call_.folded[axis]) order.push_back(axis - folded_before);
  }
  return order;
}

/// The full strides of a dense operand whose axes lie in the problem's order.
Strides Layout::dense_in_order(const Shape& shape) const {
  if (order_.empty()) return full_strides(shape);
  const std::vector<std::size_t> order = order_for(shape);
  const Strides in_memory = full_strides(Shape(permuted(shape, order)));
  Strides strides(order.size());
  for (std::size_t d = 0; d < order.size(); ++d) strides[order[d]] = in_memory[d];
  return strides;
}

Strides Layout::given_strides(Role role, const Shape& shape) const {
  return broadcast_strides(call_.shape(role), call_.specs[role].strides, shape);
}

bool Layout::is_whole(Role role, const Shape& shape) const {
  const OperandSpec& spec = call_.specs[role];
  return order_.empty() && spec.strides.empty() && !spec.is_overwritten && *spec.shape == shape;
}

void Layout::fit(Lowered& lowered, Role role, const Shape& shape, const Strides& given) const {
  const bool is_index = role == Role::indices;
  const Strides wanted = is_index ? full_strides(shape) : dense_in_order(shape);
  const DType type = call_.specs[role].type;
  const DType wanted_type = is_index ? kernel_index_type(type) : type;
  CopyProblem copy = role < Role::output ? CopyProblem::of(type, wanted_type, shape, given, wanted)
                                         : CopyProblem::of(type, type, shape, wanted, given);
  if (call_.specs[role].is_overwritten) {
    lowered.may_skip_copies = false;
    if (role == Role::input || role == Role::initial_state) lowered.may_be_in_place = false;
  }
  if (type != wanted_type || copy.from != copy.to || call_.specs[role].is_overwritten)
    lowered.staged.push_back({role, std::move(copy)});
}

void Layout::complete(Lowered& lowered) const {
  if (call_.is_plain) return;
  const auto fit_whole = [&](Role role, const Shape& shape) {
    if (call_.has(role) && !is_whole(role, shape))
      fit(lowered, role, shape, given_strides(role, shape));
  };
  const Shape& x = call_.shape(Role::input);
  // An empty input may start where the output does, but has no memory to stand in for it.
  if (x.element_count() == 0) lowered.may_be_in_place = lowered.may_skip_copies = false;
  fit_whole(Role::input, x);
  fit_whole(Role::initial_state, call_.other_shape);
  fit_whole(Role::updates, call_.other_shape);
  if (has_constant_coefficient_) {
    fit(lowered, Role::coefficient, collapsed(x, call_.axis, call_.axis + 1),
        given_strides(Role::coefficient, x));
  } else {
    fit_whole(Role::coefficient, x);
  }
  if (call_.has(Role::indices)) {
    const Shape& indices = call_.shape(Role::indices);
    const DType type = call_.specs[Role::indices].type;
    if (type != kernel_index_type(type) || !is_whole(Role::indices, indices)) {
      fit(lowered, Role::indices,
          has_row_indices_ ? collapsed(indices, 1, indices.rank()) : indices,
          given_strides(Role::indices, indices));
    }
  }
  for (const Port& port : lowered.outputs) {
    const Shape& shape = lowered.shape_of(port);
    fit_whole(port.role, shape);
    if (order_.empty()) continue;
    (port.role == Role::final_state ? lowered.state_strides : lowered.output_strides) =
        detail::checked_strides(shape, dense_in_order(shape));
  }
}

}  // namespace upsweep::ops
