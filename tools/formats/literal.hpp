#pragma once

// Arrays typed on the command line, such as "[[1, 2], [3, 4]]".

#include <optional>
#include <string_view>
#include <vector>

#include "formats/number.hpp"

namespace upsweep::formats {

struct Literal {
  Shape shape;
  std::vector<Number> values;
  /// bool, int64 or float32: the first that suits every value.
  DType natural_type = DType::boolean;

  /// Refuses a value that the type cannot hold, though a float may be rounded.
  Array to_array(DType type) const;
};

/// Tells a literal from the name of a file.
bool is_literal(std::string_view text);

Literal parse_literal(std::string_view text);

}  // namespace upsweep::formats
