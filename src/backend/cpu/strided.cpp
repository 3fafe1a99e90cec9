#include "backend/cpu/strided.hpp"

#include <algorithm>
#include <functional>

#include "core/arithmetic.hpp"

namespace upsweep::cpu {
namespace {

constexpr std::int64_t least_page = 4 * KiB;

}  // namespace

StridedView::StridedView(const simd::MoveKernels& move, const ops::StridedLayout& layout,
                         std::int64_t element_bytes)
    : layout_(layout),
      element_bytes_(element_bytes),
      run_pitch_(layout.strides.size() > 1 ? layout.strides.end()[-2] : 0),
      copy_(tile_copier(element_bytes)),
      gather_(move.gatherer(element_bytes, step())) {
  for (std::size_t d = layout.extents.size(); d-- > 0;) {
    has_wide_gaps_ = has_wide_gaps_ || (layout.strides[d] - span_) * element_bytes >= least_page;
    span_ += (layout.extents[d] - 1) * layout.strides[d];
  }
}

bool StridedView::suits(const ops::StridedLayout& layout) {
  return layout.strides.back() > 0 && std::ranges::is_sorted(layout.strides, std::greater());
}

StridedView::Place StridedView::place_of(std::int64_t at) const {
  Place place{0, 0, 1};
  const std::size_t rank = layout_.extents.size();
  at += layout_.first;
  for (std::size_t d = rank; d-- > 0;) {
    const std::int64_t extent = layout_.extents[d];
    const std::int64_t outer = at < extent ? 0 : at / extent;
    const std::int64_t coordinate = at - outer * extent;
    place.offset += coordinate * layout_.strides[d];
    if (d + 1 == rank) place.elements_left = extent - coordinate;
    if (d + 2 == rank) place.runs_left = extent - coordinate;
    at = outer;
  }
  return place;
}

std::optional<Region> StridedView::find(const Region& region) const {
  const auto [offset, elements_left, runs_left] = place_of(region.at);
  if (region.end() - region.at <= elements_left)
    return Region{offset, region.width, region.count, region.pitch * step()};
  if (region.pitch == run() && run() >= simd::most_lanes && region.width <= elements_left &&
      region.count <= runs_left)
    return Region{offset, region.width, region.count, run_pitch_};
  return std::nullopt;
}

bool StridedView::may_overrun(const std::byte* data, const Region& found,
                              std::int64_t elements) const {
  if (found.end() + elements > span_) return false;
  if (!has_wide_gaps_) return true;
  // Where rows have no gaps between them, no overrun reaches further than that of the last.
  for (std::int64_t row = found.contiguous() ? found.count - 1 : 0; row < found.count; ++row) {
    const std::byte* last =
        data + (found.at + row * found.pitch + found.width) * element_bytes_ - 1;
    const auto in_page =
        static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(last) % least_page);
    if (in_page + elements * element_bytes_ >= least_page) return false;
  }
  return true;
}

void StridedView::gather(std::byte* to, const std::byte* data, std::int64_t at,
                         std::int64_t count) const {
  for (const std::int64_t end = at + count; at < end;) {
    const auto [offset, elements_left, runs_left] = place_of(at);
    const std::int64_t width = std::min(elements_left, end - at);
    const std::int64_t runs = width == run() ? std::min(runs_left, (end - at) / width) : 1;
    const std::byte* from = data + offset * element_bytes_;
    if (step() == 1 || width < simd::most_lanes) {
      copy_(to, from, {runs, run_pitch_, width}, {width, step(), 1});
    } else {
      for (std::int64_t i = 0; i < runs; ++i)
        gather_(to + i * width * element_bytes_, from + i * run_pitch_ * element_bytes_, width,
                step());
    }
    to += runs * width * element_bytes_;
    at += runs * width;
  }
}

}  // namespace upsweep::cpu
