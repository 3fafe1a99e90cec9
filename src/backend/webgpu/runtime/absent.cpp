// Stands in for the back end in a build with UPSWEEP_WEBGPU=OFF.

#include "backend/webgpu/backend.hpp"
#include "core/fail.hpp"

namespace upsweep::webgpu {
namespace {

[[noreturn]] void refuse() {
  fail(ErrorCode::unsupported, "this build has no WebGPU: configure it with -DUPSWEEP_WEBGPU=ON");
}

}  // namespace

std::unique_ptr<Backend> open(const WebGpuOptions& /*options*/) { refuse(); }
std::unique_ptr<Backend> adopt(WGPUDevice /*device*/) { refuse(); }
WGPUInstance create_instance(const WGPUInstanceDescriptor* /*descriptor*/) { refuse(); }

std::vector<AdapterInfo> adapters() { return {}; }

}  // namespace upsweep::webgpu
