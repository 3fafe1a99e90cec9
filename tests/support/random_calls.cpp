#include "support/random_calls.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "api/inspect.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;
using Extents = std::vector<std::int64_t>;

bool one_in(Random& random, std::int64_t times) { return between(random, 1, times) == 1; }

bool is_scatter(ops::Form form) {
  return form == ops::Form::scatter_elements || form == ops::Form::scatter_nd;
}

/// From 1 to `most`, as likely in one octave as in another.
std::int64_t any_scale(Random& random, std::int64_t most) {
  const double share = static_cast<double>(between(random, 0, 1000)) / 1000;
  return std::llround(std::pow(std::max<std::int64_t>(most, 1), share));
}

Extents split(Random& random, std::int64_t elements) {
  Extents extents(pick(random, {1, 2, 2, 2, 3, 3, 4, 6}));
  const bool powers_of_two = one_in(random, 6);
  for (std::int64_t& extent : extents) {
    extent = &extent == &extents.back() ? elements : any_scale(random, elements);
    if (extent > 8 && one_in(random, 3)) extent -= extent % 8;
    if (powers_of_two) extent = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(extent));
    elements /= extent;
  }
  if (one_in(random, 100)) extents.front() = 0;
  std::ranges::shuffle(extents, random);
  return extents;
}

Trial random_scatter(Random& random, CallKind kind, Extents indices, Values values) {
  const std::int64_t rank = std::ssize(indices);
  const std::int64_t elements = Shape(indices).element_count();
  Extents data = indices;
  bool fits = false;
  if (kind.id == Id::scatter_nd) {
    for (std::int64_t& extent : data) extent = std::max<std::int64_t>(extent, 1);
    const std::int64_t tuple = between(random, 1, rank);
    const std::int64_t rows = extent_product(Shape(data), 0, tuple);
    indices = {elements == 0 ? 0 : between(random, 1, 2 * rows), tuple};
    data[0] = one_in(random, 2) ? data[0] : any_scale(random, data[0]);
    fits = indices[0] <= extent_product(Shape(data), 0, tuple);
  } else {
    const std::int64_t axis = (kind.settings.axis + rank) % rank;
    if (one_in(random, 4)) ++data[between(random, 0, rank - 1)];
    data[axis] = any_scale(random, 4 * indices[axis]);
    fits = indices[axis] <= data[axis];
  }
  kind.settings.unique_indices = fits && one_in(random, 2);
  const Indices pattern =
      kind.settings.unique_indices
          ? Indices::unique
          : pick(random, {Indices::uniform, Indices::one_slot, Indices::skewed, Indices::rows});
  return scatter_trial(random, kind.id, kind.type,
                       {Shape(data), Shape(indices), pattern, kind.index_type}, kind.settings,
                       values);
}

}  // namespace

CallKind random_kind(Random& random, Backend backend) {
  // Each form is as likely as another, however many operators it has.
  std::map<ops::Form, std::vector<Id>> by_form;
  for (const Id id : operator_ids()) by_form[ops::get_operator(id).form].push_back(id);
  const auto& [form, ids] =
      *std::next(by_form.begin(), between(random, 0, std::ssize(by_form) - 1));
  CallKind kind{pick(random, ids), DType::float32};
  const ops::Operator& op = ops::get_operator(kind.id);
  if (!ops::reductions_of(op).empty())
    kind.settings.reduction = pick(random, ops::reductions_of(op));
  const ops::Rule rule = ops::rule_of(op, kind.settings);
  do {
    kind.type = one_in(random, 4) ? DType::float32 : pick(random, all_dtypes);
  } while (!ops::accepts(op, rule, kind.type) ||
           (backend == Backend::webgpu && kind.type == DType::float64));
  kind.settings.order = one_in(random, 5) ? Order::serial : Order::parallel;
  kind.in_place = one_in(random, 3);
  kind.index_type = pick(random, {DType::int32, DType::int64});
  kind.has_offsets = form == ops::Form::segment || (op.inputs.back().optional && one_in(random, 3));
  kind.settings.positions =
      op.outputs.back().optional && ops::traits_of(rule).is_extremum() && one_in(random, 2);
  kind.settings.select_last_index = form == ops::Form::position && one_in(random, 2);
  if (!is_scatter(form) && one_in(random, 3)) {
    do {
      kind.settings.output_dtype = pick(random, all_dtypes);
    } while (!ops::can_give(op, rule, kind.type, *kind.settings.output_dtype));
  }
  if (form == ops::Form::cumulative || form == ops::Form::stateful) {
    kind.settings.exclusive = one_in(random, 2);
    kind.settings.reverse = one_in(random, 2);
    kind.settings.flip_output = one_in(random, 4);
  }
  return kind;
}

