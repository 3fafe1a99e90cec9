#pragma once

// nlohmann's JSON tree, behind accessors whose errors name the key and what was expected.

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/number.hpp"

namespace upsweep::formats {

template <class Key, class Value, class... Options>
struct JsonMembers;
using JsonTree = nlohmann::basic_json<JsonMembers>;

/// A view of one value in a tree, which must outlive it.
class Json {
 public:
  explicit Json(const JsonTree& value, std::string_view key = "") : value_(&value), key_(key) {}

  /// Its key in its parent object. An item of a list has the list's.
  std::string_view key() const { return key_; }
  bool is_list() const;
  bool is_object() const;

  std::vector<Json> items() const;
  std::vector<Json> members() const;
  /// The member of that name in any letter case. Empty if it is missing, or is JSON's null.
  std::optional<Json> find(std::string_view name) const;
  Json at(std::string_view name) const;

  const std::string& as_string() const;
  /// Also takes booleans, and numbers in strings, which is how JSON holds NaN and large integers.
  Number as_number() const;
  double as_double() const { return to_double(as_number()); }
  std::int64_t as_integer() const;
  /// A scalar or a flat list, as it would be typed on the command line.
  std::string as_argument() const;
  /// All the strings in it, at any depth, with a space after each.
  std::string all_text() const;

  /// Refuses a key that is nearly one of `known`. Other keys are for other tools, and are ignored.
  void check_spelling(std::initializer_list<std::string_view> known) const;

 private:
  [[noreturn]] void refuse(std::string_view wanted) const;

  const JsonTree* value_;
  std::string_view key_;
};

/// Takes the bytes of a file, in any of the forms that `JsonText` does. A syntax error gives its
/// line and column.
std::shared_ptr<const JsonTree> parse_json(std::string_view bytes);

}  // namespace upsweep::formats
