#include <cstdio>

#include "cuda/gpu.hpp"

/// Without a GPU it says why, and exits with the status that CTest counts as not run.
int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  try {
    std::printf("On %s\n", upsweep::Device::cuda().name().c_str());
  } catch (const upsweep::Error& error) {
    std::printf("The CUDA suites did not run on a GPU: %s\n", error.what());
    return error.code() == upsweep::ErrorCode::unsupported ? UPSWEEP_NO_GPU_STATUS : 1;
  }
  return RUN_ALL_TESTS();
}
