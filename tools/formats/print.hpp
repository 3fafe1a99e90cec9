#pragma once

#include <string>

#include "upsweep/view.hpp"

namespace upsweep::formats {

/// What NumPy's `print` shows, with its default options.
std::string numpy_text(const TensorView& values);

}  // namespace upsweep::formats
