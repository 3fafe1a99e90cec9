#include "torch_parameters.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>

namespace upsweep::python {
namespace {

using ops::Aggregation;
using ops::Role;

// One overload for each type of setting. Each says whether it was given its exact type.

bool read(bool& field, nb::handle value) { return nb::try_cast(value, field, false); }

bool read(std::int64_t& field, nb::handle value) {
  return PyLong_CheckExact(value.ptr()) && nb::try_cast(value, field, false);
}

bool read(std::vector<std::int64_t>& field, nb::handle value) {
  if (!PyList_CheckExact(value.ptr())) return false;
  for (const nb::handle item : nb::borrow<nb::list>(value)) {
    if (!read(field.emplace_back(), item)) return false;
  }
  return true;
}

bool read(Reduction& field, nb::handle value) {
  std::string_view name;
  if (!nb::try_cast(value, name, false)) return false;
  const auto found = std::ranges::find(ops::reduction_names, name);
  field = static_cast<Reduction>(found - ops::reduction_names.begin());
  return found != ops::reduction_names.end();
}

bool read(std::optional<DType>& field, nb::handle value) {
  for (const DType type : all_dtypes) {
    if (value.is(known_torch()->dtypes[static_cast<std::size_t>(type)])) field = type;
  }
  return field.has_value() || value.is_none();
}

bool read(std::optional<double>& field, nb::handle value) {
  double number = 0;
  if (is_number(value) && nb::try_cast(value, number)) field = number;
  return field.has_value() || value.is_none();
}

bool read(Order& /*field*/, nb::handle /*value*/) { return false; }

bool read_aggregation(ops::Settings& settings, nb::handle value) {
  constexpr std::pair<std::string_view, Aggregation> of_sums[] = {
      {"softmax", Aggregation::softmax},
      {"log_softmax", Aggregation::log_softmax},
      {"logsumexp", Aggregation::log_sum_exp},
      {"std", Aggregation::deviation},
      {"sample_std", Aggregation::sample_deviation}};
  std::string_view name;
  if (!nb::try_cast(value, name, false)) return false;
  for (const auto& [own, aggregation] : of_sums) {
    if (name != own) continue;
    settings.reduction = Reduction::add;
    settings.aggregation = aggregation;
    return true;
  }
  settings.aggregation =
      name == "min" || name == "max" ? Aggregation::extremum : Aggregation::reduction;
  return read(settings.reduction, value) && settings.reduction != Reduction::none;
}

bool read_one(const Parameter& parameter, nb::handle value, Arguments& all) {
  nb::handle& input = all.inputs[parameter.role];
  switch (parameter.kind) {
    case Parameter::Kind::tensor:
      if (!value.is_none()) input = value;
      return true;
    case Parameter::Kind::number:
      if (input.is_valid()) return true;
      input = value;
      all.numbers[parameter.role] = true;
      return is_number(value);
    case Parameter::Kind::setting:
      return std::visit([&](auto field) { return read(all.settings.*field, value); },
                        parameter.field);
    case Parameter::Kind::allows_margins: return read(all.context.allows_margins, value);
    case Parameter::Kind::include_self:
      all.context.excludes_data = value.is(Py_False);
      return PyBool_Check(value.ptr());
    case Parameter::Kind::alpha: {
      const bool is_read = !value.is_none() && read(all.context.factor, value);
      if (all.context.factor == 1) all.context.factor.reset();
      return is_read;
    }
    case Parameter::Kind::initial: return read(all.context.initial, value);
    case Parameter::Kind::extent: return read(all.form.extent.emplace(), value);
    case Parameter::Kind::aggregation:
      all.context.allows_margins = true;  // As torch_scatter's offsets do.
      return read_aggregation(all.settings, value);
  }
  return false;
}

/// The kinds that are neither an input nor in the table of settings.
constexpr std::pair<std::string_view, Parameter::Kind> own_parameters[] = {
    {"allows_margins", Parameter::Kind::allows_margins},
    {"include_self", Parameter::Kind::include_self},
    {"alpha", Parameter::Kind::alpha},
    {"initial", Parameter::Kind::initial},
    {"extent", Parameter::Kind::extent},
    {"aggregation", Parameter::Kind::aggregation}};

}  // namespace

void Arguments::keep_precision() {
  if (!numbers[Role::coefficient]) return;
  read(context.factor, inputs[Role::coefficient]);
  read(context.initial, inputs[Role::initial_state]);
}

Parameters::Parameters(const ops::Operator& op, std::span<const std::string_view> names,
                       ops::Settings settings)
    : op_(op), settings_(std::move(settings)) {
  for (const std::string_view name : names) add(name);
}

void Parameters::add(std::string_view name) {
  using enum Parameter::Kind;
  const auto input = [&](Parameter::Kind kind, std::string_view port_name) {
    const auto port = std::ranges::find(op_.inputs, port_name, &ops::Port::name);
    if (port == op_.inputs.end()) throw nb::value_error("the operator has no such input");
    parameters_.push_back({kind, port->role});
  };
  const auto* own = std::ranges::find(own_parameters, name, [](auto& p) { return p.first; });
  if (const ops::Setting* found = ops::find_setting(name)) {
    parameters_.push_back({.kind = setting, .field = found->field});
    has_dtype_ = has_dtype_ || name == ops::name_of(&ops::Settings::output_dtype);
  } else if (name == "by_lengths") {
    parameters_.push_back({.kind = setting, .field = &ops::Settings::by_lengths});
  } else if (own != std::end(own_parameters)) {
    parameters_.push_back({own->second});
  } else if (name == "index_vector") {
    form_.has_index_vector = true;
    input(tensor, "indices");
  } else if (name == "broadcast_indices") {
    form_.broadcasts_indices = true;
    input(tensor, "indices");
  } else if (name.ends_with("_number")) {
    input(number, name.substr(0, name.rfind('_')));
  } else {
    input(tensor, name);
  }
}

std::optional<Arguments> Parameters::read(const nb::tuple& given) const {
  if (given.size() != parameters_.size()) return std::nullopt;
  Arguments all{settings_,
                {.stops_at_bad_index = true,
                 .refuses_negative_indices = op_.form == ops::Form::scatter_elements},
                form_};
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (!read_one(parameters_[i], given[i], all)) return std::nullopt;
  }
  // With data in place of an extent, only the extrema have kernels.
  Aggregation& aggregation = all.settings.aggregation;
  if (form_.broadcasts_indices && !all.form.extent && aggregation != Aggregation::none) {
    if (aggregation != Aggregation::extremum) return std::nullopt;
    aggregation = Aggregation::extremum_with_data;
  }
  for (const ops::Port& port : op_.inputs.first(op_.required_inputs())) {
    const bool is_only_a_shape = port.role == Role::input && all.form.extent;
    if (!all.inputs[port.role].is_valid() && !is_only_a_shape) return std::nullopt;
  }
  return all;
}

}  // namespace upsweep::python
