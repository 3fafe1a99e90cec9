#include "support/random_calls.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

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
  do {
    kind.type = one_in(random, 4) ? DType::float32 : pick(random, all_dtypes);
  } while (!ops::accepts(ops::get_operator(kind.id), kind.type) ||
           (backend == Backend::webgpu && kind.type == DType::float64));
  kind.settings.order = one_in(random, 5) ? Order::serial : Order::parallel;
  kind.in_place = one_in(random, 3);
  if (is_scatter(form)) {
    kind.settings.reduction =
        static_cast<Reduction>(between(random, 0, std::ssize(ops::reduction_names) - 1));
    kind.index_type = pick(random, {DType::int32, DType::int64});
  } else if (one_in(random, 3)) {
    do {
      kind.settings.output_dtype = pick(random, all_dtypes);
    } while (!ops::can_give(ops::get_operator(kind.id), kind.type, *kind.settings.output_dtype));
  }
  if (form == ops::Form::cumulative || form == ops::Form::stateful) {
    kind.settings.exclusive = one_in(random, 2);
    kind.settings.reverse = one_in(random, 2);
    kind.settings.flip_output = one_in(random, 4);
  }
  return kind;
}

Trial random_call(Random& random, CallKind kind, std::int64_t elements, Values values) {
  const Extents extents = split(random, elements);
  const std::int64_t rank = std::ssize(extents);
  kind.settings.axis = between(random, -rank, rank - 1);
  kind.settings.keepdims = one_in(random, 2);
  kind.settings.noop_with_empty_axes = one_in(random, 8);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (one_in(random, 2)) kind.settings.axes.push_back(one_in(random, 2) ? axis : axis - rank);
  }
  Trial trial = is_scatter(ops::get_operator(kind.id).form)
                    ? random_scatter(random, kind, extents, values)
                    : fold_trial(random, kind.id, kind.type, Shape(extents), kind.settings, values);
  trial.in_place = kind.in_place;
  return trial;
}

}  // namespace upsweep::testing
