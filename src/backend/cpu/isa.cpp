#include "backend/cpu/isa.hpp"

#include "backend/cpu/simd/targets.hpp"
// After the choice of targets.
#include <hwy/targets.h>

namespace upsweep::cpu {
namespace {

/// `hwy::SupportedTargets` would need Highway's compiled library, of which nothing else is used.
std::int64_t supported_targets() {
  std::int64_t targets = HWY_STATIC_TARGET;
#if HWY_ARCH_X86_64
  __builtin_cpu_init();  // It may be called before the program's constructors have run.
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
        __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul")))
    return targets;
  targets |= HWY_AVX2;
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512cd"))
    targets |= HWY_AVX3;
#endif
  return targets;
}

}  // namespace

std::vector<Isa> available_isas() {
  std::vector<Isa> isas;
  for (std::int64_t left = supported_targets() & HWY_TARGETS; left != 0; left &= left - 1) {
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
