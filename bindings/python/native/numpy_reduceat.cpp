#include <algorithm>
#include <memory>

#include "api/call.hpp"
#include "arrays.hpp"
#include "core/extents.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "drivers.hpp"
#include "gil.hpp"
#include "numpy.hpp"
#include "settings.hpp"

namespace upsweep::python {
namespace {

/// The array, or else a copy of it, which `holder` keeps alive.
MutableTensorView readable(nb::handle array, nb::object& holder) {
  if (auto view = borrow(array, false)) return *std::move(view);
  holder = plain_array(array);
  return view_of(holder);
}

/// The offsets of the segments that starts begin, with one more segment for any rows before them.
class Offsets {
 public:
  /// Of the rows from `skipped` to `length`. They are not `valid` if the starts fall, or one is off
  /// the axis.
  template <class Index>
  Offsets(const Index* starts, std::int64_t count, std::int64_t step, std::int64_t skipped,
          std::int64_t length)
      : count_(count),
        leading_(starts[0] > skipped ? 1 : 0),
        values_(std::make_unique_for_overwrite<std::int64_t[]>(leading_ + count + 1)) {
    if (starts[(count - 1) * step] >= length) return;
    std::int64_t* own = values_.get() + leading_;
    std::int64_t repeats = 0;
    values_[0] = 0;
    own[count] = length - skipped;
    for (std::int64_t i = count - 1, next = length; i >= 0; --i) {
      const auto start = std::int64_t{starts[i * step]};
      if (start > next || start < skipped) return;
      repeats += start == next ? 1 : 0;
      own[i] = start - skipped;
      next = start;
    }
    empty_ = repeats;
  }

  bool valid() const { return empty_ >= 0; }
  TensorView view() const { return {values_.get(), DType::int64, {leading_ + count_ + 1}}; }

  bool has_leading() const { return leading_ > 0; }
  bool has_empty() const { return empty_ > 0; }

  /// From the `sums` of these segments to NumPy's result, which may be in the same memory. All are
  /// dense, with rows of `inner`. An empty segment gets the row of `x` at its start.
  template <class T>
  void finish(T* result, const T* sums, const T* x, std::int64_t outer, std::int64_t inner) const {
    const std::int64_t* own = values_.get() + leading_;
    for (std::int64_t slab = 0; slab < outer; ++slab, result += count_ * inner) {
      const T* from = sums + (slab * (leading_ + count_) + leading_) * inner;
      if (from != result) std::copy_n(from, count_ * inner, result);
      for (std::int64_t i = 0; has_empty() && i < count_; ++i) {
        if (own[i] != own[i + 1]) continue;
        const T* row = x + (slab * own[count_] + own[i]) * inner;
        for (std::int64_t column = 0; column < inner; ++column)
          result[i * inner + column] = row[column];
      }
    }
  }

  nb::object numbers_of_empty() const {
    if (empty_ == 0) return nb::none();
    nb::object array = new_array(DType::int64, {empty_});
    auto* numbers = static_cast<std::int64_t*>(view_of(array).data());
    const std::int64_t* own = values_.get() + leading_;
    // It writes the next place either way, since a branch here would be mispredicted.
    for (std::int64_t i = 0, found = 0; found < empty_; ++i) {
      numbers[found] = i;
      found += own[i] == own[i + 1] ? 1 : 0;
    }
    return array;
  }

 private:
  std::int64_t count_;
  std::int64_t leading_;
  std::unique_ptr<std::int64_t[]> values_;
  std::int64_t empty_ = -1;  ///< How many segments are.
};

nb::object run_on_cpu(const ops::Operator& op, std::span<const Input> inputs,
                      const ops::Settings& settings) {
  const std::optional<Device> cpu = default_device(Backend::cpu);
  const api::Call call{op, inputs, settings, cpu};
  const ops::Lowered lowered = api::lower(call);
  nb::object result = new_array(lowered.output_type, lowered.output_shape, lowered.output_strides);
  const MutableTensorView view = view_of(result);
  const WithoutGil unlocked;
  api::run_lowered(call, lowered, std::array{Output(view)});
  return result;
}

TensorView rows_from(const MutableTensorView& x, std::size_t axis, std::int64_t first) {
  if (first == 0) return x;
  const Strides strides = full_strides(x.shape(), x.strides());
  return {static_cast<std::byte*>(x.data()) + first * strides[axis] * bytes_of(x.dtype()),
          x.dtype(), with_extent(x.shape(), axis, x.shape()[axis] - first), strides};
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

  const std::int64_t length = whole.shape()[along];
  std::int64_t skipped = 0;
  std::optional<Offsets> offsets;
  visit_dtype(given.dtype(), [&]<class Index>(Index) {
    if constexpr (std::is_integral_v<Index> && std::is_signed_v<Index>) {
      const auto* values = static_cast<const Index*>(given.data());
      // A few rows before the first start cost less to sum than it does to read around them.
      const bool leaves_no_gaps = along == 0 && whole.strides().empty();
      const auto first = std::int64_t{values[0]};
      if (first > (leaves_no_gaps ? 0 : length / 8)) skipped = first;
      offsets.emplace(values, given.shape()[0], given.strides().empty() ? 1 : given.strides()[0],
                      skipped, length);
    }
  });
  if (!offsets || !offsets->valid()) return nb::none();

  const TensorView rows = rows_from(whole, along, skipped);
  const TensorView bounds = offsets->view();
  const std::array<Input, 2> inputs{rows, bounds};
  const ops::Settings settings{
      .axis = along, .reduction = Reduction::sum, .output_dtype = from_numpy_dtype(dtype)};
  const nb::object sums =
      run_on_cpu(ops::get_operator(ops::OperatorId::segment_reduce), inputs, settings);
  const bool is_whole = !offsets->has_leading() && !offsets->has_empty();
  if (is_whole || !rows.strides().empty() || rows.dtype() != settings.output_dtype)
    return nb::make_tuple(sums, offsets->numbers_of_empty());

  const Shape& shape = rows.shape();
  const nb::object result =
      offsets->has_leading() ? new_array(rows.dtype(), with_extent(shape, along, given.shape()[0]))
                             : sums;
  visit_dtype(rows.dtype(), [&]<class T>(T) {
    offsets->finish(static_cast<T*>(view_of(result).data()),
                    static_cast<const T*>(view_of(sums).data()), static_cast<const T*>(rows.data()),
                    extent_product(shape, 0, along),
                    extent_product(shape, along + 1, shape.rank()));
  });
  return nb::make_tuple(result, nb::none());
}

}  // namespace upsweep::python
