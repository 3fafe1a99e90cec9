#include "backend/common/segments.hpp"
#include "backend/reference/reference.hpp"

namespace upsweep::reference {

void run_family(const ops::SegmentProblem& problem, const ops::HostOperands& operands) {
  const backend::HostSegments segments(problem, operands);
  for (std::int64_t number = 0; problem.whole.inner > 0 && number < segments.count(); ++number) {
    const auto segment = segments.at(number);
    run(segments.problem_of(segment), segments.operands_of(segment));
    segments.shift_positions(segment);
  }
}

}  // namespace upsweep::reference
