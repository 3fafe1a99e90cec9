#include "core/fail.hpp"
#include "formats/case_readers.hpp"
#include "formats/settings.hpp"
#include "formats/text.hpp"

namespace upsweep::formats {
namespace {

TensorSpec read_tensor(const Json& tensor) {
  return {find_dtype(tensor.at("type").as_string()),
          read_shape(tensor.at("dims")),
          {.values = read_numbers(tensor.at("data"))}};
}

/// The setting that ONNX passes as a second input, or "".
std::string_view setting_input(const ops::Operator& op) {
  if (op.form == ops::Form::cumulative) return ops::name_of(&ops::Settings::axis);
  return op.form == ops::Form::reduce ? ops::name_of(&ops::Settings::axes) : "";
}

void read_inputs(const std::vector<Json>& inputs, Case& c) {
  const std::size_t ports = c.op->required_inputs();
  const std::string_view setting = setting_input(*c.op);
  if (inputs.size() < ports || inputs.size() > ports + (setting.empty() ? 0 : 1)) {
    fail_argument("{} takes {} input(s){}{}, but the case has {}", c.op->name, ports,
                  setting.empty() ? "" : " and its ", setting, inputs.size());
  }
  for (std::size_t i = 0; i < ports; ++i) {
    c.inputs.push_back(within(c.op->inputs[i].name, [&] { return read_tensor(inputs[i]); }));
  }
  if (const auto data = inputs.size() > ports ? inputs.back().find("data") : std::nullopt) {
    apply_setting(*c.op, setting, data->as_argument(), c.settings);
  }
}

void read_outputs(const std::vector<Json>& outputs, Case& c) {
  if (outputs.size() != c.outputs.size()) {
    fail_argument("{} has {} output(s), but the case has {}", c.op->name, c.outputs.size(),
                  outputs.size());
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].find("data")) continue;
    c.outputs[i] = {within(c.op->outputs[i].name, [&] { return read_tensor(outputs[i]); }), true};
  }
}

void read_member(const Json& group, const Json& source, const ReadOptions& options, Case& c) {
  if (const auto name = group.find("name"); name && !c.name.starts_with(name->as_string())) {
    c.name = name->as_string() + ": " + c.name;
  }
  group.check_spelling({"name", "operator", "attributes", "opset", "cases"});
  const bool stated = options.op == nullptr || group.find("operator");
  c.op = stated ? &find_operator(group.at("operator").as_string()) : options.op;
  if (const auto attributes = group.find("attributes")) {
    for (const Json& attribute : attributes->items()) {
      apply_setting(*c.op, attribute.at("name").as_string(), attribute.at("data").as_argument(),
                    c.settings);
    }
  }
  read_inputs(source.at("inputs").items(), c);
  c.outputs.resize(c.op->outputs_for(c.settings).size());
  if (options.purpose == Purpose::test) read_outputs(source.at("outputs").items(), c);
}

}  // namespace

CaseFile read_grouped_cases(const Json& root, const ReadOptions& options) {
  CaseFile file;
  for (const Json& group : root.items()) {
    std::vector<Json> sources;
    Case whole =
        read_case(group, file.cases.size(), [&](Case&) { sources = group.at("cases").items(); });
    if (!whole.fault.empty()) file.cases.push_back(std::move(whole));
    for (const Json& source : sources) {
      file.cases.push_back(read_case(source, file.cases.size(),
                                     [&](Case& c) { read_member(group, source, options, c); }));
    }
  }
  return file;
}

}  // namespace upsweep::formats
