#include "ops/schedule.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace upsweep::ops {
namespace {

/// Null unless it is a scan, of segments or not, or a reduction of segments.
template <class MaybeConst>
auto* scan_in(MaybeConst& problem) {
  auto* ragged = std::get_if<SegmentProblem>(&problem);
  return ragged != nullptr ? &ragged->whole : std::get_if<ScanProblem>(&problem);
}

/// What stands for `copy`, if that only repeats a scalar or one value for each channel.
std::optional<Broadcast> as_broadcast(const CopyProblem& copy) {
  const auto varies = [](std::int64_t stride) { return stride != 0; };
  const auto varying = std::ranges::find_if(copy.from, varies);
  if (varying == copy.from.end()) return Broadcast{.channels = 1};
  if (*varying != 1 || std::any_of(varying + 1, copy.from.end(), varies)) return std::nullopt;
  const auto axis = static_cast<std::size_t>(varying - copy.from.begin());
  return Broadcast{copy.extents[axis], copy.to[axis]};
}

bool changes_along_axis(const ScatterProblem& p, const Broadcast& updates) {
  return p.inner() % (updates.run * updates.channels) != 0 &&
         updates.run % (p.length() * p.inner()) != 0;
}

/// Has the problem read that input where it lies, in place of its `copy`, if the kernels can.
bool read_as_broadcast(const Lowered& lowered, Problem& problem, Role role, const CopyProblem& copy,
                       const Abilities& abilities) {
  const std::optional<Broadcast> broadcast = as_broadcast(copy);
  if (!broadcast || broadcast->channels > abilities.most_channels) return false;
  if (is_read_per_sequence(lowered, role)) {
    ScanProblem& scan = *scan_in(problem);
    (role == Role::coefficient ? scan.coefficient_broadcast : scan.state_broadcast) = *broadcast;
    return true;
  }
  auto* scatter = std::get_if<ScatterProblem>(&problem);
  if (scatter == nullptr || scatter->size() == 0 || !lowered.may_skip_copies) return false;
  if (role == Role::updates && !changes_along_axis(*scatter, *broadcast)) {
    scatter->update_broadcast = *broadcast;
    return true;
  }
  if (role != Role::indices || !abilities.reads_repeated_indices || scatter->tuples ||
      copy.type != copy.output_type || broadcast->run % scatter->inner() != 0)
    return false;
  scatter->index_broadcast = *broadcast;
  return true;
}

class Scheduler {
 public:
  explicit Scheduler(const Lowered& lowered) : lowered_(lowered) {
    std::iota(slots_.items.begin(), slots_.items.end(), Slot{0});
  }

  Schedule run(InPlace in_place, Abilities abilities) && {
    Problem problem = lowered_.problem;
    made_.steps.reserve(2);
    for (const auto& [role, copy] : lowered_.staged) {
      if (role == Role::input && !in_place.output && read_as_strided(problem, copy, abilities))
        continue;
      if (role < Role::output && !read_as_broadcast(lowered_, problem, role, copy, abilities))
        copy_in(role, copy);
    }
    for (const auto& [role, copy] : lowered_.staged) {
      // What was in place stays so, and a bad index then leaves the values that are copied back.
      if (role == Role::output && in_place.output) {
        slots_[role] = slots_[Role::input];
      } else if (role == Role::final_state && in_place.state) {
        slots_[role] = slots_[Role::initial_state];
      } else if (role >= Role::output) {
        slots_[role] = temporary(operand_sizes(copy)[Role::input]);
      }
    }
    if (in_place.output && overtakes_input(problem) &&
        !(abilities.flips_in_place && std::holds_alternative<ScanProblem>(problem))) {
      const auto [type, elements] = operand_sizes(problem)[Role::input];
      copy_in(Role::input, {type, type, {elements}, {1}, {1}});
    }
    if (lowered_.by_lengths) sum_lengths(std::get<SegmentProblem>(problem), abilities);
    if (lowered_.has_positions() && abilities.scans_both != nullptr &&
        abilities.scans_both(problem))
      scan_in(problem)->with_positions = true;
    // The positions come first, since the values may replace the input.
    if (lowered_.has_positions() && !writes_positions(problem)) {
      made_.steps.push_back({for_positions(problem), slots_});
      made_.steps.back().operands[Role::output] = slots_[Role::positions];
    }
    made_.main = made_.steps.size();
    made_.steps.push_back({std::move(problem), slots_});
    for (const auto& [role, copy] : lowered_.staged) {
      if (role >= Role::output) add_step(copy, slots_[role], slot_of(role));
    }
    return std::move(made_);
  }

