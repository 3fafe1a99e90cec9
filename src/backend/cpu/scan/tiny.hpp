#pragma once

#include <cstring>

#include "backend/cpu/context.hpp"
#include "backend/cpu/simd/kernels.hpp"
#include "core/types.hpp"

namespace upsweep::cpu {

/// Gives one tiny slab straight to the sequential kernel, where it needs no staging: a plan would
/// take longer to make than the scan. False, with nothing done, for any other problem.
inline bool scan_if_tiny(const Context& context, const ops::ScanProblem& p,
                         const ops::HostOperands& operands) {
  constexpr std::int64_t most = ops::short_sequence_limit;
  if (!p.in_order || p.outer != 1 || p.size() == 0 || p.size() > most || p.has_state ||
      p.exclusive || p.flip_output || ops::traits_of(p.rule).is_extremum() ||
      !context.tuning.variant.empty()) {
    return false;
  }
  const simd::ScanKernels& kernels = simd::scan_kernels(context.isa, p);
  const std::int64_t bytes = bytes_of(p.type);
  if (bytes_of(kernels.element) != bytes || p.output_type != p.type) return false;

  // The kernel overruns by up to a vector, and should find harmless numbers there.
  constexpr std::int64_t margin = 64;
  alignas(margin) std::byte buffers[4][2 * margin + 8 * most];
  std::byte* x = buffers[0] + margin;
  std::byte* y = buffers[1] + margin;
  const std::int64_t size = p.size() * bytes;
  std::memset(p.reverse ? x - margin : x + size, 0, margin);
  std::memcpy(x, operands[ops::Role::input], size);

  const std::int64_t first_row = p.reverse ? size - p.inner * bytes : 0;
  const std::int64_t pitch = p.reverse ? -p.inner : p.inner;
  simd::PendingStores none;
  const simd::Tile input{.x = x + first_row,
                         .x_pitch = pitch,
                         .rows = p.length,
                         .width = p.inner,
                         .ahead = {reinterpret_cast<std::uintptr_t>(x)},
                         .carries = {buffers[2] + margin, sizeof(buffers[2])}};
  kernels.walk({input, false, false, &none, y + first_row, pitch});
  std::memcpy(operands[ops::Role::output], y, size);
  return true;
}

}  // namespace upsweep::cpu
