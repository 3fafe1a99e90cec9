#pragma once

// How elements get from an operand to a kernel and back. Kernels see few types and no edges:
// whatever else there is, is settled here, in buffers that stay in cache.

#include <cstddef>
#include <cstring>

#include "core/types.hpp"
#include "cpu/context.hpp"
#include "cpu/prefetch.hpp"
#include "cpu/simd/kernels.hpp"

namespace upsweep::cpu {

/// One thread's memory, kept between calls: as buffers, or as a few buffers and a table.
class Workspace {
 public:
  static constexpr std::int64_t bytes = MiB;
  /// A buffer holds this many elements of any type, and has a margin on both sides.
  static constexpr std::int64_t buffer_elements = 8192;
  /// The odd part keeps the buffers out of each other's cache sets.
  static constexpr std::int64_t buffer_pitch = 8 * buffer_elements + 4 * KiB + 1088;
  static constexpr int buffers_beside_table = 4;
  static constexpr std::int64_t table_bytes = 736 * KiB;

  Workspace();

  std::byte* buffer(int number) const { return memory_ + 2 * KiB + number * buffer_pitch; }
  /// Takes up `simd::most_planes` buffers.
  simd::Carries carries(int number) const { return {buffer(number), buffer_pitch}; }
  std::byte* table() const { return buffer(buffers_beside_table); }

 private:
  std::byte* memory_;
};

/// `count` rows of `width` elements, `pitch` apart, from flat position `at`.
struct Region {
  std::int64_t at;
  std::int64_t width;
  std::int64_t count = 1;
  std::int64_t pitch = 0;

  bool contiguous() const { return count == 1 || pitch == width; }
};

/// An input, as the type that a kernel reads.
class Source {
 public:
  struct Rows {
    const std::byte* data;
    std::int64_t pitch;
  };

  /// `shared` says that other threads write to it, so that a kernel may not read past its region.
  Source(const simd::MoveKernels& move, const void* data, ops::OperandSize size, DType as,
         bool shared);

  /// The region where it lies if a kernel can read it there, overrun included; else in `buffer`.
  Rows read(const Region& region, std::byte* buffer) const {
    const std::int64_t end = region.at + (region.count - 1) * region.pitch + region.width;
    if (region.count > 0 && region.at >= simd::most_lanes && end <= readable_end_) {
      return {address(region.at), region.pitch};
    }
    if (region.contiguous()) {
      copy(region.at, region.count * region.width, buffer);
    } else {
      for (std::int64_t row = 0; row < region.count; ++row) {
        copy(region.at + row * region.pitch, region.width,
             buffer + row * region.width * lane_bytes_);
      }
    }
    return {buffer, region.width};
  }

  void copy(std::int64_t at, std::int64_t count, std::byte* to) const {
    if (count == 0) return;  // An empty input may have no address.
    if (widen_ != nullptr) return widen_(to, address(at), count);
    std::memcpy(to, address(at), count * bytes_);
  }

  /// Has a kernel fetch the region of the same form that lies `distance` elements on.
  simd::Lookahead lookahead(const Region& region, std::int64_t distance,
                            bool descends = false) const {
    const auto start = reinterpret_cast<std::uintptr_t>(data_) + (region.at + distance) * bytes_;
    if (!region.contiguous()) return {start, bytes_, region.pitch * bytes_};
    // Hardware prefetches too, in the direction that it sees.
    if (descends) return {start + (region.count * region.width - 1) * bytes_, -bytes_};
    return {start, bytes_};
  }

 private:
  const std::byte* address(std::int64_t at) const { return data_ + at * bytes_; }

  const std::byte* data_;
  std::int64_t bytes_;
  std::int64_t lane_bytes_;
  simd::Convert widen_;
  std::int64_t readable_end_;
};

/// An output, from the type that a kernel writes.
class Sink {
 public:
  Sink(const simd::MoveKernels& move, void* data, DType type, DType from, bool streams);

  /// `lanes` holds the region's rows back to back. `spare` is a buffer.
  void write(const Region& region, const std::byte* lanes, std::byte* spare) const {
    finish(begin(region, lanes, spare));
  }

  /// The same, but may leave most of it to be finished later, from `lanes` or `spare`.
  simd::Backlog begin(const Region& region, const std::byte* lanes, std::byte* spare) const {
    if (region.contiguous()) return begin_run(region.at, region.count * region.width, lanes, spare);
    simd::Backlog backlog;
    for (std::int64_t row = 0; row < region.count; ++row) {
      finish(backlog);
      backlog = begin_run(region.at + row * region.pitch, region.width,
                          lanes + row * region.width * lane_bytes_, spare);
    }
    return backlog;
  }

  void finish(const simd::Backlog& backlog) const {
    if (backlog.bytes > 0) stream_(backlog);
  }

  /// Fetches the lines that a region will share with its neighbours, which cannot be streamed.
  void expect(const Region& region) const {
    if (stream_ == nullptr) return;
    const std::byte* start = data_ + region.at * bytes_;
    const std::byte* end = start + ((region.count - 1) * region.pitch + region.width) * bytes_;
    for (const std::byte* edge : {start, end}) {
      if (reinterpret_cast<std::uintptr_t>(edge) % line != 0) __builtin_prefetch(edge, 1);
    }
  }

  /// Ends a task: streamed stores are not ordered with any others until then.
  void flush() const {
    if (stream_ != nullptr) simd::flush_streams();
  }

 private:
  static constexpr std::int64_t line = 64;

  simd::Backlog begin_run(std::int64_t at, std::int64_t count, const std::byte* from,
                          std::byte* spare) const {
    std::byte* to = data_ + at * bytes_;
    const std::int64_t bytes = count * bytes_;
    if (stream_ == nullptr) {
      narrow_ != nullptr ? narrow_(to, from, count) : void(std::memcpy(to, from, bytes));
      return {};
    }
    if (narrow_ != nullptr) {
      narrow_(spare, from, count);
      from = spare;
    }
    // Streaming part of a line would cost a trip to memory of its own.
    const auto gap = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(to) % line);
    const std::int64_t head = std::min(gap, bytes);
    const std::int64_t tail = (bytes - head) % line;
    if (head > 0) std::memcpy(to, from, head);
    if (tail > 0) std::memcpy(to + bytes - tail, from + bytes - tail, tail);
    return {to + head, from + head, bytes - head - tail};
  }

  std::byte* data_;
  std::int64_t bytes_;
  std::int64_t lane_bytes_;
  simd::Convert narrow_;
  void (*stream_)(const simd::Backlog&);
};

void copy_carries(simd::Carries to, simd::Carries from, int planes, std::int64_t bytes);

void copy_on_threads(const Context& context, void* to, const void* from, std::int64_t bytes);

}  // namespace upsweep::cpu
