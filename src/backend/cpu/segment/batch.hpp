#pragma once

// Short segments, many at a time, for the problems that do not suit tiles. One segment fills few
// lanes. So segments are copied to a buffer by classes of length, padded with elements that change
// no bit, and each class is one dense problem.

#include <span>
#include <vector>

#include "backend/cpu/segment/tile.hpp"

namespace upsweep::cpu {

class SegmentBatch {
 public:
  using Segment = backend::HostSegments::Segment;

  /// Its tasks run on the caller's thread.
  SegmentBatch(const Context& context, const ops::SegmentProblem& problem,
               const backend::HostSegments& segments);

  /// The most elements of a segment that it takes.
  static std::int64_t longest(const ops::SegmentProblem&) { return short_segment_elements; }

  /// Returns how many segments it took, as `SegmentTiles` does: always one.
  std::int64_t add(const Segment& segment, std::int64_t /*last*/) {
    const std::int64_t padded = padded_length(segment.length);
    if (classes_[padded].empty()) lengths_.push_back(padded);
    last_ = &classes_[padded].emplace_back(segment);
    rows_ += segment.length + 1;
    if (rows_ >= most_rows_) flush();
    return 1;
  }
  /// Solves all that were added.
  void flush();

 private:
  using Members = std::span<const Segment>;

  /// Two classes to an octave. The lengths at which the order of sums changes are powers of two, so
  /// no class straddles one.
  std::int64_t padded_length(std::int64_t length) const {
    const std::int64_t granule = std::max<std::int64_t>(bit_floor(length | 1) / 2, 1);
    return p_.whole.rule == ops::Rule::mean ? length : (length + granule - 1) & -granule;
  }
  std::int64_t row_bytes(ops::Role role) const;
  void solve(Members members, std::int64_t padded);
  void copy_rows_in(ops::Role role, Members members, std::int64_t padded);
  void fetch(ops::Role role, std::int64_t bytes, std::int64_t padded_bytes);
  void copy_row_in(ops::Role role, Members members) const;
  void copy_out(Members members, std::int64_t padded);

  const Context& context_;
  const backend::HostSegments& segments_;
  const ops::SegmentProblem& p_;
  const Workspace workspace_{0};
  ops::ByRole<std::byte*> buffers_;
  ops::ByRole<std::uint64_t> neutrals_;
  std::int64_t buffer_rows_;
  std::int64_t most_rows_;
  std::int64_t rows_ = 0;
  const Segment* last_ = nullptr;      ///< The one that was added last.
  ops::ByRole<std::uintptr_t> ahead_;  ///< What is prefetched next.
  simd::Convert copy_ = simd::move_kernels(context_.isa).copy;
  std::vector<std::vector<Segment>> classes_;  ///< By padded length.
  std::vector<std::int64_t> lengths_;          ///< Of the classes that have members.
};

}  // namespace upsweep::cpu
