#include "backend/cuda/runtime/memory.hpp"

#include <algorithm>
#include <array>

namespace upsweep::cuda {
namespace {

constexpr std::size_t allocator_alignment = 128;
constexpr std::size_t guard_size = 256;
constexpr unsigned char guard_value = 0xa5;

[[noreturn]] void fail_memory(const Gpu& gpu, std::int64_t bytes) {
  fail(ErrorCode::out_of_memory, "{} has no room for another {} bytes", gpu.name, bytes);
}

}  // namespace

Pool::Pool(const Gpu& gpu) : gpu_(gpu) {
  const ContextScope scope(gpu);
  const RelaxedCapture relaxed;
  const PoolProperties properties{.device = gpu.handle};
  driver().create_pool(&handle_, &properties);
  // By default a pool gives back all idle memory at each synchronization, and mapping it again
  // takes milliseconds. The driver still reclaims what is kept if this process needs it elsewhere.
  const std::uint64_t kept = most_idle_bytes();
  driver().set_pool(handle_, PoolAttribute::release_threshold, &kept);
}

void* Pool::allocate(std::int64_t bytes, const Queue& queue) {
  const Driver& cuda = driver();
  const auto size = static_cast<std::size_t>(bytes);
  if (size > gpu_.memory_bytes) fail_memory(gpu_, bytes);
  const RelaxedCapture relaxed;
  if (retired_bytes_ > most_idle_bytes() && !queue.capturing) reclaim();
  void* address = nullptr;
  Result outcome = cuda.allocate_async.unchecked(&address, size, handle_, queue.stream);
  if (outcome == result::out_of_memory && !queue.capturing) {
    // What other streams have freed is available only once they get there.
    reclaim();
    cuda.trim_pool(handle_, 0);
    outcome = cuda.allocate_async.unchecked(&address, size, handle_, queue.stream);
  }
  if (outcome == result::out_of_memory) fail_memory(gpu_, bytes);
  if (outcome != result::success) fail_driver(outcome, cuda.allocate_async.name);
  return address;
}

void Pool::retire(const Retired& memory) {
  const std::scoped_lock lock(mutex_);
  retired_.push_back(memory);
  retired_bytes_ += memory.bytes;
}

void Pool::reclaim() {
  // What is retired during the wait may have work that was queued after it began.
  std::unique_lock lock(mutex_);
  const std::size_t before = reclaimed_ + retired_.size();
  lock.unlock();
  driver().synchronize_context();
  lock.lock();
  for (; reclaimed_ < before; ++reclaimed_) {
    const Retired memory = retired_.front();
    retired_.pop_front();
    retired_bytes_ -= memory.bytes;
    if (memory.is_pooled) {
      driver().free_async(memory.address, nullptr);
    } else {
      driver().free(memory.address);
    }
  }
}

Scratch::Scratch(std::int64_t bytes, Pool& pool, const Queue& queue,
                 std::pmr::memory_resource* allocator)
    : bytes_(static_cast<std::size_t>(bytes)), stream_(queue.stream), allocator_(allocator) {
  if (bytes == 0) return;
  address_ = allocator != nullptr ? allocator->allocate(bytes_, allocator_alignment)
                                  : pool.allocate(bytes, queue);
}

Scratch::~Scratch() {
  if (address_ == nullptr) return;
  if (allocator_ != nullptr) {
    allocator_->deallocate(address_, bytes_, allocator_alignment);
  } else {
    const RelaxedCapture relaxed;
    driver().free_async.unchecked(address_, stream_);
  }
}

std::shared_ptr<OwnedBuffer> OwnedBuffer::make(const Gpu& gpu, Pool& pool, std::int64_t bytes,
                                               bool guarded, const Queue& queue) {
  const std::int64_t guard = guarded && !queue.capturing ? guard_size : 0;
  const std::int64_t size = std::max<std::int64_t>(bytes + 2 * guard, 1);
  void* start = nullptr;
  if (queue.capturing) {
    // An allocation on the stream would become the graph's, and hold nothing between its launches.
    const RelaxedCapture relaxed;
    driver().allocate(&start, size);
  } else {
    start = pool.allocate(size, queue);
  }
  auto buffer = std::make_shared<OwnedBuffer>(gpu, pool, static_cast<std::byte*>(start), bytes,
                                              guard, !queue.capturing);
  if (guard > 0) driver().fill(start, guard_value, size, queue.stream);
  // The allocation is the first use, and has nothing to wait for.
  if (queue.stream != nullptr && !queue.capturing) {
    buffer->last_use_ = make_event();
    buffer->last_on_default_ = false;
    driver().record_event(buffer->last_use_.get(), queue.stream);
  }
  return buffer;
}

OwnedBuffer::OwnedBuffer(const Gpu& gpu, Pool& pool, std::byte* start, std::int64_t bytes,
                         std::int64_t guard_bytes, bool is_pooled)
    : Buffer(bytes, start + guard_bytes),
      gpu_(gpu),
      pool_(pool),
      start_(start),
      guard_bytes_(guard_bytes),
      is_pooled_(is_pooled) {}

OwnedBuffer::~OwnedBuffer() {
  try {
    if (shared_ || !is_pooled_) {
      pool_.retire({start_, bytes(), is_pooled_});
      return;
    }
    const ContextScope scope(gpu_);
    const RelaxedCapture relaxed;
    wait_for_last_use(nullptr);
    driver().free_async(start_, nullptr);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the context has taken its memory along.
  }
}

void OwnedBuffer::wait_for_last_use(Stream stream) {
  if (last_on_default_) {
    if (stream == nullptr) return;
    if (!last_use_) last_use_ = make_event();
    driver().record_event(last_use_.get(), nullptr);
  }
  driver().wait_for_event(stream, last_use_.get(), 0);
}

void OwnedBuffer::begin_use(const Queue& queue) {
  // A graph cannot wait for work outside it. Whoever launches it orders it.
  if (queue.capturing) return;
  const std::scoped_lock lock(mutex_);
  wait_for_last_use(queue.stream);
}

void OwnedBuffer::end_use(const Queue& queue) {
  if (queue.capturing) return;
  const std::scoped_lock lock(mutex_);
  wait_for_last_use(queue.stream);  // Another thread may have used it since this use began.
  last_on_default_ = queue.stream == nullptr;
  if (!last_on_default_) driver().record_event(last_use_.get(), queue.stream);
}

void OwnedBuffer::share_with(const Queue& queue) {
  begin_use(queue);
  const std::scoped_lock lock(mutex_);
  shared_ = shared_ || queue.stream != nullptr;
}

void OwnedBuffer::check_guards() const {
  if (guard_bytes_ == 0) return;
  std::array<unsigned char, 2 * guard_size> guards{};
  driver().copy(guards.data(), start_, guard_size, nullptr);
  driver().copy(guards.data() + guard_size, start_ + guard_size + bytes(), guard_size, nullptr);
  driver().synchronize_stream(nullptr);
  if (std::ranges::count(guards, guard_value) != std::ssize(guards)) {
    fail(ErrorCode::internal, "a kernel wrote outside its output");
  }
}

}  // namespace upsweep::cuda
