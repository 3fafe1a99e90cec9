#include "arrays.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include "core/strides.hpp"
#include "core/types.hpp"

namespace upsweep::python {
namespace {

static_assert(std::is_same_v<npy_intp, std::int64_t>, "extents are handed over as they are");

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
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
  const nb::str name = nb::type_name(reinterpret_cast<PyObject*>(descriptor->typeobj));
  if (std::string_view(name.c_str()).ends_with("bfloat16")) return DType::bfloat16;
  return std::nullopt;
}

/// With null `data`, it allocates.
nb::object make_array(DType dtype, const Shape& shape, const npy_intp* strides, void* data,
                      int flags) {
  PyArray_Descr* descriptor = descriptor_of(dtype);
  Py_INCREF(reinterpret_cast<PyObject*>(descriptor));
  return checked(PyArray_NewFromDescr(&PyArray_Type, descriptor, static_cast<int>(shape.rank()),
                                      shape.begin(), strides, data, flags, nullptr));
}

}  // namespace

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

std::optional<MutableTensorView> borrow_forwards(nb::handle object, AxisSet& reversed) {
  import_numpy();
  if (!PyArray_CheckExact(object.ptr())) return std::nullopt;
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const std::optional<DType> dtype = find_dtype(PyArray_DESCR(array));
  if (!dtype || !PyArray_ISALIGNED(array) || PyArray_ISBYTESWAPPED(array)) return std::nullopt;
  const std::span extents(PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array)));
  const Shape shape(extents);
  // NumPy calls an empty array aligned wherever it points.
  char* data = shape.element_count() == 0 ? nullptr : PyArray_BYTES(array);
  if (PyArray_IS_C_CONTIGUOUS(array)) return MutableTensorView(data, *dtype, shape);
  Strides strides(PyArray_STRIDES(array), PyArray_STRIDES(array) + shape.rank());
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] % bytes_of(*dtype) != 0) return std::nullopt;
    reversed[axis] = shape[axis] > 1 && strides[axis] < 0;
    if (reversed[axis]) data += (shape[axis] - 1) * strides[axis];
    strides[axis] = std::abs(strides[axis]) / bytes_of(*dtype);
  }
  return MutableTensorView(data, *dtype, shape, std::move(strides));
}

std::optional<MutableTensorView> borrow(nb::handle object, bool to_write) {
  AxisSet reversed;
  std::optional<MutableTensorView> view = borrow_forwards(object, reversed);
  const auto can_be_written = [&] {
    return PyArray_ISWRITEABLE(reinterpret_cast<PyArrayObject*>(object.ptr())) &&
           !has_gaps(view->shape(), view->strides()) &&
           !may_overlap_itself(view->shape(), view->strides());
  };
  if (view && (reversed.any() || (to_write && !can_be_written()))) view.reset();
  return view;
}

MutableTensorView view_of(nb::handle array) {
  if (const auto view = borrow(array, false)) return *view;
  throw nb::type_error("expected an array that can be borrowed");
}

nb::object new_array(DType dtype, const Shape& shape, const Strides& strides) {
  Strides in_bytes = strides;
  for (std::int64_t& stride : in_bytes) stride *= bytes_of(dtype);
  return make_array(dtype, shape, strides.empty() ? nullptr : in_bytes.data(), nullptr, 0);
}

nb::object array_over(void* data, DType dtype, const Shape& shape, const std::int64_t* strides,
                      bool writable, nb::handle owner) {
  nb::object array = make_array(dtype, shape, strides, data, writable ? NPY_ARRAY_WRITEABLE : 0);
  auto* raw = reinterpret_cast<PyArrayObject*>(array.ptr());
  if (PyArray_SetBaseObject(raw, owner.inc_ref().ptr()) < 0) throw nb::python_error();
  return array;
}

nb::object copy_of(const void* first, DType dtype, const Shape& shape, Strides strides) {
  for (std::int64_t& stride : strides) stride *= bytes_of(dtype);
  const nb::object view = make_array(dtype, shape, strides.data(), const_cast<void*>(first), 0);
  return checked(PyArray_NewCopy(reinterpret_cast<PyArrayObject*>(view.ptr()), NPY_KEEPORDER));
}

nb::object scalar_or_array(nb::object array) {
  return checked(PyArray_Return(reinterpret_cast<PyArrayObject*>(array.release().ptr())));
}

nb::object plain_array(nb::handle values, bool for_gpu) {
  return nb::module_::import_("upsweep._operands").attr("plain_array")(values, for_gpu);
}

nb::tuple shape_tuple(std::span<const std::int64_t> shape) {
  return tuple_of(shape.size(), [&](std::size_t i) { return nb::int_(shape[i]); });
}

nb::object to_numpy_dtype(DType dtype) {
  return nb::borrow(reinterpret_cast<PyObject*>(descriptor_of(dtype)));
}

DType from_numpy_dtype(nb::handle dtype) {
  if (nb::isinstance<nb::str>(dtype) && dtype.equal(nb::str("bfloat16"))) return DType::bfloat16;
  import_numpy();
  PyArray_Descr* converted = nullptr;
  if (PyArray_DescrConverter(dtype.ptr(), &converted) == 0) throw nb::python_error();
  const nb::object descriptor = nb::steal(reinterpret_cast<PyObject*>(converted));
  if (const auto found = find_dtype(converted)) return *found;
  const nb::str message("{} is not a float of 16 to 64 bits, an integer or bool");
  throw nb::type_error(message.format(descriptor).c_str());
}

}  // namespace upsweep::python
