#pragma once

// Text as people save it and type it.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "upsweep/error.hpp"

namespace upsweep::formats {

/// Opens a file to read its bytes. The error gives the cause, and leaves the path to the caller.
std::ifstream open_input(const std::filesystem::path& path);

/// UTF-8 with "\n" line ends, from UTF-8, or from UTF-16 that starts with its byte-order mark.
std::string decode_text(std::string_view bytes);

/// "line 3, column 7"
std::string place_in(std::string_view text, std::size_t offset);

/// Safe for a terminal: control characters and bytes that are not UTF-8 become escapes.
std::string printable(std::string_view text);

/// Text from the user, for a message: printable, and cut short if it is long.
std::string excerpt(std::string_view text);
/// The same, in quotes.
std::string in_quotes(std::string_view text);

std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string_view trimmed(std::string_view text);

/// Lower case without "_" and "-": the form in which names are compared.
std::string folded(std::string_view name);

/// The one of `known` that `name` looks like a misspelling of, or "".
std::string_view likely_meant(std::string_view name, std::span<const std::string_view> known);

/// The position of `name` in `known`, in any letter case. The error suggests or lists the choices.
std::size_t choose(std::string_view what, std::string_view name,
                   std::span<const std::string_view> known);

/// Runs `work`, and puts "`context`: " before the message of any error.
template <class Work>
decltype(auto) within(std::string_view context, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.code(), std::string(context) + ": " + error.what());
  }
}

}  // namespace upsweep::formats
