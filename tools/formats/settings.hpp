#pragma once

// Operators, types and settings by name, as the command line and case files give them.

#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/operators.hpp"

namespace upsweep::formats {

/// Takes "ReduceProd", "reduce_prod" and "ai.onnx.ReduceProd".
const ops::Operator& find_operator(std::string_view name);
DType find_dtype(std::string_view name);
Order find_order(std::string_view name);

std::vector<std::string_view> port_names(std::span<const ops::Port> ports);

/// Takes "1,2", "[1, 2]", "(1, 2,)" and "". `what` names the list in an error.
std::vector<std::int64_t> parse_integers(std::string_view what, std::string_view text);

/// Refuses a setting that `op` does not have, and a value of the wrong kind.
void apply_setting(const ops::Operator& op, std::string_view name, std::string_view value,
                   ops::Settings& settings);

}  // namespace upsweep::formats
