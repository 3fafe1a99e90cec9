#include "torch.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <cstring>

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
  nb::object new_empty_strided = tensor_type.attr("new_empty_strided");
  nb::object has_tangent = nb::module_::import_("upsweep._torch").attr("has_tangent");
  nb::object mark_written = nb::module_::import_("upsweep._torch").attr("mark_written");
};

const Torch* known_torch = nullptr;  // Guarded by the GIL, and never freed.

/// Runs a call's tasks on PyTorch's own threads, which would otherwise spin beside ours.
backend::Executor torch_threads;

/// One call, on tensors that are all on the CPU or all on one GPU.
class TorchCall {
 public:
  TorchCall(const ops::Operator& op, const nb::tuple& inputs, const nb::dict& settings)
      : op_(op),
        given_(inputs),
        settings_(parse_settings(settings)),
        leader_(std::ranges::find(op.inputs, ops::Role::input, &ops::Port::role) -
                op.inputs.begin()) {
    const nb::dlpack::dltensor leader = torch_.api.view(inputs[leader_]);
    if (leader.device.device_type != nb::device::cpu::value) gpu_ = leader.device.device_id;
    inputs_.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const nb::handle input = inputs[i];
      if (PyFloat_CheckExact(input.ptr())) {
        inputs_.emplace_back(number(nb::cast<double>(input), from_dlpack_type(leader.dtype)));
      } else {
        const nb::dlpack::dltensor array = i == leader_ ? leader : torch_.api.view(input);
        const bool is_vector_of_rows =
            op.form == ops::Form::scatter_nd && i == 1 && array.ndim == 1;
        inputs_.push_back(is_vector_of_rows ? borrow_as_column(array) : borrow(array));
      }
    }
  }

  /// `out` is None, a tensor or a tuple of them. Returns the output, or a tuple of them.
  nb::object run(nb::handle out, bool keeps_layout, backend::CallContext context) {
    nb::list scratch;
    CallbackAllocator allocator([&](std::size_t bytes) {
      const nb::object array = new_array(DType::uint8, {static_cast<std::int64_t>(bytes)}, {});
      scratch.append(array);
      return torch_.api.view(array).data;
    });
    if (gpu_) {
      context.stream = torch_.api.cuda_stream(*gpu_);
      context.scratch = &allocator;
    } else {
      context.executor = &torch_threads;
    }
    const std::optional<Device> where;
    const api::Call call{op_, inputs_, settings_, where, &context};

    nb::list results;
    std::optional<ops::Lowered> lowered;
    if (out.is_none()) {
      lowered = api::lower(call);
      for (const ops::Port& port : lowered->outputs) {
        results.append(new_array(lowered->type_of(port), lowered->shape_of(port),
                                 keeps_layout ? lowered->strides_of(port) : Strides()));
      }
      if (!keeps_layout && !(lowered->output_strides.empty() && lowered->state_strides.empty()))
        lowered.reset();
    } else {
      results = nb::list(nb::isinstance<nb::tuple>(out) ? nb::borrow(out) : nb::make_tuple(out));
    }
    std::vector<Output> outputs;
    outputs.reserve(results.size());
    for (const nb::handle result : results) outputs.push_back(borrow(torch_.api.view(result)));
    {
      const WithoutGil unlocked;
      lowered ? api::run_lowered(call, *lowered, outputs) : api::run(call, outputs);
    }
    return results.size() == 1 ? nb::object(results[0]) : nb::object(nb::tuple(results));
  }

 private:
  /// It stays in host memory, from where a GPU's kernel gets it as an argument.
  const MutableTensorView& number(double value, DType type) {
    std::uint64_t& memory = numbers_.at(count_);
    visit_dtype(type, [&]<class T>(T) {
      const T element(static_cast<Widened<T>>(value));
      std::memcpy(&memory, &element, sizeof(T));
    });
    return held_.at(count_++).emplace<MutableTensorView>(&memory, type, Shape());
  }

  Output borrow(const nb::dlpack::dltensor& array) {
    const bool on_host = array.device.device_type == nb::device::cpu::value;
    if (on_host == gpu_.has_value()) throw nb::value_error("the tensors are on different devices");
    auto& held = held_.at(count_++);
    if (!on_host) return held.emplace<Tensor>(wrap_cuda_array(array));
    return held.emplace<MutableTensorView>(static_cast<std::byte*>(array.data) + array.byte_offset,
                                           from_dlpack_type(array.dtype), shape_of(array),
                                           strides_of(array));
  }

  /// A view that PyTorch made would cost a microsecond.
  Output borrow_as_column(nb::dlpack::dltensor vector) {
    std::array<std::int64_t, 2> shape{vector.shape[0], 1};
    std::array<std::int64_t, 2> strides{vector.strides != nullptr ? vector.strides[0] : 1, 1};
    vector.ndim = 2;
    vector.shape = shape.data();
    vector.strides = strides.data();
    return borrow(vector);
  }

  /// Each argument that PyTorch need not parse saves about half a microsecond.
  nb::object new_array(DType type, const Shape& shape, const Strides& strides) const {
    const nb::handle dtype = torch_.dtypes[static_cast<std::size_t>(type)];
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Input& like = inputs_[i];
      if (like.shape() != shape || like.strides() != strides || PyFloat_CheckExact(given_[i].ptr()))
        continue;
      return like.dtype() == type ? torch_.empty_like(given_[i])
                                  : torch_.empty_like(given_[i], nb::arg("dtype") = dtype);
    }
    if (!strides.empty()) {
      return torch_.new_empty_strided(given_[leader_], shape_tuple(shape), shape_tuple(strides),
                                      nb::arg("dtype") = dtype);
    }
    const nb::tuple extents = shape.rank() > 0 ? shape_tuple(shape) : nb::make_tuple(nb::tuple());
    if (inputs_[leader_].dtype() == type) return torch_.new_empty(given_[leader_], *extents);
    return torch_.new_empty(given_[leader_], *extents, nb::arg("dtype") = dtype);
  }

  const Torch& torch_ = *known_torch;
  const ops::Operator& op_;
  const nb::tuple& given_;
  const ops::Settings settings_;
  const std::size_t leader_;  ///< The input whose device and type the others have.
  std::array<std::variant<std::monostate, Tensor, MutableTensorView>, ops::role_count> held_;
  std::array<std::uint64_t, ops::role_count> numbers_;
  std::size_t count_ = 0;
  std::vector<Input> inputs_;
  std::optional<int> gpu_;
};

