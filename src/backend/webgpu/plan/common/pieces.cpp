#include "backend/webgpu/plan/common/pieces.hpp"

#include <algorithm>
#include <ranges>

#include "core/arithmetic.hpp"

namespace upsweep::plan {
namespace {

std::int64_t volume_on(const Box& box, const Axes& axes) {
  std::int64_t product = 1;
  for (std::size_t d = 0; d < box.size(); ++d) product *= axes[d] ? box[d].extent : 1;
  return product;
}

/// Takes the longest slices that fit from the outermost of `axes`, and cuts further those that do
/// not fit even one deep.
template <class Fits>
void cut_until(const Box& box, const Axes& axes, const Fits& fits, std::vector<Box>& boxes) {
  if (fits(box)) {
    boxes.push_back(box);
    return;
  }
  std::size_t d = 0;
  while (!axes[d] || box[d].extent == 1) ++d;
  Box slice = box;
  for (Range& range = slice[d]; range.begin < box[d].end(); range.begin += range.extent) {
    const auto extents = std::views::iota(std::int64_t{2}, box[d].end() - range.begin + 1);
    const auto too_long = std::ranges::partition_point(extents, [&](std::int64_t extent) {
      range.extent = extent;
      return fits(slice);
    });
    range.extent = 1 + static_cast<std::int64_t>(too_long - extents.begin());
    cut_until(slice, axes, fits, boxes);
  }
}

bool within_chunks(const Box& box, const std::vector<Layout>& layouts) {
  return std::ranges::all_of(layouts, [&](const Layout& l) { return l.within_one_chunk(box); });
}

/// Appends the box's subtrees in the order of memory. Positions count in the order of the fold.
void cut_to_subtrees(const Folding& f, const Box& box, std::vector<Box>& boxes) {
  // Folded axes outside the one that is cut have an extent of 1.
  std::size_t d = box.size();
  while (d > 0 && (!f.folded[d - 1] || box[d - 1] == f.whole[d - 1])) --d;
  if (!f.subtrees || d-- == 0) return boxes.push_back(box);

  const auto first_box = std::ssize(boxes);
  const std::int64_t length = f.whole[d].extent;
  std::int64_t position = f.reverse ? length - box[d].end() : box[d].begin;
  const std::int64_t end = position + box[d].extent;
  while (position < end) {
    const std::int64_t largest = position == 0 ? length : position & -position;
    const std::int64_t left = end - position;
    const std::int64_t size = std::min(largest, end == length ? left : bit_floor(left));
    boxes.emplace_back(box)[d] = {f.reverse ? length - position - size : position, size};
    position += size;
  }
  if (f.reverse) std::reverse(boxes.begin() + first_box, boxes.end());
}

}  // namespace

Range overlap(const Range& a, const Range& b) {
  const std::int64_t begin = std::max(a.begin, b.begin);
  return {begin, std::max<std::int64_t>(0, std::min(a.end(), b.end()) - begin)};
}

Box whole_box(const Shape& shape) {
  Box box;
  for (const std::int64_t extent : shape) box.push_back({0, extent});
  return box;
}

std::int64_t volume(const Box& box) { return volume_on(box, Axes(box.size(), true)); }

Strides dense_strides(const Box& box, const Axes& axes) {
  Strides strides(box.size(), 0);
  std::int64_t stride = 1;
  for (std::size_t d = box.size(); d-- > 0;) {
    if (!axes[d]) continue;
    strides[d] = stride;
    stride *= box[d].extent;
  }
  return strides;
}

Strides dense_strides(const Box& box) { return dense_strides(box, Axes(box.size(), true)); }

std::int64_t Layout::position(const Box& box) const {
  std::int64_t at = offset;
  for (std::size_t d = 0; d < box.size(); ++d) at += box[d].begin * strides[d];
  return at;
}

bool Layout::within_one_chunk(const Box& box) const {
  std::int64_t low = position(box);
  std::int64_t high = low;
  for (std::size_t d = 0; d < box.size(); ++d) {
    (strides[d] < 0 ? low : high) += (box[d].extent - 1) * strides[d];
  }
  return low / chunk_elements == high / chunk_elements;
}

std::vector<Box> cut_to_volume(const Box& box, const Axes& axes, std::int64_t most) {
  std::vector<Box> boxes;
  cut_until(box, axes, [&](const Box& part) { return volume_on(part, axes) <= most; }, boxes);
  return boxes;
}

std::vector<Box> cut_at_chunks(const Box& box, const std::vector<Layout>& layouts) {
  std::vector<Box> boxes;
  cut_until(
      box, Axes(box.size(), true), [&](const Box& part) { return within_chunks(part, layouts); },
      boxes);
  return boxes;
}

std::vector<Piece> cut(const Folding& f) {
  Axes kept = f.folded;
  kept.flip();
  const bool undivided =
      within_chunks(f.whole, f.layouts) && volume_on(f.whole, f.folded) <= f.most_steps;
  std::vector<Box> blocks;
  const auto fits = [&](const Box& block) {
    return within_chunks(block, f.sequence_layouts) &&
           (undivided || volume_on(block, kept) <= f.most_carries);
  };
  cut_until(f.whole, kept, fits, blocks);

  const Layout sequence_numbers{dense_strides(f.whole, kept), 1};
  const Layout step_numbers{dense_strides(f.whole, f.folded), 1};
  const std::int64_t length = volume_on(f.whole, f.folded);
  std::vector<Piece> pieces;
  for (const Box& block : blocks) {
    const auto block_start = std::ssize(pieces);
    for (const Box& slice : cut_to_volume(block, f.folded, f.most_steps)) {
      std::vector<Box> boxes;
      for (const Box& box : cut_at_chunks(slice, f.layouts)) cut_to_subtrees(f, box, boxes);
      for (const Box& box : boxes) {
        const std::int64_t steps = volume_on(box, f.folded);
        const std::int64_t lowest = step_numbers.position(box);
        const std::int64_t step = f.reverse ? length - lowest - steps : lowest;
        pieces.push_back(
            {.box = box,
             .first = step == 0,
             .last = step + steps == length,
             .carry = sequence_numbers.position(box) - sequence_numbers.position(block),
             .sequences = volume_on(box, kept),
             .step = step});
      }
    }
    if (f.reverse) std::reverse(pieces.begin() + block_start, pieces.end());
  }
  return pieces;
}

}  // namespace upsweep::plan
