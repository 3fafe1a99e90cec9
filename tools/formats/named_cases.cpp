#include <algorithm>

#include "core/fail.hpp"
#include "core/types.hpp"
#include "formats/case_readers.hpp"
#include "formats/settings.hpp"
#include "formats/text.hpp"

namespace upsweep::formats {
namespace {

using Kind = Fill::Kind;

double number_or(const Json& object, std::string_view key, double fallback) {
  const auto value = object.find(key);
  return value ? value->as_double() : fallback;
}

std::int64_t integer_or(const Json& object, std::string_view key, std::int64_t fallback) {
  const auto value = object.find(key);
  return value ? value->as_integer() : fallback;
}

/// Each bound is the output's, else the case's. With one of the two stated, the other is 0.
std::optional<Tolerance> read_tolerance(const Json& output, const Json& source) {
  const auto bound = [&](std::string_view key) -> std::optional<double> {
    const auto stated = output.find(key) ? output.find(key) : source.find(key);
    if (!stated) return std::nullopt;
    const double value = stated->as_double();
    if (!(value >= 0)) fail_argument("{} is {}, but must be 0 or more", key, value);
    return value;
  };
  const std::optional<double> absolute = bound("tolerance");
  const std::optional<double> relative = bound("relTolerance");
  if (!absolute && !relative) return std::nullopt;
  return Tolerance{absolute.value_or(0), relative.value_or(0)};
}

/// What random indices stay below by default, and where offsets end, so that they are valid.
std::int64_t index_limit(const Case& c) {
  const Shape& data = c.inputs.back().shape;
  const auto rank = static_cast<std::int64_t>(data.rank());
  const std::int64_t axis = c.settings.axis;
  if (axis < -rank || axis >= rank) return 1;
  if (c.op->form == ops::Form::scatter_nd) return *std::ranges::min_element(data);
  return data[(axis + rank) % rank];
}

class Reader {
 public:
  Reader(const Json& root, Purpose purpose) : root_(root), purpose_(purpose) {}

  /// `c` has its operator.
  void read(const Json& source, Case& c) const {
    source.check_spelling({"name", "op", "attrs", "args", "inputs", "outputs", "tolerance",
                           "relTolerance", "in_place", "vars"});
    read_settings(source, c);
    c.in_place = integer_or(source, "in_place", 0) != 0;
    const Json inputs = ports(source, "inputs", "input", c.op->inputs);
    for (const ops::Port& port : c.op->inputs) {
      if (port.optional && !inputs.find(port.name)) continue;
      const Json input = within("inputs", [&] { return inputs.at(port.name); });
      c.inputs.push_back(within(port.name, [&] { return read_input(input, port, c); }));
    }
    c.outputs.resize(c.op->outputs_for(c.settings).size());
    if (purpose_ == Purpose::bench) return;
    const Json outputs = ports(source, "outputs", "output", c.op->outputs_for(c.settings));
    for (std::size_t i = 0; i < c.outputs.size(); ++i) {
      const auto output = outputs.find(c.op->outputs[i].name);
      if (!output) continue;
      c.outputs[i] = within(c.op->outputs[i].name, [&] { return read_output(*output, source); });
    }
  }

 private:
  static Json ports(const Json& source, std::string_view key, std::string_view what,
                    std::span<const ops::Port> known) {
    const Json section = source.at(key);
    for (const Json& member : section.members()) choose(what, member.key(), port_names(known));
    return section;
  }

  static void read_settings(const Json& source, Case& c) {
    // If these were ignored like other unknown keys, the case would run with other settings.
    std::vector<std::string_view> misplaced(c.op->settings.begin(), c.op->settings.end());
    misplaced.insert(misplaced.end(), {"attributes", "settings"});
    for (const std::string_view key : misplaced) {
      if (source.find(key)) fail_argument("found '{}'; settings go in 'attrs'", key);
    }
    for (const std::string_view key : {"attrs", "args"}) {
      const auto section = source.find(key);
      if (!section) continue;
      for (const Json& setting : section->members()) {
        if (!section->find(setting.key())) continue;
        apply_setting(*c.op, setting.key(), setting.as_argument(), c.settings);
      }
    }
  }

  static TensorSpec read_type_and_shape(const Json& tensor) {
    tensor.check_spelling({"dtype", "shape", "data", "tolerance", "relTolerance", "dist", "seed",
                           "scale", "offset", "min", "max", "value", "strides"});
    if (tensor.find("values")) fail_argument("found 'values'; they go in 'data'");
    return {find_dtype(tensor.at("dtype").as_string()), read_shape(tensor.at("shape"))};
  }

  TensorSpec read_input(const Json& tensor, const ops::Port& port, const Case& c) const {
    TensorSpec spec = read_type_and_shape(tensor);
    if (const auto strides = tensor.find("strides")) {
      for (const Json& stride : strides->items()) spec.strides.push_back(stride.as_integer());
      spec.strides = detail::checked_strides(spec.shape, spec.strides);
    }
    const std::size_t k = c.inputs.size();
    if (const auto data = tensor.find("data")) {
      spec.fill = read_data(*data);
    } else if (purpose_ == Purpose::bench || tensor.find("dist")) {
      const std::int64_t max = spec.dtype == DType::boolean ? 2 : 100;
      const Kind usual = port.name == "offsets" ? Kind::uniform_offsets
                         : is_float(spec.dtype) ? Kind::uniform
                                                : Kind::randint;
      spec.fill =
          read_distribution(tensor, usual, port.role == ops::Role::indices ? index_limit(c) : max);
      spec.fill.axis = spec.fill.kind == Kind::permutation ? c.settings.axis : 0;
      spec.fill.seed = integer_or(tensor, "seed", static_cast<std::int64_t>(k));
    } else {
      spec.fill = {
          .kind = Kind::wave, .sin_step = 0.17 + 0.04 * static_cast<double>(k), .cos_step = 0.29};
    }
    return spec;
  }

