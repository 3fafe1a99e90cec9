#pragma once

#include "backend/cpu/scan/call.hpp"
#include "backend/cpu/segment/tile.hpp"

namespace upsweep::cpu {

/// Scans each segment of a tile.
class SegmentScanner {
 public:
  SegmentScanner(const Context& context, const ops::SegmentProblem& problem,
                 const backend::HostSegments& segments);

  static constexpr std::int64_t tile_elements = short_segment_elements;

  static std::int64_t longest(const ops::SegmentProblem&) { return short_segment_elements; }

  void solve(const SegmentTile& tile);

 private:
  static constexpr int buffers = 5;

  template <class Scalar>
  void scan(const SegmentTile& tile);

  const ops::ScanProblem& p_;
  const ScanPlan plan_;
  const ScanCall call_;
  const Workspace workspace_{buffers};
  std::byte* x_ = workspace_.buffer(0);
  std::byte* y_ = workspace_.buffer(1);
  std::byte* earlier_y_ = workspace_.buffer(2);
  std::byte* narrowed_ = workspace_.buffer(3);
  simd::Carries carries_ = workspace_.carries(4);
  const SegmentKernelChoice choice_;
  Writer writer_{call_.y};  ///< Holds on to the last tile's output.
};

}  // namespace upsweep::cpu
