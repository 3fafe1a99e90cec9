#include "backend/cpu/scratch.hpp"

#include <atomic>
#include <cstring>
#include <thread>

#include "core/host_memory.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#endif

namespace upsweep::cpu {
namespace {

static_assert(2 * KiB + Workspace::buffers_beside_table * Workspace::buffer_pitch +
                  Workspace::table_bytes <=
              Workspace::bytes);

class HostResource final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    return allocate_host(static_cast<std::int64_t>(bytes)).release();
  }
  void do_deallocate(void* memory, std::size_t bytes, std::size_t /*alignment*/) override {
    ::operator delete(memory, host_alignment(static_cast<std::int64_t>(bytes)));
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace

std::pmr::memory_resource& host_resource() {
  static auto* const resource = new HostResource;  // Threads may still compute at exit.
  return *resource;
}

/// The cache is a list that grows to the most tasks that ever ran at once. It takes no lock, which
/// a fork could leave held.
struct Workspace::Entry {
  static Entry& borrow() {
    static std::atomic<Entry*> first{nullptr};
    const std::thread::id self = std::this_thread::get_id();
    // The one that this thread had last is still in its core's cache.
    for (Entry* entry = first; entry != nullptr; entry = entry->next) {
      if (entry->last_user.load(std::memory_order_relaxed) == self && entry->take()) return *entry;
    }
    for (Entry* entry = first; entry != nullptr; entry = entry->next) {
      if (!entry->take()) continue;
      entry->last_user.store(self, std::memory_order_relaxed);
      return *entry;
    }
    auto* entry = new Entry{allocate_host(bytes), first, self};
    // Kernels also compute on the margins and discard that, so those should be harmless numbers.
    std::memset(entry->memory.get(), 0, bytes);
    while (!first.compare_exchange_weak(entry->next, entry)) {
    }
    return *entry;
  }

  bool take() { return !busy.exchange(true, std::memory_order_acquire); }

  HostMemory memory;
  Entry* next;
  std::atomic<std::thread::id> last_user;
  alignas(64) std::atomic<bool> busy{true};  // Apart from what other threads read as they search.
};

Workspace::Workspace([[maybe_unused]] int buffers)
    : entry_(Entry::borrow()), memory_(entry_.memory.get()) {
#ifdef ASAN_POISON_MEMORY_REGION
  constexpr std::int64_t guard = 8 * buffer_elements + 3 * KiB;
  constexpr std::int64_t guard_bytes = 64;
  for (int i = 0; i < bytes / buffer_pitch; ++i) {
    ASAN_UNPOISON_MEMORY_REGION(buffer(i) + guard, guard_bytes);
    if (i < buffers) ASAN_POISON_MEMORY_REGION(buffer(i) + guard, guard_bytes);
  }
#endif
}

Workspace::~Workspace() { entry_.busy.store(false, std::memory_order_release); }

}  // namespace upsweep::cpu
