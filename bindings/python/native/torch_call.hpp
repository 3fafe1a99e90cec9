#pragma once

// Calls on PyTorch's tensors with no Python code in between, which cost less than a kernel's
// launch.

#include <optional>
#include <vector>

#include "api/call.hpp"
#include "arrays.hpp"
#include "torch.hpp"

namespace upsweep::python {

inline bool is_number(nb::handle value) {
  return PyFloat_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr());
}

/// How a scatter's tensors differ from ONNX's. PyTorch would take microseconds for each view.
struct ScatterForm {
  /// There is one index for each slice across the axis, as in `index_add`.
  bool has_index_vector = false;
  /// As in torch_scatter, the indices are a vector along the axis, or else have the leading axes of
  /// the updates, and are broadcast.
  bool broadcasts_indices = false;
  /// There is then no data, but only this extent of it along the axis.
  std::optional<std::int64_t> extent{};
};

/// One call, on tensors that are all on the CPU or all on one GPU.
class TorchCall {
 public:
  /// Each input is a tensor, a number, or null if the call leaves it out. The arguments
  /// must outlive the call.
  TorchCall(const ops::Operator& op, const ops::ByRole<nb::handle>& inputs,
            const ops::Settings& settings, const ScatterForm& form = {});
  TorchCall(const TorchCall&) = delete;
  TorchCall& operator=(const TorchCall&) = delete;

  bool is_on_cpu() const { return !gpu_; }
  /// In the order of the operator's ports.
  std::span<const Input> inputs() const { return inputs_; }
  /// Throws if the call is not valid.
  const ops::Lowered& lowered();

  /// Returns new tensors, in the order of the operator's ports. Unless it `keeps_layout`, they are
  /// row-major however the input lies.
  nb::tuple run(bool keeps_layout, const backend::CallContext& context);
  /// Whether that tensor has the device, type and shape of the result at that place.
  bool fits(std::size_t place, nb::handle tensor);
  /// A new tensor for the result at that place, laid out as for `run`.
  nb::object new_result(std::size_t place, bool keeps_layout = false);
  void run_into(const nb::tuple& results, const backend::CallContext& context);

 private:
  api::Call call(const backend::CallContext* context = nullptr) const;
  /// Without `lowered`, it checks the results too.
  void launch(const nb::tuple& results, const ops::Lowered* lowered, backend::CallContext context);
  void refuse_negative_indices(const backend::CallContext& context) const;

  Output number(ops::Role role, double value, DType type);
  bool is_on_own_device(const nb::dlpack::dltensor& array) const;
  Output borrow(ops::Role role, const nb::dlpack::dltensor& array);
  Output borrow_data(nb::dlpack::dltensor updates, std::int64_t extent);
  Output borrow_indices(nb::dlpack::dltensor indices, const ScatterForm& form,
                        const nb::dlpack::dltensor& leader);
  std::size_t axis_in(const nb::dlpack::dltensor& array) const;
  nb::object new_array(DType type, const Shape& shape, const Strides& strides);

  const Torch& torch_ = *known_torch();
  const ops::Operator& op_;
  const ops::Settings& settings_;
  nb::handle leader_;  ///< The input whose device and type the others have.
  nb::dlpack::device device_;
  std::optional<Device> gpu_;
  bool is_on_current_gpu_ = false;
  ops::ByRole<std::optional<MutableTensorView>> held_;
  ops::ByRole<bool> device_views_;
  ops::ByRole<std::uint64_t> numbers_;
  std::vector<Input> inputs_;
  std::optional<ops::Lowered> lowered_;
};

/// For the functions of `upsweep`. Null unless all operands are plain CUDA tensors that need no
/// gradient: upsweep/_cuda.py handles every other case.
nb::object call_on_torch(const ops::Operator& op, const nb::tuple& inputs, nb::handle out,
                         const nb::dict& settings);

}  // namespace upsweep::python