 private:
  /// The offsets are an exclusive sum of the lengths and one more term, whose value has no effect.
  void sum_lengths(SegmentProblem& problem, const Abilities& abilities) {
    problem.by_lengths = problem.segments < abilities.sums_lengths_below;
    if (problem.by_lengths) return;
    const DType type = std::exchange(problem.offset_type, DType::int64);
    const std::int64_t count = problem.segments + 1;
    const Slot terms = temporary({type, count});
    add_step(CopyProblem{type, type, {problem.segments}, {1}, {1}}, slots_[Role::indices], terms);
    slots_[Role::indices] = type == DType::int64 ? terms : temporary({DType::int64, count});
    add_step(ScanProblem{.type = type,
                         .output_type = DType::int64,
                         .in_order = count <= short_sequence_limit,
                         .length = count,
                         .exclusive = true},
             terms, slots_[Role::indices]);
  }

  /// Has a reduction read its input where it lies, gaps and all, if the kernels can. They cannot
  /// where an output lies across it.
  bool read_as_strided(Problem& problem, const CopyProblem& copy,
                       const Abilities& abilities) const {
    if (abilities.reads_strided == nullptr || !lowered_.may_skip_copies || lowered_.has_positions())
      return false;
    StridedLayout layout{{copy.extents.begin(), copy.extents.end()}, copy.from};
    if (!abilities.reads_strided(problem, layout)) return false;
    auto* ragged = std::get_if<SegmentProblem>(&problem);
    (ragged != nullptr ? ragged->input_layout : std::get<ReduceProblem>(problem).input_layout) =
        std::move(layout);
    return true;
  }

  Slot temporary(const OperandSize& size) {
    made_.temporaries.push_back(size.bytes());
    return role_count + made_.temporaries.size() - 1;
  }

  void add_step(Problem problem, Slot from, Slot to) {
    Step& step = made_.steps.emplace_back(Step{std::move(problem), slots_});
    step.operands[Role::input] = from;
    step.operands[Role::output] = to;
  }

  void copy_in(Role role, const CopyProblem& copy) {
    const Slot to = temporary(operand_sizes(copy)[Role::output]);
    add_step(copy, std::exchange(slots_[role], to), to);
  }

  const Lowered& lowered_;
  ByRole<Slot> slots_;
  Schedule made_;
};

}  // namespace

std::optional<Problem> only_step(const Lowered& lowered, bool in_place,
                                 const Abilities& abilities) {
  std::optional<Problem> problem = lowered.problem;
  const auto needs_no_copy = [&](const StagedOperand& staged) {
    return read_as_broadcast(lowered, *problem, staged.role, staged.copy, abilities);
  };
  if (lowered.by_lengths || lowered.has_positions() != writes_positions(*problem) ||
      (in_place && overtakes_input(*problem)) ||
      !std::ranges::all_of(lowered.staged, needs_no_copy))
    problem.reset();
  return problem;
}

Schedule schedule(const Lowered& lowered, InPlace in_place, Abilities abilities) {
  return Scheduler(lowered).run(in_place, abilities);
}

bool is_read_per_sequence(const Lowered& lowered, Role role) {
  const ScanProblem* scan = scan_in(lowered.problem);
  return scan != nullptr && scan->size() > 0 && lowered.may_skip_copies &&
         (role == Role::initial_state || (role == Role::coefficient && scan->constant_coefficient));
}

bool overtakes_input(const Problem& problem) {
  const auto* ragged = std::get_if<SegmentProblem>(&problem);
  const ScanProblem* scan = scan_in(problem);
  return scan != nullptr && scan->size() > 0 &&
         (scan->flip_output || (ragged != nullptr && ragged->reduces));
}

Problem for_positions(Problem problem) {
  ScanProblem& scan = *scan_in(problem);
  scan.rule = traits_of(scan.rule).seeks_least() ? Rule::argmin : Rule::argmax;
  scan.output_type = DType::int64;
  return problem;
}

}  // namespace upsweep::ops
