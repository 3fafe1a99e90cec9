#include "formats/json.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "formats/text.hpp"

namespace upsweep::formats {
namespace {

using Kind = Json::Kind;

// What is not JSON is overwritten with spaces, so that an error's place is its place in the file.

void blank(std::string& text, std::size_t start, std::size_t end) {
  for (std::size_t i = start; i < end; ++i) {
    if (text[i] != '\n') text[i] = ' ';
  }
}

/// Markdown's table bars, table rules and code fences. No line of JSON starts like one.
void blank_markup(std::string& text) {
  for (const std::string_view whole_line : split(text, "\n")) {
    const std::string_view line = trimmed(whole_line);
    const auto start = static_cast<std::size_t>(line.data() - text.data());
    const bool barred = line.starts_with('|');
    if (line.starts_with("```") || (barred && line.find_first_not_of("|-: ") == line.npos)) {
      blank(text, start, start + line.size());
    } else if (barred) {
      text[start] = ' ';
      if (line.ends_with('|')) text[start + line.size() - 1] = ' ';
    }
  }
}

std::size_t closing_quote(std::string_view text, std::size_t opening) {
  std::size_t at = opening + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at;
}

/// Python writes NaN and Infinity bare. Each becomes an empty string for the parser, and is found
/// again here by its position among the text's strings.
using BareNumbers = std::map<std::size_t, std::string_view>;

/// Comments, no-break spaces, trailing commas and bare numbers. Also limits the nesting.
BareNumbers blank_extensions(std::string& text, std::string_view original) {
  BareNumbers bare;
  std::size_t strings = 0;
  std::size_t depth = 0;
  std::size_t last = 0;  // Where the last token ended.
  bool may_trail = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.starts_with("//")) blank(text, at, std::min(text.find('\n', at), text.size()));
    if (rest.starts_with("\xc2\xa0")) blank(text, at, at + 2);
    if (rest.starts_with("/*")) {
      const std::size_t end = text.find("*/", at + 2);
      if (end == text.npos)
        fail_argument("{}: this comment is never closed", place_in(original, at));
      blank(text, at, end + 2);
    }
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!rest.starts_with(word)) continue;
      blank(text, at, at + word.size());
      text[at] = text[at + 1] = '"';
      bare[strings] = word;
    }
    const char c = text[at];
    if (c == ' ' || c == '\t' || c == '\n') continue;
    // The parser would take this for the end of the text.
    if (c == '\0') fail_argument("{}: found a zero byte; is this text?", place_in(original, at));
    if ((c == '[' || c == '{') && ++depth > json_depth_limit) {
      fail_argument("{}: nesting is deeper than the limit of {}", place_in(original, at),
                    json_depth_limit);
    }
    if (c == ']' || c == '}') {
      if (may_trail) text[last] = ' ';
      if (depth > 0) --depth;
    }
    may_trail = c == ',' && text[last] != '[' && text[last] != '{';
    if (c == '"') {
      at = closing_quote(text, at);
      ++strings;
    }
    last = at;
  }
  return bare;
}

class Builder final : public nlohmann::json::json_sax_t {
 public:
  Builder(std::string_view text, BareNumbers bare) : text_(text), bare_(std::move(bare)) {}

  Json result() { return std::move(open_.front().children.front()); }

