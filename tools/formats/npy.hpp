#pragma once

// NumPy's .npy files, versions 1 to 3.

#include <filesystem>
#include <istream>
#include <string>

#include "formats/number.hpp"

namespace upsweep::formats {

/// Takes either memory order and either byte order, and gives a row-major array.
Array read_npy(std::istream& in);
Array read_npy(const std::filesystem::path& path);

/// What goes before the elements in a .npy file. Refuses bfloat16, which the format cannot name.
std::string npy_header(DType dtype, const Shape& shape);

}  // namespace upsweep::formats
