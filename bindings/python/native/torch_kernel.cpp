#include "torch_kernel.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.hpp"
#include "call.hpp"
#include "settings.hpp"
#include "torch_call.hpp"

namespace upsweep::python {
namespace {

using ops::Role;

// One overload for each type of setting. Each takes only the exact type that PyTorch's dispatcher
// would pass, and says whether it was given that.

bool read(bool& field, nb::handle value) { return nb::try_cast(value, field, false); }

bool read(std::int64_t& field, nb::handle value) {
  return PyLong_CheckExact(value.ptr()) && nb::try_cast(value, field, false);
}

bool read(std::vector<std::int64_t>& field, nb::handle value) {
  if (!PyList_CheckExact(value.ptr())) return false;
  for (const nb::handle item : nb::borrow<nb::list>(value)) {
    if (!read(field.emplace_back(), item)) return false;
  }
  return true;
}

bool read(Reduction& field, nb::handle value) {
  std::string_view name;
  if (!nb::try_cast(value, name, false)) return false;
  const auto found = std::ranges::find(ops::reduction_names, name);
  field = static_cast<Reduction>(found - ops::reduction_names.begin());
  return found != ops::reduction_names.end();
}

bool read(std::optional<DType>& field, nb::handle value) {
  for (const DType type : all_dtypes) {
    if (value.is(known_torch()->dtypes[static_cast<std::size_t>(type)])) field = type;
  }
  return field.has_value() || value.is_none();
}

bool read(std::optional<double>& field, nb::handle value) {
  double number = 0;
  if (is_number(value) && nb::try_cast(value, number)) field = number;
  return field.has_value() || value.is_none();
}

bool read(Order& /*field*/, nb::handle /*value*/) { return false; }

/// What a call's arguments come to.
struct Arguments {
  ops::Settings settings;
  backend::CallContext context;
  ops::ByRole<nb::handle> inputs{};
};

/// What one argument is for.
struct Parameter {
  enum class Kind : std::uint8_t {
    tensor,
    number,
    setting,
    allows_margins,
    include_self,
    alpha,
    initial,
  };

  Kind kind;
  Role role{};
  ops::Setting::Field field{};
};

/// The kinds that go to the call's context, by name.
constexpr std::pair<std::string_view, Parameter::Kind> context_parameters[] = {
    {"allows_margins", Parameter::Kind::allows_margins},
    {"include_self", Parameter::Kind::include_self},
    {"alpha", Parameter::Kind::alpha},
    {"initial", Parameter::Kind::initial}};

/// Whether the call's back end does all that its context asks for.
bool takes_context(const TorchCall& call, const backend::CallContext& context) {
  return !(context.excludes_data || context.factor || context.initial) ||
         (!call.is_on_cpu() && is_float(call.inputs()[0].dtype()));
}

/// PyTorch does not round a number to 16 bits before it multiplies by it.
void keep_precision(Arguments& arguments, DType type) {
  const nb::handle coefficient = arguments.inputs[Role::coefficient];
  if (!is_half(type) || !coefficient.is_valid() || !is_number(coefficient)) return;
  read(arguments.context.factor, coefficient);
  read(arguments.context.initial, arguments.inputs[Role::initial_state]);
}

/// Upsweep takes more than PyTorch does: other integer types, and updates that are broadcast. And
/// PyTorch has rules of its own for empty tensors and mixed types.
bool means_the_same(const ops::Operator& op, std::span<const Input> inputs) {
  const DType type = inputs[0].dtype();
  if (type == DType::uint16 || type == DType::uint32 || type == DType::uint64) return false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const DType own = inputs[i].dtype();
    const Role role = op.inputs[i].role;
    if (inputs[i].shape().element_count() == 0) return false;
    if (role == Role::indices ? own != DType::int32 && own != DType::int64 : own != type)
      return false;
    if (role == Role::updates && inputs[i].shape() != inputs[i - 1].shape()) return false;
  }
  return true;
}

/// In PyTorch's sums and products, if no type is asked for.
bool keeps_its_type(DType type) {
  return is_float(type) && !(is_half(type) && known_torch()->is_autocast_enabled().is(Py_True));
}

/// ONNX puts the final state of a scan before its other result, and upsweep.torch after it.
nb::tuple main_result_first(const ops::Operator& op, const nb::tuple& results) {
  return op.outputs[0].role == Role::output ? results : nb::make_tuple(results[1], results[0]);
}

/// Under a mode, such as that of `set_default_device`, each question to a tensor runs Python code.
class WithoutModes {
 public:
  WithoutModes() {
    if (known_torch()->has_function_mode().is(Py_False)) return;
    manager_ = known_torch()->without_function_modes();
    manager_.attr("__enter__")();
  }
  WithoutModes(const WithoutModes&) = delete;
  WithoutModes& operator=(const WithoutModes&) = delete;
  ~WithoutModes() {
    if (manager_.is_valid()) Py_XDECREF(PyObject_CallMethod(manager_.ptr(), "__exit__", nullptr));
  }

