#pragma once

// Moves elements between operands and kernels. Types that a kernel does not know are converted, and
// the ends of an operand, which a kernel would overrun, are copied, in buffers that stay in cache.

#include <cstddef>
#include <cstring>
#include <optional>
#include <utility>

#include "backend/cpu/context.hpp"
#include "backend/cpu/prefetch.hpp"
#include "backend/cpu/region.hpp"
#include "backend/cpu/simd/kernels.hpp"
#include "backend/cpu/strided.hpp"
#include "core/types.hpp"

namespace upsweep::cpu {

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

  /// Has every element pass through this, on its way to a buffer.
  void convert_by(simd::Convert conversion) {
    widen_ = conversion;
    readable_end_ = 0;
  }

  /// Has positions count in the whole operand, of which memory holds less. It must be `shared`.
  void broadcast_by(const ops::Broadcast& broadcast) { broadcast_ = broadcast; }

  /// Has each row of `width` of the operand stand for a slab of so many `rows`. It must be
  /// `shared`.
  void repeat_rows(std::int64_t rows, std::int64_t width) {
    repeated_slab_ = rows * width;
    repeated_width_ = width;
  }

  /// Has positions count as if the operand had no gaps. It keeps a reference to the `layout`.
  void stride_by(const simd::MoveKernels& move, const ops::StridedLayout& layout) {
    strided_.emplace(move, layout, bytes_);
    readable_end_ = 0;
  }

  /// For kernels that overrun only the end of a region.
  void never_underrun() { readable_start_ = 0; }

  /// For an operand that is likely to be in cache, where prefetches only take the place of loads.
  void never_prefetch() { fetchable_end_ = 0; }

  /// Whether any region may pass through a buffer, and not only those at the operand's ends. That
  /// holds for an operand with gaps, though most of its regions do not.
  bool is_buffered() const { return readable_end_ <= 0; }

  /// Whether a kernel can read the region where it lies, overrun included.
  bool readable_in_place(const Region& region) const {
    return region.count > 0 && region.at >= readable_start_ && region.end() <= readable_end_;
  }

  /// How many elements from `at` on a kernel can read where they lie, overrun included.
  std::int64_t readable_from(std::int64_t at) const {
    return strided_ ? strided_->place_of(at).elements_left - simd::most_lanes : readable_end_ - at;
  }

