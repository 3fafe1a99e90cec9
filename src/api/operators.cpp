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

ops::Settings settings_of(const PositionOptions& o) {
  return {.axis = o.axis, .keepdims = o.keepdims, .select_last_index = o.select_last_index};
}

ops::Settings settings_of(const SegmentOptions& o) {
  return {
      .axis = o.axis, .reduction = o.reduction, .order = o.order, .output_dtype = o.output_dtype};
}

/// Empty unless the options have offsets.
template <class Options>
std::optional<Input> offsets_of(const Options& options) {
  if constexpr (requires { options.offsets; }) {
    if (const auto* tensor = std::get_if<Tensor>(&options.offsets)) return *tensor;
    if (const auto* view = std::get_if<TensorView>(&options.offsets)) return *view;
  }
  return std::nullopt;
}

/// Gives `run` the call.
template <class Options, class Run>
auto with_call(Id id, std::span<const Input> inputs, const Options& options, bool positions,
               const Run& run) {
  std::vector<Input> with_offsets;
  if (const std::optional<Input> offsets = offsets_of(options)) {
    with_offsets.assign(inputs.begin(), inputs.end());
    with_offsets.push_back(*offsets);
    inputs = with_offsets;
  }
  ops::Settings settings = settings_of(options);
  settings.positions = positions;
  return run(api::Call{ops::get_operator(id), inputs, settings, options.device});
}

constexpr bool with_positions = true;

template <class Options>
std::vector<Tensor> run(Id id, std::initializer_list<Input> inputs, const Options& options,
                        bool positions = false) {
  return with_call(id, inputs, options, positions,
                   [](const api::Call& call) { return api::run(call); });
}

template <class Options>
void run(Id id, std::initializer_list<Input> inputs, std::initializer_list<Output> outputs,
         const Options& options, bool positions = false) {
  with_call(id, inputs, options, positions,
            [&](const api::Call& call) { api::run(call, outputs); });
}

Extrema extrema(const std::vector<Tensor>& outputs) { return {outputs[0], outputs[1]}; }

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

Tensor logcumsumexp(const Input& x, const CumulativeOptions& options) {
  return run(Id::logcumsumexp, {x}, options)[0];
}

void logcumsumexp(const Input& x, const Output& y, const CumulativeOptions& options) {
  run(Id::logcumsumexp, {x}, {y}, options);
}

Tensor cummax(const Input& x, const CumulativeOptions& options) {
  return run(Id::cummax, {x}, options)[0];
}

void cummax(const Input& x, const Output& y, const CumulativeOptions& options) {
  run(Id::cummax, {x}, {y}, options);
}

Tensor cummin(const Input& x, const CumulativeOptions& options) {
  return run(Id::cummin, {x}, options)[0];
}

void cummin(const Input& x, const Output& y, const CumulativeOptions& options) {
  run(Id::cummin, {x}, {y}, options);
}

Extrema cummax_with_positions(const Input& x, const CumulativeOptions& options) {
  return extrema(run(Id::cummax, {x}, options, with_positions));
}

void cummax_with_positions(const Input& x, const Output& y, const Output& positions,
                           const CumulativeOptions& options) {
  run(Id::cummax, {x}, {y, positions}, options, with_positions);
}

Extrema cummin_with_positions(const Input& x, const CumulativeOptions& options) {
  return extrema(run(Id::cummin, {x}, options, with_positions));
}

void cummin_with_positions(const Input& x, const Output& y, const Output& positions,
                           const CumulativeOptions& options) {
  run(Id::cummin, {x}, {y, positions}, options, with_positions);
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

Tensor argmax(const Input& x, const PositionOptions& options) {
  return run(Id::argmax, {x}, options)[0];
}

void argmax(const Input& x, const Output& y, const PositionOptions& options) {
  run(Id::argmax, {x}, {y}, options);
}

Tensor argmin(const Input& x, const PositionOptions& options) {
  return run(Id::argmin, {x}, options)[0];
}

void argmin(const Input& x, const Output& y, const PositionOptions& options) {
  run(Id::argmin, {x}, {y}, options);
}

Tensor segment_reduce(const Input& x, const Input& offsets, const SegmentOptions& options) {
  return run(Id::segment_reduce, {x, offsets}, options)[0];
}

void segment_reduce(const Input& x, const Input& offsets, const Output& y,
                    const SegmentOptions& options) {
  run(Id::segment_reduce, {x, offsets}, {y}, options);
}

Extrema segment_reduce_with_positions(const Input& x, const Input& offsets,
                                      const SegmentOptions& options) {
  return extrema(run(Id::segment_reduce, {x, offsets}, options, with_positions));
}

void segment_reduce_with_positions(const Input& x, const Input& offsets, const Output& y,
                                   const Output& positions, const SegmentOptions& options) {
  run(Id::segment_reduce, {x, offsets}, {y, positions}, options, with_positions);
}

namespace experimental {

template <class Options>
std::size_t scratch_bytes(const Device& device, std::string_view op,
                          const std::vector<TensorSpec>& inputs, const Options& options) {
  const auto found = std::ranges::find(ops::operators(), op, &ops::Operator::name);
  if (found == ops::operators().end())
    fail_argument("'{}' is not the ONNX name of an operator of Upsweep", op);
  std::vector<ops::OperandSpec> specs;
  specs.reserve(inputs.size());
  for (const TensorSpec& input : inputs) specs.push_back({input.dtype, &input.shape});
  if (const std::optional<Input> offsets = offsets_of(options))
    specs.push_back({offsets->dtype(), &offsets->shape(), offsets->strides()});
  return api::scratch_bytes(device, ops::lower(*found, specs, settings_of(options)));
}

using Specs = std::vector<TensorSpec>;
template UPSWEEP_API std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                               const CumulativeOptions&);
template UPSWEEP_API std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                               const ScanOptions&);
template UPSWEEP_API std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                               const ReduceOptions&);
template UPSWEEP_API std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                               const ScatterElementsOptions&);
template UPSWEEP_API std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                               const ScatterNdOptions&);
template UPSWEEP_API std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                               const PositionOptions&);
template UPSWEEP_API std::size_t scratch_bytes(const Device&, std::string_view, const Specs&,
                                               const SegmentOptions&);

}  // namespace experimental

}  // namespace upsweep
