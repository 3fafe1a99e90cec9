#pragma once

// JSON as people have it, behind accessors whose errors name the key and what was expected.

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "formats/number.hpp"

namespace upsweep::formats {

struct Json {
  enum class Kind : std::uint8_t { null, boolean, number, string, list, object };

  Kind kind = Kind::null;
  std::string key{};  ///< In its parent object; for an item of a list, the list's.
  Number number{};    ///< 0 or 1 for a boolean.
  std::string text{};
  std::vector<Json> children{};

  const std::vector<Json>& items() const;
  const std::vector<Json>& members() const;
  /// The member of that name in any letter case, or null if it is missing or is JSON's null.
  const Json* find(std::string_view name) const;
  const Json& at(std::string_view name) const;

  const std::string& as_string() const;
  /// Also takes booleans, and numbers in strings, which is how JSON holds NaN and large integers.
  Number as_number() const;
  double as_double() const { return to_double(as_number()); }
  std::int64_t as_integer() const;
  /// A scalar or a flat list, as it would be typed on the command line.
  std::string as_argument() const;

  /// Refuses a key that is nearly one of `known`. Others are someone else's, and are let be.
  void check_spelling(std::initializer_list<std::string_view> known) const;
};

inline constexpr std::size_t json_depth_limit = 64;

/// Takes what `decode_text` does, comments, trailing commas, bare NaN and Infinity, and text copied
/// from a web page with each line between table bars. A syntax error gives its line and column.
Json parse_json(std::string_view bytes);

/// A string in JSON's quotes.
std::string json_string(std::string_view text);

}  // namespace upsweep::formats