  /// The region where it lies, or else in `buffer`, for a kernel that reads up to `overrun`
  /// elements past each row.
  Rows read(const Region& region, std::byte* buffer,
            std::int64_t overrun = simd::most_lanes) const {
    if (overrun > 0 ? readable_in_place(region) : !is_buffered())
      return {address(region.at), region.pitch};
    if (strided_ && strided_->step() == 1 && widen_ == nullptr && region.count > 0) {
      const std::optional<Region> found = strided_->find(region);
      if (found && (overrun == 0 || strided_->may_overrun(data_, *found, overrun)))
        return {address(found->at), found->pitch};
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

  /// Null unless the operand has gaps.
  const StridedView* strided() const { return strided_ ? &*strided_ : nullptr; }
  const std::byte* strided_address(std::int64_t at) const {
    return address(strided()->place_of(at).offset);
  }

  void copy(std::int64_t at, std::int64_t count, std::byte* to) const {
    if (count == 0) return;  // An empty input may have no address.
    if (repeated_slab_ != 0) return copy_repeated(at, count, to);
    if (strided_) return copy_strided(at, count, to);
    gather(at, count, to);
  }

  std::int64_t lane_bytes() const { return lane_bytes_; }

  simd::Lookahead no_lookahead() const { return {reinterpret_cast<std::uintptr_t>(data_)}; }

  /// Has a kernel fetch the region of the same form that lies `distance` elements on, if the
  /// operand has it. Beyond that, memory may be unmapped, where each prefetch walks the page
  /// tables.
  simd::Lookahead lookahead(const Region& region, std::int64_t distance,
                            bool descends = false) const {
    if (repeated_slab_ != 0 || !broadcast_.dense() || region.at + distance < 0 ||
        region.end() + distance > fetchable_end_)
      return no_lookahead();
    if (strided_) return strided_lookahead(region, distance);
    const auto start = reinterpret_cast<std::uintptr_t>(data_) + (region.at + distance) * bytes_;
    if (!region.contiguous()) return {start, bytes_, region.pitch * bytes_};
    // Hardware prefetches too, in the direction that it sees.
    if (descends) return {start + (region.count * region.width - 1) * bytes_, -bytes_};
    return {start, bytes_};
  }

 private:
  const std::byte* address(std::int64_t at) const { return data_ + at * bytes_; }
  void convert(std::byte* to, const std::byte* from, std::int64_t count) const {
    widen_ != nullptr ? widen_(to, from, count) : copy_(to, from, count * bytes_);
  }
  void gather(std::int64_t at, std::int64_t count, std::byte* to) const {
    broadcast_.dense() ? convert(to, address(at), count) : gather_channels(at, count, to);
  }
  void gather_channels(std::int64_t at, std::int64_t count, std::byte* to) const;
  /// Repeats the first `period` elements until there are `count`.
  void repeat(std::byte* to, std::int64_t period, std::int64_t count) const;
  void copy_repeated(std::int64_t at, std::int64_t count, std::byte* to) const;
  void copy_strided(std::int64_t at, std::int64_t count, std::byte* to) const;
  simd::Lookahead strided_lookahead(Region region, std::int64_t distance) const;

  const std::byte* data_;
  std::int64_t fetchable_end_;
  std::int64_t bytes_;
  DType lane_type_;
  std::int64_t lane_bytes_;
  simd::Convert widen_;
  simd::Convert copy_;
  std::int64_t readable_start_ = simd::most_lanes;
  std::int64_t readable_end_;
  std::optional<StridedView> strided_;
  ops::Broadcast broadcast_;
  std::int64_t repeated_slab_ = 0;
  std::int64_t repeated_width_ = 0;
};

/// An output, from the type that a kernel writes.
class Sink {
 public:
  Sink(const simd::MoveKernels& move, void* data, DType type, DType from, bool streams);

  void convert_by(simd::Convert convert) { narrow_ = convert; }

  /// Where a kernel can write the element itself, or null if it must be converted or streamed.
  std::byte* address(std::int64_t at) const {
    return narrow_ == nullptr && stream_ == nullptr ? data_ + at * bytes_ : nullptr;
  }

  /// Through the cache.
  void write(std::int64_t at, std::int64_t count, const std::byte* lanes) const {
    if (narrow_ != nullptr) return narrow_(data_ + at * bytes_, lanes, count);
    copy_(data_ + at * bytes_, lanes, count * bytes_);
  }

 private:
  friend class Writer;

  std::byte* data_;
  std::int64_t bytes_;
  std::int64_t lane_bytes_;
  simd::Convert narrow_;
  simd::Convert copy_;
  void (*stream_)(const simd::PendingStores&);
};

/// One task's writes to a sink, past the cache if that streams. All are done when it ends.
class Writer {
 public:
  /// `descends` says that each region tends to lie just before the last, and not just after.
  explicit Writer(const Sink& sink, bool descends = false) : sink_(sink), descends_(descends) {}
  ~Writer() {
    if (sink_.stream_ != nullptr) close();
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  /// Fetches the cache lines that `region` will fill only in part, since those are not streamed.
  void expect(const Region& region) const {
    if (sink_.stream_ == nullptr || region.contiguous()) return;
    for (std::int64_t row = 0; row < region.count; ++row) {
      const std::byte* start = sink_.data_ + (region.at + row * region.pitch) * sink_.bytes_;
      for (const std::byte* edge : {start, start + region.width * sink_.bytes_}) {
        if (reinterpret_cast<std::uintptr_t>(edge) % 64 != 0) hwy::Prefetch(edge);
      }
    }
  }

  /// `lanes` holds the region's rows back to back, in a buffer. `spare` is another buffer.
  void write(const Region& region, std::byte* lanes, std::byte* spare) {
    begin(region, lanes, spare);
    finish();
  }

  /// The same, but may leave most of it in `pending_stores`, to be finished from those buffers.
  void begin(const Region& region, std::byte* lanes, std::byte* spare) {
    if (sink_.stream_ != nullptr) return stream(region, lanes, spare);
    if (region.contiguous()) return sink_.write(region.at, region.count * region.width, lanes);
    for (std::int64_t row = 0; row < region.count; ++row) {
      sink_.write(region.at + row * region.pitch, region.width,
                  lanes + row * region.width * sink_.lane_bytes_);
    }
  }

  void finish() {
    if (pending_stores.bytes > 0 || pending_stores.next != nullptr)
      sink_.stream_(std::exchange(pending_stores, {}));
  }

  simd::PendingStores pending_stores;

 private:
  void stream(const Region& region, std::byte* lanes, std::byte* spare);
  /// Deals with the edges of a run, and returns its whole lines.
  simd::PendingStores trim(std::byte* to, std::byte* from, std::int64_t bytes, bool has_margins);
  void release();
  void close();

  const Sink& sink_;
  bool descends_;
  // Of a tile whose rows lie apart. Any more do not wait.
  std::array<simd::PendingStores, simd::block_vectors> rows_;
  // Only whole cache lines can be streamed, and writing part of one reads it from memory. So the
  // part that the next region should complete waits here.
  std::byte* held_to_ = nullptr;
  std::int64_t held_bytes_ = 0;
  std::array<std::byte, 64> held_;
};

void copy_carries(simd::Carries to, simd::Carries from, int planes, std::int64_t bytes);

/// Up to the start of the next cache line.
std::int64_t bytes_to_line(const std::byte* at);

/// Copies past the cache. The caller flushes the streams when it has done.
void stream_copy(const simd::MoveKernels& move, std::byte* to, const std::byte* from,
                 std::int64_t bytes);

void copy_on_threads(const Context& context, void* to, const void* from, std::int64_t bytes);

}  // namespace upsweep::cpu
