// The scan kernels of each rule and element type.

#include "backend/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/scan.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/exponentials-inl.hpp"
#include "backend/cpu/simd/fold-inl.hpp"
#include "backend/cpu/simd/scan_tree-inl.hpp"
#include "backend/cpu/simd/scan_walk-inl.hpp"
#include "core/types.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

template <class Rule, class T = typename Rule::Lane>
void seed(Carries carries, const std::byte* states, std::int64_t width, const Packing* packing) {
  for (std::int64_t column = 0; column < width; column += lanes_of<T>) {
    const auto given = load_as<T>(elements<T>(states) + column);
    store_pack(Pack<T, 2>{given, given}, carries, column);
    auto state = Rule::seed(given);
    if (packing != nullptr) state = shuffle(state, indices<T>(packing->spread));
    store_pack(state, carries, column);
  }
}

template <class E>
bool any_nan(const std::byte* values, std::int64_t count) {
  auto found = hn::MaskFalse(Tag<E>());
  for (std::int64_t at = 0; at < count; at += lanes_of<E>) {
    const auto valid = hn::FirstN(Tag<E>(), std::min(count - at, lanes_of<E>));
    found = hn::Or(found, hn::And(valid, hn::IsNaN(load_as<E>(elements<E>(values) + at))));
  }
  return !hn::AllFalse(Tag<E>(), found);
}

template <class Rule, class E, bool in_order, bool by_tree, class T = typename Rule::Lane>
constexpr ScanKernels make_kernels() {
  ScanKernels kernels{{dtype_of<T>, lanes_of<T>, level_planes<Rule>},
                      dtype_of<std::conditional_t<sizeof(E) == 2, Float16, E>>,
                      seed<Rule>};
  if constexpr (in_order) kernels.walk = scan_in_order<Rule, E>;
  if constexpr (by_tree) {
    kernels.columns = {scan_tree<Rule, E, OneRow>, fold_tree<Rule, Elements<E>, false>};
    kernels.packed = {scan_packed<Rule, E>, fold_tree<Rule, Elements<E>, true>};
    kernels.append = append<Rule>;
  }
  if constexpr (by_tree && is_affine<Rule>) {
    kernels.any_nan = any_nan<T>;
    kernels.resume = resume_in_order<T>;
  }
  return kernels;
}

template <class Rule, class E = typename Rule::Lane>
constexpr ScanKernels walks = make_kernels<Rule, E, true, false>();
template <class Rule, class E = typename Rule::Lane>
constexpr ScanKernels trees = make_kernels<Rule, E, false, true>();
template <class Rule, class E = typename Rule::Lane>
constexpr ScanKernels kernels = make_kernels<Rule, E, true, true>();

/// Each narrow element type costs a copy of the kernels, so only two commoner cases have one, and
/// only on targets that convert in hardware. The others are widened in a buffer.
template <class T>
const ScanKernels& sums([[maybe_unused]] const ops::ScanProblem& p) {
  if constexpr (converts_float16 && std::is_same_v<T, float>) {
    if (p.output_type == DType::float16) return kernels<Plain<Add<T>>, hwy::float16_t>;
  }
  return kernels<Plain<Add<T>>>;
}

template <class T>
const ScanKernels& products([[maybe_unused]] const ops::ScanProblem& p) {
  if constexpr (std::is_integral_v<T>) {
    return kernels<Plain<Multiply<T>>>;
  } else {
    if (p.serial) return walks<Plain<Multiply<T>>>;
    if (p.length <= ops::float32_product_limit) return kernels<ScaledProduct<T>>;
    if constexpr (converts_float16 && sizeof(T) == 4) return trees<ScaledProduct<double>, T>;
    return kernels<ScaledProduct<double>>;
  }
}

template <class T>
const ScanKernels& find_for(const ops::ScanProblem& p) {
  switch (ops::traits_of(p.rule).combine) {
    case ops::Combine::add: return sums<T>(p);
    case ops::Combine::multiply: return products<T>(p);
    case ops::Combine::affine:
      if constexpr (std::is_floating_point_v<T>) {
        return p.in_order ? walks<Affine<T, false>> : trees<Affine<T, true>>;
      }
      break;
    case ops::Combine::min:
    case ops::Combine::max: return kernels<Plain<Greatest<hwy::MakeSigned<T>>>>;
    case ops::Combine::log_add_exp:
      if constexpr (std::is_floating_point_v<T>) return kernels<SumOfExponentials<T>>;
      break;
    case ops::Combine::replace:
    case ops::Combine::argmin:
    case ops::Combine::argmax: break;
  }
  ops::fail_rule(p.rule);
}

const ScanKernels& find(const ops::ScanProblem& p) {
  const bool wide = size_of(p.output_type) == 8;
  if (is_float(p.type)) return wide ? find_for<double>(p) : find_for<float>(p);
  return wide ? find_for<std::uint64_t>(p) : find_for<std::uint32_t>(p);
}

}  // namespace
}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace upsweep::cpu::simd {

#define UPSWEEP_DISPATCHED find(problem)
const ScanKernels& scan_kernels(Isa isa, const ops::ScanProblem& problem) { UPSWEEP_DISPATCH(); }

}  // namespace upsweep::cpu::simd
#endif
