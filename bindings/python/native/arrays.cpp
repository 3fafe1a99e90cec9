#include "arrays.hpp"

#include <nanobind/ndarray.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <memory>
#include <vector>

#include "core/types.hpp"

namespace upsweep::python {
namespace {

static_assert(std::is_same_v<npy_intp, std::int64_t>, "extents are handed over as they are");

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Borrowed: each is made once and kept.
PyArray_Descr* descriptor_of(DType dtype) {
  static std::array<PyArray_Descr*, all_dtypes.size()> descriptors{};
  PyArray_Descr*& descriptor = descriptors[static_cast<std::size_t>(dtype)];
  if (descriptor == nullptr) {
    import_numpy();
    if (dtype == DType::bfloat16) nb::module_::import_("ml_dtypes");  // Teaches NumPy the name.
    const nb::str name(name_of(dtype).data(), name_of(dtype).size());
    if (PyArray_DescrConverter(name.ptr(), &descriptor) == 0) throw nb::python_error();
  }
  return descriptor;
}

/// `kind` is NumPy's letter for it.
std::optional<DType> find_dtype(char kind, std::size_t size) {
  for (const DType dtype : all_dtypes) {
    const char integer_kind = is_signed_integer(dtype) ? 'i' : 'u';
    const char its_kind = is_float(dtype) ? 'f' : dtype == DType::boolean ? 'b' : integer_kind;
    if (its_kind == kind && size_of(dtype) == size && dtype != DType::bfloat16) return dtype;
  }
  return std::nullopt;
}

std::optional<DType> find_dtype(const PyArray_Descr* descriptor) {
  if (descriptor->type_num < NPY_NTYPES_LEGACY) {
    return find_dtype(descriptor->kind, static_cast<std::size_t>(PyDataType_ELSIZE(descriptor)));
  }
  if (std::string_view(descriptor->typeobj->tp_name).ends_with("bfloat16")) return DType::bfloat16;
  return std::nullopt;
}

std::optional<DType> find_dtype(nb::dlpack::dtype type) {
  using Code = nb::dlpack::dtype_code;
  if (type.lanes != 1 || type.bits % 8 != 0) return std::nullopt;
  const std::size_t size = type.bits / 8U;
  switch (static_cast<Code>(type.code)) {
    case Code::Float: return find_dtype('f', size);
    case Code::Int: return find_dtype('i', size);
    case Code::UInt: return find_dtype('u', size);
    case Code::Bool: return find_dtype('b', size);
    case Code::Bfloat: return size == 2 ? std::optional(DType::bfloat16) : std::nullopt;
    default: return std::nullopt;
  }
}

/// With null `strides` and `data`, it allocates.
nb::object make_array(DType dtype, const Shape& shape, const npy_intp* strides, void* data,
                      int flags) {
  PyArray_Descr* descriptor = descriptor_of(dtype);
  Py_INCREF(descriptor);
  return checked(PyArray_NewFromDescr(&PyArray_Type, descriptor, static_cast<int>(shape.rank()),
                                      shape.begin(), strides, data, flags, nullptr));
}

}  // namespace

std::optional<MutableTensorView> borrow(nb::handle object, bool to_write) {
  import_numpy();
  if (!PyArray_CheckExact(object.ptr())) return std::nullopt;
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const std::optional<DType> dtype = find_dtype(PyArray_DESCR(array));
  if (!dtype || !(to_write ? PyArray_ISCARRAY(array) : PyArray_ISCARRAY_RO(array))) {
    return std::nullopt;
  }
  const std::span extents(PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array)));
  const Shape shape(extents);
  // NumPy calls an empty array aligned wherever it points.
  void* data = shape.element_count() == 0 ? nullptr : PyArray_DATA(array);
  return MutableTensorView(data, *dtype, shape);
}

MutableTensorView view_of(nb::handle array) {
  if (const auto view = borrow(array, false)) return *view;
  throw nb::type_error("expected a dense array");
}

nb::object new_array(DType dtype, const Shape& shape) {
  return make_array(dtype, shape, nullptr, nullptr, 0);
}

nb::object array_from_dlpack(nb::handle capsule) {
  using Imported = nb::ndarray<nb::ro>;
  nb::ndarray<> writable;
  auto imported = std::make_unique<Imported>();
  const bool may_write = nb::try_cast(capsule, writable, false);
  if (may_write) {
    *imported = Imported(writable);
  } else if (!nb::try_cast(capsule, *imported, false)) {
    throw nb::type_error("its __dlpack__ gave no DLPack capsule");
  }
  const std::optional<DType> dtype = find_dtype(imported->dtype());
  if (!dtype) throw nb::type_error("its elements are not of a float, integer or bool type");

  const Shape shape(std::span(imported->shape_ptr(), imported->ndim()));
  if (imported->data() == nullptr && shape.element_count() > 0) {
    throw nb::type_error("it has a shape, but no memory");
  }
  std::vector<npy_intp> strides(shape.rank());
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = imported->stride(axis) * bytes_of(*dtype);
  }
  nb::object array = make_array(*dtype, shape, strides.data(), const_cast<void*>(imported->data()),
                                may_write ? NPY_ARRAY_WRITEABLE : 0);
  nb::capsule owner(imported.release(), [](void* p) noexcept { delete static_cast<Imported*>(p); });
  auto* raw = reinterpret_cast<PyArrayObject*>(array.ptr());
  if (PyArray_SetBaseObject(raw, owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

nb::object to_numpy_dtype(DType dtype) {
  return nb::borrow(reinterpret_cast<PyObject*>(descriptor_of(dtype)));
}

DType from_numpy_dtype(nb::handle dtype) {
  if (nb::isinstance<nb::str>(dtype) && dtype.equal(nb::str("bfloat16"))) return DType::bfloat16;
  const nb::object descriptor = nb::module_::import_("numpy").attr("dtype")(dtype);
  import_numpy();
  if (const auto found = find_dtype(reinterpret_cast<PyArray_Descr*>(descriptor.ptr()))) {
    return *found;
  }
  const nb::str message("{} is not a float of 16 to 64 bits, an integer or bool");
  throw nb::type_error(message.format(descriptor).c_str());
}

}  // namespace upsweep::python
