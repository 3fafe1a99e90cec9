#pragma once

// Reads a scatter's updates, whether they are dense or broadcast.

#include "backend/cpu/staging.hpp"

namespace upsweep::cpu {

/// The updates as they lie in memory.
struct Updates {
  Updates(const simd::MoveKernels& move, const ops::ScatterProblem& p, const std::byte* given)
      : memory(given),
        element_bytes(bytes_of(p.type)),
        broadcast(p.update_broadcast),
        expander(move, given, {p.type, 0}, p.type, true) {
    expander.broadcast_by(broadcast);
  }

  const std::byte* memory;
  std::int64_t element_bytes;
  ops::Broadcast broadcast;
  Source expander;

  /// The bytes from one update to the next, or 0 if they are broadcast.
  std::int64_t pitch() const { return broadcast.dense() ? element_bytes : 0; }
  /// Of a dense update. For broadcast ones it is just their start, which is harmless to prefetch.
  const std::byte* address(std::int64_t position) const { return memory + position * pitch(); }
};

/// The memory of one task. Broadcast updates are laid out in its last buffer as dense ones would
/// lie, and stay there for as many reads as they serve.
class ScatterWorkspace : public Workspace {
 public:
  explicit ScatterWorkspace(const Updates& updates) : updates_(updates) {}

  /// Up to a buffer of updates from `position` on, which are valid until the next call.
  const std::byte* read_updates(std::int64_t position, std::int64_t count) {
    return updates_.broadcast.dense() ? updates_.address(position)
                                      : read_broadcast(position, count);
  }

 private:
  const std::byte* read_broadcast(std::int64_t position, std::int64_t count);
  void lay_out(std::int64_t first, std::int64_t count);

  const Updates& updates_;
  std::byte* laid_ = buffer(buffers_beside_table - 1);
  // The positions that the buffer holds.
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
};

}  // namespace upsweep::cpu
