#pragma once

#include <charconv>
#include <concepts>
#include <memory>
#include <optional>
#include <string_view>

namespace upsweep {

/// All of `text` as an integer. Empty if it is not one, or is out of the range of `T`.
template <std::integral T>
std::optional<T> parse_as(std::string_view text) {
  T value{};
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

}  // namespace upsweep
