#include "formats/machine.hpp"

#include "core/arithmetic.hpp"
#include "core/fail.hpp"

namespace upsweep::formats {

void check_memory(double bytes, std::string_view what) {
  if (bytes <= platform::memory_limit()) return;
  fail(ErrorCode::out_of_memory, "{} needs {:.1f} GiB of memory, above this machine's {:.1f} GiB",
       what, bytes / GiB, platform::memory_limit() / GiB);
}

}  // namespace upsweep::formats
