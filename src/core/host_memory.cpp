#include "core/host_memory.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "core/platform/platform.hpp"

namespace upsweep {

std::align_val_t host_alignment(std::int64_t bytes) {
  return static_cast<std::align_val_t>(bytes >= 2 * platform::huge_page ? platform::huge_page : 64);
}

HostMemory allocate_host(std::int64_t bytes) {
  const std::align_val_t alignment = host_alignment(bytes);
  const std::int64_t size =
      round_up(std::max<std::int64_t>(bytes, 1), static_cast<std::int64_t>(alignment));
  void* memory = ::operator new(static_cast<std::size_t>(size), alignment, std::nothrow);
  if (memory == nullptr)
    fail(ErrorCode::out_of_memory, "cannot allocate {} bytes of host memory", bytes);
  platform::prefer_huge_pages(memory, size);
  return {static_cast<std::byte*>(memory), {alignment}};
}

}  // namespace upsweep
