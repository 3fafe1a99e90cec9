#pragma once

// The problems that one call comes to, in order: copies of the inputs that do not lie as kernels
// need them, a scan of any lengths, a pass for any positions, the call's own problem, and copies to
// such outputs.

#include <cstdint>
#include <optional>
#include <vector>

#include "ops/lower.hpp"

namespace upsweep::ops {

/// One of the call's operands, by its `Role`, or from `role_count` on, a temporary.
using Slot = std::size_t;

constexpr Slot slot_of(Role role) { return static_cast<Slot>(role); }

struct Step {
  Problem problem;
  ByRole<Slot> operands;

  /// Whether its problem takes that operand, if the call has it. A copy has only an input and an
  /// output.
  bool has(Role role) const {
    return role == Role::input || role == Role::output ||
           (role == Role::positions ? writes_positions(problem)
                                    : !std::holds_alternative<CopyProblem>(problem));
  }
};

struct Schedule {
  /// The bytes of each.
  std::vector<std::int64_t> temporaries;
  std::vector<Step> steps;
  /// The step of the call's own problem.
  std::size_t main = 0;
};

/// Which outputs are the very inputs that they replace.
struct InPlace {
  bool output = false;
  bool state = false;
};

/// What a back end can do to save a copy.
struct Abilities {
  /// It can flip a dense scan's output where it lies.
  bool flips_in_place = false;
  /// A scalar that `is_read_per_sequence` may stay in host memory: kernels get it as an argument.
  bool takes_host_scalars = false;
  /// The most channels of a `Broadcast` that it reads. An operand with more is expanded.
  std::int64_t most_channels = 0;
  /// A scatter's indices may be a `Broadcast` too.
  bool reads_repeated_indices = false;
  /// It finds the offsets itself, for fewer lengths than this.
  std::int64_t sums_lengths_below = 0;
  /// Whether it would solve a reduction, of segments or not, with that `input_layout`.
  bool (*reads_strided)(const Problem&, const StridedLayout&) = nullptr;
  /// Whether it would solve a scan of minima or maxima, of segments or not, `with_positions`.
  bool (*scans_both)(const Problem&) = nullptr;
};

/// The call's own problem, if that is sure to be all of its schedule.
std::optional<Problem> only_step(const Lowered& lowered, bool in_place, const Abilities& abilities);

Schedule schedule(const Lowered& lowered, InPlace in_place, Abilities abilities = {});

/// Whether that input has one value for each sequence, which kernels read where it lies if it is a
/// `Broadcast`.
bool is_read_per_sequence(const Lowered& lowered, Role role);

/// Whether in place it would overwrite rows that it has yet to read, and so must read a copy. That
/// is a scan that flips its output, or a reduction of segments.
bool overtakes_input(const Problem& problem);

/// The same scan or reduction of minima or maxima, giving their positions.
Problem for_positions(Problem problem);

}  // namespace upsweep::ops
