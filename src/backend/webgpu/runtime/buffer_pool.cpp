#include "backend/webgpu/runtime/buffer_pool.hpp"

#include <algorithm>

namespace upsweep::webgpu {
namespace {

constexpr std::size_t most_idle = 256;

/// Eight classes an octave: sizes that differ a little share buffers, and waste at most an eighth.
std::int64_t size_class(std::int64_t bytes) {
  const std::int64_t octave = bit_floor(bytes);
  return round_up(bytes, std::max<std::int64_t>(256, octave / 8));
}

}  // namespace

BufferPool::BufferPool(Context& context) : context_(context) {
  idle_.reserve(most_idle + 1);
  context.reclaim = [this] { return drop_idle(); };
}

BufferPool::Lease BufferPool::lease(std::int64_t bytes) {
  const WGPUBufferUsage usage = WGPUBufferUsage_Storage | WGPUBufferUsage_Indirect |
                                WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;
  const std::int64_t capacity = size_class(std::max<std::int64_t>(bytes, 1));
  std::unique_ptr<Buffer> buffer = take_idle(capacity);
  if (!buffer)
    buffer = std::make_unique<Buffer>(context_.create_buffer(capacity, usage), capacity, ++serial_);
  const std::scoped_lock lock(mutex_);
  leased_bytes_ += capacity;
  peak_bytes_ = std::max(peak_bytes_, leased_bytes_);
  return {buffer.release(), GiveBack{this}};
}

std::unique_ptr<Buffer> BufferPool::take_idle(std::int64_t capacity) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(),
                                  [&](const auto& idle) { return idle->capacity == capacity; });
  if (found == idle_.rend()) return nullptr;
  std::unique_ptr<Buffer> buffer = std::move(*found);
  idle_.erase(std::next(found).base());
  idle_bytes_ -= capacity;
  return buffer;
}

bool BufferPool::drop_idle() {
  const std::scoped_lock lock(mutex_);
  const bool any = !idle_.empty();
  idle_.clear();
  idle_bytes_ = peak_bytes_ = 0;
  return any;
}

void BufferPool::give_back(std::unique_ptr<Buffer> buffer) noexcept {
  const std::scoped_lock lock(mutex_);
  leased_bytes_ -= buffer->capacity;
  idle_bytes_ += buffer->capacity;
  idle_.push_back(std::move(buffer));
  // Enough is kept for the largest call so far to repeat without allocating.
  while (idle_.size() > most_idle ||
         idle_bytes_ > std::max(256 * MiB, peak_bytes_ - leased_bytes_)) {
    idle_bytes_ -= idle_.front()->capacity;
    idle_.erase(idle_.begin());
  }
}

}  // namespace upsweep::webgpu