Trial random_call(Random& random, CallKind kind, std::int64_t elements, Values values) {
  const ops::Form form = ops::get_operator(kind.id).form;
  Extents extents = split(random, elements);
  // An empty axis has no position to give.
  if (form == ops::Form::position) std::ranges::replace(extents, 0, 1);
  const std::int64_t rank = std::ssize(extents);
  kind.settings.axis = between(random, -rank, rank - 1);
  kind.settings.keepdims = one_in(random, 2);
  kind.settings.noop_with_empty_axes = one_in(random, 8);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (one_in(random, 2)) kind.settings.axes.push_back(one_in(random, 2) ? axis : axis - rank);
  }
  std::optional<Tensor> offsets;
  if (kind.has_offsets) {
    const Extents drawn = random_offsets(random, extents[(kind.settings.axis + rank) % rank]);
    const std::vector<std::int32_t> narrow(drawn.begin(), drawn.end());
    offsets = Device::reference().upload(kind.index_type == DType::int32 ? TensorView(narrow)
                                                                         : TensorView(drawn));
  }
  Trial trial = is_scatter(form) ? random_scatter(random, kind, extents, values)
                                 : fold_trial(random, kind.id, kind.type, Shape(extents),
                                              kind.settings, values, offsets);
  trial.in_place = kind.in_place;
  return trial;
}

std::vector<std::int64_t> random_offsets(Random& random, std::int64_t length) {
  const std::int64_t usual = any_scale(random, length);
  const std::int64_t pattern = between(random, 0, 4);
  const auto next_length = [&]() -> std::int64_t {
    switch (pattern) {
      case 0: return usual;
      case 1: return between(random, 0, 2 * usual);
      case 2: return one_in(random, 3) ? usual : 0;
      case 3: return any_scale(random, length);
      default: return one_in(random, 200) ? length / 2 : between(random, 0, 5);
    }
  };
  Extents offsets{0};
  while (offsets.back() < length || one_in(random, 4))
    offsets.push_back(std::min(length, offsets.back() + next_length()));
  return offsets;
}

namespace {

/// The same values with those strides, which stay within `reach` elements.
Tensor laid_out(const Tensor& input, const Strides& strides, std::int64_t reach) {
  std::vector<std::uint64_t> memory(reach, ~std::uint64_t{0});  // A gap that is summed shows.
  const MutableTensorView view(memory.data(), input.dtype(), input.shape(), strides);
  input.read(view);
  return api::upload_with_strides(Device::reference(), view);
}

}  // namespace

Trial with_other_strides(Random& random, Trial trial) {
  for (Tensor& input : trial.inputs) {
    const Shape shape = input.shape();
    if (one_in(random, 4)) continue;
    std::vector<std::size_t> order(shape.rank());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    Strides strides(shape.rank());
    std::int64_t reach = 1;
    const bool has_gaps = one_in(random, 4);
    for (const std::size_t axis : order) {
      strides[axis] = reach += has_gaps ? between(random, 0, 1) : 0;
      reach *= std::max<std::int64_t>(shape[axis], 1);
    }
    input = laid_out(input, strides, reach);
  }
  return trial;
}

Trial with_sliced_input(Random& random, Trial trial) {
  Tensor& input = trial.inputs.front();
  const Shape shape = input.shape();
  Strides strides(shape.rank());
  std::int64_t reach = pick(random, {1, 1, 1, 1, 2, 3, 4, 5});
  for (std::size_t axis = shape.rank(); axis-- > 0;) {
    strides[axis] = reach;
    reach *= std::max<std::int64_t>(shape[axis], 1);
    if (one_in(random, 2)) reach += between(random, 1, 20);
  }
  input = laid_out(input, strides, reach);
  return trial;
}

std::pair<Trial, Trial> with_repeating(const Trial& trial, std::size_t input, const Shape& shape) {
  std::pair both{trial, trial};
  const Tensor& drawn = trial.inputs[input];
  const Tensor few = Device::reference().upload({drawn.view().data(), drawn.dtype(), shape});
  std::vector<std::byte> repeated(drawn.byte_size());
  const MutableTensorView view(repeated.data(), drawn.dtype(), drawn.shape());
  few.broadcast_to(drawn.shape()).read(view);
  both.first.inputs[input] = few;
  both.second.inputs[input] = Device::reference().upload(view);
  return both;
}

}  // namespace upsweep::testing
