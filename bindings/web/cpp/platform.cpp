// What a WebAssembly module has in place of core/host_memory.cpp, core/platform and
// formats/machine.cpp.

#include <unwind.h>

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "core/host_memory.hpp"
#include "formats/machine.hpp"

/// With ASSERTIONS, the C++ runtime leaves throwing to JavaScript glue, which the modules lack.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is Emscripten's.
extern "C" void __throw_exception_with_stack_trace(_Unwind_Exception* exception) {
  _Unwind_RaiseException(exception);
}

namespace upsweep {

/// Addresses have 32 bits, and the case files need room too.
double platform::memory_limit() { return 3.5 * GiB; }

HostMemory allocate_host(std::int64_t bytes) {
  formats::check_memory(static_cast<double>(bytes), "a tensor");
  const auto size = static_cast<std::size_t>(round_up(std::max<std::int64_t>(bytes, 1), 64));
  constexpr std::align_val_t alignment{64};
  HostMemory memory(static_cast<std::byte*>(::operator new(size, alignment, std::nothrow)),
                    {alignment});
  if (!memory) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes of host memory", bytes);
  return memory;
}

int platform::usable_cores() { return 1; }

void formats::check_memory(double bytes, std::string_view what) {
  if (bytes <= platform::memory_limit()) return;
  fail(ErrorCode::out_of_memory, "{} needs {:.1f} GiB of memory, above a page's {:.1f} GiB", what,
       bytes / GiB, platform::memory_limit() / GiB);
}

}  // namespace upsweep
