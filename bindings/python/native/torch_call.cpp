#include "torch_call.hpp"

#include <algorithm>
#include <cstring>

#include "core/strides.hpp"
#include "cuda.hpp"
#include "gil.hpp"
#include "settings.hpp"

namespace upsweep::python {
namespace {

using ops::Role;

}  // namespace

TorchCall::TorchCall(const ops::Operator& op, const ops::ByRole<nb::handle>& inputs,
                     const ops::Settings& settings, const ScatterForm& form)
    : op_(op),
      settings_(settings),
      leader_(inputs[form.broadcasts_indices ? Role::updates : Role::input]) {
  const nb::dlpack::dltensor leader = torch_.view(leader_);
  device_ = leader.device;
  if (device_.device_type == nb::device::cuda::value) {
    gpu_ = cuda_device(device_.device_id);
    is_on_current_gpu_ = torch_.is_current_gpu(device_.device_id);
  } else if (device_.device_type != nb::device::cpu::value) {
    throw nb::value_error("the tensors are neither on the CPU nor in CUDA memory");
  }
  inputs_.reserve(op.inputs.size());
  for (const ops::Port& port : op.inputs) {
    const nb::handle input = inputs[port.role];
    if (port.role == Role::input && form.extent) {
      inputs_.push_back(borrow_data(leader, *form.extent));
    } else if (!input.is_valid()) {
      break;
    } else if (input.is(leader_) && port.role != Role::indices) {
      inputs_.push_back(borrow(port.role, leader));
    } else if (is_number(input)) {
      inputs_.push_back(number(port.role, nb::cast<double>(input), from_dlpack_type(leader.dtype)));
    } else if (port.role == Role::indices && (form.has_index_vector || form.broadcasts_indices)) {
      inputs_.push_back(borrow_indices(torch_.view(input), form, leader));
    } else {
      inputs_.push_back(borrow(port.role, torch_.view(input)));
    }
  }
}

api::Call TorchCall::call(const backend::CallContext* context) const {
  return {op_, inputs_, settings_, gpu_, context, device_views_};
}

const ops::Lowered& TorchCall::lowered() {
  if (!lowered_) lowered_ = api::lower(call());
  return *lowered_;
}

nb::tuple TorchCall::run(bool keeps_layout, const backend::CallContext& context) {
  const ops::Lowered& plan = lowered();
  const nb::tuple results =
      tuple_of(plan.outputs.size(), [&](std::size_t i) { return new_result(i, keeps_layout); });
  const bool is_as_planned =
      keeps_layout || (plan.output_strides.empty() && plan.state_strides.empty());
  launch(results, is_as_planned ? &plan : nullptr, context);
  return results;
}

bool TorchCall::fits(std::size_t place, nb::handle tensor) {
  const ops::Port& port = lowered().outputs[place];
  const nb::dlpack::dltensor array = torch_.view(tensor);
  return is_on_own_device(array) && from_dlpack_type(array.dtype) == lowered().type_of(port) &&
         shape_of(array) == lowered().shape_of(port);
}

nb::object TorchCall::new_result(std::size_t place, bool keeps_layout) {
  const ops::Lowered& plan = lowered();
  const ops::Port& port = plan.outputs[place];
  const Strides row_major;
  return new_array(plan.type_of(port), plan.shape_of(port),
                   keeps_layout ? plan.strides_of(port) : row_major);
}

void TorchCall::run_into(const nb::tuple& results, const backend::CallContext& context) {
  if (results.size() > op_.outputs_for(settings_).size())
    throw nb::value_error("there are too many outputs");
  launch(results, nullptr, context);
}

void TorchCall::launch(const nb::tuple& results, const ops::Lowered* lowered,
                       backend::CallContext context) {
  std::vector<Output> outputs;
  outputs.reserve(results.size());
  const std::span<const ops::Port> ports = op_.outputs_for(settings_);
  for (std::size_t i = 0, count = results.size(); i < count; ++i)
    outputs.push_back(borrow(ports[i].role, torch_.view(results[i])));

  std::vector<nb::object> scratch;
  CallbackAllocator allocator([&](std::size_t bytes) {
    scratch.push_back(new_array(DType::uint8, {static_cast<std::int64_t>(bytes)}, {}));
    return torch_.view(scratch.back()).data;
  });
  if (gpu_) {
    context.stream = torch_.api.cuda_stream(device_.device_id);
    context.scratch = &allocator;
  } else {
    context.executor = &torch_.threads;
  }
  const WithoutGil unlocked;
  if (!gpu_ && context.refuses_negative_indices) refuse_negative_indices(context);
  lowered != nullptr ? api::run_lowered(call(&context), *lowered, outputs)
                     : api::run(call(&context), outputs);
}

/// ONNX counts such an index from the end, and only CUDA's kernels can be told not to.
void TorchCall::refuse_negative_indices(const backend::CallContext& context) const {
  const std::optional<MutableTensorView>& indices = held_[Role::indices];
  if (!indices || indices->shape().element_count() == 0) return;
  // The repeats that `expand` has made need not be read.
  const Strides& strides = indices->strides();
  ShapeBuilder distinct;
  for (std::size_t d = 0; d < indices->shape().rank(); ++d)
    distinct.push(!strides.empty() && strides[d] == 0 ? 1 : indices->shape()[d]);
  const TensorView given(indices->data(), indices->dtype(), distinct.shape(), strides);
  visit_dtype(given.dtype(), [&]<class T>(T least) {
    const MutableTensorView result(&least, given.dtype(), Shape());
    const ops::Settings settings{.keepdims = false};
    api::run({ops::get_operator(ops::OperatorId::reduce_min), std::array{Input(given)}, settings,
              gpu_, &context},
             std::array{Output(result)});
    if constexpr (std::is_signed_v<T> && std::is_integral_v<T>) {
      if (least < 0)
        throw Error(ErrorCode::index_out_of_range,
                    "index " + std::to_string(least) + " is negative");
    }
  });
}

/// It stays in host memory, from where a GPU's kernel gets it as an argument.
Output TorchCall::number(Role role, double value, DType type) {
  visit_dtype(type, [&]<class T>(T) {
    if constexpr (!std::is_integral_v<T>) {  // Only operators of floats take a number.
      const T element(static_cast<Widened<T>>(value));
      std::memcpy(&numbers_[role], &element, sizeof(T));
    }
  });
  return held_[role].emplace(&numbers_[role], type, Shape());
}

bool TorchCall::is_on_own_device(const nb::dlpack::dltensor& array) const {
  return array.device.device_type == device_.device_type &&
         (!gpu_ || array.device.device_id == device_.device_id);
}

Output TorchCall::borrow(Role role, const nb::dlpack::dltensor& array) {
  if (!is_on_own_device(array)) throw nb::value_error("the tensors are on different devices");
  void* data = static_cast<std::byte*>(array.data) + array.byte_offset;
  device_views_[role] = gpu_.has_value();
  return held_[role].emplace(data, from_dlpack_type(array.dtype), shape_of(array),
                             strides_of(array));
}

std::size_t TorchCall::axis_in(const nb::dlpack::dltensor& array) const {
  const std::int64_t axis = settings_.axis + (settings_.axis < 0 ? array.ndim : 0);
  if (axis < 0 || axis >= array.ndim) throw nb::value_error("the tensor has no such axis");
  return static_cast<std::size_t>(axis);
}

/// An aggregation reads no data, so any address will do.
Output TorchCall::borrow_data(nb::dlpack::dltensor updates, std::int64_t extent) {
  const Shape shape = with_extent(shape_of(updates), axis_in(updates), extent);
  updates.shape = const_cast<std::int64_t*>(shape.begin());
  updates.strides = nullptr;
  return borrow(Role::input, updates);
}

Output TorchCall::borrow_indices(nb::dlpack::dltensor indices, const ScatterForm& form,
                                 const nb::dlpack::dltensor& leader) {
  if (indices.ndim > leader.ndim || (form.has_index_vector && indices.ndim != 1))
    throw nb::value_error("the index has the wrong number of axes");
  const std::size_t first = indices.ndim == 1 ? axis_in(leader) : 0;
  std::array<std::int64_t, Shape::max_rank> shape;
  std::array<std::int64_t, Shape::max_rank> strides{};
  std::ranges::copy(shape_of(leader), shape.begin());
  if (form.has_index_vector) shape[first] = indices.shape[0];
  for (std::int64_t d = indices.ndim - 1, dense = 1; d >= 0; dense *= indices.shape[d--]) {
    if (indices.shape[d] == 1) continue;
    if (indices.shape[d] != shape[first + d]) throw nb::value_error("the index does not broadcast");
    strides[first + d] = indices.strides != nullptr ? indices.strides[d] : dense;
  }
  indices.ndim = leader.ndim;
  indices.shape = shape.data();
  indices.strides = strides.data();
  return borrow(Role::indices, indices);
}

nb::object TorchCall::new_array(DType type, const Shape& shape, const Strides& strides) {
  const nb::handle dtype = torch_.dtypes[static_cast<std::size_t>(type)];
  const nb::tuple extents = shape_tuple(shape);
  const nb::tuple steps = shape_tuple(full_strides(shape, strides));
  if (!gpu_) return torch_.empty_on_cpu(extents, steps, dtype);
  if (is_on_current_gpu_) return torch_.empty_on_cuda(extents, steps, dtype);
  return leader_.attr("new_empty_strided")(extents, steps, nb::arg("dtype") = dtype);
}

nb::object call_on_torch(const ops::Operator& op, const nb::tuple& inputs, nb::handle out,
                         const nb::dict& settings) {
  const Torch* torch = known_torch();
  if (torch == nullptr || torch->api.view_object == nullptr) return {};
  const auto is_taken = [&](nb::handle object) {
    return torch->is_plain(object) && torch->is_cuda(object).is(Py_True) &&
           !torch->requires_grad(object);
  };
  if (inputs.size() < op.required_inputs() || inputs.size() > op.inputs.size()) return {};
  ops::ByRole<nb::handle> given;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_taken(inputs[i])) return {};
    given[op.inputs[i].role] = inputs[i];
  }
  const ops::Settings parsed = parse_settings(settings);
  if (out.is_none()) return unpacked(TorchCall(op, given, parsed).run(true, {}));

  const nb::tuple written = as_tuple(out);
  if (written.size() > op.outputs_for(parsed).size()) return {};
  for (const nb::handle tensor : written) {
    if (!is_taken(tensor) || torch->has_tangent(tensor).is(Py_True)) return {};
  }
  TorchCall(op, given, parsed).run_into(written, {});
  torch->mark_written(written);
  return nb::borrow(out);
}

}  // namespace upsweep::python
