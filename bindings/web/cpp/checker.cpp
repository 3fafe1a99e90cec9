// The page's module: the command's case readers and its reference. page/checker.ts has its calls'
// types.

#include <deque>
#include <memory>

#include "core/fail.hpp"
#include "exchange.hpp"
#include "formats/checks.hpp"
#include "formats/settings.hpp"
#include "formats/text.hpp"
#include "ops/settings.hpp"

namespace upsweep::web {
namespace {

using formats::Arrays;
using formats::printable;

/// A case's tensors. JavaScript reads the inputs where they lie, and fills the outputs.
struct Prepared {
  explicit Prepared(const formats::Case& c) : source(c), trial(c), outputs(empty_outputs(c)) {
    poison(outputs);
  }

  const formats::Case& source;
  formats::Trial trial;
  Arrays outputs;
};

std::deque<formats::Case> cases;
std::unique_ptr<Prepared> prepared;

Json read(const Json& request, std::string_view bytes) {
  const std::string op = request.at("op");
  const formats::ReadOptions options{
      request.at("workloads") ? formats::Purpose::bench : formats::Purpose::test,
      op.empty() ? nullptr : &formats::find_operator(op)};
  formats::CaseFile file = parse_cases(bytes, request.at("path").get<std::string>(), options);
  Json json = {{"cases", Json::array()}};
  if (file.inferred != nullptr) json["inferred"] = file.inferred->name;
  for (formats::Case& c : file.cases) {
    json["cases"].push_back(
        {{"id", cases.size()}, {"name", printable(c.name)}, {"fault", printable(c.fault)}});
    cases.push_back(std::move(c));
  }
  return json;
}

/// The case's settings, as the package takes them.
Json options_json(const formats::Case& c) {
  ops::Settings settings = c.settings;
  settings.output_dtype = c.lower().output_type;  // A stated output may have picked it.
  Json options = Json::object();
  for (const std::string_view name : c.op->settings) {
    const auto add = [&]<class T>(T ops::Settings::* field) {
      const T& value = settings.*field;
      if constexpr (std::is_enum_v<T>) {
        options[name] = ops::name_of(value);
      } else if constexpr (std::is_same_v<T, std::optional<DType>>) {
        if (value) options[name] = name_of(*value);
      } else {
        options[name] = value;
      }
    };
    std::visit(add, ops::find_setting(name)->field);
  }
  return options;
}

Json arrays_json(const Arrays& arrays) {
  Json json = Json::array();
  for (const formats::Array& array : arrays) {
    json.push_back(tensor_json(array.dtype(), array.shape(), array.view().strides()));
    json.back()["address"] = reinterpret_cast<std::uintptr_t>(array.bytes());
  }
  return json;
}

Json prepare(const formats::Case& c) {
  prepared.reset();  // Two large cases might not fit at once.
  prepared = std::make_unique<Prepared>(c);
  return {{"op", c.op->name},
          {"options", options_json(c)},
          {"inPlace", c.in_place},
          {"bytesMoved", formats::bytes_moved(c.lower(), c.in_place)},
          {"inputs", arrays_json(prepared->trial.inputs())},
          {"outputs", arrays_json(prepared->outputs)}};
}

Json dispatch(std::string_view call, const Json& request, std::string_view bytes) {
  if (call == "read") return read(request, bytes);
  if (call == "prepare") return prepare(cases.at(request.at("id")));
  if (call == "caseFault" && prepared) return prepared->trial.fault_in(prepared->outputs);
  if (call == "workloadFault" && prepared) {
    return workload_fault(prepared->source, prepared->trial.inputs(), prepared->outputs);
  }
  fail(ErrorCode::internal, "the checker cannot answer {}", call);
}

}  // namespace

Json answer(std::string_view call, const Json& request, std::string_view bytes) {
  try {
    return dispatch(call, request, bytes);
  } catch (const Error& error) {
    throw Error(error.code(), printable(error.what()));  // It may quote the file.
  }
}

}  // namespace upsweep::web
