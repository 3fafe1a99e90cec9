#include <fmt/ranges.h>

#include "cli/calls.hpp"
#include "cli/console.hpp"
#include "cli/devices.hpp"
#include "core/fail.hpp"
#include "formats/literal.hpp"
#include "formats/machine.hpp"
#include "formats/npy.hpp"
#include "formats/output_file.hpp"
#include "formats/print.hpp"
#include "formats/settings.hpp"
#include "formats/text.hpp"

namespace upsweep::cli {
namespace {

using formats::Array;
using formats::Literal;
using Source = std::variant<Literal, Array>;

void expect_count(const ops::Operator& op, std::string_view what, std::span<const ops::Port> ports,
                  std::size_t given) {
  if (given == ports.size()) return;
  fail_argument("{}: takes {} {}{} ({}), but got {}", op.name, ports.size(), what,
                ports.size() == 1 ? "" : "s", fmt::join(formats::port_names(ports), ", "), given);
}

/// All inputs but indices have one type: that of --dtype, or of a file, or one that suits every
/// literal.
DType shared_type(const formats::Case& c, std::span<const Source> sources, std::string_view dtype) {
  const ops::Operator& op = *c.op;
  std::optional<DType> type;
  if (!dtype.empty()) type = formats::find_dtype(dtype);
  bool decimals = !ops::accepts(op, ops::rule_of(op, c.settings), DType::int64);
  bool integers = false;
  bool bools = false;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (op.inputs[i].role == ops::Role::indices) continue;
    if (const auto* literal = std::get_if<Literal>(&sources[i])) {
      decimals = decimals || literal->natural_type == DType::float32;
      integers = integers || literal->natural_type == DType::int64;
      bools = bools || !literal->values.empty();
      continue;
    }
    const DType stored = std::get<Array>(sources[i]).dtype();
    if (!dtype.empty() && stored != type) {
      fail_argument("{} is a file of {}, which --dtype does not convert: it is for literals",
                    op.inputs[i].name, name_of(stored));
    }
    type = type.value_or(stored);
  }
  if (type) return *type;
  return decimals || !bools ? DType::float32 : integers ? DType::int64 : DType::boolean;
}

Arrays read_inputs(const formats::Case& c, const RunArguments& arguments) {
  const ops::Operator& op = *c.op;
  std::vector<Source> sources;
  for (std::size_t i = 0; i < arguments.inputs.size(); ++i) {
    const std::string& text = arguments.inputs[i];
    if (formats::is_literal(text)) {
      sources.emplace_back(
          formats::within(op.inputs[i].name, [&] { return formats::parse_literal(text); }));
    } else {
      sources.emplace_back(formats::read_npy(text));
    }
  }
  const DType type = shared_type(c, sources, arguments.op.dtype);
  Arrays inputs;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto* literal = std::get_if<Literal>(&sources[i]);
    const DType wanted = op.inputs[i].role == ops::Role::indices ? DType::int64 : type;
    inputs.push_back(formats::within(op.inputs[i].name, [&] {
      return literal != nullptr ? literal->to_array(wanted) : std::get<Array>(sources[i]);
    }));
  }
  return inputs;
}

void save(const Arrays& outputs, const std::vector<std::string>& paths) {
  std::vector<std::string> headers(outputs.size());
  std::vector<formats::OutputFile> files;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const TensorView view = outputs[i].view();
    headers[i] = formats::npy_header(view.dtype(), view.shape());
    files.push_back(
        {paths[i], {headers[i], {static_cast<const char*>(view.data()), view.byte_size()}}});
  }
  formats::write_whole(files);
}

void print(const Arrays& outputs, const ops::Operator& op) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs.size() > 1) say(fmt::format("{}:", op.outputs[i].name));
    say_lines(formats::numpy_text(outputs[i].view()));
  }
}

}  // namespace

Status run(const RunArguments& arguments, const DeviceArguments& where) {
  formats::Case c = case_of(arguments.op);
  const Backend backend = chosen_backend(where).value_or(Backend::cpu);
  const bool saving = !arguments.outputs.empty();
  if (arguments.inputs.size() != c.op->inputs.size())
    expect_count(*c.op, "input", c.op->inputs.first(c.op->required_inputs()),
                 arguments.inputs.size());
  if (saving)
    expect_count(*c.op, "-o output", c.op->outputs_for(c.settings), arguments.outputs.size());
  for (const std::string& path : arguments.outputs) formats::check_writable(path);

  const Arrays inputs = read_inputs(c, arguments);
  for (const Array& input : inputs) c.inputs.push_back({input.dtype(), input.shape()});
  const ops::Lowered lowered = c.lower();
  if (saving && lowered.output_type == DType::bfloat16) {
    fail_argument("a .npy file cannot hold bfloat16; print the result, or ask for float32");
  }
  double bytes = 0;
  for (const ops::OperandSize& size : ops::operand_sizes(lowered.problem).items) {
    bytes += static_cast<double>(size.bytes());
  }
  formats::check_memory(bytes, c.op->name);

  const Arrays outputs = empty_outputs(c);
  run_into(open_device(backend, where), c, inputs, outputs);
  if (saving) {
    save(outputs, arguments.outputs);
  } else {
    print(outputs, *c.op);
  }
  return Status::success;
}

}  // namespace upsweep::cli
