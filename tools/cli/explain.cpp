#include <algorithm>

#include "api/inspect.hpp"
#include "cli/calls.hpp"
#include "cli/console.hpp"
#include "cli/devices.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "formats/settings.hpp"

namespace upsweep::cli {
namespace {

using ops::Role;

Shape parse_shape(std::string_view flag, std::string text) {
  std::ranges::replace(text, 'x', ',');
  return Shape(formats::parse_integers(flag, text));
}

// These leave a bad axis or tuple size for the operator's own check to name.

Shape state_shape(const Shape& steps, std::int64_t axis, std::optional<std::int64_t> segments) {
  const auto rank = static_cast<std::int64_t>(steps.rank());
  ShapeBuilder state;
  for (std::int64_t d = 0; d < rank; ++d) {
    if (d != axis && d - rank != axis) {
      state.push(steps[d]);
    } else if (segments) {
      state.push(*segments);
    }
  }
  return state.shape();
}

Shape slices_shape(const Shape& data, const Shape& indices) {
  if (indices.rank() == 0) return {};
  ShapeBuilder updates;
  for (std::size_t d = 0; d + 1 < indices.rank(); ++d) updates.push(indices[d]);
  for (std::size_t d = indices[indices.rank() - 1]; d < data.rank(); ++d) updates.push(data[d]);
  return updates.shape();
}

void add_inputs(const ExplainArguments& arguments, formats::Case& c) {
  const std::string& dtype = arguments.op.dtype;
  const DType type = dtype.empty() ? DType::float32 : formats::find_dtype(dtype);
  const Shape shape = parse_shape("--shape", arguments.shape);
  const bool tuples = c.op->form == ops::Form::scatter_nd;
  Shape indices = tuples ? Shape{shape[0], 1} : shape;
  if (!arguments.indices_shape.empty()) {
    if (!tuples && c.op->form != ops::Form::scatter_elements) {
      fail_argument("{}: has no indices, so no --indices-shape", c.op->name);
    }
    indices = parse_shape("--indices-shape", arguments.indices_shape);
  }
  const bool takes_offsets = c.op->inputs.back().name == "offsets";
  if (arguments.segments && !takes_offsets)
    fail_argument("{}: has no offsets, so no --segments", c.op->name);
  if (takes_offsets) indices = {arguments.segments.value_or(1) + 1};
  for (const ops::Port& port : c.op->inputs) {
    if (port.optional && !arguments.segments) continue;
    formats::TensorSpec& input = c.inputs.emplace_back(formats::TensorSpec{type, shape});
    if (port.role == Role::initial_state)
      input.shape = state_shape(shape, c.settings.axis, arguments.segments);
    if (port.role == Role::input && !arguments.strides.empty())
      input.strides =
          detail::checked_strides(shape, formats::parse_integers("--strides", arguments.strides));
    if (port.role == Role::indices) input = {formats::find_dtype(arguments.indices_dtype), indices};
    if (port.role == Role::updates) input.shape = tuples ? slices_shape(shape, indices) : indices;
  }
}

}  // namespace

Status explain(const ExplainArguments& arguments, const DeviceArguments& where) {
  formats::Case c = case_of(arguments.op);
  add_inputs(arguments, c);
  c.keeps_layout = true;
  const ops::Lowered lowered = c.lower();
  const Backend backend =
      chosen_backend(where).value_or(UPSWEEP_WEBGPU ? Backend::webgpu : Backend::cpu);
  if (arguments.wgsl && backend != Backend::webgpu) fail_argument("--wgsl needs --backend webgpu");
  const Device device = open_device(backend, where);
  const std::string explanation = api::explain(device, lowered, arguments.wgsl);

  say(fmt::format("{} on {}", c.op->name, device.name()));
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    say(fmt::format("{}: {} {}", c.op->inputs[i].name, name_of(c.inputs[i].dtype),
                    to_string(c.inputs[i].shape)));
  }
  say_lines(explanation);
  return Status::success;
}

}  // namespace upsweep::cli
