#pragma once

// DLPack's C exchange API, through which a library gives its arrays and its current stream with no
// Python code in between.

#include <memory>

#include "dlpack.hpp"

namespace upsweep::python {

/// DLManagedTensorVersioned.
struct ManagedArray {
  struct Release {
    void operator()(ManagedArray* managed) const { managed->header.deleter(&managed->header); }
  };

  VersionedHeader header;
  nb::dlpack::dltensor array;
};

/// DLPackExchangeAPI, which a library's array type offers as a capsule.
struct ExchangeApi {
  static const ExchangeApi& in(nb::handle capsule) {
    const auto* api =
        static_cast<ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    if (api == nullptr) throw nb::python_error();
    if (api->major != known_major) throw nb::type_error("it has an unknown version of DLPack");
    return *api;
  }

  std::unique_ptr<ManagedArray, ManagedArray::Release> describe(nb::handle array) const {
    ManagedArray* managed = nullptr;
    if (from_object(array.ptr(), &managed) != 0) throw nb::python_error();
    return std::unique_ptr<ManagedArray, ManagedArray::Release>(managed);
  }

  /// Cheaper than `describe`, but valid only until Python code next runs.
  nb::dlpack::dltensor view(nb::handle object) const {
    nb::dlpack::dltensor array;
    if (view_object(object.ptr(), &array) != 0) throw nb::python_error();
    return array;
  }

  void* cuda_stream(int index) const {
    void* stream = nullptr;
    if (current_stream(nb::device::cuda::value, index, &stream) != 0) throw nb::python_error();
    return stream;
  }

  std::uint32_t major;
  std::uint32_t minor;
  void* older;
  void* allocate;
  int (*from_object)(void* object, ManagedArray** managed);
  void* to_object;
  int (*view_object)(void* object, nb::dlpack::dltensor* array);  ///< May be null.
  int (*current_stream)(int device_type, std::int32_t index, void** stream);
};

}  // namespace upsweep::python
