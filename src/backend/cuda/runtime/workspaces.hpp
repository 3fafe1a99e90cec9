#pragma once

// Allocating and clearing would double the cost of a small call. So each stream keeps some memory
// for its calls, which run one after another.

#include <mutex>
#include <unordered_map>

#include "backend/cuda/runtime/memory.hpp"
#include "core/arithmetic.hpp"

namespace upsweep::cuda {

struct Workspace {
  static constexpr std::int64_t node_bytes = 2 * MiB;
  static constexpr std::int64_t scratch_bytes = 2 * MiB;

  /// Returns the first of `count` epochs that no word of `nodes` holds.
  std::int64_t take_epochs(std::int64_t count, Stream stream);

  std::byte* nodes = nullptr;
  std::byte* scratch = nullptr;
  /// Held while a call is queued, so that two threads' kernels do not alternate on the stream.
  std::mutex mutex;
  std::int64_t next_epoch = 0;  ///< 0 until `nodes` is first cleared.
};

class Workspaces {
 public:
  explicit Workspaces(Pool& pool) : pool_(pool) {}

  /// Null during a capture, since a graph may be launched on any stream; and once there are too
  /// many, since nothing says when a stream is destroyed.
  Workspace* of(const Queue& queue);

 private:
  Pool& pool_;
  std::mutex mutex_;
  /// By the stream's id, which unlike its handle is never used again.
  std::unordered_map<unsigned long long, Workspace> by_stream_;
};

}  // namespace upsweep::cuda
