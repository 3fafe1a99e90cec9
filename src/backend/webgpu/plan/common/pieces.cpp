#include "backend/webgpu/plan/common/pieces.hpp"

#include <algorithm>
#include <ranges>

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

/// Splits a large box into an aligned core and what lies round it. Positions are those of the first
/// layout, and the end of the tensor counts as aligned.
void cut_to_alignment(const Folding& f, const Box& box, std::vector<Box>& boxes) {
  if (volume(box) == 0) return;
  const Layout& layout = f.layouts.front();
  const std::int64_t start = layout.position(box);
  const auto aligned = [&](std::int64_t offset) {
    return (start + offset) % f.alignment == 0 || start + offset == volume(f.whole);
  };
  // Each further piece costs a few dispatches.
  const std::int64_t least = std::min<std::int64_t>(layout.chunk_elements / 4, 1 << 23);
  if (volume(box) < least || (aligned(0) && aligned(volume(box)))) return boxes.push_back(box);

  std::size_t d = 0;
  while (box[d].extent == 1) ++d;
  const auto part = [&](std::int64_t from, std::int64_t to) {
    Box slice = box;
    slice[d] = {box[d].begin + from, to - from};
    return slice;
  };
  std::int64_t first = 0;
  std::int64_t end = box[d].extent;
  while (first < end && !aligned(first * layout.strides[d])) ++first;
  while (first < end && !aligned(end * layout.strides[d])) --end;
  if (first == end) {
    // No core lies along this axis, but each slice may have one along the next.
    if (volume(part(0, 1)) < least) return boxes.push_back(box);
    for (std::int64_t i = 0; i < box[d].extent; ++i) cut_to_alignment(f, part(i, i + 1), boxes);
    return;
  }
  cut_to_alignment(f, part(0, first), boxes);
  boxes.push_back(part(first, end));
  cut_to_alignment(f, part(end, box[d].extent), boxes);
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
  std::vector<Piece> pieces;
  for (const Box& block : blocks) {
    const auto block_start = std::ssize(pieces);
    for (const Box& slice : cut_to_volume(block, f.folded, f.most_steps)) {
      std::vector<Box> boxes;
      for (const Box& box : cut_at_chunks(slice, f.layouts)) cut_to_alignment(f, box, boxes);
      for (const Box& box : boxes) {
        Piece piece{box, true, true,
                    sequence_numbers.position(box) - sequence_numbers.position(block),
                    volume_on(box, kept)};
        for (std::size_t d = 0; d < box.size(); ++d) {
          piece.first = piece.first && (kept[d] || box[d].begin == 0);
          piece.last = piece.last && (kept[d] || box[d].end() == f.whole[d].end());
        }
        if (f.reverse) std::swap(piece.first, piece.last);
        pieces.push_back(std::move(piece));
      }
    }
    if (f.reverse) std::reverse(pieces.begin() + block_start, pieces.end());
  }
  return pieces;
}

}  // namespace upsweep::plan