  Expectation read_output(const Json& tensor, const Json& source) const {
    Expectation expected{read_type_and_shape(tensor)};
    if (const auto data = tensor.find("data")) {
      expected.tensor.fill = read_data(*data);
      expected.has_data = true;
    }
    expected.tolerance = read_tolerance(tensor, source);
    return expected;
  }

  std::vector<Number> read_values(const Json& values) const {
    if (!values.is_object()) return read_numbers(values);
    constexpr std::string_view prefix = "#/fixtureArrays/";
    const std::string target = values.at("$ref").as_string();
    if (const auto arrays = root_.find("fixtureArrays"); arrays && target.starts_with(prefix)) {
      for (const Json& array : arrays->members()) {
        if (array.key() == std::string_view(target).substr(prefix.size()))
          return read_numbers(array);
      }
    }
    fail_argument("$ref {} names no array under {}", in_quotes(target), prefix);
  }

  Fill read_data(const Json& data) const {
    if (data.is_list()) return {.values = read_numbers(data)};
    data.check_spelling(
        {"kind", "values", "value", "start", "end", "offset", "scale", "sinStep", "cosStep"});
    constexpr std::string_view kinds[] = {"values", "constant", "cycle", "linspace", "fillFloat32"};
    const std::string_view kind = kinds[choose("kind", data.at("kind").as_string(), kinds)];
    if (kind == "values") return {.values = read_values(data.at("values"))};
    if (kind == "constant") return {.kind = Kind::cycle, .values = {data.at("value").as_number()}};
    if (kind == "cycle") return {.kind = Kind::cycle, .values = read_values(data.at("values"))};
    if (kind == "linspace") {
      return {.kind = Kind::linspace,
              .start = data.at("start").as_double(),
              .end = data.at("end").as_double()};
    }
    return {.kind = Kind::wave,
            .offset = number_or(data, "offset", 0),
            .scale = number_or(data, "scale", 1),
            .sin_step = number_or(data, "sinStep", 0),
            .cos_step = number_or(data, "cosStep", 0)};
  }

  static Fill read_distribution(const Json& tensor, Kind usual, std::int64_t default_max) {
    constexpr std::string_view names[] = {
        "uniform",        "normal",          "randint",   "sign",       "permutation",
        "randintRows",    "zipfRows",        "hotRows",   "sortedRows", "constant",
        "uniformOffsets", "powerLawOffsets", "hotOffsets"};
    constexpr Kind kinds[] = {Kind::uniform,    Kind::normal,          Kind::randint,
                              Kind::sign,       Kind::permutation,     Kind::randint_rows,
                              Kind::zipf_rows,  Kind::hot_rows,        Kind::sorted_rows,
                              Kind::cycle,      Kind::uniform_offsets, Kind::power_law_offsets,
                              Kind::hot_offsets};
    Fill fill{.kind = usual,
              .offset = number_or(tensor, "offset", 0),
              .scale = number_or(tensor, "scale", 1),
              .min = integer_or(tensor, "min", 0),
              .max = integer_or(tensor, "max", default_max)};
    if (const auto dist = tensor.find("dist"))
      fill.kind = kinds[choose("dist", dist->as_string(), names)];
    if (fill.kind == Kind::cycle) fill.values = {tensor.at("value").as_number()};
    return fill;
  }

  Json root_;
  Purpose purpose_;
};

bool names_operator(const Json& source) {
  return source.is_object() && std::ranges::any_of(source.members(), [](const Json& member) {
           return folded(member.key()) == "op";
         });
}

}  // namespace

CaseFile read_named_cases(const Json& root, std::string_view path, const ReadOptions& options) {
  root.check_spelling({"op", "cases", "fixtureArrays"});
  const std::vector<Json> sources = root.at("cases").items();
  const auto stated = root.find("op");
  const ops::Operator* shared = stated ? &find_operator(stated->as_string()) : options.op;

  CaseFile file;
  std::vector<Json> unnamed;
  for (const Json& source : sources) {
    if (!names_operator(source)) unnamed.push_back(source);
  }
  const bool some_name_theirs = unnamed.size() < sources.size();
  if (shared == nullptr && !unnamed.empty()) {
    try {
      shared = file.inferred = &infer_operator(unnamed, path);
    } catch (const Error&) {
      if (!some_name_theirs) throw;
    }
  }

  const Reader reader(root, options.purpose);
  for (const Json& source : sources) {
    file.cases.push_back(read_case(source, file.cases.size(), [&](Case& c) {
      const bool own = shared == nullptr || source.find("op");
      c.op = own ? &find_operator(source.at("op").as_string()) : shared;
      reader.read(source, c);
    }));
  }
  return file;
}

}  // namespace upsweep::formats