bool is_plain_cuda_tensor(nb::handle object) {
  const Torch& torch = *known_torch;
  return object.type().is(torch.tensor_type) && torch.is_cuda(object).is(Py_True) &&
         torch.requires_grad(object).is(Py_False) && torch.is_neg(object).is(Py_False);
}

}  // namespace

void use_torch(nb::handle torch) {
  if (known_torch == nullptr) known_torch = new Torch(torch);
}

void use_torch_threads(std::uintptr_t parallel_for) {
  using Work = std::function<void()>;
  using Chunk = void (*)(std::int64_t begin, std::int64_t end, void* work);
  using ParallelFor =
      std::int32_t (*)(std::int64_t begin, std::int64_t end, std::int64_t grain, Chunk, void* work);
  const auto run =
      reinterpret_cast<ParallelFor>(parallel_for);  // NOLINT(performance-no-int-to-ptr)
  torch_threads = [run](int most, const Work& work) {
    const Chunk once = [](std::int64_t, std::int64_t, void* f) { (*static_cast<Work*>(f))(); };
    if (run(0, most, 1, once, const_cast<Work*>(&work)) != 0)
      throw Error(ErrorCode::internal, "PyTorch could not run its threads");
  };
}

nb::object call_on_torch(const ops::Operator& op, const nb::tuple& inputs, nb::handle out,
                         const nb::dict& settings) {
  if (known_torch == nullptr || known_torch->api.view_object == nullptr) return {};
  for (const nb::handle input : inputs) {
    if (!is_plain_cuda_tensor(input)) return {};
  }
  if (out.is_none()) return TorchCall(op, inputs, settings).run(out, true, {});

  const nb::tuple written =
      nb::isinstance<nb::tuple>(out) ? nb::borrow<nb::tuple>(out) : nb::make_tuple(out);
  if (written.size() > op.outputs.size()) return {};
  for (const nb::handle tensor : written) {
    if (!is_plain_cuda_tensor(tensor) || known_torch->has_tangent(tensor).is(Py_True)) return {};
  }
  TorchCall(op, inputs, settings).run(out, true, {});
  for (const nb::handle tensor : written) known_torch->mark_written(tensor);
  return nb::borrow(out);
}

nb::object call_as_kernel(const ops::Operator& op, const nb::tuple& inputs, nb::handle out,
                          const nb::dict& settings, bool allows_negative_indices,
                          bool allows_margins) {
  if (known_torch == nullptr || !torch_threads) throw nb::value_error("import upsweep.torch first");
  return TorchCall(op, inputs, settings)
      .run(out, false,
           {.stops_at_bad_index = true,
            .refuses_negative_indices = !allows_negative_indices,
            .allows_margins = allows_margins});
}

}  // namespace upsweep::python
