#pragma once

#include "backend/cpu/scatter/call.hpp"

namespace upsweep::cpu {

/// Takes the data to the output, one piece at a time, for a task that changes pieces on the way. A
/// large output is changed in the task's table and then bypasses the cache, so it is never read.
class Pieces {
 public:
  Pieces(const ScatterCall& call, const Workspace& workspace)
      : call_(call),
        workspace_(workspace),
        streams_(call.data != call.output &&
                 call.elements * call.element_bytes >= call.tuning.stream_bytes) {}
  ~Pieces() {
    if (streams_) simd::flush_streams();
  }
  Pieces(const Pieces&) = delete;
  Pieces& operator=(const Pieces&) = delete;

  /// The `count` elements of data from `at`, which the caller may change until it closes them.
  std::byte* open_elements(std::int64_t at, std::int64_t count) {
    select(at, count);
    in_table_ = streams_ && bytes_ <= call_.tuning.table_bytes / 2;
    // The last cache line may be written only in part, and then it has to be read.
    if (in_table_ && bytes_to_line(to_ + bytes_) > 0) hwy::Prefetch(to_ + bytes_);
    std::byte* elements = in_table_ ? workspace_.table() : to_;
    if (from_ != to_) call_.move.copy(elements, from_, bytes_);
    return elements;
  }
  void close_elements() const {
    if (in_table_) stream(workspace_.table());
  }

  /// The same, as cells.
  std::byte* open_cells(std::int64_t at, std::int64_t count) {
    if (call_.direct()) return open_elements(at, count);
    select(at, count);
    call_.load(workspace_.table(), from_, count, workspace_);
    return workspace_.table();
  }
  void close_cells() const {
    if (call_.direct()) return close_elements();
    call_.write_back(at_, workspace_.table(), bytes_ / call_.element_bytes, workspace_);
  }

  /// For a piece that no update touches, of data that is not in place.
  void copy(std::int64_t at, std::int64_t count) {
    select(at, count);
    streams_ ? stream(from_) : call_.move.copy(to_, from_, bytes_);
  }

 private:
  void select(std::int64_t at, std::int64_t count) {
    at_ = at;
    from_ = call_.data + at * call_.element_bytes;
    to_ = call_.output + at * call_.element_bytes;
    bytes_ = count * call_.element_bytes;
  }

  void stream(const std::byte* from) const { stream_copy(call_.move, to_, from, bytes_); }

  const ScatterCall& call_;
  const Workspace& workspace_;
  bool streams_;
  // Of the piece at hand.
  std::int64_t at_ = 0;
  const std::byte* from_ = nullptr;
  std::byte* to_ = nullptr;
  std::int64_t bytes_ = 0;
  bool in_table_ = false;
};

}  // namespace upsweep::cpu
