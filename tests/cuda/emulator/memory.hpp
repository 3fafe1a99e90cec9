#pragma once

// Memory between pages that fault, so that a kernel that reads or writes past its end crashes.

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>

namespace emulator {

inline const std::size_t page_bytes = sysconf(_SC_PAGESIZE);

inline std::size_t whole_pages(std::size_t bytes) {
  return (bytes + page_bytes - 1) / page_bytes * page_bytes;
}

/// From the start of the first page, which puts the end within 16 bytes of the last page's.
inline std::size_t lead_of(std::size_t bytes) {
  return page_bytes + (whole_pages(bytes) - bytes) / 16 * 16;
}

inline void* map_between_guards(std::size_t bytes) {
  const std::size_t inside = whole_pages(bytes);
  auto* start = static_cast<char*>(
      mmap(nullptr, inside + 2 * page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (start == MAP_FAILED || mprotect(start + page_bytes, inside, PROT_READ | PROT_WRITE) != 0) {
    std::abort();
  }
  return start + lead_of(bytes);
}

inline void unmap(void* address, std::size_t bytes) {
  munmap(static_cast<char*>(address) - lead_of(bytes), whole_pages(bytes) + 2 * page_bytes);
}

}  // namespace emulator
