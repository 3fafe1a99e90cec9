#pragma once

// Python values as settings. A bad one raises TypeError or ValueError, with the setting's name.

#include <nanobind/nanobind.h>

#include <span>
#include <string_view>

#include "ops/settings.hpp"

namespace upsweep::python {

namespace nb = nanobind;

/// `given` maps names of fields to their values.
ops::Settings parse_settings(const nb::dict& given);

std::int64_t parse_integer(std::string_view name, nb::handle value);

/// From an integer, or a sequence of them.
std::vector<std::int64_t> parse_integers(std::string_view name, nb::handle value);

/// The position of the string `value` in `choices`.
std::size_t parse_choice(std::string_view name, nb::handle value,
                         std::span<const std::string_view> choices);

}  // namespace upsweep::python
