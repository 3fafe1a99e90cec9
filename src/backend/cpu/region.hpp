#pragma once

#include <cstdint>

namespace upsweep::cpu {

/// `count` rows of `width` elements, `pitch` apart, from flat position `at`.
struct Region {
  std::int64_t at;
  std::int64_t width;
  std::int64_t count = 1;
  std::int64_t pitch = 0;

  std::int64_t end() const { return at + (count - 1) * pitch + width; }
  bool contiguous() const { return count == 1 || pitch == width; }
};

}  // namespace upsweep::cpu
