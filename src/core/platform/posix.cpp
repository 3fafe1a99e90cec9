#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "core/platform/cgroups.hpp"
#include "core/platform/platform.hpp"

namespace upsweep::platform {

int usable_cores() {
  int cores = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
#if defined(__linux__)
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    cores = CPU_COUNT(&allowed);
#endif
  return std::min(cores, Cgroups().core_quota().value_or(cores));
}

/// A yield would cost more on a busy machine, where it gives away the rest of a time slice.
void sleep_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

double memory_limit() {
  static const double limit = [] {
    const double bytes =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    return std::min(bytes, Cgroups().memory_limit().value_or(bytes));
  }();
  return limit;
}

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::int64_t bytes) {
#if defined(__linux__)
  if (bytes < 2 * huge_page) return;
  const auto head = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(start) % huge_page);
  madvise(static_cast<std::byte*>(start) + head, (bytes - head) / huge_page * huge_page,
          MADV_HUGEPAGE);
#endif
}

std::int64_t process_id() {
  // Every call on a GPU asks, and in a sandbox a system call takes microseconds.
  static std::int64_t known = [] {
    call_after_fork([] { known = getpid(); });
    return getpid();
  }();
  return known;
}

void call_after_fork(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

void skip_inherited_exit_handlers() {
#if defined(__GLIBC__)
  // Handlers run newest first, so this one ends the process before the others.
  on_exit(
      [](int status, void* /*argument*/) {
        std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
#endif
}

std::filesystem::path cache_folder() {
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", ".cache"}}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root != '\0') return std::filesystem::path(root) / below;
  }
  return {};
}

void* open_library(const std::string& name) { return dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL); }

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

std::string cuda_driver_name() { return "libcuda.so.1"; }

std::string nvrtc_name(int major_version) { return "libnvrtc.so." + std::to_string(major_version); }

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

}  // namespace upsweep::platform
