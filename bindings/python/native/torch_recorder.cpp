#include "torch_recorder.hpp"

#include <nanobind/stl/vector.h>

#include <utility>

namespace upsweep::python {
namespace {

/// Python's own copies, which it finds by their addresses.
struct Names {
  nb::handle settings = PyUnicode_InternFromString("settings");
  nb::handle to_save = PyUnicode_InternFromString("to_save");
  nb::handle shape = PyUnicode_InternFromString("shape");
  nb::handle dtype = PyUnicode_InternFromString("dtype");
};

const Names& names() {
  static const Names made;
  return made;
}

/// What `forward` needs. PyTorch is slow to inspect an argument that is not a tensor, so this
/// reaches it through the thread instead.
class Pending {
 public:
  Pending(nb::tuple settings, nb::tuple saved, nb::tuple results)
      : settings_(std::move(settings)), saved_(std::move(saved)), results_(std::move(results)) {}
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  ~Pending() { current = outer_; }

  static PyObject* forward(PyObject* /*self*/, PyObject* arguments) {
    if (current == nullptr) return PyErr_Format(PyExc_RuntimeError, "no call is being recorded");
    PyObject* context = PyTuple_GetItem(arguments, 0);
    // Setting `to_save` is all that `save_for_backward` does.
    if (context == nullptr ||
        PyObject_SetAttr(context, names().settings.ptr(), current->settings_.ptr()) != 0 ||
        PyObject_SetAttr(context, names().to_save.ptr(), current->saved_.ptr()) != 0)
      return nullptr;
    return current->results_.inc_ref().ptr();
  }

 private:
  static inline thread_local const Pending* current = nullptr;

  nb::tuple settings_;
  nb::tuple saved_;
  nb::tuple results_;
  /// A hook for saved tensors, or a finalizer, may record a call in the middle of another.
  const Pending* outer_ = std::exchange(current, this);
};

}  // namespace

Recorder::Recorder(nb::object apply, Places operands, Places saved, Places settings, bool outlines,
                   bool has_positions)
    : apply_(std::move(apply)),
      operands_(std::move(operands)),
      saved_(std::move(saved)),
      settings_(std::move(settings)),
      outlines_(outlines),
      has_positions_(has_positions) {}

nb::tuple Recorder::record(const nb::tuple& results, const nb::tuple& arguments) const {
  const std::size_t count = arguments.size();
  const auto at = [&](std::size_t place) {
    return nb::object(place < count ? arguments[place] : results[place - count]);
  };
  const auto setting = [&](std::size_t i) {
    if (i < settings_.size()) return at(settings_[i]);
    return nb::getattr(at(0), i == settings_.size() ? names().shape : names().dtype);
  };
  const Pending pending(tuple_of(settings_.size() + (outlines_ ? 2 : 0), setting),
                        tuple_of(saved_.size(), [&](std::size_t i) { return at(saved_[i]); }),
                        has_positions_ ? nb::make_tuple(results[0]) : results);
  std::size_t given = operands_.size();
  while (given > 0 && at(operands_[given - 1]).is_none()) --given;
  const nb::tuple operands = tuple_of(given, [&](std::size_t i) { return at(operands_[i]); });
  const nb::tuple linked(checked(PyObject_CallObject(apply_.ptr(), operands.ptr())));
  return has_positions_ ? nb::make_tuple(linked[0], results[1]) : linked;
}

void bind_recorder(nb::module_& module) {
  using namespace nb::literals;
  using List = Recorder::Places;
  static PyMethodDef forward{"forward", Pending::forward, METH_VARARGS, nullptr};
  nb::class_<Recorder> type(module, "Recorder");
  type.def(nb::init<nb::object, List, List, List, bool, bool>(), "apply"_a, "operands"_a, "saved"_a,
           "settings"_a, "outlines"_a, "has_positions"_a)
      .def("record", &Recorder::record);
  type.attr("forward") = checked(PyCFunction_NewEx(&forward, nullptr, nullptr));
}

}  // namespace upsweep::python
