#include "formats/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <numeric>

#include "core/fail.hpp"

namespace upsweep::formats {
namespace {

constexpr bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
constexpr std::string_view little_endian_mark = "\xff\xfe";
constexpr std::string_view big_endian_mark = "\xfe\xff";

std::string from_utf16(std::string_view bytes) {
  if (bytes.size() % 2 != 0) fail_argument("the UTF-16 text ends in half a character");
  std::u16string units(bytes.size() / 2, u' ');
  std::memcpy(units.data(), bytes.data(), bytes.size());
  if (units.front() != u'\ufeff') {
    for (char16_t& unit : units) unit = std::rotl<std::uint16_t>(unit, 8);
  }
  try {
    // The standard library's one conversion between encodings that is not deprecated.
    const std::u8string text = std::filesystem::path(units).u8string();
    return {text.begin(), text.end()};
  } catch (const std::system_error&) {
    fail_argument("the text starts as UTF-16, but is not valid UTF-16");
  }
}

/// Edits that turn `a` into `b`, where swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older = std::exchange(old, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

/// What to offer in place of a `name` that is not among `known`, or "".
std::string_view suggestion(std::string_view name, std::span<const std::string_view> known) {
  const std::string given = folded(trimmed(name));
  const auto holds_it = [&](std::string_view other) {
    return folded(other).find(given) != std::string::npos;
  };
  constexpr std::size_t short_name = 3;
  if (given.size() >= short_name && std::ranges::count_if(known, holds_it) == 1) {
    return *std::ranges::find_if(known, holds_it);
  }
  // One letter turns a short word into another, not into a misspelling: "tpu" does not mean "cpu".
  return given.size() > short_name ? likely_meant(name, known) : "";
}

}  // namespace

std::ifstream open_input(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) fail_argument("is a directory, not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) fail_argument("cannot be read: {}", std::strerror(errno));
  return file;
}

std::string decode_text(std::string_view bytes) {
  std::string converted;
  if (bytes.starts_with(little_endian_mark) || bytes.starts_with(big_endian_mark)) {
    converted = from_utf16(bytes);
    bytes = converted;
  }
  if (bytes.starts_with(utf8_mark)) bytes.remove_prefix(utf8_mark.size());
  if (const std::size_t zero = bytes.find('\0'); zero != bytes.npos) {
    fail_argument(
        "{}: found a zero byte, so this is a binary file, UTF-32, or UTF-16 with no byte-order "
        "mark; if it is text, save it as UTF-8",
        place_in(bytes, zero));
  }
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\r') {
      text += bytes[i];
    } else if (!bytes.substr(i).starts_with("\r\n")) {
      text += '\n';
    }
  }
  return text;
}

std::string place_in(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                     std::ssize(line) - std::ranges::count_if(line, is_continuation) + 1);
}

std::string printable(std::string_view text) {
  // fmt would also escape quotes and backslashes, which do no harm, so those go round it.
  std::string result;
  for (const std::string_view part : split(text, "\"\\")) {
    if (part.data() != text.data()) result += part.data()[-1];
    const std::string quoted = fmt::format("{:?}", part);
    result.append(quoted, 1, quoted.size() - 2);
  }
  return result;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  if (text.size() <= longest) return printable(text);
  std::size_t end = longest;
  while (end > 0 && is_continuation(text[end])) --end;
  return printable(text.substr(0, end)) + "...";
}

std::string in_quotes(std::string_view text) { return "'" + excerpt(text) + "'"; }

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string folded(std::string_view name) {
  std::string result;
  for (const char c : name) {
    if (c != '_' && c != '-') result += c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c;
  }
  return result;
}

std::string_view likely_meant(std::string_view name, std::span<const std::string_view> known) {
  constexpr std::size_t longest_name = 64;
  const std::string given = folded(name.substr(0, longest_name));
  std::string_view best;
  std::size_t least = std::min<std::size_t>(given.size() / 3, 2) + 1;
  for (const std::string_view candidate : known) {
    const std::string other = folded(candidate);
    // The distance is at least the difference of the lengths.
    if (other.size() >= given.size() + least || given.size() >= other.size() + least) continue;
    const std::size_t distance = edit_distance(given, other);
    if (distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

std::size_t choose(std::string_view what, std::string_view name,
                   std::span<const std::string_view> known) {
  const auto found = std::ranges::find(known, folded(trimmed(name)), folded);
  if (found != known.end()) return found - known.begin();
  const std::string_view meant = suggestion(name, known);
  if (!meant.empty()) {
    fail_argument("unknown {} {}; did you mean '{}'?", what, in_quotes(name), meant);
  }
  fail_argument("unknown {} {}; the choices are {}", what, in_quotes(name), fmt::join(known, ", "));
}

}  // namespace upsweep::formats
