// NumPy's `reduceat`, as a reduction of segments.

#include <algorithm>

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

/// Each is a position in the sums, and the one in x that goes with it.
using Places = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// The array, or else a copy of it, which `holder` keeps alive.
MutableTensorView readable(nb::handle array, nb::object& holder) {
  if (auto view = borrow(array, false)) return *std::move(view);
  holder = plain_array(array);
  return view_of(holder);
}

/// The offsets of the segments that starts begin, with one more segment for any rows before them.
template <class Offset>
class Offsets {
 public:
  /// Of the rows from `skipped` to `length`. They are not `valid` if the starts fall, or one is off
  /// the axis.
  template <class Index>
  Offsets(const Index* starts, std::int64_t count, std::int64_t skipped, std::int64_t length)
      : count_(count),
        leading_(starts[0] > skipped ? 1 : 0),
        array_(new_array(dtype_of<Offset>, {leading_ + count + 1})) {
    if (starts[0] < 0 || starts[count - 1] >= length) return;
    Offset* own = values_ + leading_;
    values_[0] = 0;
    own[0] = static_cast<Offset>(starts[0] - skipped);
    own[count] = static_cast<Offset>(length - skipped);
    // Sign bits stand in for comparisons and branches, so that the loop vectorizes.
    std::uint64_t falls = 0;
    std::uint64_t repeats = 0;
#pragma omp simd reduction(| : falls, repeats)
    for (std::int64_t i = 1; i < count; ++i) {
      const auto start = static_cast<std::uint64_t>(std::int64_t{starts[i]});
      const std::uint64_t rise = start - static_cast<std::uint64_t>(starts[i - 1]);
      falls |= start | rise;
      repeats |= rise - 1;
      own[i] = static_cast<Offset>(start - skipped);
    }
    is_valid_ = falls >> 63 == 0;
    has_empty_ = repeats >> 63 != 0;
  }

  bool valid() const { return is_valid_; }
  TensorView view() const { return {values_, dtype_of<Offset>, {leading_ + count_ + 1}}; }

  bool has_leading() const { return leading_ > 0; }
  bool has_empty() const { return has_empty_; }

  /// Calls `visit(rows)` for the empty segments, a few at a time. Each has its row of the sums,
  /// which lack a leading one, and the row at its start.
  template <class Visit>
  void for_empty_rows(std::int64_t sums_pitch, std::int64_t pitch, const Visit& visit) const {
    constexpr std::int64_t batch = 1024;
    Places rows(std::min(batch, count_));
    const Offset* own = values_ + leading_;
    for (std::int64_t first = 0; first < count_; first += batch) {
      std::size_t found = 0;
      // It writes the next place either way, since a branch here would be mispredicted.
      for (std::int64_t i = first, end = std::min(first + batch, count_); i < end; ++i) {
        rows[found] = {i * sums_pitch, own[i] * pitch};
        found += own[i] == own[i + 1] ? 1 : 0;
      }
      visit(std::span(rows).first(found));
    }
  }

