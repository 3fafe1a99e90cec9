#include "backend/webgpu/runtime/memory.hpp"

#include <vector>

#include "backend/webgpu/runtime/borrowed.hpp"
#include "core/fail.hpp"
#include "core/platform/platform.hpp"

namespace upsweep::webgpu {
namespace {

std::vector<std::byte> guard_pattern(const Storage& storage) {
  return {2 * storage.chunks.size() * storage.guard, std::byte{0x5a}};
}

}  // namespace

std::shared_ptr<Storage> Memory::allocate(std::int64_t bytes, std::int64_t chunk_bytes) {
  context_.check();
  // A software driver grants each chunk, however many, and the process dies on using them.
  const AdapterInfo& adapter = context_.adapter();
  const auto most =
      adapter.software ? static_cast<std::int64_t>(platform::memory_limit()) : 1024 * GiB;
  if (bytes > most) {
    fail(ErrorCode::out_of_memory, "a tensor of {} bytes is above the limit of {} on {}", bytes,
         most, adapter.name);
  }
  auto storage = std::make_shared<Storage>(bytes, chunk_bytes, guard_bytes_);
  for (std::size_t chunk = 0; chunk < storage->chunk_count(); ++chunk) {
    storage->chunks.emplace_back();
    storage->chunks.back() = pool_.lease(guard_bytes_ + storage->binding(chunk).bytes);
  }
  if (is_guarded()) transfers_.upload(storage->guards(), guard_pattern(*storage).data());
  return storage;
}

void Memory::write(Storage& to, const void* from) {
  require_usage(to, WGPUBufferUsage_CopyDst, "CopyDst");
  transfers_.upload(to.data(), static_cast<const std::byte*>(from));
  to.checks = {};
}

void Memory::read(void* to, Storage& from) {
  require_usage(from, WGPUBufferUsage_CopySrc, "CopySrc");
  from.checks.raise(transfers_);
  if (from.guard > 0) {
    const std::vector<std::byte> pattern = guard_pattern(from);
    std::vector<std::byte> found(pattern.size());
    transfers_.download(found.data(), from.guards());
    if (found != pattern) fail(ErrorCode::internal, "a kernel wrote outside a tensor");
  }
  transfers_.download(static_cast<std::byte*>(to), from.data());
}

}  // namespace upsweep::webgpu
