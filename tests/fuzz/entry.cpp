#include <cstddef>
#include <cstdint>

#include "fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  upsweep::fuzz::UPSWEEP_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
