#include "cuda.hpp"

#include <nanobind/stl/function.h>

#include "api/cuda.hpp"
#include "arrays.hpp"
#include "exchange.hpp"
#include "torch.hpp"

namespace upsweep::python {
namespace {

using namespace nb::literals;

CUstream_st* stream_at(std::uintptr_t address) {
  return reinterpret_cast<CUstream_st*>(address);  // NOLINT(performance-no-int-to-ptr)
}

PyTensor borrow_exchanged(nb::handle api, nb::handle array) {
  return wrap_cuda_array(ExchangeApi::in(api).describe(array)->array);
}

std::uintptr_t exchanged_stream(nb::handle api, int index) {
  return reinterpret_cast<std::uintptr_t>(ExchangeApi::in(api).cuda_stream(index));
}

/// The capsule is not consumed, so it still keeps the memory alive.
PyTensor borrow_capsule(nb::handle capsule, bool to_write) {
  if (VersionedHeader* header = checked_header(capsule, to_write)) {
    if (to_write && (header->flags & read_only_flag) != 0) throw nb::value_error("it is read-only");
    return wrap_cuda_array(reinterpret_cast<ManagedArray*>(header)->array);
  }
  const void* array = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
  if (array == nullptr) throw nb::python_error();
  return wrap_cuda_array(*static_cast<const nb::dlpack::dltensor*>(array));
}

nb::object on_stream(int index, std::uintptr_t stream, nb::handle allocate, nb::handle work) {
  CallbackAllocator allocator([&](std::size_t bytes) {
    return experimental::device_pointer(nb::cast<const PyTensor&>(allocate(bytes)));
  });
  const experimental::StreamScope scope(cuda_device(index), stream_at(stream),
                                        allocate.is_none() ? nullptr : &allocator);
  return work();
}

}  // namespace

Device cuda_device(int index) {
  claim_driver(Backend::cuda);
  return Device::cuda({index});
}

Tensor wrap_cuda_array(const nb::dlpack::dltensor& array) {
  const int kind = array.device.device_type;
  if (kind != nb::device::cuda::value && kind != nb::device::cuda_managed::value) {
    throw nb::value_error("what it exports is not in CUDA memory");
  }
  // The producer has said that the memory is that GPU's, so the driver is not asked.
  return api::wrap_cuda(cuda_device(array.device.device_id),
                        static_cast<std::byte*>(array.data) + array.byte_offset,
                        from_dlpack_type(array.dtype), shape_of(array), strides_of(array), false);
}

nb::object export_cuda(const PyTensor& tensor, nb::handle owner, nb::handle stream,
                       bool versioned) {
  check_usable(tensor.device());
  // None is the default stream, and -1 asks for no ordering.
  const auto number = stream.is_none() ? std::int64_t{0} : nb::cast<std::int64_t>(stream);
  api::share_cuda(tensor, stream_at(number == -1 ? 0 : number));
  const int index = api::cuda_backend(tensor.device(), "__dlpack__").index();
  return to_dlpack({experimental::device_pointer(tensor), tensor.dtype(), tensor.shape()}, owner,
                   versioned, false, {nb::device::cuda::value, index});
}

void bind_cuda(nb::module_& module) {
  module.def("use_torch", use_torch, "torch"_a);
  module.def("borrow_exchanged", borrow_exchanged, "api"_a, "array"_a);
  module.def("exchanged_stream", exchanged_stream, "api"_a, "index"_a);
  module.def("borrow_capsule", borrow_capsule, "capsule"_a, "to_write"_a);
  module.def("on_stream", on_stream, "index"_a, "stream"_a, "allocate"_a.none(), "work"_a);
  module.def(
      "fence",
      [](int index, std::uintptr_t stream) {
        return api::cuda_backend(cuda_device(index), "fence").fence(stream_at(stream));
      },
      "index"_a, "stream"_a);
}

}  // namespace upsweep::python
