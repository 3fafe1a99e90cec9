#pragma once

#include <atomic>
#include <deque>
#include <memory_resource>
#include <mutex>

#include "backend/backend.hpp"
#include "backend/cuda/runtime/gpu.hpp"

namespace upsweep::cuda {

/// A stream-ordered pool: memory that is freed on a stream can serve that stream's next allocation
/// at once, with no wait.
class Pool {
 public:
  explicit Pool(const Gpu& gpu);

  void* allocate(std::int64_t bytes, const Queue& queue);

  struct Retired {
    void* address;
    std::int64_t bytes;
    bool is_pooled;
  };
  /// Takes memory that is safe to free only once the whole device is idle. Waiting for that at once
  /// would stall the caller, and break a graph that any stream is capturing.
  void retire(const Retired& memory);
  /// Waits for the device, and frees what was retired.
  void reclaim();

 private:
  /// The idle memory that is worth keeping, to save a wait.
  std::int64_t most_idle_bytes() const { return static_cast<std::int64_t>(gpu_.memory_bytes / 8); }

  const Gpu& gpu_;
  PoolHandle handle_ = nullptr;
  std::mutex mutex_;
  std::deque<Retired> retired_;
  std::size_t reclaimed_ = 0;  ///< How many have left its front.
  std::atomic<std::int64_t> retired_bytes_ = 0;
};

/// One call's working memory, from the caller's allocator if there is one.
class Scratch {
 public:
  Scratch(std::int64_t bytes, Pool& pool, const Queue& queue, std::pmr::memory_resource* allocator);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::byte* address() const { return static_cast<std::byte*>(address_); }

 private:
  std::size_t bytes_;
  Stream stream_;
  std::pmr::memory_resource* allocator_;
  void* address_ = nullptr;
};

/// The application's memory. Ordering its uses, and keeping it alive, is left to the application.
class BorrowedBuffer final : public backend::Buffer {
 public:
  BorrowedBuffer(void* address, std::int64_t bytes) : Buffer(bytes, address) {}
};

/// A tensor's own memory. Its uses on different streams, and its release, follow one another.
///
/// An application may destroy a stream at any time, so only the default stream is ever remembered.
/// A use on another is remembered by an event.
class OwnedBuffer final : public backend::Buffer {
 public:
  /// With `guarded`, `check_guards` can find writes just outside it.
  static std::shared_ptr<OwnedBuffer> make(const Gpu& gpu, Pool& pool, std::int64_t bytes,
                                           bool guarded, const Queue& queue);
  OwnedBuffer(const Gpu& gpu, Pool& pool, std::byte* start, std::int64_t bytes,
              std::int64_t guard_bytes, bool is_pooled);
  ~OwnedBuffer() override;

  /// Makes the stream's later work wait for the last use.
  void begin_use(const Queue& queue);
  void end_use(const Queue& queue);
  /// For memory that another library will use on that stream, for as long as it likes.
  void share_with(const Queue& queue);

  void check_guards() const;

 private:
  void wait_for_last_use(Stream stream);

  const Gpu& gpu_;
  Pool& pool_;
  std::byte* const start_;
  const std::int64_t guard_bytes_;
  const bool is_pooled_;
  std::mutex mutex_;
  Event last_use_;
  bool last_on_default_ = true;
  bool shared_ = false;
};

}  // namespace upsweep::cuda
