// The module in the npm package: the operators' checks and the planner. src/planner.ts has its
// calls' types.

#include "backend/webgpu/plan/planner.hpp"

#include <bit>

#include "call_plan.hpp"
#include "core/fail.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "exchange.hpp"
#include "formats/number.hpp"
#include "formats/settings.hpp"
#include "formats/text.hpp"
#include "ops/lower.hpp"

namespace upsweep::web {
namespace {

/// Only the shaders that the device lacks are rendered, so they are asked for afterwards.
plan::Plan last_plan;

std::string text_at(const Json& object, const char* key) { return object.at(key); }

Shape shape_of(const Json& tensor) {
  return Shape(tensor.at("shape").get<std::vector<std::int64_t>>());
}

Strides strides_of(const Json& tensor, const Shape& shape) {
  return detail::checked_strides(shape, tensor.value("strides", Strides()));
}

plan::Target target_of(const Json& request) {
  const Json& device = request.at("target");
  plan::Target target{.limits = {.binding_bytes = device.at("bindingBytes"),
                                 .workgroup_bytes = device.at("workgroupBytes"),
                                 .workgroup_threads = device.at("workgroupThreads"),
                                 .grid_width = device.at("gridWidth")}};
  if (device.contains("probed")) target.arithmetic = plan::read_probe(device.at("probed"));
  const Json tuning = device.value("tuning", Json::object());
  for (const auto& item : tuning.items()) target.set(item.key(), item.value().get<std::string>());
  return target;
}

ops::Lowered lower(const ops::Operator& op, const Json& request) {
  ops::Settings settings;
  for (const auto& item : request.at("settings").items()) {
    formats::apply_setting(op, item.key(), item.value().get<std::string>(), settings);
  }
  const Json& inputs = request.at("inputs");
  std::vector<Shape> shapes(inputs.size());
  std::vector<Strides> strides(inputs.size());
  std::vector<ops::OperandSpec> specs(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    shapes[i] = shape_of(inputs[i]);
    strides[i] = strides_of(inputs[i], shapes[i]);
    specs[i] = {formats::find_dtype(text_at(inputs[i], "dtype")), &shapes[i], strides[i]};
  }
  return ops::lower_row_major(op, specs, settings);
}

Json buffer_json(const plan::Buffer& buffer) {
  constexpr std::array kinds = {"operand", "scratch", "status"};
  return {{"kind", kinds[static_cast<std::size_t>(buffer.kind)]},
          {"id", buffer.id},
          {"chunk", buffer.chunk}};
}

Json dispatch_json(const plan::Dispatch& dispatch) {
  Json bindings = Json::array();
  for (const plan::Binding& binding : dispatch.bindings) {
    bindings.push_back({{"buffer", buffer_json(binding.buffer)}, {"writable", binding.writable}});
  }
  Json json = {{"kernel", dispatch.shader.files.front()},
               {"key", dispatch.shader.key()},
               {"params", dispatch.params},
               {"bindings", bindings},
               {"grid", dispatch.grid}};
  if (dispatch.indirect) {
    json["indirect"] = {{"buffer", buffer_json(dispatch.indirect->buffer)},
                        {"offset", dispatch.indirect->offset}};
  }
  return json;
}

Json keep(plan::Plan made) {
  last_plan = std::move(made);
  Json json = {{"variant", last_plan.variant},
               {"statusBytes", last_plan.has_status ? sizeof(plan::Status) : 0},
               {"scratch", Json::array()},
               {"dispatches", Json::array()}};
  for (const plan::Scratch& scratch : last_plan.scratch) json["scratch"].push_back(scratch.bytes);
  for (const plan::Dispatch& dispatch : last_plan.dispatches) {
    json["dispatches"].push_back(dispatch_json(dispatch));
  }
  return json;
}

Json plan_call(const ops::Operator& op, const Json& request) {
  const ops::Lowered lowered = lower(op, request);
  Json json = keep(formats::within(op.name, [&] {
    // An empty or broadcast input can ask for any size, and a plan grows with its tensors.
    for (const ops::OperandSize& size : ops::operand_sizes(lowered.problem).items) {
      if (size.bytes() > 256 * GiB)
        fail(ErrorCode::out_of_memory, "no GPU has room for {} bytes", size.bytes());
    }
    return plan_of_call(lowered, request.value("inPlace", false), target_of(request));
  }));
  for (const ops::Port& port : lowered.outputs) {
    json["outputs"].push_back(tensor_json(lowered.type_of(port), lowered.shape_of(port)));
  }
  return json;
}

/// Throws the error that the status of a call with a bad index or offset stands for.
[[noreturn]] void raise_status(const ops::Operator& op, const Json& request) {
  using Words = std::array<std::uint32_t, sizeof(plan::Status) / 4>;
  const auto status = std::bit_cast<plan::Status>(request.at("status").get<Words>());
  const ops::Problem problem = lower(op, request).problem;
  const DType index_type = ops::operand_sizes(problem)[ops::Role::indices].type;
  const std::int64_t chunk = target_of(request).chunk_bytes() / bytes_of(index_type);
  ops::fail_index(problem, status.chunk * chunk + status.position, status.value);
}

Json check_tensor(const Json& request) {
  const Shape shape = shape_of(request);
  const Strides strides = strides_of(request, shape);
  const std::int64_t needed = extent_in_memory(shape, strides);
  const std::int64_t count = request.value("count", needed);
  if (request.contains("strides") ? count < needed : count != needed) {
    fail_argument("shape {} {}needs {} elements, but {} were given", to_string(shape),
                  strides.empty() ? "" : "with those strides ", needed, count);
  }
  return tensor_json(formats::find_dtype(text_at(request, "dtype")), shape, strides);
}

/// The bytes of a number as an element of that type.
Json encode_number(const Json& request) {
  const formats::Array element(formats::find_dtype(text_at(request, "dtype")), {});
  const std::string text = text_at(request, "number");
  const std::optional<formats::Number> number = formats::parse_number(text);
  if (!number) fail_argument("{} is beyond the range of every type", text);
  element.set(0, *number);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(element.bytes());
  return std::vector(bytes, bytes + size_of(element.dtype()));
}

Json ports_json(std::span<const ops::Port> ports) {
  Json json = Json::array();
  for (const ops::Port& port : ports)
    json.push_back({{"name", port.name}, {"role", port.role}, {"optional", port.optional}});
  return json;
}

Json tables() {
  Json json = {{"granule", plan::buffer_granule},
               {"inputRole", ops::Role::input},
               {"outputRole", ops::Role::output}};
  for (const ops::Operator& op : ops::operators()) {
    std::vector<std::string_view> reductions;
    for (const Reduction reduction : ops::reductions_of(op))
      reductions.push_back(ops::name_of(reduction));
    json["operators"][op.name] = {
        {"reductions", reductions},
        {"inputs", ports_json(op.inputs)},
        {"outputs", ports_json(op.outputs)},
        {"settings", std::vector(op.settings.begin(), op.settings.end())}};
  }
  for (const DType type : all_dtypes) json["dtypes"].push_back(name_of(type));
  return json;
}

}  // namespace

Json answer(std::string_view call, const Json& request, std::string_view /*bytes*/) {
  if (call == "tables") return tables();
  if (call == "checkTensor") return check_tensor(request);
  if (call == "encodeNumber") return encode_number(request);
  if (call == "chunkBytes") return target_of(request).chunk_bytes();
  if (call == "planProbe") return keep(plan::plan_probe(target_of(request)));
  if (call == "planCopy") return keep(plan::plan_copy(request.at("bytes"), target_of(request)));
  if (call == "render") {
    return plan::render(last_plan.dispatches.at(request.at("dispatch")).shader);
  }
  const ops::Operator& op = formats::find_operator(text_at(request, "op"));
  if (call == "planCall") return plan_call(op, request);
  if (call == "variants") return plan::variant_names(lower(op, request).problem);
  if (call == "raiseStatus") raise_status(op, request);
  fail(ErrorCode::internal, "the planner has no call named {}", call);
}

}  // namespace upsweep::web
