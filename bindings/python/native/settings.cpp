#include "settings.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <string>

#include "arrays.hpp"

namespace upsweep::python {
namespace {

[[noreturn]] void refuse(PyObject* error, std::string_view name, nb::handle value,
                         std::string_view allowed) {
  PyErr_Clear();
  PyErr_SetObject(error, nb::str("{} is {!r}, but must be {}").format(name, value, allowed).ptr());
  throw nb::python_error();
}

/// ONNX writes its flags as 0 and 1, so those count too.
bool parse_flag(std::string_view name, nb::handle value) {
  if (PyBool_Check(value.ptr())) return value.is(Py_True);
  if (nb::isinstance(value, nb::module_::import_("numpy").attr("bool_"))) {
    return static_cast<bool>(nb::bool_(value));
  }
  if (PyIndex_Check(value.ptr()) == 0) refuse(PyExc_TypeError, name, value, "True or False");
  const std::int64_t number = parse_integer(name, value);
  if (number != 0 && number != 1) refuse(PyExc_ValueError, name, value, "True or False");
  return number == 1;
}

// One overload for each type of setting. None leaves a list or a type at its default.

void assign(bool& field, std::string_view name, nb::handle value) {
  field = parse_flag(name, value);
}

void assign(std::int64_t& field, std::string_view name, nb::handle value) {
  field = parse_integer(name, value);
}

void assign(std::vector<std::int64_t>& field, std::string_view name, nb::handle value) {
  if (!value.is_none()) field = parse_integers(name, value);
}

void assign(Reduction& field, std::string_view name, nb::handle value) {
  field = static_cast<Reduction>(parse_choice(name, value, ops::reduction_names));
}

void assign(Order& field, std::string_view name, nb::handle value) {
  field = static_cast<Order>(parse_choice(name, value, ops::order_names));
}

void assign(std::optional<DType>& field, std::string_view /*name*/, nb::handle value) {
  if (!value.is_none()) field = from_numpy_dtype(value);
}

}  // namespace

std::int64_t parse_integer(std::string_view name, nb::handle value) {
  const nb::object index = nb::steal(PyNumber_Index(value.ptr()));
  if (!index.is_valid() || PyBool_Check(value.ptr())) {
    refuse(PyExc_TypeError, name, value, "an integer");
  }
  int overflow = 0;
  const std::int64_t result = PyLong_AsLongLongAndOverflow(index.ptr(), &overflow);
  if (overflow != 0) refuse(PyExc_ValueError, name, value, "an integer of at most 64 bits");
  return result;
}

ops::Settings parse_settings(const nb::dict& given) {
  ops::Settings settings;
  for (const auto item : given) {
    const ops::Setting* setting = ops::find_setting(nb::cast<std::string_view>(item.first));
    if (setting == nullptr) refuse(PyExc_TypeError, "a keyword", item.first, "a setting's name");
    std::visit([&](auto field) { assign(settings.*field, setting->name, item.second); },
               setting->field);
  }
  return settings;
}

std::vector<std::int64_t> parse_integers(std::string_view name, nb::handle value) {
  if (PyLong_Check(value.ptr())) return {parse_integer(name, value)};
  const nb::object items = nb::steal(PySequence_Tuple(value.ptr()));
  if (!items.is_valid() && PyIndex_Check(value.ptr()) != 0) {
    PyErr_Clear();
    return {parse_integer(name, value)};
  }
  if (!items.is_valid() || nb::isinstance<nb::str>(value)) {
    refuse(PyExc_TypeError, name, value, "an integer or a sequence of integers");
  }
  const std::string item_name = std::string("one of ").append(name);
  std::vector<std::int64_t> result;
  for (const nb::handle item : nb::borrow<nb::tuple>(items)) {
    result.push_back(parse_integer(item_name, item));
  }
  return result;
}

std::size_t parse_choice(std::string_view name, nb::handle value,
                         std::span<const std::string_view> choices) {
  std::string_view text;
  const bool is_text = nb::try_cast(value, text, false);
  const auto found = std::ranges::find(choices, text);
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());

  std::string allowed;
  for (const std::string_view choice : choices) {
    if (!allowed.empty()) allowed += choice == choices.back() ? " or " : ", ";
    allowed.append("'").append(choice).append("'");
  }
  refuse(is_text ? PyExc_ValueError : PyExc_TypeError, name, value, allowed);
}

}  // namespace upsweep::python
