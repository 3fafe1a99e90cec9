#pragma once

#include <cstddef>

#include "interface.hpp"

namespace emulator {

/// Runs a kernel's blocks one after another. Only one thread of the host may be in it.
void run_grid(const Entry& entry, unsigned blocks, unsigned threads, std::size_t shared_bytes,
              const void* parameters);

}  // namespace emulator
