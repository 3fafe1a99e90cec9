#include "backend/cpu/segment/scanner.hpp"

namespace upsweep::cpu {

SegmentScanner::SegmentScanner(const Context& context, const ops::SegmentProblem& problem,
                               const backend::HostSegments& segments)
    : p_(problem.whole),
      plan_(context, p_),
      call_(context, plan_, segments.operands()),
      choice_(problem, plan_.kernels, workspace_.buffer(buffers)) {}

void SegmentScanner::solve(const SegmentTile& tile) {
  if (tile.elements.width == 0) return;
  visit_scalar_sum(p_, plan_.kernels.element, [&]<class Scalar>(Scalar) { scan<Scalar>(tile); });
}

// A scan overruns its end, so segments are taken in the order of the scan, and the next one writes
// over that. No prefix depends on what follows it, so narrow rows may go on to the end of a block,
// which costs less than single vectors do.
template <class Scalar>
void SegmentScanner::scan(const SegmentTile& tile) {
  const simd::ScanKernels& kernels = plan_.kernels;
  const auto tree = choice_.packing != nullptr ? kernels.packed.scan : kernels.columns.scan;
  const std::int64_t block_rows =
      choice_.packing != nullptr ? simd::block_vectors << choice_.packing->steps : 1;
  const std::int64_t bytes = bytes_of(kernels.element);
  const std::int64_t pitch = p_.reverse ? -p_.inner : p_.inner;
  const std::int64_t first_row = p_.reverse ? (tile.elements.width - p_.inner) * bytes : 0;
  // An exclusive scan writes one row more.
  std::byte* y = y_ + round_up(p_.inner * bytes, 64);

  simd::ScanTile own{{.x = read_with_margins(call_.x, tile.elements, x_) + first_row,
                      .x_pitch = pitch,
                      .width = p_.inner,
                      .ahead = call_.x.lookahead(tile.elements, tile.elements.width),
                      .carries = carries_,
                      .levels = choice_.levels.data(),
                      .packing = choice_.packing},
                     false,
                     p_.exclusive,
                     &writer_.pending_stores,
                     y + first_row,
                     pitch};
  for (std::int64_t i = 0; i < tile.count; ++i) {
    const std::int64_t length = tile.length(p_.reverse ? tile.count - 1 - i : i);
    const bool by_tree = length > choice_.longest_walk;
    own.rows = by_tree ? (length + block_rows - 1) & -block_rows : length;
    own.ahead.pitch = choice_.lookahead_pitch(by_tree);
    if (by_tree) {
      tree(own);
    } else if constexpr (Floating<Scalar>) {
      fetch_for_plain_loop(own.ahead);
      const auto* from = reinterpret_cast<const Scalar*>(own.x);
      auto* to = reinterpret_cast<Scalar*>(own.y);
      if (p_.exclusive) *std::exchange(to, to + pitch) = 0;
      Scalar sum = -Scalar{0};
      for (std::int64_t at = 0; at != length * pitch; at += pitch) to[at] = sum += from[at];
    } else {
      kernels.walk(own);
    }
    own.x += length * pitch * bytes;
    own.y += length * pitch * bytes;
    own.ahead.start += length * p_.inner * own.ahead.element_bytes;
  }
  writer_.begin(tile.elements, y, narrowed_);
  std::swap(y_, earlier_y_);
}

}  // namespace upsweep::cpu
