#pragma once

#include "backend/common/segments.hpp"
#include "backend/cpu/families.hpp"

namespace upsweep::cpu {

/// One segment, as a dense problem of its own.
inline void solve_alone(const Context& context, const backend::HostSegments& segments,
                        const backend::HostSegments::Segment& segment) {
  std::visit([&](const auto& p) { run(context, p, segments.operands_of(segment)); },
             segments.problem_of(segment));
  segments.shift_positions(segment);
}

}  // namespace upsweep::cpu
