#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace upsweep::formats {

inline constexpr std::size_t json_depth_limit = 64;

/// Turns JSON as people have it into JSON that a strict parser takes. The file may be in any
/// encoding that `decode_text` reads, with comments, trailing commas, bare NaN and Infinity, or
/// each line between the bars of a Markdown table, as happens when it is copied from a web page.
class JsonText {
 public:
  explicit JsonText(std::string_view bytes);

  const std::string& strict() const { return strict_; }
  /// The line and column in the file of an offset in `strict`.
  std::string place(std::size_t offset) const;

 private:
  std::string original_;
  std::string strict_;
  /// The offsets in `strict_` of the quotes that were put round bare numbers. Every other change
  /// overwrites with spaces, and so moves nothing.
  std::vector<std::size_t> added_quotes_;
};

}  // namespace upsweep::formats
