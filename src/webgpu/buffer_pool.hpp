#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "webgpu/context.hpp"

namespace upsweep::webgpu {

/// Reuses device buffers. One may be handed out again while work on it is still queued, since the
/// queue runs in order.
class BufferPool {
 public:
  struct Entry {
    Handle<WGPUBuffer> handle;
    std::int64_t capacity;
    std::uint64_t serial;  ///< Unlike an address, never reused.

    ~Entry() { wgpuBufferDestroy(handle.get()); }  // Even if a cached bind group still names it.
  };

  struct GiveBack {
    BufferPool* pool;
    void operator()(Entry* entry) const noexcept { pool->give_back(std::unique_ptr<Entry>(entry)); }
  };

  using Lease = std::unique_ptr<Entry, GiveBack>;

  explicit BufferPool(Context& context);

  /// At least `bytes`, with unspecified contents. Leases may end on any thread.
  Lease lease(std::int64_t bytes);

 private:
  void give_back(std::unique_ptr<Entry> entry) noexcept;
  Handle<WGPUBuffer> create(std::int64_t capacity);

  Context& context_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Entry>> idle_;  // The most recently used is last.
  std::int64_t idle_bytes_ = 0;
  std::int64_t leased_bytes_ = 0;
  std::int64_t peak_bytes_ = 0;
  std::uint64_t serial_ = 0;
};

/// The part of a buffer that a dispatch or a copy uses.
struct Slice {
  const BufferPool::Entry* buffer;
  std::int64_t offset;
  std::int64_t bytes;
};

}  // namespace upsweep::webgpu
