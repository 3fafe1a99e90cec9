#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "backend/webgpu/runtime/context.hpp"

namespace upsweep::webgpu {

struct Buffer {
  /// The serial number of every buffer that is the application's.
  static constexpr std::uint64_t not_ours = ~std::uint64_t{0};

  Buffer(Handle<WGPUBuffer> made, std::int64_t bytes, std::uint64_t number)
      : handle(std::move(made)), capacity(bytes), serial(number) {}
  /// Frees our own memory even if a cached bind group still names it.
  ~Buffer() {
    if (serial != not_ours) wgpuBufferDestroy(handle.get());
  }

  Handle<WGPUBuffer> handle;
  std::int64_t capacity;
  std::uint64_t serial;  ///< Unlike an address, never reused.
};

/// Reuses device buffers. One may be handed out again while work on it is still queued, since the
/// queue runs in order.
class BufferPool {
 public:
  struct GiveBack {
    BufferPool* pool;
    void operator()(Buffer* buffer) const noexcept {
      pool->give_back(std::unique_ptr<Buffer>(buffer));
    }
  };

  using Lease = std::unique_ptr<Buffer, GiveBack>;

  explicit BufferPool(Context& context);
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;

  /// At least `bytes`, with unspecified contents. Leases may end on any thread.
  Lease lease(std::int64_t bytes);

 private:
  void give_back(std::unique_ptr<Buffer> buffer) noexcept;
  std::unique_ptr<Buffer> take_idle(std::int64_t capacity);
  bool drop_idle();

  Context& context_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Buffer>> idle_;  // The most recently used is last.
  std::int64_t idle_bytes_ = 0;
  std::int64_t leased_bytes_ = 0;
  std::int64_t peak_bytes_ = 0;
  std::uint64_t serial_ = 0;
};

/// The part of a buffer that a dispatch or a copy uses.
struct Slice {
  const Buffer* buffer;
  std::int64_t offset;
  std::int64_t bytes;
};

}  // namespace upsweep::webgpu
