#pragma once

// Comes before any of Highway's headers. Each target compiles every kernel again, so there is one
// for each vector width; those whose width is not known at compile time are left out.

#define HWY_DISABLED_TARGETS                                                                    \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_NEON | \
   HWY_NEON_BF16 | HWY_ALL_SVE | HWY_RVV)

#ifdef __clang_analyzer__
#define HWY_COMPILE_ONLY_STATIC  // The source is the same for each, so linting one is enough.
#endif

/// Returns `CALL` from the namespace of the target `isa`. Needs UPSWEEP_DISPATCHED to name `CALL`.
#define UPSWEEP_TRY_TARGET(TARGET, NAMESPACE) \
  if (isa == Isa{TARGET}) return NAMESPACE::UPSWEEP_DISPATCHED;
#define UPSWEEP_DISPATCH()              \
  HWY_VISIT_TARGETS(UPSWEEP_TRY_TARGET) \
  return HWY_STATIC_NAMESPACE::UPSWEEP_DISPATCHED
