#include "torch.hpp"

#include <string>

#include "upsweep/error.hpp"

namespace upsweep::python {
namespace {

Torch* known = nullptr;  // Guarded by the GIL, and never freed.

nb::object allocator(nb::handle torch, const char* name) {
  return torch.attr("_C").attr("_dynamo").attr("guards").attr(name);
}

}  // namespace

Torch::Torch(nb::handle torch)
    : tensor_type(torch.attr("Tensor")),
      parameter_type(torch.attr("nn").attr("Parameter")),
      api(ExchangeApi::in(tensor_type.attr("__dlpack_c_exchange_api__"))),
      is_grad_enabled(torch.attr("is_grad_enabled")),
      is_inference_mode(torch.attr("is_inference_mode_enabled")),
      is_autocast_enabled(torch.attr("_C").attr("_is_any_autocast_enabled")),
      has_function_mode(torch.attr("_C").attr("_is_torch_function_mode_enabled")),
      without_function_modes(torch.attr("_C").attr("DisableTorchFunction")),
      empty_on_cpu(allocator(torch, "_empty_strided_cpu")),
      empty_on_cuda(allocator(torch, "_empty_strided_cuda")),
      current_gpu(nb::getattr(torch.attr("_C"), "_cuda_getDevice", nb::none())),
      count_gpus(nb::getattr(torch.attr("_C"), "_cuda_getDeviceCount", nb::none())) {
  for (const DType type : all_dtypes) {
    dtypes[static_cast<std::size_t>(type)] = torch.attr(std::string(name_of(type)).c_str());
  }
}

bool Torch::is_plain(nb::handle object) const {
  return (object.type().is(tensor_type) || object.type().is(parameter_type)) &&
         is_neg(object).is(Py_False);
}

nb::dlpack::dltensor Torch::view(nb::handle tensor) const {
  const nb::dlpack::dltensor array = api.view(tensor);
  // A tensor of lazy zeros has no storage, so its address is just its storage offset. Asking
  // costs a small call several percent, and most real addresses lie beyond any such offset.
  constexpr std::uint64_t beyond_any_offset = std::uint64_t{1} << 44;
  if (reinterpret_cast<std::uintptr_t>(array.data) < beyond_any_offset &&
      is_zero(tensor).is(Py_True))
    throw nb::type_error("a tensor stands for zeros, and has no memory; use its clone()");
  return array;
}

bool Torch::requires_grad(nb::handle tensor) const {
  return nb::getattr(tensor, requires_grad_name).is(Py_True);
}

bool Torch::is_writable(nb::handle object) const {
  return is_plain(object) && !requires_grad(object) &&
         (is_inference(object).is(Py_False) || is_inference_mode().is(Py_True));
}

bool Torch::is_current_gpu(int index) const {
  if (gpus == 0) gpus = nb::cast<int>(count_gpus());
  return gpus == 1 || nb::cast<int>(current_gpu()) == index;
}

void use_torch(nb::handle torch) {
  if (known == nullptr) known = new Torch(torch);
}

void use_torch_threads(std::uintptr_t parallel_for) {
  using Work = std::function<void()>;
  using Chunk = void (*)(std::int64_t begin, std::int64_t end, void* work);
  using ParallelFor =
      std::int32_t (*)(std::int64_t begin, std::int64_t end, std::int64_t grain, Chunk, void* work);
  if (known == nullptr) throw nb::value_error("call use_torch first");
  const auto run =
      reinterpret_cast<ParallelFor>(parallel_for);  // NOLINT(performance-no-int-to-ptr)
  known->threads = [run](int most, const Work& work) {
    const Chunk once = [](std::int64_t, std::int64_t, void* f) { (*static_cast<Work*>(f))(); };
    if (run(0, most, 1, once, const_cast<Work*>(&work)) != 0)
      throw Error(ErrorCode::internal, "PyTorch could not run its threads");
  };
}

const Torch* known_torch() { return known; }

}  // namespace upsweep::python
