#pragma once

#include "backend/cpu/reduce/call.hpp"
#include "backend/cpu/segment/tile.hpp"

namespace upsweep::cpu {

/// Reduces each segment of a tile.
class SegmentReducer {
 public:
  SegmentReducer(const Context& context, const ops::SegmentProblem& problem,
                 const backend::HostSegments& segments);

  /// There is no output to share the cache with.
  static constexpr std::int64_t tile_elements = 2 * short_segment_elements;

  static std::int64_t longest(const ops::SegmentProblem& p) {
    return p.whole.inner <= widest_segment_tree ? medium_segment_elements : short_segment_elements;
  }

  void solve(const SegmentTile& tile);

 private:
  static constexpr int buffers = 2 + simd::ReduceKernels::most_planes;

  template <class Scalar>
  void fold(const SegmentTile& tile) const;
  void fold_medium(const SegmentTile& tile) const;
  template <class T>
  void write_means(const SegmentTile& tile) const;

  const Context& context_;
  const ops::ScanProblem& p_;
  const backend::HostSegments& segments_;
  /// A mean is a sum here, since each segment has its own count.
  const ReduceSetup setup_;
  const ReduceCall call_;
  const Workspace workspace_{buffers};
  std::byte* x_ = workspace_.buffer(0);
  std::byte* results_ = workspace_.buffer(1);
  simd::Carries totals_ = workspace_.carries(2);
  const SegmentKernelChoice choice_;
};

}  // namespace upsweep::cpu
