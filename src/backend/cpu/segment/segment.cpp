// Segments by the dense kernels, so each has the bits that it would have alone. Tasks take equal
// shares of the rows and segments together (a merge path), and so are even for any mix of lengths.
// A segment that is too long for one task has all the threads afterwards.

#include <memory>
#include <mutex>
#include <ranges>

#include "backend/cpu/segment/alone.hpp"
#include "backend/cpu/segment/batch.hpp"
#include "backend/cpu/segment/reducer.hpp"
#include "backend/cpu/segment/scanner.hpp"

namespace upsweep::cpu {
namespace {

using Segment = backend::HostSegments::Segment;

constexpr std::string_view segment_variant = "segments";

struct SegmentPlan {
  SegmentPlan(const Context& context, const ops::SegmentProblem& p)
      : row_bytes(std::max<std::int64_t>(p.whole.inner, 1) * bytes_of(p.whole.type)),
        work(p.whole.inner == 0 ? 0 : p.whole.outer * (p.whole.length + p.segments)),
        share(std::max(context.per_task(row_bytes), std::min(16 * context.per_task(row_bytes),
                                                             work / (4 * context.pool.threads())))),
        longest(std::max(share, work / (4 * context.pool.threads()))) {}

  std::int64_t row_bytes;
  std::int64_t work;  ///< Rows and segments.
  std::int64_t share;
  std::int64_t longest;  ///< The rows of a segment that a task takes.
};

/// Shares the segments between the threads, each of which has a `Short` for the short ones. Returns
/// those that are too long for one task.
template <class Short>
std::vector<Segment> share_out(const Context& context, const ops::SegmentProblem& problem,
                               const backend::HostSegments& segments) {
  const SegmentPlan plan(context, problem);
  Tuning unshared = context.tuning;
  unshared.wake_bytes = 1024 * GiB;
  const Context on_one_thread{context.isa, unshared, context.pool, {}};

  const auto first_from = [&](std::int64_t cost) {
    const auto numbers = std::views::iota(std::int64_t{0}, segments.count());
    const auto is_before = [&](std::int64_t number) {
      return segments.at(number).row + number < cost;
    };
    return std::ranges::partition_point(numbers, is_before) - numbers.begin();
  };
  std::mutex mutex;
  std::vector<Segment> long_ones;
  // Finding a segment takes as long as moving about this many bytes.
  const std::int64_t traffic = plan.work * plan.row_bytes + 64 * segments.count();
  context.share(ceil_div(plan.work, plan.share), traffic, [&](TaskQueue& queue) {
    std::unique_ptr<Short> short_ones;  // GCC would clear all of an optional one.
    for (std::int64_t task = queue.take(); task < queue.count(); task = queue.take()) {
      const auto last = static_cast<std::int64_t>(first_from((task + 1) * plan.share));
      for (auto number = static_cast<std::int64_t>(first_from(task * plan.share)); number < last;) {
        const Segment segment = segments.at(number);
        if (std::max<std::int64_t>(segment.length, 1) * problem.whole.inner <=
            Short::longest(problem)) {
          if (!short_ones) short_ones = std::make_unique<Short>(on_one_thread, problem, segments);
          number += short_ones->add(segment, last);
          continue;
        }
        ++number;
        if (segment.length <= plan.longest) {
          solve_alone(on_one_thread, segments, segment);
        } else {
          const std::scoped_lock lock(mutex);
          long_ones.push_back(segment);
        }
      }
    }
    if (short_ones) short_ones->flush();
  });
  return long_ones;
}

}  // namespace

Summary summarize(const Context& context, const ops::SegmentProblem& problem) {
  const SegmentPlan plan(context, problem);
  Summary summary = problem.reduces
                        ? summarize(context, problem.reduction_of(1, problem.whole.length))
                        : summarize(context, problem.scan_of(1, problem.whole.length));
  return {
      segment_variant,
      suits_tiles(problem)
          ? "short segments share tiles where they lie, and each long one is a dense problem"
          : "short segments are batched by length, and each batch or long one is a dense problem",
      ceil_div(plan.work, plan.share),
      summary.scratch_bytes,
      {},
      summary.workspaces + 1};
}

std::string_view run(const Context& context, const ops::SegmentProblem& problem,
                     const ops::HostOperands& operands) {
  const backend::HostSegments segments(problem, operands);
  Tuning tuning = context.tuning;
  tuning.variant.clear();
  const Context on_all_threads{context.isa, tuning, context.pool, context.call};
  const auto share = !suits_tiles(problem) ? share_out<SegmentBatch>
                     : problem.reduces     ? share_out<SegmentTiles<SegmentReducer>>
                                           : share_out<SegmentTiles<SegmentScanner>>;
  for (const Segment& segment : share(on_all_threads, problem, segments))
    solve_alone(on_all_threads, segments, segment);
  return segment_variant;
}

}  // namespace upsweep::cpu
