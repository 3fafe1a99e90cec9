// The public operators: each turns its options into settings, and takes the one way through.

#include <algorithm>
#include <initializer_list>

#include "api/inspect.hpp"
#include "core/fail.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep {
namespace {

using Id = ops::OperatorId;

ops::Settings settings_of(const CumulativeOptions& o) {
  return {.axis = o.axis,
          .exclusive = o.exclusive,
          .reverse = o.reverse,
          .order = o.order,
          .output_dtype = o.output_dtype};
}

ops::Settings settings_of(const ScanOptions& o) {
  return {.axis = o.axis,
          .reverse = o.reverse,
          .flip_output = o.flip_output,
          .order = o.order,
          .output_dtype = o.output_dtype};
}

ops::Settings settings_of(const ReduceOptions& o) {
  return {.axes = o.axes,
          .keepdims = o.keepdims,
          .noop_with_empty_axes = o.noop_with_empty_axes,
          .order = o.order,
          .output_dtype = o.output_dtype};
}

ops::Settings settings_of(const ScatterElementsOptions& o) {
  return {.axis = o.axis,
          .reduction = o.reduction,
          .unique_indices = o.unique_indices,
          .order = o.order};
}

ops::Settings settings_of(const ScatterNdOptions& o) {
  return {.reduction = o.reduction, .unique_indices = o.unique_indices, .order = o.order};
}

template <class Options>
std::vector<Tensor> run(Id id, std::initializer_list<Input> inputs, const Options& options) {
  return api::run({ops::get_operator(id), inputs, settings_of(options), options.device});
}

template <class Options>
void run(Id id, std::initializer_list<Input> inputs, std::initializer_list<Output> outputs,
         const Options& options) {
  api::run({ops::get_operator(id), inputs, settings_of(options), options.device}, outputs);
}

ScanResult scan_result(const std::vector<Tensor>& outputs) { return {outputs[0], outputs[1]}; }

}  // namespace

Tensor cumsum(const Input& x, const CumulativeOptions& options) {
  return run(Id::cumsum, {x}, options)[0];
}

void cumsum(const Input& x, const Output& y, const CumulativeOptions& options) {
  run(Id::cumsum, {x}, {y}, options);
}

Tensor cumprod(const Input& x, const CumulativeOptions& options) {
  return run(Id::cumprod, {x}, options)[0];
}

void cumprod(const Input& x, const Output& y, const CumulativeOptions& options) {
  run(Id::cumprod, {x}, {y}, options);
}

ScanResult scan(const Input& initial_state, const Input& scan_input, const ScanOptions& options) {
  return scan_result(run(Id::scan, {initial_state, scan_input}, options));
}

void scan(const Input& initial_state, const Input& scan_input, const Output& final_state,
          const Output& scan_output, const ScanOptions& options) {
  run(Id::scan, {initial_state, scan_input}, {final_state, scan_output}, options);
}

ScanResult linear_scan(const Input& initial_state, const Input& a, const Input& b,
                       const ScanOptions& options) {
  return scan_result(run(Id::linear_scan, {initial_state, a, b}, options));
}

void linear_scan(const Input& initial_state, const Input& a, const Input& b,
                 const Output& final_state, const Output& scan_output, const ScanOptions& options) {
  run(Id::linear_scan, {initial_state, a, b}, {final_state, scan_output}, options);
}

Tensor scatter_elements(const Input& data, const Input& indices, const Input& updates,
                        const ScatterElementsOptions& options) {
  return run(Id::scatter_elements, {data, indices, updates}, options)[0];
}

void scatter_elements(const Input& data, const Input& indices, const Input& updates,
                      const Output& output, const ScatterElementsOptions& options) {
  run(Id::scatter_elements, {data, indices, updates}, {output}, options);
}

Tensor scatter_nd(const Input& data, const Input& indices, const Input& updates,
                  const ScatterNdOptions& options) {
  return run(Id::scatter_nd, {data, indices, updates}, options)[0];
}

