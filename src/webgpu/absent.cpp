// Stands in for the back end in a build with UPSWEEP_WEBGPU=OFF.

#include "core/fail.hpp"
#include "webgpu/gpu.hpp"

namespace upsweep::webgpu {

std::unique_ptr<Gpu> open(const WebGpuOptions& /*options*/) {
  fail(ErrorCode::unsupported, "this build has no WebGPU: configure it with -DUPSWEEP_WEBGPU=ON");
}

std::unique_ptr<Gpu> adopt(WGPUDevice /*device*/) { return open({}); }

std::vector<AdapterInfo> adapters() { return {}; }

}  // namespace upsweep::webgpu
