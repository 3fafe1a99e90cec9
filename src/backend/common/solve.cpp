#include "backend/common/solve.hpp"

#include <algorithm>

#include "ops/schedule.hpp"

namespace upsweep::backend {
namespace {

using ops::Role;

/// A call's schedule, with memory for each of its slots.
class BoundSchedule : public ops::Schedule {
 public:
  BoundSchedule(Backend& backend, const ops::Lowered& lowered, const Operands& operands,
                const CallContext& call)
      : Schedule(ops::schedule(lowered, in_place(lowered, operands), backend.abilities())),
        slots_(operands.items.begin(), operands.items.end()) {
    for (const std::int64_t bytes : temporaries)
      slots_.emplace_back(*buffers_.emplace_back(backend.allocate_temporary(bytes, call)));
  }

  Operands operands_of(const ops::Step& step) const {
    Operands operands;
    for (std::size_t role = 0; role < ops::role_count; ++role) {
      if (step.has(static_cast<Role>(role)))
        operands.items[role] = slots_[step.operands.items[role]];
    }
    return operands;
  }

 private:
  static ops::InPlace in_place(const ops::Lowered& lowered, const Operands& operands) {
    if (!lowered.may_be_in_place) return {};
    return {operands.in_place(),
            operands[Role::initial_state].location() == operands[Role::final_state].location()};
  }

  std::vector<Operand> slots_;
  std::vector<std::shared_ptr<Buffer>> buffers_;
};

ops::ScanProblem unflipped(ops::ScanProblem scan) {
  scan.flip_output = false;
  return scan;
}

std::string run_step(Backend& backend, const ops::Problem& problem, const Operands& operands,
                     const CallContext& call) {
  if (!ops::overtakes_input(problem) || !operands.in_place())
    return backend.run(problem, operands, call);
  const auto& scan = std::get<ops::ScanProblem>(problem);
  std::string variant = backend.run(unflipped(scan), operands, call);
  backend.flip_rows(scan, operands[Role::output], call);
  return variant;
}

}  // namespace

std::string solve(Backend& backend, const ops::Lowered& lowered, const Operands& operands,
                  const CallContext& call) {
  // A small call would spend a good part of its time on a schedule of one step.
  if (const auto problem = ops::only_step(lowered, operands.in_place(), backend.abilities()))
    return backend.run(*problem, operands, call);
  const BoundSchedule schedule(backend, lowered, operands, call);
  std::string variant;
  for (const ops::Step& step : schedule.steps) {
    std::string ran = run_step(backend, step.problem, schedule.operands_of(step), call);
    if (&step == &schedule.steps[schedule.main]) variant = std::move(ran);
  }
  return variant;
}

std::int64_t scratch_bytes(Backend& backend, const ops::Lowered& lowered) {
  const auto sizes = ops::operand_sizes(lowered.problem);
  const bool overtakes = ops::overtakes_input(lowered.problem) &&
                         sizes[Role::input].elements == sizes[Role::output].elements;
  const ops::Schedule schedule = ops::schedule(lowered, {overtakes}, backend.abilities());
  std::int64_t bytes = 0;
  for (const ops::Step& step : schedule.steps)
    bytes = std::max(bytes, backend.scratch_bytes(step.problem));
  const auto* scan = std::get_if<ops::ScanProblem>(&lowered.problem);
  if (overtakes && scan != nullptr && backend.abilities().flips_in_place)
    bytes = std::max(bytes, backend.scratch_bytes(unflipped(*scan)));
  for (const std::int64_t temporary : schedule.temporaries) bytes += temporary;
  return bytes;
}

std::string explain(Backend& backend, const ops::Lowered& lowered, bool with_source) {
  const ops::Schedule schedule = ops::schedule(lowered, {}, backend.abilities());
  std::string text = backend.explain(schedule.steps[schedule.main].problem, with_source);
  for (std::size_t i = 0; i < schedule.steps.size(); ++i) {
    if (i == schedule.main) continue;
    text += i < schedule.main ? "\nbefore that:\n" : "\nafter that:\n";
    text += backend.explain(schedule.steps[i].problem, with_source);
  }
  return text;
}

std::optional<double> time(Backend& backend, const ops::Lowered& lowered, const Operands& operands,
                           int repeats) {
  if (backend.uses_host_memory()) return std::nullopt;
  const BoundSchedule schedule(backend, lowered, operands, {});
  double seconds = 0;
  for (const ops::Step& step : schedule.steps) {
    const std::optional<double> own =
        backend.time(step.problem, schedule.operands_of(step), repeats);
    if (!own) return std::nullopt;
    seconds += *own;
  }
  return seconds;
}

}  // namespace upsweep::backend