 private:
  nb::object manager_;
};

class TorchKernel {
 public:
  TorchKernel(std::string_view name, const std::vector<std::string_view>& parameters,
              const nb::kwargs& settings)
      : op_(find_operator(name)), settings_(parse_settings(settings)) {
    if (known_torch() == nullptr) throw nb::value_error("call use_torch first");
    for (const std::string_view parameter : parameters) add(parameter);
  }

  nb::object call(const nb::args& given, nb::handle out) const {
    const std::optional<Arguments> arguments = read_all(given);
    if (!arguments) throw nb::type_error("an argument is not of its parameter's exact type");
    TorchCall call(op_, arguments->inputs, arguments->settings, has_index_vector_);
    if (!takes_context(call, arguments->context))
      throw nb::value_error("only CUDA's kernels for floats take these arguments");
    if (out.is_none()) return unpacked(main_result_first(op_, call.run(false, arguments->context)));
    call.run_into(as_tuple(out), arguments->context);
    return nb::borrow(out);
  }

  nb::object attempt(const nb::args& given) const {
    const Torch& torch = *known_torch();
    std::optional<Arguments> arguments = read_all(given);
    if (!arguments) return nb::none();
    const WithoutModes unwatched;
    bool needs_gradient = false;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const nb::handle argument = given[i];
      if (parameters_[i].kind != Parameter::Kind::tensor || argument.is_none()) continue;
      if (!torch.is_plain(argument)) return nb::none();
      needs_gradient = needs_gradient || torch.requires_grad(argument).is(Py_True);
    }
    needs_gradient = needs_gradient && torch.is_grad_enabled().is(Py_True) &&
                     torch.is_inference_mode().is(Py_False);
    if (needs_gradient && record.is_none()) return nb::none();

    std::optional<TorchCall> call;
    try {
      call.emplace(op_, arguments->inputs, arguments->settings, has_index_vector_);
      keep_precision(*arguments, call->inputs()[0].dtype());
      if (!means_the_same(op_, call->inputs()) || !takes_context(*call, arguments->context) ||
          (takes_dtype_ && !arguments->settings.output_dtype &&
           !keeps_its_type(call->inputs()[0].dtype())))
        return nb::none();
      call->lowered();
    } catch (const std::exception&) {
      return nb::none();
    }
    try {
      const nb::tuple results = main_result_first(op_, call->run(false, arguments->context));
      return unpacked(needs_gradient ? recorded(results, given) : results);
    } catch (const Error& error) {
      // On a GPU, the bad index was an earlier call's, so no other attempt would find it again.
      if (error.code() != ErrorCode::index_out_of_range || !call->is_on_cpu()) throw;
      return nb::none();
    }
  }

  nb::object record = nb::none();

