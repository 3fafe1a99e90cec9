#include "backend/cpu/staging.hpp"

namespace upsweep::cpu {
namespace {

constexpr std::int64_t cache_line = 64;

/// Fills `count` elements with runs of the `values` that lie at their end. The first run is `head`
/// long, and the last may be cut short.
template <class T>
void spread_over_runs(T* to, std::int64_t count, std::int64_t values, std::int64_t head,
                      std::int64_t run) {
  std::int64_t start = 0;
  for (std::int64_t from = count - values; from < count; ++from, head += run) {
    const T value = to[from];
    const std::int64_t end = std::min(head, count);
#pragma omp simd
    for (std::int64_t i = start; i < end; ++i) to[i] = value;
    start = end;
  }
}

}  // namespace

Source::Source(const simd::MoveKernels& move, const void* data, ops::OperandSize size, DType as,
               bool shared)
    : data_(static_cast<const std::byte*>(data)),
      fetchable_end_(size.elements),
      bytes_(bytes_of(size.type)),
      lane_type_(as),
      lane_bytes_(bytes_of(as)),
      widen_(bytes_ == lane_bytes_ ? nullptr : move.converter(as, size.type)),
      copy_(move.copy),
      readable_end_(shared || widen_ != nullptr ? 0 : size.elements - simd::most_lanes) {}

void Source::repeat(std::byte* to, std::int64_t period, std::int64_t count) const {
  for (std::int64_t done = period; done < count; done *= 2)
    copy_(to + done * lane_bytes_, to, std::min(done, count - done) * lane_bytes_);
}

void Source::gather_channels(std::int64_t at, std::int64_t count, std::byte* to) const {
  const auto [channels, run] = broadcast_;
  // One turn of the channels, from wherever it starts. Their values go to its end, and each is then
  // spread over its run.
  const std::int64_t turn = std::min(count, channels * run);
  const std::int64_t channel = broadcast_.position(at);
  const std::int64_t skipped = run == 1 ? 0 : at % run;
  const std::int64_t values = run == 1 ? turn : ceil_div(skipped + turn, run);
  const std::int64_t head = std::min(values, channels - channel);
  std::byte* const stored = to + (turn - values) * lane_bytes_;
  convert(stored, address(channel), head);
  if (head < values) convert(stored + head * lane_bytes_, data_, values - head);
  if (run > 1) {
    visit_dtype(lane_type_, [&]<class T>(T) {
      spread_over_runs(reinterpret_cast<T*>(to), turn, values, run - skipped, run);
    });
  }
  repeat(to, turn, count);
}

void Source::copy_repeated(std::int64_t at, std::int64_t count, std::byte* to) const {
  const std::int64_t width = repeated_width_;
  std::int64_t slab = at / repeated_slab_;
  std::int64_t skipped = at - slab * repeated_slab_;
  for (; count > 0; ++slab, skipped = 0) {
    const std::int64_t own = std::min(count, repeated_slab_ - skipped);
    // One row's worth, from wherever in the row it starts.
    const std::int64_t column = skipped == 0 ? 0 : skipped % width;
    const std::int64_t row = std::min(own, width);
    const std::int64_t head = std::min(row, width - column);
    gather(slab * width + column, head, to);
    if (head < row) gather(slab * width, row - head, to + head * lane_bytes_);
    repeat(to, row, own);
    to += own * lane_bytes_;
    count -= own;
  }
}

void Source::copy_strided(std::int64_t at, std::int64_t count, std::byte* to) const {
  if (widen_ == nullptr) return strided()->gather(to, data_, at, count);
  if (const std::optional<Region> run = strided()->find({at, count}); run && strided()->step() == 1)
    return widen_(to, address(run->at), count);
  constexpr std::int64_t batch = 1024;
  alignas(cache_line) std::array<std::byte, 8 * batch> narrow;
  for (std::int64_t done = 0; done < count; done += batch) {
    const std::int64_t size = std::min(batch, count - done);
    strided()->gather(narrow.data(), data_, at + done, size);
    widen_(to + done * lane_bytes_, narrow.data(), size);
  }
}

// Elements that lie apart are packed before their kernel starts, so it must look a whole region
// ahead. It fetches as many bytes as it reads, which is the first part of that. Where a line holds
// one element at most, few of those bytes would be wanted.
simd::Lookahead Source::strided_lookahead(Region region, std::int64_t distance) const {
  const std::int64_t step = strided()->step();
  region.at += step == 1 ? distance : std::max(distance, region.end() - region.at);
  const bool is_worthwhile = step * bytes_ < cache_line && region.end() <= fetchable_end_;
  const std::optional<Region> found = is_worthwhile ? strided()->find(region) : std::nullopt;
  if (!found) return no_lookahead();
  const bool has_no_gaps = found->count == 1 || found->pitch == found->width * step;
  return {reinterpret_cast<std::uintptr_t>(address(found->at)), bytes_,
          has_no_gaps ? 0 : found->pitch * bytes_};
}

Sink::Sink(const simd::MoveKernels& move, void* data, DType type, DType from, bool streams)
    : data_(static_cast<std::byte*>(data)),
      bytes_(bytes_of(type)),
      lane_bytes_(bytes_of(from)),
      narrow_(bytes_ == lane_bytes_ ? nullptr : move.converter(type, from)),
      copy_(move.copy),
      stream_(streams ? move.stream : nullptr) {}

void Writer::stream(const Region& region, std::byte* lanes, std::byte* spare) {
  finish();
  if (sink_.narrow_ != nullptr) {
    sink_.narrow_(spare, lanes, region.count * region.width);
    lanes = spare;
  }
  std::byte* to = sink_.data_ + region.at * sink_.bytes_;
  const std::int64_t row_bytes = region.width * sink_.bytes_;
  if (region.contiguous()) {
    pending_stores = trim(to, lanes, region.count * row_bytes, true);
    return;
  }
  const simd::PendingStores* later = nullptr;
  for (std::int64_t i = 0; i < region.count; ++i) {
    const std::int64_t row = descends_ ? i : region.count - 1 - i;
    simd::PendingStores lines =
        trim(to + row * region.pitch * sink_.bytes_, lanes + row * row_bytes, row_bytes, false);
    if (i >= std::ssize(rows_)) {
      sink_.stream_(lines);
      continue;
    }
    lines.next = std::exchange(later, &rows_[i]);
    pending_stores = rows_[i] = lines;
  }
}

simd::PendingStores Writer::trim(std::byte* to, std::byte* from, std::int64_t bytes,
                                 bool has_margins) {
  if (has_margins && held_bytes_ > 0 && held_to_ == (descends_ ? to + bytes : to - held_bytes_)) {
    std::memcpy(descends_ ? from + bytes : from - held_bytes_, held_.data(), held_bytes_);
    to -= descends_ ? 0 : held_bytes_;
    from -= descends_ ? 0 : held_bytes_;
    bytes += std::exchange(held_bytes_, 0);
  }
  release();

  const std::int64_t head = std::min(bytes_to_line(to), bytes);
  const std::int64_t tail = (bytes - head) % cache_line;
  const auto put_edge = [&](std::int64_t offset, std::int64_t size, bool holds) {
    if (size == 0) return;
    std::memcpy(holds ? held_.data() : to + offset, from + offset, size);
    if (!holds) return;
    held_to_ = to + offset;
    held_bytes_ = size;
  };
  put_edge(0, head, descends_);
  put_edge(bytes - tail, tail, !descends_);
  return {to + head, from + head, bytes - head - tail};
}

void Writer::release() {
  if (held_bytes_ > 0) std::memcpy(held_to_, held_.data(), std::exchange(held_bytes_, 0));
}

/// Streamed stores are not ordered with any others until they are flushed.
void Writer::close() {
  finish();
  release();
  simd::flush_streams();
}

void copy_carries(simd::Carries to, simd::Carries from, int planes, std::int64_t bytes) {
  for (int plane = 0; plane < planes; ++plane) {
    std::memcpy(to.plane(plane), from.plane(plane), bytes);
  }
}

std::int64_t bytes_to_line(const std::byte* at) {
  return static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(at) % cache_line);
}

void stream_copy(const simd::MoveKernels& move, std::byte* to, const std::byte* from,
                 std::int64_t bytes) {
  const std::int64_t head = std::min(bytes, bytes_to_line(to));
  const std::int64_t tail = head + (bytes - head) / cache_line * cache_line;
  std::memcpy(to, from, head);
  move.stream({to + head, from + head, tail - head});
  std::memcpy(to + tail, from + tail, bytes - tail);
}

void copy_on_threads(const Context& context, void* to, const void* from, std::int64_t bytes) {
  const simd::MoveKernels& move = simd::move_kernels(context.isa);
  context.split(bytes, 4 * context.tuning.task_bytes, 2 * bytes, [&](auto first, auto last) {
    std::byte* y = static_cast<std::byte*>(to) + first;
    const std::byte* x = static_cast<const std::byte*>(from) + first;
    const std::int64_t size = last - first;
    if (bytes < context.tuning.stream_bytes) return move.copy(y, x, size);
    stream_copy(move, y, x, size);
    simd::flush_streams();
  });
}

}  // namespace upsweep::cpu
