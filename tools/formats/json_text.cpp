#include "formats/json_text.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "formats/text.hpp"

namespace upsweep::formats {
namespace {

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

/// The length of the NaN or Infinity that `text` starts with, as Python writes them, or 0.
std::size_t bare_number_length(std::string_view text) {
  for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    if (text.starts_with(word)) return word.size();
  }
  return 0;
}

/// Blanks comments, no-break spaces and trailing commas, and limits the nesting. Returns where each
/// bare number starts and ends.
std::vector<std::size_t> blank_extensions(std::string& text, std::string_view original) {
  std::vector<std::size_t> edges;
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
    const char c = text[at];
    if (c == ' ' || c == '\t' || c == '\n') continue;
    if ((c == '[' || c == '{') && ++depth > json_depth_limit) {
      fail_argument("{}: nesting is deeper than the limit of {}", place_in(original, at),
                    json_depth_limit);
    }
    if (c == ']' || c == '}') {
      if (may_trail) text[last] = ' ';
      if (depth > 0) --depth;
    }
    may_trail = c == ',' && text[last] != '[' && text[last] != '{';
    if (c == '"') at = closing_quote(text, at);
    if (const std::size_t length = bare_number_length(rest); length > 0) {
      edges.insert(edges.end(), {at, at + length});
      at += length - 1;
    }
    last = at;
  }
  return edges;
}

}  // namespace

JsonText::JsonText(std::string_view bytes) : original_(decode_text(bytes)) {
  std::string text = original_;
  blank_markup(text);
  std::size_t copied = 0;
  for (const std::size_t edge : blank_extensions(text, original_)) {
    strict_.append(text, copied, edge - copied);
    added_quotes_.push_back(strict_.size());
    strict_ += '"';
    copied = edge;
  }
  strict_.append(text, copied);
  if (trimmed(strict_).empty()) fail_argument("is empty");
}

std::string JsonText::place(std::size_t offset) const {
  const auto added = std::ranges::lower_bound(added_quotes_, offset) - added_quotes_.begin();
  return place_in(original_, offset - static_cast<std::size_t>(added));
}

}  // namespace upsweep::formats