 private:
  void add(std::string_view name) {
    using enum Parameter::Kind;
    const auto input = [&](Parameter::Kind kind, std::string_view port_name) {
      const auto port = std::ranges::find(op_.inputs, port_name, &ops::Port::name);
      if (port == op_.inputs.end()) throw nb::value_error("the operator has no such input");
      if (kind == tensor && port->role != Role::indices) values_.push_back(parameters_.size());
      parameters_.push_back({kind, port->role});
    };
    const auto* own = std::ranges::find(context_parameters, name, [](auto& p) { return p.first; });
    if (const ops::Setting* found = ops::find_setting(name)) {
      parameters_.push_back({.kind = setting, .field = found->field});
      takes_dtype_ = takes_dtype_ || name == ops::name_of(&ops::Settings::output_dtype);
    } else if (name == "by_lengths") {
      parameters_.push_back({.kind = setting, .field = &ops::Settings::by_lengths});
    } else if (own != std::end(context_parameters)) {
      parameters_.push_back({own->second});
    } else if (name == "index_vector") {
      has_index_vector_ = true;
      input(tensor, "indices");
    } else if (name.ends_with("_number")) {
      input(number, name.substr(0, name.rfind('_')));
    } else {
      input(tensor, name);
    }
  }

  std::optional<Arguments> read_all(const nb::args& given) const {
    if (given.size() != parameters_.size()) return std::nullopt;
    Arguments all{settings_,
                  {.stops_at_bad_index = true,
                   .refuses_negative_indices = op_.form == ops::Form::scatter_elements}};
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (!read_one(parameters_[i], given[i], all)) return std::nullopt;
    }
    for (const ops::Port& port : op_.inputs.first(op_.required_inputs())) {
      if (!all.inputs[port.role].is_valid()) return std::nullopt;
    }
    return all;
  }

  static bool read_one(const Parameter& parameter, nb::handle value, Arguments& all) {
    nb::handle& input = all.inputs[parameter.role];
    switch (parameter.kind) {
      case Parameter::Kind::tensor:
        if (!value.is_none()) input = value;
        return true;
      case Parameter::Kind::number:
        if (input.is_valid()) return true;
        input = value;
        return is_number(value);
      case Parameter::Kind::setting:
        return std::visit([&](auto field) { return read(all.settings.*field, value); },
                          parameter.field);
      case Parameter::Kind::allows_margins: return read(all.context.allows_margins, value);
      case Parameter::Kind::include_self:
        all.context.excludes_data = value.is(Py_False);
        return PyBool_Check(value.ptr());
      case Parameter::Kind::alpha: {
        const bool is_read = !value.is_none() && read(all.context.factor, value);
        if (all.context.factor == 1) all.context.factor.reset();
        return is_read;
      }
      case Parameter::Kind::initial: return read(all.context.initial, value);
    }
    return false;
  }

  nb::tuple recorded(const nb::tuple& results, const nb::args& given) const {
    const nb::tuple arguments = tuple_of(2 + values_.size(), [&](std::size_t i) {
      return i == 0 ? nb::borrow(results) : i == 1 ? nb::borrow(given) : given[values_[i - 2]];
    });
    const nb::tuple linked(checked(PyObject_CallObject(record.ptr(), arguments.ptr())));
    return linked.size() == results.size() ? linked : nb::make_tuple(linked[0], results[1]);
  }

  const ops::Operator& op_;
  ops::Settings settings_;
  std::vector<Parameter> parameters_;
  std::vector<std::size_t> values_;  ///< The places of the tensors that may have gradients.
  bool has_index_vector_ = false;
  bool takes_dtype_ = false;
};

}  // namespace

void bind_torch_kernel(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<TorchKernel>(module, "TorchKernel")
      .def(nb::init<std::string_view, const std::vector<std::string_view>&, const nb::kwargs&>())
      .def("__call__", &TorchKernel::call, "arguments"_a, "out"_a = nb::none())
      .def("attempt", &TorchKernel::attempt)
      .def_rw("record", &TorchKernel::record);
}

}  // namespace upsweep::python
