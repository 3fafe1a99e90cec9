#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace upsweep {

struct FreeHostMemory {
  void operator()(std::byte* memory) const noexcept { std::free(memory); }
};

using HostMemory = std::unique_ptr<std::byte, FreeHostMemory>;

/// Bytes of physical memory, or the container's limit if that is lower.
double memory_limit();

/// Uninitialised memory on a cache-line boundary. Throws `out_of_memory`, naming the size.
HostMemory allocate_host(std::int64_t bytes);

/// For memory that is about to be written whole. With small pages, the faults of a first write cost
/// more than any kernel here, and each later pass about a sixth more.
void prefer_huge_pages(void* start, std::int64_t bytes);

}  // namespace upsweep
