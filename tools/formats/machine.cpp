#include "formats/machine.hpp"

#include <sched.h>

#include <algorithm>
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

void check_memory(double bytes, std::string_view what) {
  if (bytes <= memory_limit()) return;
  fail(ErrorCode::out_of_memory, "{} needs {:.1f} GiB of memory, above this machine's {:.1f} GiB",
       what, bytes / GiB, memory_limit() / GiB);
}

}  // namespace upsweep::formats
