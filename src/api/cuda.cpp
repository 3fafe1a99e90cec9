#include "api/cuda.hpp"

#include "api/state.hpp"
#include "core/fail.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"

namespace upsweep {

using detail::Access;

cuda::Backend& api::cuda_backend(const Device& device, std::string_view caller) {
  if (device.backend() != Backend::cuda) {
    fail_argument("{}: the device is {}, but must come from Device::cuda", caller, device.name());
  }
  return static_cast<cuda::Backend&>(Access::backend(device));
}

Tensor api::wrap_cuda(const Device& device, void* address, DType dtype, const Shape& shape,
                      Strides strides, bool check) {
  cuda::Backend& gpu = cuda_backend(device, "wrap_pointer");
  detail::check_view(address, dtype, shape);
  strides = detail::checked_strides(shape, std::move(strides));
  const std::int64_t bytes = extent_in_memory(shape, strides) * bytes_of(dtype);
  return Access::tensor(
      {device, dtype, shape, gpu.wrap(address, bytes, check), std::move(strides)});
}

void api::share_cuda(const Tensor& tensor, void* stream) {
  cuda_backend(tensor.device(), "share").share(Access::buffer(tensor), stream);
}

namespace experimental {

Tensor wrap_pointer(const Device& device, void* address, DType dtype, const Shape& shape,
                    Strides strides) {
  return api::wrap_cuda(device, address, dtype, shape, std::move(strides), true);
}

void* device_pointer(const Tensor& tensor) {
  api::cuda_backend(tensor.device(), "device_pointer");
  return Access::buffer(tensor).address();
}

StreamScope::StreamScope(Device device, CUstream_st* stream, std::pmr::memory_resource* allocator)
    : device_(std::move(device)) {
  api::cuda_backend(device_, "StreamScope");
  scope_ = std::make_shared<api::Captures::Scope>(
      Access::state(device_).captures,
      backend::CallContext{.stream = stream, .scratch = allocator});
}

StreamScope::~StreamScope() = default;

}  // namespace experimental
}  // namespace upsweep