  bool null() override { return add({}); }
  bool boolean(bool value) override {
    return add({.kind = Kind::boolean, .number = std::int64_t{value}});
  }
  // Only a number with a minus sign comes here, so 0 was written as -0.
  bool number_integer(std::int64_t value) override {
    return add_number(value == 0 ? Number(-0.0) : Number(value));
  }
  bool number_unsigned(std::uint64_t value) override {
    return add_number(value >> 63 == 0 ? Number(static_cast<std::int64_t>(value)) : Number(value));
  }
  bool number_float(double value, const std::string&) override { return add_number(value); }
  bool string(std::string& value) override {
    return add({.kind = Kind::string, .text = spelling(value)});
  }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open(Kind::object); }
  bool start_array(std::size_t) override { return open(Kind::list); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& name) override {
    key_ = spelling(name);
    return true;
  }

  bool parse_error(std::size_t position, const std::string&,
                   const nlohmann::json::exception& error) override {
    // Leaves out the library's own code and place, and the text it last read, which may be long.
    std::string_view message = error.what();
    const std::size_t dash = message.find(" - ");
    message.remove_prefix(dash != message.npos ? dash + 3 : message.find("] ") + 2);
    fail_argument("{}: syntax error: {}", place_in(text_, position - (position > 0 ? 1 : 0)),
                  message.substr(0, std::min<std::size_t>(message.find("; last read"), 200)));
  }

 private:
  std::string spelling(std::string& parsed) {
    const auto word = bare_.find(strings_++);
    return word != bare_.end() ? std::string(word->second) : std::move(parsed);
  }

  /// Messages name a list's items by a start of its key: they may be many, and the key long.
  std::string next_key() const {
    return open_.back().kind == Kind::object ? key_ : open_.back().key.substr(0, 15);
  }

  bool add(Json value) {
    value.key = next_key();
    open_.back().children.push_back(std::move(value));
    return true;
  }

  bool add_number(const Number& value) { return add({.kind = Kind::number, .number = value}); }

  bool open(Kind kind) {
    open_.push_back({.kind = kind, .key = next_key()});
    return true;
  }

  bool close() {
    Json done = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(done));
    return true;
  }

  std::string_view text_;
  BareNumbers bare_;
  std::size_t strings_ = 0;
  std::string key_;
  std::vector<Json> open_{Json{.kind = Kind::list}};
};

[[noreturn]] void refuse(const Json& value, std::string_view wanted) {
  constexpr std::string_view kinds[] = {"null", "", "", "", "a list", "an object"};
  const std::string_view kind = kinds[static_cast<int>(value.kind)];
  fail_argument("{}expected {}, but found {}", value.key.empty() ? "" : value.key + ": ", wanted,
                kind.empty() ? in_quotes(value.as_argument()) : kind);
}

}  // namespace

const std::vector<Json>& Json::items() const {
  if (kind != Kind::list) refuse(*this, "a list");
  return children;
}

const std::vector<Json>& Json::members() const {
  if (kind != Kind::object) refuse(*this, "an object");
  return children;
}

const Json* Json::find(std::string_view name) const {
  const std::string wanted = folded(name);
  const Json* found = nullptr;
  for (const Json& member : members()) {
    if (folded(member.key) != wanted) continue;
    if (found != nullptr) fail_argument("{} is given twice", in_quotes(name));
    found = &member;
  }
  return found != nullptr && found->kind != Kind::null ? found : nullptr;
}

const Json& Json::at(std::string_view name) const {
  const Json* member = find(name);
  if (member == nullptr) fail_argument("{} is missing", in_quotes(name));
  return *member;
}

const std::string& Json::as_string() const {
  if (kind != Kind::string) refuse(*this, "a string");
  return text;
}

Number Json::as_number() const {
  if (kind == Kind::number || kind == Kind::boolean) return number;
  const std::optional<Number> parsed = parse_number(trimmed(text));
  if (!parsed) refuse(*this, "a number");
  return *parsed;
}

std::int64_t Json::as_integer() const {
  const std::optional<std::int64_t> value = to_integer(as_number());
  if (!value) refuse(*this, "a 64-bit integer");
  return *value;
}

std::string Json::as_argument() const {
  if (kind == Kind::null || kind == Kind::object) refuse(*this, "a number, a string or a list");
  if (kind == Kind::string) return text;
  if (kind != Kind::list) return std::visit([](auto v) { return fmt::to_string(v); }, number);
  std::string joined;
  for (const Json& item : children) {
    joined += fmt::format("{}{}", joined.empty() ? "" : ",", item.as_integer());
  }
  return joined;
}

void Json::check_spelling(std::initializer_list<std::string_view> known) const {
  for (const Json& member : members()) {
    if (!likely_meant(member.key, known).empty()) choose("key", member.key, known);
  }
}

Json parse_json(std::string_view bytes) {
  const std::string original = decode_text(bytes);
  std::string text = original;
  blank_markup(text);
  Builder builder(original, blank_extensions(text, original));
  if (trimmed(text).empty()) fail_argument("is empty");
  nlohmann::json::sax_parse(text, &builder);
  return builder.result();
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace upsweep::formats
