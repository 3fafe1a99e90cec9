#pragma once

// What native code uses of PyTorch. It is all found at run time, so any build of PyTorch will do.

#include <nanobind/nanobind.h>

#include <array>

#include "backend/backend.hpp"
#include "core/types.hpp"
#include "exchange.hpp"

namespace upsweep::python {

/// Looked up once, since each lookup would cost a small call a few percent.
struct Torch {
  explicit Torch(nb::handle torch);

  /// Whether PyTorch's own functions apply to it, and it is not negated lazily.
  bool is_plain(nb::handle object) const;
  /// Throws if the tensor has no memory.
  nb::dlpack::dltensor view(nb::handle tensor) const;
  bool requires_grad(nb::handle tensor) const;
  /// Whether PyTorch would let a function's `out` be this tensor.
  bool is_writable(nb::handle object) const;
  bool is_current_gpu(int index) const;

  nb::object tensor_type;
  nb::object parameter_type;
  const ExchangeApi& api;
  std::array<nb::object, all_dtypes.size()> dtypes;
  nb::object is_grad_enabled;
  nb::object is_inference_mode;
  nb::object is_autocast_enabled;  ///< On any device.
  nb::object has_function_mode;
  nb::object without_function_modes;  ///< Makes a context manager.
  /// The allocators that Inductor's code calls, which take half as long as `torch.empty`. That for
  /// CUDA uses the current GPU.
  nb::object empty_on_cpu;
  nb::object empty_on_cuda;
  /// These two are None in a build without CUDA.
  nb::object current_gpu;
  nb::object count_gpus;
  mutable int gpus = 0;  ///< Not counted before it is needed, since that starts the driver.
  nb::object is_cuda = tensor_type.attr("is_cuda").attr("__get__");
  nb::handle requires_grad_name = PyUnicode_InternFromString("requires_grad");
  nb::object is_neg = tensor_type.attr("is_neg");
  nb::object is_zero = tensor_type.attr("_is_zerotensor");
  nb::object is_inference = tensor_type.attr("is_inference");
  nb::object has_tangent = nb::module_::import_("upsweep._torch").attr("has_tangent");
  nb::object mark_written = nb::module_::import_("upsweep._torch").attr("mark_written");
  /// Runs a call's tasks on PyTorch's own threads, which would otherwise spin beside ours.
  backend::Executor threads;
};

/// Call it once a program has passed a tensor that has DLPack's C exchange API.
void use_torch(nb::handle torch);

/// Takes the address of `torch_parallel_for`, from PyTorch's stable C interface.
void use_torch_threads(std::uintptr_t parallel_for);

/// Null before `use_torch`. Call it with the GIL.
const Torch* known_torch();

}  // namespace upsweep::python