 private:
  std::int64_t count_;
  std::int64_t leading_;
  nb::object array_;  ///< NumPy asks for huge pages, which are far cheaper to touch first.
  Offset* values_ = static_cast<Offset*>(view_of(array_).data());
  bool is_valid_ = false;
  bool has_empty_ = false;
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

nb::object without_first_row(nb::handle array, std::size_t axis) {
  const TensorView rest = rows_from(view_of(array), axis, 1);
  return copy_of(rest.data(), rest.dtype(), rest.shape(),
                 full_strides(rest.shape(), rest.strides()));
}

/// For the axes from `first` to before `last`.
Places places_in(const Shape& shape, const Strides& to, const Strides& from, std::size_t first,
                 std::size_t last) {
  Places places(extent_product(shape, first, last));
  for (std::size_t axis = last, done = 1; axis-- > first; done *= shape[axis]) {
    for (std::size_t at = done; at < done * shape[axis]; ++at)
      places[at] = {places[at - done].first + to[axis], places[at - done].second + from[axis]};
  }
  return places;
}

/// NumPy gives an empty segment the row of `x` at its start.
template <class Offset>
void fill_empty(const MutableTensorView& sums, const TensorView& x, std::size_t axis,
                const Offsets<Offset>& offsets) {
  const Strides to = full_strides(sums.shape(), sums.strides());
  const Strides from = full_strides(x.shape(), x.strides());
  const Places slabs = places_in(x.shape(), to, from, 0, axis);
  const Places columns = places_in(x.shape(), to, from, axis + 1, x.shape().rank());
  const auto fill = [&]<class Sum, class T>(Sum, T) {
    const auto term = [is_bool = x.dtype() == DType::boolean](T element) {
      if constexpr (sizeof(T) == 1) element = is_bool ? T{element != 0} : element;
      return static_cast<Sum>(element);
    };
    offsets.for_empty_rows(to[axis], from[axis], [&](auto rows) {
      for (const auto& [sums_slab, slab] : slabs) {
        Sum* results = static_cast<Sum*>(sums.data()) + sums_slab;
        const T* elements = static_cast<const T*>(x.data()) + slab;
        if (columns.size() == 1) {
          for (const auto& [sums_row, row] : rows) results[sums_row] = term(elements[row]);
          continue;
        }
        for (const auto& [sums_row, row] : rows) {
          for (const auto& [sums_column, column] : columns)
            results[sums_row + sums_column] = term(elements[row + column]);
        }
      }
    });
  };
  visit_dtype(x.dtype(), [&]<class T>(T) {
    using Wide = std::conditional_t<std::is_integral_v<T>, std::int64_t, Widened<T>>;
    size_of(sums.dtype()) == sizeof(T) ? fill(T{}, T{}) : fill(Wide{}, T{});
  });
}

template <class Offset>
nb::object sum_segments(const MutableTensorView& whole, const MutableTensorView& starts,
                        std::int64_t along, DType type) {
  const std::int64_t length = whole.shape()[along];
  std::int64_t skipped = 0;
  std::optional<Offsets<Offset>> offsets;
  visit_dtype(starts.dtype(), [&]<class Index>(Index) {
    if constexpr (std::is_integral_v<Index> && std::is_signed_v<Index>) {
      const auto* values = static_cast<const Index*>(starts.data());
      // A few rows before the first start cost less to sum than it does to read around them.
      const bool leaves_no_gaps = along == 0 && whole.strides().empty();
      const auto first = std::int64_t{values[0]};
      if (first > (leaves_no_gaps ? 0 : length / 8)) skipped = first;
      offsets.emplace(values, starts.shape()[0], skipped, length);
    }
  });
  if (!offsets || !offsets->valid()) return nb::none();

  const TensorView rows = rows_from(whole, along, skipped);
  const TensorView bounds = offsets->view();
  const std::array<Input, 2> inputs{rows, bounds};
  const ops::Settings settings{.axis = along, .reduction = Reduction::sum, .output_dtype = type};
  nb::object sums =
      run_on_cpu(ops::get_operator(ops::OperatorId::segment_reduce), inputs, settings);
  if (offsets->has_leading()) sums = without_first_row(sums, along);
  if (offsets->has_empty()) fill_empty(view_of(sums), rows, along, *offsets);
  return sums;
}

}  // namespace

nb::object sums_from_starts(nb::handle x, nb::handle starts, nb::handle axis, nb::handle dtype) {
  std::array<nb::object, 2> copies;
  const MutableTensorView whole = readable(x, copies[0]);
  MutableTensorView given = readable(starts, copies[1]);
  const auto rank = static_cast<std::int64_t>(whole.shape().rank());
  std::int64_t along = parse_integer("axis", axis);
  if (along < 0) along += rank;
  if (along < 0 || along >= rank || given.shape().rank() != 1 || given.shape()[0] == 0)
    return nb::none();

  if (!given.strides().empty()) {
    copies[1] = copy_of(given.data(), given.dtype(), given.shape(), given.strides());
    given = view_of(copies[1]);
  }
  // Short segments have about as many offsets as elements, so narrow ones save much traffic.
  const auto sum =
      whole.shape()[along] <= INT32_MAX ? sum_segments<std::int32_t> : sum_segments<std::int64_t>;
  return sum(whole, given, along, from_numpy_dtype(dtype));
}

}  // namespace upsweep::python
