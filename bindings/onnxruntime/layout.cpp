#include "layout.hpp"

#include <algorithm>
#include <vector>

#include "upsweep/error.hpp"

namespace upsweep::ort {
namespace {

/// An axis of the destination, and the source's stride along it, in elements.
struct Walk {
  std::int64_t extent;
  std::int64_t stride;
};

/// Returns the end of what it wrote.
template <class Word>
Word* gather(const Word* from, std::span<const Walk> walks, Word* to) {
  const auto [extent, stride] = walks.front();
  if (walks.size() > 1) {
    for (std::int64_t i = 0; i < extent; ++i) to = gather(from + i * stride, walks.subspan(1), to);
    return to;
  }
  if (stride == 0) return std::fill_n(to, extent, *from);
  if (stride == 1) return std::copy_n(from, extent, to);
  for (std::int64_t i = 0; i < extent; ++i) to[i] = from[i * stride];
  return to + extent;
}

std::vector<Walk> walks_of(const Shape& shape) {
  std::vector<Walk> walks(shape.rank());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.rank(); axis-- > 0; stride *= shape[axis]) {
    walks[axis] = {shape[axis], stride};
  }
  return walks;
}

Walk take(std::vector<Walk>& walks, std::size_t axis) {
  const Walk taken = walks[axis];
  walks.erase(walks.begin() + static_cast<std::ptrdiff_t>(axis));
  return taken;
}

/// Writes to `to` the elements that `walks` reach from element `first` of `from`.
void copy(const TensorView& from, std::int64_t first, std::span<const Walk> walks, void* to) {
  if (std::ranges::count(walks, 0, &Walk::extent) > 0) return;
  const auto copy_as = [&]<class Word>(Word) {
    gather<Word>(static_cast<const Word*>(from.data()) + first, walks, static_cast<Word*>(to));
  };
  switch (size_of(from.dtype())) {
    case 1: return copy_as(std::uint8_t{});
    case 2: return copy_as(std::uint16_t{});
    case 4: return copy_as(std::uint32_t{});
    default: return copy_as(std::uint64_t{});
  }
}

/// Gives `walks` the strides of `source`, which broadcasts to them.
void follow(std::vector<Walk>& walks, const std::vector<Walk>& source) {
  const std::size_t added = walks.size() - source.size();
  for (std::size_t axis = 0; axis < walks.size(); ++axis) {
    const Walk own = axis < added ? Walk{1, 0} : source[axis - added];
    walks[axis].stride = own.extent == 1 ? 0 : own.stride;
  }
}

}  // namespace

Shape broadcast_state(const Shape& state, const Shape& values, std::optional<Steps> steps) {
  std::vector<std::int64_t> step(values.begin(), values.end());
  if (steps) step.erase(step.begin() + static_cast<std::ptrdiff_t>(steps->axis));
  if (std::ranges::equal(step, state)) return state;

  std::vector<std::int64_t> result(state.begin(), state.end());
  if (step.size() > result.size()) result.insert(result.begin(), step.size() - result.size(), 1);
  for (std::size_t axis = 0; axis < step.size(); ++axis) {
    std::int64_t& extent = result[result.size() - step.size() + axis];
    if (extent == 1) extent = step[axis];
    if (step[axis] == extent || step[axis] == 1) continue;
    throw Error(ErrorCode::invalid_argument, "Scan: a step has shape " + to_string(Shape(step)) +
                                                 ", which does not broadcast to the state's, " +
                                                 to_string(state));
  }
  return Shape(result);
}

void broadcast(const TensorView& from, const MutableTensorView& to) {
  std::vector<Walk> walks = walks_of(to.shape());
  follow(walks, walks_of(from.shape()));
  copy(from, 0, walks, to.data());
}

void copy_steps(const TensorView& from, std::optional<Steps> from_steps,
                const MutableTensorView& to, Steps to_steps) {
  std::vector<Walk> source = walks_of(from.shape());
  std::vector<Walk> walks = walks_of(to.shape());
  Walk along = take(walks, to_steps.axis);
  along.stride = from_steps ? take(source, from_steps->axis).stride : 0;
  std::int64_t first = 0;
  if (from_steps && from_steps->reverse != to_steps.reverse) {
    first = (along.extent - 1) * along.stride;
    along.stride = -along.stride;
  }
  follow(walks, source);
  walks.insert(walks.begin() + static_cast<std::ptrdiff_t>(to_steps.axis), along);
  copy(from, first, walks, to.data());
}

void transpose(const TensorView& from, std::span<const std::size_t> axes, void* to) {
  const std::vector<Walk> source = walks_of(from.shape());
  std::vector<Walk> walks;
  walks.reserve(axes.size());
  for (const std::size_t axis : axes) walks.push_back(source[axis]);
  copy(from, 0, walks, to);
}

}  // namespace upsweep::ort
