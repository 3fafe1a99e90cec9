#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include "upsweep/export.hpp"

namespace upsweep {

struct FreeHostMemory {
  void operator()(std::byte* memory) const noexcept { ::operator delete(memory, alignment); }

  std::align_val_t alignment{};
};

using HostMemory = std::unique_ptr<std::byte, FreeHostMemory>;

/// The alignment that `allocate_host(bytes)` uses, and that its memory must be freed with.
std::align_val_t host_alignment(std::int64_t bytes);

/// Uninitialised memory on a cache-line boundary. Throws `out_of_memory`, naming the size.
UPSWEEP_API HostMemory allocate_host(std::int64_t bytes);

}  // namespace upsweep
