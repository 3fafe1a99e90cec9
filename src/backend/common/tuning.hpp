#pragma once

// A back end keeps the numbers that route problems and shape kernels in plain structs. A table of
// keys beside each struct lets `--tune` and the tests set them by name.

#include <cstdint>
#include <limits>
#include <memory>
#include <string_view>

#include "core/fail.hpp"
#include "core/parse.hpp"

namespace upsweep::backend {

inline constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

template <class Tuning>
struct TuningKey {
  std::string_view name;
  std::int64_t Tuning::* field;
  std::int64_t least = 1;
  std::int64_t most = unlimited;
};

inline std::int64_t parse_tuning(std::string_view key, std::string_view text, std::int64_t least,
                                 std::int64_t most = unlimited) {
  const std::optional<std::int64_t> value = parse_as<std::int64_t>(text);
  if (!value || *value < least || *value > most) {
    fail_argument("tuning {} is '{}', but must be a whole number from {}{}", key, text, least,
                  most == unlimited ? "" : fmt::format(" to {}", most));
  }
  return *value;
}

/// Sets the field that `name` names. False if none of `keys` has that name.
template <class Tuning, class Keys>
bool set_tuning(Tuning& tuning, const Keys& keys, std::string_view name, std::string_view value) {
  for (const TuningKey<Tuning>& key : keys) {
    if (key.name != name) continue;
    tuning.*key.field = parse_tuning(name, value, key.least, key.most);
    return true;
  }
  return false;
}

}  // namespace upsweep::backend
