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

[[noreturn]] void refuse_step(const std::vector<Walk>& step, const std::vector<Walk>& state) {
  const auto text = [](const std::vector<Walk>& walks) {
    std::vector<std::int64_t> extents(walks.size());
    std::ranges::transform(walks, extents.begin(), &Walk::extent);
    return to_string(Shape(extents));
  };
  throw Error(ErrorCode::invalid_argument, "Scan: a step has shape " + text(step) +
                                               ", which does not broadcast to the state's, " +
                                               text(state));
}

}  // namespace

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

  if (source.size() > walks.size()) refuse_step(source, walks);
  const std::size_t added = walks.size() - source.size();
  for (std::size_t axis = 0; axis < walks.size(); ++axis) {
    const Walk own = axis < added ? Walk{1, 0} : source[axis - added];
    if (own.extent != 1 && own.extent != walks[axis].extent) refuse_step(source, walks);
    walks[axis].stride = own.extent == 1 ? 0 : own.stride;
  }
  walks.insert(walks.begin() + static_cast<std::ptrdiff_t>(to_steps.axis), along);

  if (to.shape().element_count() == 0) return;
  const auto copy = [&]<class Word>(Word) {
    gather<Word>(static_cast<const Word*>(from.data()) + first, walks,
                 static_cast<Word*>(to.data()));
  };
  switch (size_of(to.dtype())) {
    case 1: return copy(std::uint8_t{});
    case 2: return copy(std::uint16_t{});
    case 4: return copy(std::uint32_t{});
    default: return copy(std::uint64_t{});
  }
}

}  // namespace upsweep::ort
