#include "backend/cuda/scan/extrema.hpp"

#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"
#include "backend/cuda/segment/offsets.hpp"
#include "ops/schedule.hpp"

namespace upsweep::cuda {
namespace {

/// A warp's accesses are not coalesced, each block checks all offsets, and no two warps share a
/// sequence. Within these limits, that takes the device less time than a launch takes the host.
bool is_small(const ops::ScanProblem& p, std::int64_t segments) {
  constexpr std::int64_t most_steps = 1024;
  constexpr std::int64_t most_sequences = 2048;
  constexpr std::int64_t most_elements = 64 * KiB;
  return p.size() > 0 && p.size() <= most_elements && p.length <= most_steps && segments > 0 &&
         segments <= std::min(most_steps, most_sequences / p.sequences()) && !p.exclusive &&
         !p.reverse;
}

Program plan_both(const ops::SegmentProblem& problem, bool has_offsets, Builder builder) {
  using ops::Role;
  const ops::ScanProblem& values = problem.whole;
  const auto positions = std::get<ops::ScanProblem>(ops::for_positions(values));
  const std::string name = fmt::format(
      "scan_extrema<{}, {}, {}, {}>", rule_name(values, Grouping::tree).text(),
      rule_name(positions, Grouping::tree).text(), value_name(values.type), has_offsets);
  const OffsetArguments offsets(problem, builder, Word());
  builder.launch({"scan/extrema.cuh", name},
                 ceil_div(problem.sequences() * warp_size, segment_threads), segment_threads,
                 {offsets.segments, offsets.check, Role::input, Role::output, Role::positions});
  return std::move(builder).finish(
      "warps", "the call is small, so a warp finds a sequence's values and positions together");
}

}  // namespace

bool scans_both(const ops::Problem& problem) {
  if (const auto* p = std::get_if<ops::ScanProblem>(&problem)) return is_small(*p, 1);
  const auto* p = std::get_if<ops::SegmentProblem>(&problem);
  return p != nullptr && !p->reduces && is_small(p->whole, p->segments);
}

Program plan_extrema(const ops::ScanProblem& problem, Builder builder) {
  return plan_both({.whole = problem, .segments = 1}, false, std::move(builder));
}

Program plan_extrema(const ops::SegmentProblem& problem, Builder builder) {
  return plan_both(problem, true, std::move(builder));
}

}  // namespace upsweep::cuda
