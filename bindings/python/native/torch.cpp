#include "torch.hpp"

#include <nanobind/stl/string_view.h>

#include "api/call.hpp"
#include "arrays.hpp"
#include "core/types.hpp"
#include "cuda.hpp"
#include "exchange.hpp"
#include "gil.hpp"
#include "settings.hpp"

namespace upsweep::python {
namespace {

/// Looked up once, since each lookup would cost a small call a few percent.
struct Torch {
  explicit Torch(nb::handle torch)
      : tensor_type(torch.attr("Tensor")),
        api(ExchangeApi::in(tensor_type.attr("__dlpack_c_exchange_api__"))),
        empty_like(torch.attr("empty_like")) {
    for (const DType type : all_dtypes) {
      dtypes[static_cast<std::size_t>(type)] = torch.attr(std::string(name_of(type)).c_str());
    }
  }

  nb::object tensor_type;
  const ExchangeApi& api;
  nb::object empty_like;
  std::array<nb::object, all_dtypes.size()> dtypes;
  nb::object is_cuda = tensor_type.attr("is_cuda").attr("__get__");
  nb::object requires_grad = tensor_type.attr("requires_grad").attr("__get__");
  nb::object is_neg = tensor_type.attr("is_neg");
  nb::object new_empty = tensor_type.attr("new_empty");
  nb::object has_tangent = nb::module_::import_("upsweep._torch").attr("has_tangent");
  nb::object mark_written = nb::module_::import_("upsweep._torch").attr("mark_written");
};

const Torch* known_torch = nullptr;  // Guarded by the GIL, and never freed.

class TorchOperands {
 public:
  explicit TorchOperands(const Torch& torch) : torch_(torch) { tensors.reserve(ops::role_count); }

  bool add(nb::handle object, bool to_write) {
    if (!object.type().is(torch_.tensor_type) || !torch_.is_cuda(object).is(Py_True) ||
        torch_.requires_grad(object).is(Py_True) || torch_.is_neg(object).is(Py_True) ||
        (to_write && torch_.has_tangent(object).is(Py_True))) {
      return false;
    }
    const nb::dlpack::dltensor array = torch_.api.view(object);
    if (!is_dense(array)) return false;
    if (tensors.empty()) index = array.device.device_id;
    tensors.push_back(wrap_cuda_array(array));
    return true;
  }

  /// `inputs` are the first operands.
  nb::object add_new(const nb::tuple& inputs, DType type, const Shape& shape) {
    nb::object array = new_array(inputs, type, shape);
    tensors.push_back(wrap_cuda_array(torch_.api.view(array)));
    return array;
  }

  std::vector<Tensor> tensors;
  int index = 0;

 private:
  /// Each argument that PyTorch need not parse saves about half a microsecond.
  nb::object new_array(const nb::tuple& inputs, DType type, const Shape& shape) const {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (tensors[i].dtype() == type && tensors[i].shape() == shape)
        return torch_.empty_like(inputs[i]);
    }
    if (tensors[0].dtype() == type) return torch_.new_empty(inputs[0], shape_tuple(shape));
    return torch_.new_empty(inputs[0], shape_tuple(shape),
                            nb::arg("dtype") = torch_.dtypes[static_cast<std::size_t>(type)]);
  }

  const Torch& torch_;
};

}  // namespace

void use_torch(nb::handle torch) {
  if (known_torch == nullptr) known_torch = new Torch(torch);
}

nb::object call_on_torch(const ops::Operator& op, const nb::tuple& inputs, nb::handle out,
                         const nb::dict& settings) {
  if (known_torch == nullptr || known_torch->api.view_object == nullptr ||
      inputs.size() != op.inputs.size())
    return {};
  TorchOperands operands(*known_torch);
  for (const nb::handle input : inputs) {
    if (!operands.add(input, false)) return {};
  }
  const std::vector<Input> borrowed(operands.tensors.begin(), operands.tensors.end());

  nb::object scratch;
  CallbackAllocator allocator([&](std::size_t bytes) {
    scratch = operands.add_new(inputs, DType::uint8, {static_cast<std::int64_t>(bytes)});
    return experimental::device_pointer(operands.tensors.back());
  });
  const backend::CallContext context{.stream = known_torch->api.cuda_stream(operands.index),
                                     .scratch = &allocator};
  const ops::Settings parsed = parse_settings(settings);
  const std::optional<Device> where;
  const api::Call call{op, borrowed, parsed, where, &context};

  nb::list results;
  if (out.is_none()) {
    const ops::Lowered lowered = api::lower(call);
    for (const ops::Port& port : op.outputs) {
      results.append(operands.add_new(inputs, lowered.output_type, lowered.shape_of(port)));
    }
  } else {
    results = nb::list(nb::isinstance<nb::tuple>(out) ? nb::borrow(out) : nb::make_tuple(out));
    if (results.size() != op.outputs.size()) return {};
    for (const nb::handle result : results) {
      if (!operands.add(result, true)) return {};
    }
  }
  const std::vector<Output> outputs(operands.tensors.begin() + std::ssize(borrowed),
                                    operands.tensors.end());
  {
    const WithoutGil unlocked;
    api::run(call, outputs);
  }
  if (!out.is_none()) {
    for (const nb::handle result : results) known_torch->mark_written(result);
    return nb::borrow(out);
  }
  return results.size() == 1 ? nb::object(results[0]) : nb::object(nb::tuple(results));
}

}  // namespace upsweep::python
