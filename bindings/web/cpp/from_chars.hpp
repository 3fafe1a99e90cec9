#pragma once

// libc++ reads floating-point numbers with std::from_chars only from version 20.

#include <charconv>

#if defined(_LIBCPP_VERSION) && _LIBCPP_VERSION < 200000
#include <fast_float/fast_float.h>

// NOLINTNEXTLINE(bugprone-std-namespace-modification): it is the standard's own overload.
namespace std {

inline from_chars_result from_chars(const char* first, const char* last, double& value) {
  const auto result = fast_float::from_chars(first, last, value);
  return {result.ptr, result.ec};
}

}  // namespace std
#endif
