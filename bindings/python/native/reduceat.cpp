#include "reduceat.hpp"

#include "arrays.hpp"

namespace upsweep::python {
namespace {

std::int64_t* integers_of(nb::handle array) {
  return static_cast<std::int64_t*>(view_of(array).data());
}

}  // namespace

nb::object offsets_of_starts(nb::handle starts, std::int64_t length) {
  const MutableTensorView given = view_of(starts);
  const std::int64_t count = given.shape().element_count();
  if (given.dtype() != DType::int64 || !given.strides().empty() || count == 0)
    throw nb::type_error("starts must be a dense int64 array that is not empty");
  const auto* from = static_cast<const std::int64_t*>(given.data());
  if (from[0] < 0 || from[count - 1] >= length) return nb::none();

  const std::int64_t leading = from[0] > 0 ? 1 : 0;
  const nb::object offsets = new_array(DType::int64, {leading + count + 1});
  std::int64_t* to = integers_of(offsets);
  to[0] = 0;
  to += leading;
  to[count] = length;
  std::int64_t repeats = 0;
  for (std::int64_t i = count - 1, next = length; i >= 0; next = to[i--]) {
    to[i] = from[i];
    if (to[i] > next) return nb::none();
    repeats += to[i] == next ? 1 : 0;
  }

  const nb::object repeated = new_array(DType::int64, {repeats});
  std::int64_t* numbers = integers_of(repeated);
  // It writes the next place either way, since a branch here would be mispredicted.
  for (std::int64_t i = 0, found = 0; found < repeats; ++i) {
    numbers[found] = i;
    found += to[i] == to[i + 1] ? 1 : 0;
  }
  return nb::make_tuple(offsets, repeated);
}

}  // namespace upsweep::python
