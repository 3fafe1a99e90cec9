#include "dlpack.hpp"

#include <memory>
#include <vector>

#include "arrays.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"

namespace upsweep::python {
namespace {

using namespace nb::literals;

/// Null for a capsule from before DLPack 1.0.
VersionedHeader* header_of(nb::handle capsule) {
  constexpr const char* name = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  return static_cast<VersionedHeader*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

nb::dlpack::dtype dlpack_type(DType type) {
  using Code = nb::dlpack::dtype_code;
  Code code = is_signed_integer(type) ? Code::Int : Code::UInt;
  if (is_float(type)) code = type == DType::bfloat16 ? Code::Bfloat : Code::Float;
  if (type == DType::boolean) code = Code::Bool;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

}  // namespace

VersionedHeader* checked_header(nb::handle capsule, bool to_write) {
  VersionedHeader* header = header_of(capsule);
  if (header == nullptr) return nullptr;
  if (header->major != known_major) {
    const nb::str message("it exports DLPack {}.{}, but only major version {} can be read");
    throw nb::type_error(message.format(header->major, header->minor, known_major).c_str());
  }
  if (to_write && (header->flags & copied_flag) != 0) {
    throw nb::value_error("it exports a copy of its memory, so it would be left unwritten");
  }
  return header;
}

DType from_dlpack_type(nb::dlpack::dtype type) {
  for (const DType known : all_dtypes) {
    if (dlpack_type(known) == type) return known;
  }
  throw nb::type_error("its elements are not of a float, integer or bool type");
}

Shape shape_of(const nb::dlpack::dltensor& array) {
  return Shape(std::span(array.shape, static_cast<std::size_t>(array.ndim)));
}

Strides strides_of(const nb::dlpack::dltensor& array) {
  if (array.strides == nullptr) return {};
  const std::span strides(array.strides, static_cast<std::size_t>(array.ndim));
  return is_dense(shape_of(array), strides) ? Strides() : Strides(strides.begin(), strides.end());
}

nb::object from_dlpack(nb::handle capsule, bool to_write) {
  checked_header(capsule, to_write);
  using Imported = nb::ndarray<nb::ro>;
  nb::ndarray<> writable;
  auto imported = std::make_unique<Imported>();
  const bool may_write = nb::try_cast(capsule, writable, false);
  if (may_write) {
    *imported = Imported(writable);
  } else if (!nb::try_cast(capsule, *imported, false)) {
    throw nb::type_error("its __dlpack__ gave no DLPack capsule");
  }
  const DType dtype = from_dlpack_type(imported->dtype());
  const Shape shape(std::span(imported->shape_ptr(), imported->ndim()));
  void* data = const_cast<void*>(imported->data());
  if (data == nullptr && shape.element_count() > 0) {
    throw nb::type_error("it has a shape, but no memory");
  }
  std::vector<std::int64_t> strides(shape.rank());
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = imported->stride(axis) * bytes_of(dtype);
  }
  const nb::capsule owner(imported.release(),
                          [](void* p) noexcept { delete static_cast<Imported*>(p); });
  return array_over(data, dtype, shape, strides.data(), may_write, owner);
}

nb::object to_dlpack(const TensorView& values, nb::handle owner, bool versioned, bool is_copy,
                     nb::dlpack::device device) {
  const std::vector<std::size_t> extents(values.shape().begin(), values.shape().end());
  const nb::object producer =
      nb::ndarray<nb::array_api>(const_cast<void*>(values.data()), extents.size(), extents.data(),
                                 owner, nullptr, dlpack_type(values.dtype()), device.device_type,
                                 device.device_id)
          .cast();
  nb::object capsule =
      producer.attr("__dlpack__")("max_version"_a = nb::make_tuple(versioned ? known_major : 0, 0));
  if (VersionedHeader* header = header_of(capsule); header && is_copy) header->flags |= copied_flag;
  return capsule;
}

}  // namespace upsweep::python
