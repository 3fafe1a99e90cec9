#include "formats/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"

namespace upsweep::formats {

int core_count() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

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

void check_memory(double bytes, std::string_view what) {
  if (bytes <= memory_limit()) return;
  fail(ErrorCode::out_of_memory, "{} needs {:.1f} GiB of memory, above this machine's {:.1f} GiB",
       what, bytes / GiB, memory_limit() / GiB);
}

}  // namespace upsweep::formats
