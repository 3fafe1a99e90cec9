#include "formats/json.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "formats/json_text.hpp"
#include "formats/text.hpp"

namespace upsweep::formats {

/// Keeps every value of a repeated key, so that `Json::find` can refuse it. With std::map, the
/// parser would keep the last and say nothing.
template <class Key, class Value, class... Options>
struct JsonMembers : std::multimap<Key, Value, Options...> {
  using std::multimap<Key, Value, Options...>::multimap;

  Value& operator[](const Key& key) { return this->emplace(key, Value())->second; }
};

namespace {

/// The cause of a syntax error, without the library's own code and place, and without the text
/// that it last read, which may be long.
std::string cause_of(const JsonTree::exception& error) {
  std::string_view message = error.what();
  const std::size_t dash = message.find(" - ");
  message.remove_prefix(dash != message.npos ? dash + 3 : message.find("] ") + 2);
  return printable(message.substr(0, std::min<std::size_t>(message.find("; last read"), 200)));
}

}  // namespace

bool Json::is_list() const { return value_->is_array(); }
bool Json::is_object() const { return value_->is_object(); }

void Json::refuse(std::string_view wanted) const {
  const std::string found = is_list()           ? "a list"
                            : is_object()       ? "an object"
                            : value_->is_null() ? "null"
                                                : in_quotes(as_argument());
  fail_argument("{}{}expected {}, but found {}", excerpt(key_), key_.empty() ? "" : ": ", wanted,
                found);
}

std::vector<Json> Json::items() const {
  if (!is_list()) refuse("a list");
  std::vector<Json> items;
  items.reserve(value_->size());
  for (const JsonTree& item : *value_) items.emplace_back(item, key_);
  return items;
}

std::vector<Json> Json::members() const {
  if (!is_object()) refuse("an object");
  std::vector<Json> members;
  for (const auto& [key, value] : value_->get_ref<const JsonTree::object_t&>()) {
    members.emplace_back(value, key);
  }
  return members;
}

std::optional<Json> Json::find(std::string_view name) const {
  const std::string wanted = folded(name);
  std::optional<Json> found;
  for (const Json& member : members()) {
    if (folded(trimmed(member.key_)) != wanted) continue;
    if (found) fail_argument("{} is given twice", in_quotes(name));
    found = member;
  }
  return found && !found->value_->is_null() ? found : std::nullopt;
}

Json Json::at(std::string_view name) const {
  const std::optional<Json> member = find(name);
  if (!member) fail_argument("{} is missing", in_quotes(name));
  return *member;
}

const std::string& Json::as_string() const {
  if (!value_->is_string()) refuse("a string");
  return value_->get_ref<const std::string&>();
}

Number Json::as_number() const {
  if (value_->is_boolean()) return std::int64_t{value_->get<bool>()};
  if (value_->is_number_float()) return value_->get<double>();
  if (value_->is_number_unsigned()) {
    const auto value = value_->get<std::uint64_t>();
    return value >> 63 == 0 ? Number(static_cast<std::int64_t>(value)) : Number(value);
  }
  if (value_->is_number_integer()) {
    // Only a number with a minus sign is parsed as signed, so this 0 was written as -0.
    const auto value = value_->get<std::int64_t>();
    return value == 0 ? Number(-0.0) : Number(value);
  }
  const auto parsed = value_->is_string() ? parse_number(trimmed(as_string())) : std::nullopt;
  if (!parsed) refuse("a number");
  return *parsed;
}

std::int64_t Json::as_integer() const {
  const std::optional<std::int64_t> value = to_integer(as_number());
  if (!value) refuse("a 64-bit integer");
  return *value;
}

std::string Json::as_argument() const {
  if (value_->is_null() || is_object()) refuse("a number, a string or a list");
  if (value_->is_string()) return as_string();
  if (!is_list()) return std::visit([](auto value) { return fmt::to_string(value); }, as_number());
  std::string joined;
  for (const Json& item : items()) {
    joined += fmt::format("{}{}", joined.empty() ? "" : ",", item.as_integer());
  }
  return joined;
}

std::string Json::all_text() const {
  if (!value_->is_structured()) return value_->is_string() ? as_string() + " " : "";
  std::string text;
  for (const JsonTree& child : *value_) text += Json(child).all_text();
  return text;
}

void Json::check_spelling(std::initializer_list<std::string_view> known) const {
  for (const Json& member : members()) {
    if (!likely_meant(member.key_, known).empty()) choose("key", member.key_, known);
  }
}

std::shared_ptr<const JsonTree> parse_json(std::string_view bytes) {
  const JsonText text(bytes);
  try {
    return std::make_shared<JsonTree>(JsonTree::parse(text.strict()));
  } catch (const JsonTree::parse_error& error) {
    fail_argument("{}: syntax error: {}", text.place(std::max<std::size_t>(error.byte, 1) - 1),
                  cause_of(error));
  } catch (const JsonTree::out_of_range& error) {  // A number beyond float64, which it quotes.
    fail_argument("{}", cause_of(error));
  }
}

}  // namespace upsweep::formats
