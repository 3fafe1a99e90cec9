#pragma once

#include "common/intrinsics.cuh"

/// Holds up a stream while the host queues the work to be timed.
__global__ void delay(u64 duration) {
  wait_for_previous_kernel();
  const u64 start = nanoseconds();
  while (nanoseconds() - start < duration) {
  }
}
