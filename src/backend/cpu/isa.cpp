#include "backend/cpu/isa.hpp"

#include "backend/cpu/simd/targets.hpp"
// After the choice of targets.
#include <hwy/targets.h>

namespace upsweep::cpu {

std::vector<Isa> available_isas() {
  std::vector<Isa> isas;
  for (std::int64_t left = hwy::SupportedTargets() & HWY_TARGETS; left != 0; left &= left - 1) {
    isas.push_back(Isa{left & -left});
  }
  return isas;
}

std::string_view name_of(Isa isa) {
  const auto target = static_cast<std::int64_t>(isa);
  if (target == HWY_AVX3) return "AVX-512";
  return (target & HWY_ALL_NEON) != 0 ? "NEON" : hwy::TargetName(target);
}

}  // namespace upsweep::cpu
