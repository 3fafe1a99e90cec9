#pragma once

// The planner's side of scan/operands.cuh.

#include <fmt/format.h>

#include "backend/cuda/common/params.hpp"
#include "backend/cuda/common/tile.hpp"
#include "backend/cuda/rules/names.hpp"

namespace upsweep::cuda {

/// The operands that have an element for each step.
inline std::int64_t scan_inputs(const ops::ScanProblem& p) {
  return p.rule == ops::Rule::affine && !p.constant_coefficient ? 2 : 1;
}

/// What one step counts as in shared memory. A scan that widens stages its input apart, which
/// matters only if that is half as wide as the output.
inline std::int64_t scan_step_bytes(const ops::ScanProblem& p) {
  const std::int64_t in = bytes_of(p.type);
  const std::int64_t out = bytes_of(p.output_type);
  return scan_inputs(p) * (p.type != p.output_type && 2 * in >= out ? in + out : out);
}

/// The steps of one thread's chunk, in a tree.
inline std::int64_t scan_items(const ops::ScanProblem& p, const Layout& layout,
                               const TileTuning& tuning) {
  // These rules run their plain loop through each chunk, so its size is part of their bits.
  if (ops::rounds(p) && p.rule != ops::Rule::sum) return p.type == DType::float64 ? 8 : 16;
  // With fewer, a tile of positions would have too little input in flight.
  const bool gives_positions = ops::traits_of(p.rule).gives_positions();
  return Tile::items_for(layout, tuning, gives_positions ? 8 : scan_step_bytes(p));
}

inline std::string scan_operands_name(const ops::ScanProblem& p) {
  const bool is_dense = p.coefficient_broadcast.dense() && p.state_broadcast.dense();
  const int flags = (p.reverse ? scan_reverse : 0) + (p.flip_output ? scan_flip_output : 0) +
                    (p.exclusive ? scan_exclusive : 0) + (p.has_state ? scan_has_state : 0) +
                    (p.constant_coefficient ? scan_constant_coefficient : 0) +
                    (is_dense ? 0 : scan_broadcast);
  return fmt::format("ScanOperands<{}, {}, {}>", value_name(p.type), value_name(p.output_type),
                     flags);
}

inline Arguments scan_operands(const ops::ScanProblem& p, Word input = ops::Role::input,
                               Word output = ops::Role::output) {
  using ops::Role;
  const Arguments constants{Role::coefficient, Base::coefficient_number, p.coefficient_broadcast,
                            Word()};
  const Arguments initial_state{Role::initial_state, Base::state_number, p.state_broadcast, Word()};
  return {input, Role::coefficient, constants, initial_state, output, Role::final_state, Word()};
}

/// The template parameters that follow the rule, and the size of the kernel's `ScanStages`.
struct ScanStages {
  /// `access_of` takes an element's name and size.
  template <class AccessOf>
  ScanStages(const ops::ScanProblem& p, const Tile& tile, const AccessOf& access_of) {
    const Access in = access_of(value_name(p.type), bytes_of(p.type));
    const Access out = access_of(value_name(p.output_type), bytes_of(p.output_type));
    names =
        fmt::format("{}, {}, {}, {}", tile.name(), scan_operands_name(p), in.name(), out.name());
    bytes = scan_inputs(p) * tile.stage_bytes(in) + (in == out ? 0 : tile.stage_bytes(out));
  }

  std::string names;
  std::int64_t bytes;
};

}  // namespace upsweep::cuda
