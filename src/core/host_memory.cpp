#include "core/host_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace upsweep {
namespace {

constexpr std::int64_t huge_page = 2 * MiB;

}  // namespace

double memory_limit() {
  static const double limit = [] {
    double bytes =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    for (const char* path :
         {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (double allowed = 0; std::ifstream(path) >> allowed) bytes = std::min(bytes, allowed);
    }
    return bytes;
  }();
  return limit;
}

HostMemory allocate_host(std::int64_t bytes) {
  const std::int64_t alignment = bytes >= 2 * huge_page ? huge_page : 64;
  const auto size = static_cast<std::size_t>(round_up(std::max<std::int64_t>(bytes, 1), alignment));
  HostMemory memory(static_cast<std::byte*>(std::aligned_alloc(alignment, size)));
  if (!memory) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes of host memory", bytes);
  prefer_huge_pages(memory.get(), static_cast<std::int64_t>(size));
  return memory;
}

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::int64_t bytes) {
#if defined(__linux__)
  if (bytes < 2 * huge_page) return;
  const auto head = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(start) % huge_page);
  madvise(static_cast<std::byte*>(start) + head, (bytes - head) / huge_page * huge_page,
          MADV_HUGEPAGE);
#endif
}

}  // namespace upsweep
