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

std::string from_utf16(std::string_view bytes, bool big_endian) {
  if (bytes.size() % 2 != 0) fail_argument("the UTF-16 text ends in half a character");
  std::u16string units(bytes.size() / 2, u' ');
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto high = static_cast<unsigned char>(bytes[2 * i + (big_endian ? 0 : 1)]);
    const auto low = static_cast<unsigned char>(bytes[2 * i + (big_endian ? 1 : 0)]);
    units[i] = static_cast<char16_t>(high << 8 | low);
  }
  try {
    // The standard library's one conversion between encodings that is not deprecated.
    const std::u8string text = std::filesystem::path(units).u8string();
    return {text.begin(), text.end()};
  } catch (const std::system_error&) {
    fail_argument("the text starts as UTF-16, but is not valid UTF-16");
  }
}

/// The length of the character that starts `text`, or 0 if a terminal might act on it.
std::size_t harmless_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  std::uint32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::uint32_t least[] = {0xa0, 0x800, 0x10000};
  const bool valid = code >= least[length - 2] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11;
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return valid && !reorders ? length : 0;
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
  const bool big_endian = bytes.starts_with("\xfe\xff") || bytes.starts_with('\0');
  if (big_endian || bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0')) {
    converted = from_utf16(bytes, big_endian);
    bytes = converted;
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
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
  std::string result;
  while (!text.empty()) {
    const std::size_t length = harmless_length(text);
    result += length > 0 ? std::string(text.substr(0, length))
                         : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 60;
  return fmt::format("'{}{}'", printable(text.substr(0, longest)),
                     text.size() > longest ? "..." : "");
}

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
    const std::size_t distance = edit_distance(given, folded(candidate));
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
  const std::string_view meant = likely_meant(name, known);
  if (!meant.empty()) {
    fail_argument("unknown {} {}; did you mean '{}'?", what, in_quotes(name), meant);
  }
  fail_argument("unknown {} {}; the choices are {}", what, in_quotes(name), fmt::join(known, ", "));
}

}  // namespace upsweep::formats
