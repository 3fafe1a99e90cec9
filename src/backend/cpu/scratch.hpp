#pragma once

// Working memory: scratch, which lasts for one call, and workspaces, which later calls use again.

#include <cstddef>
#include <cstdint>
#include <memory_resource>

#include "backend/cpu/simd/kernels.hpp"
#include "core/arithmetic.hpp"

namespace upsweep::cpu {

/// Where scratch comes from if the caller lends no allocator.
std::pmr::memory_resource& host_resource();

/// Uninitialised memory on a cache-line boundary. Only the calling thread may make one, since a
/// caller's allocator need not be thread-safe.
class Scratch {
 public:
  Scratch(std::pmr::memory_resource& resource, std::int64_t bytes)
      : resource_(resource),
        bytes_(static_cast<std::size_t>(bytes > 0 ? bytes : 1)),
        memory_(static_cast<std::byte*>(resource.allocate(bytes_, alignment))) {}
  ~Scratch() { resource_.deallocate(memory_, bytes_, alignment); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::byte* get() const { return memory_; }

 private:
  static constexpr std::size_t alignment = 64;

  std::pmr::memory_resource& resource_;
  std::size_t bytes_;
  std::byte* memory_;
};

/// The memory of one running task: several buffers, or a few buffers and a table. It is borrowed
/// from a cache for as long as this object lives, and holds nothing that a later task needs.
class Workspace {
 public:
  static constexpr std::int64_t bytes = MiB;
  /// A buffer holds this many elements of any type, and has a margin on both sides.
  static constexpr std::int64_t buffer_elements = 8192;
  /// The odd part keeps the buffers out of each other's cache sets.
  static constexpr std::int64_t buffer_pitch = 8 * buffer_elements + 4 * KiB + 1088;
  static constexpr int buffers_beside_table = 4;
  static constexpr std::int64_t table_bytes = 736 * KiB;

  /// Under AddressSanitizer, an overrun from any of the first `buffers` into the next is reported.
  explicit Workspace(int buffers = buffers_beside_table);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  std::byte* buffer(int number) const { return memory_ + 2 * KiB + number * buffer_pitch; }
  /// Takes up a buffer for each plane.
  simd::Carries carries(int number) const { return {buffer(number), buffer_pitch}; }
  std::byte* table() const { return buffer(buffers_beside_table); }
  /// What is left from the start of that buffer on.
  static constexpr std::int64_t bytes_from(int number) {
    return bytes - 2 * KiB - number * buffer_pitch;
  }

 private:
  struct Entry;

  Entry& entry_;
  std::byte* memory_;
};

}  // namespace upsweep::cpu
