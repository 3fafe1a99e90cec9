#pragma once

// DLPack capsules, in and out. Unlike NumPy's own, these may hold bfloat16.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "upsweep/view.hpp"

namespace upsweep::python {

namespace nb = nanobind;

/// How a DLManagedTensorVersioned starts. nanobind checks neither its version nor `copied_flag`.
struct VersionedHeader {
  std::uint32_t major;
  std::uint32_t minor;
  void* manager;
  void (*deleter)(VersionedHeader*);
  std::uint64_t flags;
};

inline constexpr std::uint32_t known_major = 1;
inline constexpr std::uint64_t read_only_flag = 1U << 0;
inline constexpr std::uint64_t copied_flag = 1U << 1;

/// Null for a capsule from before DLPack 1.0. With `to_write`, refuses a capsule that holds a copy.
VersionedHeader* checked_header(nb::handle capsule, bool to_write);

DType from_dlpack_type(nb::dlpack::dtype type);
Shape shape_of(const nb::dlpack::dltensor& array);
/// None for a dense, row-major array.
Strides strides_of(const nb::dlpack::dltensor& array);

/// A NumPy array over a capsule's memory. With `to_write`, refuses a capsule that holds a copy.
nb::object from_dlpack(nb::handle capsule, bool to_write);

/// A capsule over `values`, which keeps `owner` alive. A `versioned` one is of DLPack 1, and tells
/// its consumer whether it `is_copy`.
nb::object to_dlpack(const TensorView& values, nb::handle owner, bool versioned, bool is_copy,
                     nb::dlpack::device device = {nb::device::cpu::value, 0});

}  // namespace upsweep::python