void scatter_nd(const Input& data, const Input& indices, const Input& updates, const Output& output,
                const ScatterNdOptions& options) {
  run(Id::scatter_nd, {data, indices, updates}, {output}, options);
}

Tensor reduce_sum(const Input& x, const ReduceOptions& options) {
  return run(Id::reduce_sum, {x}, options)[0];
}

void reduce_sum(const Input& x, const Output& y, const ReduceOptions& options) {
  run(Id::reduce_sum, {x}, {y}, options);
}

Tensor reduce_prod(const Input& x, const ReduceOptions& options) {
  return run(Id::reduce_prod, {x}, options)[0];
}

void reduce_prod(const Input& x, const Output& y, const ReduceOptions& options) {
  run(Id::reduce_prod, {x}, {y}, options);
}

Tensor reduce_min(const Input& x, const ReduceOptions& options) {
  return run(Id::reduce_min, {x}, options)[0];
}

void reduce_min(const Input& x, const Output& y, const ReduceOptions& options) {
  run(Id::reduce_min, {x}, {y}, options);
}

Tensor reduce_max(const Input& x, const ReduceOptions& options) {
  return run(Id::reduce_max, {x}, options)[0];
}

void reduce_max(const Input& x, const Output& y, const ReduceOptions& options) {
  run(Id::reduce_max, {x}, {y}, options);
}

Tensor reduce_mean(const Input& x, const ReduceOptions& options) {
  return run(Id::reduce_mean, {x}, options)[0];
}

void reduce_mean(const Input& x, const Output& y, const ReduceOptions& options) {
  run(Id::reduce_mean, {x}, {y}, options);
}

Tensor reduce_l1(const Input& x, const ReduceOptions& options) {
  return run(Id::reduce_l1, {x}, options)[0];
}

void reduce_l1(const Input& x, const Output& y, const ReduceOptions& options) {
  run(Id::reduce_l1, {x}, {y}, options);
}

Tensor reduce_l2(const Input& x, const ReduceOptions& options) {
  return run(Id::reduce_l2, {x}, options)[0];
}

void reduce_l2(const Input& x, const Output& y, const ReduceOptions& options) {
  run(Id::reduce_l2, {x}, {y}, options);
}

Tensor reduce_sum_square(const Input& x, const ReduceOptions& options) {
  return run(Id::reduce_sum_square, {x}, options)[0];
}

void reduce_sum_square(const Input& x, const Output& y, const ReduceOptions& options) {
  run(Id::reduce_sum_square, {x}, {y}, options);
}

Tensor reduce_log_sum(const Input& x, const ReduceOptions& options) {
  return run(Id::reduce_log_sum, {x}, options)[0];
}

void reduce_log_sum(const Input& x, const Output& y, const ReduceOptions& options) {
  run(Id::reduce_log_sum, {x}, {y}, options);
}

Tensor reduce_log_sum_exp(const Input& x, const ReduceOptions& options) {
  return run(Id::reduce_log_sum_exp, {x}, options)[0];
}

void reduce_log_sum_exp(const Input& x, const Output& y, const ReduceOptions& options) {
  run(Id::reduce_log_sum_exp, {x}, {y}, options);
}

namespace experimental {

template <class Options>
std::size_t scratch_bytes(const Device& device, std::string_view op,
                          const std::vector<TensorSpec>& inputs, const Options& options) {
  const auto found = std::ranges::find(ops::operators(), op, &ops::Operator::name);
  if (found == ops::operators().end())
    fail_argument("'{}' is not the ONNX name of an operator of Upsweep", op);
  std::vector<ops::InputSpec> specs;
  specs.reserve(inputs.size());
  for (const TensorSpec& input : inputs) specs.push_back({input.dtype, &input.shape});
  return api::scratch_bytes(device, ops::lower(*found, specs, settings_of(options)).problem);
}

using Specs = std::vector<TensorSpec>;
template std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                   const CumulativeOptions&);
template std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                   const ScanOptions&);
template std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                   const ReduceOptions&);
template std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                   const ScatterElementsOptions&);
template std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                   const ScatterNdOptions&);

}  // namespace experimental

}  // namespace upsweep
