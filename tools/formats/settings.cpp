#include "formats/settings.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/types.hpp"
#include "formats/number.hpp"
#include "formats/text.hpp"

namespace upsweep::formats {
namespace {

std::int64_t parse_integer(std::string_view what, std::string_view text) {
  const std::optional<Number> number = parse_number(trimmed(text));
  const std::optional<std::int64_t> value = number ? to_integer(*number) : std::nullopt;
  if (!value) fail_argument("{} has {}, which is not a 64-bit integer", what, in_quotes(text));
  return *value;
}

bool parse_switch(std::string_view name, std::string_view text) {
  const std::string word = folded(trimmed(text));
  if (word == "true" || word == "false") return word == "true";
  if (trimmed(text) == "1" || trimmed(text) == "0") return word == "1";
  fail_argument("{} is {}, but must be 0 or 1", name, in_quotes(text));
}

// One overload for each type of setting.

void assign(bool& field, std::string_view name, std::string_view text) {
  field = parse_switch(name, text);
}

void assign(std::int64_t& field, std::string_view name, std::string_view text) {
  field = parse_integer(name, text);
}

void assign(std::vector<std::int64_t>& field, std::string_view name, std::string_view text) {
  field = parse_integers(name, text);
}

void assign(Reduction& field, std::string_view name, std::string_view text) {
  field = static_cast<Reduction>(choose(name, text, ops::reduction_names));
}

void assign(Order& field, std::string_view /*name*/, std::string_view text) {
  field = find_order(text);
}

void assign(std::optional<DType>& field, std::string_view /*name*/, std::string_view text) {
  field = find_dtype(text);
}

}  // namespace

const ops::Operator& find_operator(std::string_view name) {
  constexpr std::string_view domain = "ai.onnx.";
  if (folded(name.substr(0, domain.size())) == domain) name.remove_prefix(domain.size());
  std::vector<std::string_view> names;
  for (const ops::Operator& op : ops::operators()) names.push_back(op.name);
  return ops::operators()[choose("operator", name, names)];
}

DType find_dtype(std::string_view name) {
  std::array<std::string_view, all_dtypes.size()> names;
  std::ranges::transform(all_dtypes, names.begin(), [](DType type) { return name_of(type); });
  return all_dtypes[choose("dtype", name, names)];
}

Order find_order(std::string_view name) {
  return static_cast<Order>(choose(ops::name_of(&ops::Settings::order), name, ops::order_names));
}

std::vector<std::string_view> port_names(std::span<const ops::Port> ports) {
  std::vector<std::string_view> names;
  for (const ops::Port& port : ports) names.push_back(port.name);
  return names;
}

std::vector<std::int64_t> parse_integers(std::string_view what, std::string_view text) {
  text = trimmed(text);
  if ((text.starts_with('[') && text.ends_with(']')) ||
      (text.starts_with('(') && text.ends_with(')'))) {
    text = text.substr(1, text.size() - 2);
  }
  std::vector<std::string_view> items = split(text, ",");
  if (trimmed(items.back()).empty()) items.pop_back();
  std::vector<std::int64_t> values;
  values.reserve(items.size());
  for (const std::string_view item : items) values.push_back(parse_integer(what, item));
  return values;
}

void apply_setting(const ops::Operator& op, std::string_view name, std::string_view value,
                   ops::Settings& settings) {
  within(op.name, [&] {
    const ops::Setting& setting =
        *ops::find_setting(op.settings[choose("setting", name, op.settings)]);
    std::visit([&](auto field) { assign(settings.*field, setting.name, value); }, setting.field);
  });
}

}  // namespace upsweep::formats
