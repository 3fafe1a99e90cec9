#pragma once

// Each reader, given any bytes. Bad input may only throw `Error`, which these catch. They return
// whether the input was accepted, and throw `std::logic_error` if what was read is inconsistent.

#include <string_view>

namespace upsweep::fuzz {

bool npy(std::string_view bytes);
bool literal(std::string_view bytes);
bool cases(std::string_view bytes);

}  // namespace upsweep::fuzz
