#include "backend/webgpu/runtime/transfers.hpp"

#include <algorithm>
#include <cstring>
#include <future>
#include <utility>
#include <vector>

#include "core/fail.hpp"

namespace upsweep::webgpu {
namespace {

constexpr std::int64_t stage_bytes = 16 * MiB;
/// Up to here the queue's own staging is cheap, and it never waits for earlier work.
constexpr std::int64_t small_upload = 256 * KiB;

std::int64_t whole_words(std::int64_t bytes) { return round_up(bytes, 4); }

/// One core copies at about a tenth of the bus's speed.
void copy_on_threads(std::byte* to, const std::byte* from, std::int64_t bytes) {
  const std::int64_t share = std::max(2 * MiB, ceil_div(bytes, 4));
  std::vector<std::future<void>> others;
  for (std::int64_t done = share; done < bytes; done += share) {
    others.push_back(
        std::async([=] { std::memcpy(to + done, from + done, std::min(share, bytes - done)); }));
  }
  std::memcpy(to, from, std::min(share, bytes));
  for (std::future<void>& other : others) other.get();
}

/// Slices that together fit one staging buffer.
struct Batch {
  std::vector<Slice> slices;
  std::int64_t bytes = 0;
};

std::vector<Batch> batches_of(std::span<const Slice> slices) {
  std::vector<Batch> batches;
  for (const Slice& slice : slices) {
    for (std::int64_t done = 0; done < slice.bytes; done += stage_bytes) {
      const std::int64_t bytes = std::min(stage_bytes, slice.bytes - done);
      if (batches.empty() || batches.back().bytes + bytes > stage_bytes) batches.emplace_back();
      batches.back().slices.push_back({slice.buffer, slice.offset + done, bytes});
      batches.back().bytes += whole_words(bytes);
    }
  }
  return batches;
}

/// Calls `visit(slice, its offset in the staging buffer)`.
template <class Visit>
void each_slice(const Batch& batch, Visit&& visit) {
  std::int64_t offset = 0;
  for (const Slice& slice : batch.slices) {
    visit(slice, offset);
    offset += whole_words(slice.bytes);
  }
}

}  // namespace

void Transfers::reserve(Stage& stage, std::int64_t bytes, WGPUBufferUsage usage) {
  if (stage.capacity >= bytes) return;
  const std::int64_t capacity = bit_ceil(std::max(bytes, 64 * KiB));
  stage.buffer = context_.create_buffer(capacity, usage);
  stage.capacity = capacity;
}

std::byte* Transfers::map(Stage& stage, WGPUMapMode mode, std::int64_t bytes) {
  using Answer = std::promise<WGPUMapAsyncStatus>;
  auto answer = std::make_unique<Answer>();
  std::future<WGPUMapAsyncStatus> status = answer->get_future();
  WGPUBufferMapCallbackInfo mapped{};
  mapped.mode = WGPUCallbackMode_AllowProcessEvents;
  // The callback owns it: an application's own polling may be what calls it, on another thread.
  mapped.userdata1 = answer.release();
  mapped.callback = [](WGPUMapAsyncStatus result, WGPUStringView, void* owned, void*) {
    std::unique_ptr<Answer>(static_cast<Answer*>(owned))->set_value(result);
  };
  wgpuBufferMapAsync(stage.buffer.get(), mode, 0, bytes, mapped);
  try {
    context_.wait(stage.submission);
    if (status.wait_for(std::chrono::seconds(0)) != std::future_status::ready) context_.wait();
    if (status.get() != WGPUMapAsyncStatus_Success)
      fail(ErrorCode::internal, "WebGPU could not map a staging buffer");
  } catch (...) {
    stage = {};  // It may yet be mapped, and submitting a copy to it would then abort.
    throw;
  }
  return static_cast<std::byte*>(wgpuBufferGetMappedRange(stage.buffer.get(), 0, bytes));
}

void Transfers::upload(std::span<const Slice> to, const std::byte* from) {
  for (const Batch& batch : batches_of(to)) {
    if (batch.bytes <= small_upload) {
      for (const Slice& slice : batch.slices) {
        std::vector<std::byte> padded(whole_words(slice.bytes));
        std::memcpy(padded.data(), std::exchange(from, from + slice.bytes), slice.bytes);
        wgpuQueueWriteBuffer(context_.queue(), slice.buffer->handle.get(), slice.offset,
                             padded.data(), padded.size());
      }
      // Until a submission, wgpu holds the bytes, and the buffer must not be destroyed.
      context_.submit(context_.create_encoder());
      continue;
    }
    Stage& stage = uploads_[turn_++ % 2];
    reserve(stage, batch.bytes, WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc);
    std::byte* staged = map(stage, WGPUMapMode_Write, batch.bytes);
    Handle<WGPUCommandEncoder> encoder = context_.create_encoder();
    each_slice(batch, [&](const Slice& slice, std::int64_t offset) {
      copy_on_threads(staged + offset, std::exchange(from, from + slice.bytes), slice.bytes);
      wgpuCommandEncoderCopyBufferToBuffer(encoder.get(), stage.buffer.get(), offset,
                                           slice.buffer->handle.get(), slice.offset,
                                           whole_words(slice.bytes));
    });
    wgpuBufferUnmap(stage.buffer.get());
    stage.submission = context_.submit(std::move(encoder));
  }
}

void Transfers::download(std::byte* to, std::span<const Slice> from) {
  const std::vector<Batch> batches = batches_of(from);
  const auto request = [&](std::size_t i) {
    if (i >= batches.size()) return;
    Stage& stage = downloads_[i % 2];
    reserve(stage, batches[i].bytes, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    Handle<WGPUCommandEncoder> encoder = context_.create_encoder();
    each_slice(batches[i], [&](const Slice& slice, std::int64_t offset) {
      wgpuCommandEncoderCopyBufferToBuffer(encoder.get(), slice.buffer->handle.get(), slice.offset,
                                           stage.buffer.get(), offset, whole_words(slice.bytes));
    });
    stage.submission = context_.submit(std::move(encoder));
  };
  request(0);
  for (std::size_t i = 0; i < batches.size(); ++i) {
    request(i + 1);
    const std::byte* staged = map(downloads_[i % 2], WGPUMapMode_Read, batches[i].bytes);
    each_slice(batches[i], [&](const Slice& slice, std::int64_t offset) {
      copy_on_threads(std::exchange(to, to + slice.bytes), staged + offset, slice.bytes);
    });
    wgpuBufferUnmap(downloads_[i % 2].buffer.get());
  }
}

}  // namespace upsweep::webgpu
