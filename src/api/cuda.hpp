#pragma once

#include <string_view>

#include "backend/cuda/backend.hpp"
#include "upsweep/cuda.hpp"
#include "upsweep/export.hpp"

namespace upsweep::api {

/// Refuses a device of another back end, in the name of `caller`.
UPSWEEP_API cuda::Backend& cuda_backend(const Device& device, std::string_view caller);

/// `wrap_pointer`. Without `check`, the driver is not asked whether the memory is the device's.
UPSWEEP_API Tensor wrap_cuda(const Device& device, void* address, DType dtype, const Shape& shape,
                             Strides strides, bool check);

/// Readies a tensor for another library, which will use it on `stream`.
UPSWEEP_API void share_cuda(const Tensor& tensor, void* stream);

}  // namespace upsweep::api
