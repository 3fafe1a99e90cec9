#pragma once

// Short segments, many at a time. A call of the dense kernels costs more than a short segment does,
// and one segment fills few lanes. So segments are copied to a buffer by classes of length, padded
// with elements that change no bit, and each class is one dense problem.

#include <vector>

#include "backend/common/segments.hpp"
#include "backend/cpu/context.hpp"

namespace upsweep::cpu {

class SegmentBatch {
 public:
  using Segment = backend::HostSegments::Segment;

  /// The most elements of a segment that it takes. Its tasks run on the caller's thread.
  static constexpr std::int64_t most_elements = 2048;
  SegmentBatch(const Context& context, const ops::SegmentProblem& problem,
               const backend::HostSegments& segments);

  void add(const Segment& segment);
  /// Solves all that were added.
  void flush();

 private:
  /// Those of one padded length.
  struct Class {
    std::int64_t count = 0;
    /// In the buffers: where its next segment goes, in rows, and that one's number.
    std::int64_t row = 0;
    std::int64_t number = 0;
  };
  struct Member {
    Segment segment;
    std::int64_t padded;
    std::int64_t row = 0;
    std::int64_t number = 0;
  };

  std::int64_t padded_length(std::int64_t length) const;
  std::byte* place(ops::Role role, std::int64_t row) const;
  void copy_in(const Member& member) const;
  void solve(std::int64_t length, const Class& members) const;
  void copy_out(const Member& member) const;
  void divide(const Member& member) const;

  const Context& context_;
  const backend::HostSegments& segments_;
  /// As it is solved: a mean of floats is a sum here, since each segment has its own count.
  ops::SegmentProblem p_;
  bool divides_;
  DType output_type_;
  const Workspace workspace_{0};
  ops::ByRole<std::byte*> buffers_;
  ops::ByRole<std::uint64_t> neutrals_;
  std::int64_t most_rows_;
  std::int64_t rows_ = 0;
  std::vector<Class> classes_;
  std::vector<std::int64_t> lengths_;  ///< Of the classes that have members.
  std::vector<Member> members_;
};

}  // namespace upsweep::cpu
