#include "webgpu/buffer_pool.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

#include "core/fail.hpp"

namespace upsweep::webgpu {
namespace {

constexpr std::size_t most_idle = 256;

/// Eight classes an octave: sizes that differ a little share buffers, and waste at most an eighth.
std::int64_t size_class(std::int64_t bytes) {
  const auto octave = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(bytes));
  return round_up(bytes, std::max<std::int64_t>(256, octave / 8));
}

}  // namespace

BufferPool::BufferPool(Context& context) : context_(context) { idle_.reserve(most_idle + 1); }

BufferPool::Lease BufferPool::lease(std::int64_t bytes) {
  const std::int64_t capacity = size_class(std::max<std::int64_t>(bytes, 1));
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Entry> entry;
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(),
                                  [&](const auto& idle) { return idle->capacity == capacity; });
  if (found == idle_.rend()) {
    entry.reset(new Entry{create(capacity), capacity, ++serial_});
  } else {
    entry = std::move(*found);
    idle_.erase(std::next(found).base());
    idle_bytes_ -= capacity;
  }
  leased_bytes_ += capacity;
  peak_bytes_ = std::max(peak_bytes_, leased_bytes_);
  return {entry.release(), GiveBack{this}};
}

Handle<WGPUBuffer> BufferPool::create(std::int64_t capacity) {
  const WGPUBufferUsage usage = WGPUBufferUsage_Storage | WGPUBufferUsage_Indirect |
                                WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;
  while (true) {
    try {
      return context_.create_buffer(capacity, usage);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory) throw;
      peak_bytes_ = 0;
      if (idle_.empty()) {
        fail(ErrorCode::out_of_memory, "{} has no room for {} more bytes, with {} in use",
             context_.adapter().name, capacity, leased_bytes_);
      }
      idle_.clear();
      idle_bytes_ = 0;
      context_.wait();
    }
  }
}

void BufferPool::give_back(std::unique_ptr<Entry> entry) noexcept {
  const std::scoped_lock lock(mutex_);
  leased_bytes_ -= entry->capacity;
  idle_bytes_ += entry->capacity;
  idle_.push_back(std::move(entry));
  // Enough is kept for the largest call so far to repeat without allocating.
  while (idle_.size() > most_idle ||
         idle_bytes_ > std::max(256 * MiB, peak_bytes_ - leased_bytes_)) {
    idle_bytes_ -= idle_.front()->capacity;
    idle_.erase(idle_.begin());
  }
}

}  // namespace upsweep::webgpu
