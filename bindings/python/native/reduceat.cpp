#include "reduceat.hpp"

#include <memory>

#include "api/call.hpp"
#include "arrays.hpp"
#include "core/extents.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "drivers.hpp"
#include "gil.hpp"
#include "settings.hpp"

namespace upsweep::python {
namespace {

/// The array, or else a copy of it, which `holder` keeps alive.
MutableTensorView readable(nb::handle array, nb::object& holder) {
  if (auto view = borrow(array, false)) return *std::move(view);
  holder = plain_array(array);
  return view_of(holder);
}

/// Those of a `reduceat`, counted from its first start.
struct Offsets {
  /// False if the starts fall, or one is off the axis.
  template <class Index>
  bool fill(const Index* starts, std::int64_t step, std::int64_t length) {
    first = starts[0];
    if (first < 0 || starts[(count - 1) * step] >= length) return false;
    std::int64_t repeats = 0;
    values[count] = length - first;
    for (std::int64_t i = count - 1, next = length; i >= 0; --i) {
      const std::int64_t start = starts[i * step];
      if (start > next || start < first) return false;
      repeats += start == next ? 1 : 0;
      values[i] = start - first;
      next = start;
    }
    empty = repeats;
    return true;
  }

  nb::object numbers_of_empty() const {
    if (empty == 0) return nb::none();
    nb::object array = new_array(DType::int64, {empty});
    auto* numbers = static_cast<std::int64_t*>(view_of(array).data());
    // It writes the next place either way, since a branch here would be mispredicted.
    for (std::int64_t i = 0, found = 0; found < empty; ++i) {
      numbers[found] = i;
      found += values[i] == values[i + 1] ? 1 : 0;
    }
    return array;
  }

  std::int64_t count;
  std::unique_ptr<std::int64_t[]> values =
      std::make_unique_for_overwrite<std::int64_t[]>(count + 1);
  std::int64_t first = 0;
  std::int64_t empty = 0;  ///< How many segments are.
};

TensorView rows_from(const MutableTensorView& x, std::size_t axis, std::int64_t first) {
  if (first == 0) return x;
  const Strides strides = full_strides(x.shape(), x.strides());
  ShapeBuilder rest;
  for (std::size_t d = 0; d < x.shape().rank(); ++d)
    rest.push(x.shape()[d] - (d == axis ? first : 0));
  return {static_cast<std::byte*>(x.data()) + first * strides[axis] * bytes_of(x.dtype()),
          x.dtype(), rest.shape(), strides};
}

}  // namespace

nb::object sums_from_starts(nb::handle x, nb::handle starts, nb::handle axis, nb::handle dtype) {
  std::array<nb::object, 2> copies;
  const MutableTensorView whole = readable(x, copies[0]);
  const MutableTensorView given = readable(starts, copies[1]);
  const auto rank = static_cast<std::int64_t>(whole.shape().rank());
  std::int64_t along = parse_integer("axis", axis);
  if (along < 0) along += rank;
  if (along < 0 || along >= rank || given.shape().rank() != 1 || given.shape()[0] == 0)
    return nb::none();

  Offsets offsets{given.shape()[0]};
  const bool rise = visit_dtype(given.dtype(), [&]<class Index>(Index) {
    if constexpr (std::is_integral_v<Index> && std::is_signed_v<Index>) {
      return offsets.fill(static_cast<const Index*>(given.data()),
                          given.strides().empty() ? 1 : given.strides()[0], whole.shape()[along]);
    }
    return false;
  });
  if (!rise) return nb::none();

  const TensorView rows = rows_from(whole, along, offsets.first);
  const TensorView bounds(offsets.values.get(), DType::int64, {offsets.count + 1});
  const std::array<Input, 2> inputs{rows, bounds};
  const ops::Settings settings{
      .axis = along, .reduction = Reduction::sum, .output_dtype = from_numpy_dtype(dtype)};
  const std::optional<Device> cpu = default_device(Backend::cpu);
  const api::Call call{ops::get_operator(ops::OperatorId::segment_reduce), inputs, settings, cpu};
  const ops::Lowered lowered = api::lower(call);
  const nb::object sums =
      new_array(lowered.output_type, lowered.output_shape, lowered.output_strides);
  const MutableTensorView results = view_of(sums);
  {
    const WithoutGil unlocked;
    api::run_lowered(call, lowered, std::array{Output(results)});
  }
  return nb::make_tuple(sums, offsets.numbers_of_empty());
}

}  // namespace upsweep::python
