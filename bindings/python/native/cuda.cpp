#include "cuda.hpp"

#include <nanobind/stl/function.h>

#include "api/cuda.hpp"
#include "arrays.hpp"
#include "dlpack.hpp"

namespace upsweep::python {
namespace {

using namespace nb::literals;

/// DLPack's DLPackExchangeAPI, which a producer's type offers as a capsule.
struct ExchangeApi {
  struct Managed {
    VersionedHeader header;
    nb::dlpack::dltensor tensor;
  };

  std::uint32_t major;
  std::uint32_t minor;
  void* older;
  void* allocate;
  int (*from_object)(void* object, Managed** managed);
  void* to_object;
  void* view_object;
  int (*current_stream)(int device_type, std::int32_t index, void** stream);
};

const ExchangeApi& exchange_api(nb::handle capsule) {
  const auto* api =
      static_cast<ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (api == nullptr) throw nb::python_error();
  if (api->major != known_major) throw nb::type_error("it has an unknown version of DLPack");
  return *api;
}

CUstream_st* stream_at(std::uintptr_t address) {
  return reinterpret_cast<CUstream_st*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// The producer has said that the memory is that GPU's, so the driver is not asked.
PyTensor wrap(const nb::dlpack::dltensor& array) {
  const int kind = array.device.device_type;
  if (kind != nb::device::cuda::value && kind != nb::device::cuda_managed::value) {
    throw nb::value_error("what it exports is not in CUDA memory");
  }
  const Shape shape(std::span(array.shape, static_cast<std::size_t>(array.ndim)));
  std::int64_t dense = 1;
  for (std::size_t axis = shape.rank(); array.strides != nullptr && axis-- > 0;
       dense *= shape[axis]) {
    if (array.strides[axis] != dense && shape[axis] > 1 && shape.element_count() > 0) {
      throw nb::value_error("it is on a GPU and not contiguous; pass a contiguous copy");
    }
  }
  return api::wrap_cuda(cuda_device(array.device.device_id),
                        static_cast<std::byte*>(array.data) + array.byte_offset,
                        from_dlpack_type(array.dtype), shape, false);
}

PyTensor borrow_exchanged(nb::handle api, nb::handle array) {
  ExchangeApi::Managed* managed = nullptr;
  if (exchange_api(api).from_object(array.ptr(), &managed) != 0) throw nb::python_error();
  const std::unique_ptr<VersionedHeader, void (*)(VersionedHeader*)> owner(&managed->header,
                                                                           managed->header.deleter);
  return wrap(managed->tensor);
}

std::uintptr_t exchanged_stream(nb::handle api, int index) {
  void* stream = nullptr;
  if (exchange_api(api).current_stream(nb::device::cuda::value, index, &stream) != 0) {
    throw nb::python_error();
  }
  return reinterpret_cast<std::uintptr_t>(stream);
}

/// The capsule is not consumed, so it still keeps the memory alive.
PyTensor borrow_capsule(nb::handle capsule, bool to_write) {
  if (VersionedHeader* header = checked_header(capsule, to_write)) {
    if (to_write && (header->flags & read_only_flag) != 0) throw nb::value_error("it is read-only");
    return wrap(reinterpret_cast<ExchangeApi::Managed*>(header)->tensor);
  }
  const void* array = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
  if (array == nullptr) throw nb::python_error();
  return wrap(*static_cast<const nb::dlpack::dltensor*>(array));
}

/// Scratch from a Python function, which gives a Tensor of so many bytes and keeps it alive.
class CallbackAllocator final : public std::pmr::memory_resource {
 public:
  explicit CallbackAllocator(nb::handle allocate) : allocate_(allocate) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    const nb::gil_scoped_acquire locked;
    return experimental::device_pointer(nb::cast<const PyTensor&>(allocate_(bytes)));
  }
  void do_deallocate(void* /*address*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  nb::handle allocate_;
};

nb::object on_stream(int index, std::uintptr_t stream, nb::handle allocate, nb::handle work) {
  CallbackAllocator allocator(allocate);
  const experimental::StreamScope scope(cuda_device(index), stream_at(stream),
                                        allocate.is_none() ? nullptr : &allocator);
  return work();
}

}  // namespace

Device cuda_device(int index) {
  claim_driver(Backend::cuda);
  return Device::cuda({index});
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
