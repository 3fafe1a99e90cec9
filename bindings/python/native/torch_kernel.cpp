#include "torch_kernel.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "call.hpp"
#include "settings.hpp"
#include "torch_parameters.hpp"
#include "torch_recorder.hpp"

namespace upsweep::python {
namespace {

using ops::Role;

/// Whether the call's back end does all that is asked for beyond ONNX.
bool has_kernels(const TorchCall& call, const Arguments& arguments) {
  using ops::Aggregation;
  const backend::CallContext& context = arguments.context;
  const Aggregation aggregation = arguments.settings.aggregation;
  const bool has_options = context.excludes_data || context.factor || context.initial;
  if (!has_options && aggregation == Aggregation::none) return true;
  const DType type = call.inputs()[0].dtype();
  if (call.is_on_cpu() || type == DType::boolean) return false;
  // torch_scatter takes the mean of integers from a sum that wraps.
  const bool is_exact =
      ops::is_extremum(aggregation) ||
      (aggregation == Aggregation::reduction && arguments.settings.reduction != Reduction::mean);
  return is_float(type) || (is_exact && !has_options);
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

/// `given` is a tensor for the first result, or a tuple of them for several.
bool can_write(TorchCall& call, nb::handle given) {
  const nb::tuple out = as_tuple(given);
  if (out.is(given) && (out.size() < 2 || out.size() != call.lowered().outputs.size()))
    return false;
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (!known_torch()->is_writable(out[i]) || !call.fits(i, out[i])) return false;
  }
  return true;
}

/// All of the call's results, of which `out` takes the first.
nb::tuple written(TorchCall& call, const nb::tuple& out, const backend::CallContext& context) {
  const nb::tuple results = tuple_of(call.lowered().outputs.size(), [&](std::size_t i) {
    return i < out.size() ? nb::object(out[i]) : call.new_result(i);
  });
  call.run_into(results, context);
  known_torch()->mark_written(out);
  return results;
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
      : op_(find_operator(name)), parameters_(op_, parameters, parse_settings(settings)) {
    if (known_torch() == nullptr) throw nb::value_error("call use_torch first");
  }

  nb::object call(const nb::args& given, nb::handle out) const {
    const std::optional<Arguments> arguments = parameters_.read(given);
    if (!arguments) throw nb::type_error("an argument is not of its parameter's exact type");
    TorchCall call(op_, arguments->inputs, arguments->settings, arguments->form);
    if (!has_kernels(call, *arguments))
      throw nb::value_error("only CUDA's kernels for floats take these arguments");
    if (out.is_none()) return unpacked(main_result_first(op_, call.run(false, arguments->context)));
    call.run_into(as_tuple(out), arguments->context);
    return nb::borrow(out);
  }

  nb::object attempt(const nb::tuple& given, nb::handle out) const {
    const Torch& torch = *known_torch();
    std::optional<Arguments> arguments = parameters_.read(given);
    if (!arguments) return nb::none();
    const WithoutModes unwatched;
    bool needs_gradient = false;
    for (const ops::Port& port : op_.inputs) {
      const nb::handle input = arguments->inputs[port.role];
      if (!input.is_valid() || arguments->numbers[port.role]) continue;
      if (!torch.is_plain(input)) return nb::none();
      if (!needs_gradient && port.role != Role::indices)
        needs_gradient = torch.requires_grad(input);
    }
    needs_gradient = needs_gradient && torch.is_grad_enabled().is(Py_True) &&
                     torch.is_inference_mode().is(Py_False);
    if (needs_gradient && (!recorder || !out.is_none())) return nb::none();

    std::optional<TorchCall> call;
    try {
      call.emplace(op_, arguments->inputs, arguments->settings, arguments->form);
      // PyTorch does not round a number to 16 bits before it multiplies by it.
      if (is_half(call->inputs()[0].dtype())) arguments->keep_precision();
      if (!means_the_same(op_, call->inputs()) || !has_kernels(*call, *arguments) ||
          (parameters_.has_dtype() && !arguments->settings.output_dtype &&
           !keeps_its_type(call->inputs()[0].dtype())))
        return nb::none();
      call->lowered();
      if (!out.is_none() && !can_write(*call, out)) return nb::none();
      // A CPU scatter finds a bad index in time to spare its data, but not any other `out`.
      if (!out.is_none() && call->is_on_cpu() && op_.form == ops::Form::scatter_elements &&
          !out.is(arguments->inputs[Role::input]))
        return nb::none();
    } catch (const std::exception&) {
      return nb::none();
    }
    try {
      if (!out.is_none()) return unpacked(written(*call, as_tuple(out), arguments->context));
      const nb::tuple results = main_result_first(op_, call->run(false, arguments->context));
      return unpacked(needs_gradient ? recorder->record(results, given) : results);
    } catch (const Error& error) {
      // Only `out` can still be invalid, by overlapping an input or itself.
      if (error.code() == ErrorCode::invalid_argument && !out.is_none()) return nb::none();
      // On a GPU, the bad index was an earlier call's, so no other attempt would find it again.
      if (error.code() != ErrorCode::index_out_of_range || !call->is_on_cpu()) throw;
      return nb::none();
    }
  }

  std::optional<Recorder> recorder;

 private:
  const ops::Operator& op_;
  Parameters parameters_;
};

}  // namespace

void bind_torch_kernel(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<TorchKernel>(module, "TorchKernel")
      .def(nb::init<std::string_view, const std::vector<std::string_view>&, const nb::kwargs&>())
      .def("__call__", &TorchKernel::call, "arguments"_a, "out"_a = nb::none())
      .def("attempt", &TorchKernel::attempt, "arguments"_a, "out"_a = nb::none())
      .def_rw("recorder", &TorchKernel::recorder);
}

}  // namespace upsweep::python
