#include "backend/cpu/segment/reducer.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include "backend/cpu/segment/alone.hpp"

namespace upsweep::cpu {
namespace {

/// How many elements ahead the kernels prefetch.
constexpr std::int64_t fetch_distance = 256;

ops::ReduceProblem without_division(const ops::SegmentProblem& p) {
  ops::ReduceProblem reduction = p.reduction_of(p.whole.outer, p.whole.length);
  if (reduction.rule == ops::Rule::mean) reduction.rule = ops::Rule::sum;
  reduction.input_layout = p.input_layout;
  return reduction;
}

/// The kernel for many short sums reads no float16.
std::optional<DType> input_type(const ops::ScanProblem& p) {
  if (p.type == DType::float16 && p.inner == 1 && ops::rounds(p)) return DType::float32;
  return std::nullopt;
}

}  // namespace

SegmentReducer::SegmentReducer(const Context& context, const ops::SegmentProblem& problem,
                               const backend::HostSegments& segments)
    : context_(context),
      p_(problem.whole),
      segments_(segments),
      setup_(context, without_division(problem), input_type(p_)),
      call_(context, setup_, segments.operands()),
      choice_(problem, setup_.kernels, workspace_.buffer(buffers)) {}

void SegmentReducer::solve(const SegmentTile& tile) {
  if (tile.length(0) * p_.inner > short_segment_elements) {
    fold_medium(tile);
  } else {
    visit_scalar_sum(p_, setup_.input, [&]<class Scalar>(Scalar) { fold<Scalar>(tile); });
  }
  if (p_.rule == ops::Rule::mean)
    return setup_.kernels.lane == DType::float32 ? write_means<float>(tile)
                                                 : write_means<double>(tile);
  const std::int64_t count = tile.count * p_.inner;
  if (!call_.totals_are_results) setup_.kernels.finish(results_, totals_, {}, count, call_.ending);
  call_.y.write(tile.first.number * p_.inner, count,
                call_.totals_are_results ? totals_.data : results_);
}

template <class Scalar>
void SegmentReducer::fold(const SegmentTile& tile) const {
  if (Floating<Scalar> && choice_.longest_walk == ops::short_sequence_limit) {
    return simd::short_sum_kernel(context_.isa, setup_.input)(
        totals_.data, {read_with_margins(call_.x, tile.elements, x_, false), tile.offsets,
                       tile.count, call_.x.lookahead(tile.elements, fetch_distance).start,
                       tile.elements.width * call_.x.lane_bytes()});
  }
  const simd::ReduceKernels& kernels = setup_.kernels;
  const auto tree = choice_.packing != nullptr ? kernels.elements.packed : kernels.elements.columns;
  const std::int64_t total_bytes = p_.inner * bytes_of(kernels.lane);
  const bool sums_floats = ops::rounds(p_);
  simd::FoldTile own{{.x = call_.x.read(tile.elements, x_).data,
                      .x_pitch = p_.inner,
                      .width = p_.inner,
                      .ahead = call_.x.lookahead(tile.elements, fetch_distance),
                      .carries = totals_,
                      .levels = choice_.levels.data(),
                      .packing = choice_.packing},
                     true};
  for (std::int64_t i = 0; i < tile.count; ++i) {
    const std::int64_t length = tile.length(i);
    const bool by_tree = length > choice_.longest_walk;
    own.rows = length;
    own.ahead.pitch = choice_.lookahead_pitch(by_tree);
    if (by_tree) {
      tree(own);
    } else if constexpr (Floating<Scalar>) {
      fetch_for_plain_loop(own.ahead);
      const auto* x = reinterpret_cast<const Scalar*>(own.x);
      *reinterpret_cast<Scalar*>(own.carries.data) = std::accumulate(x, x + length, -Scalar{0});
    } else {
      kernels.walk(own);
    }
    // A sum starts from -0, but that of nothing is +0.
    if (length == 0 && sums_floats) std::memset(own.carries.data, 0, total_bytes);
    own.x += length * p_.inner * call_.x.lane_bytes();
    own.ahead.start += length * p_.inner * own.ahead.element_bytes;
    own.carries.data += total_bytes;
  }
}

void SegmentReducer::fold_medium(const SegmentTile& tile) const {
  const simd::ReduceKernels& kernels = setup_.kernels;
  const auto tree = choice_.packing != nullptr ? kernels.elements.packed : kernels.elements.columns;
  const std::int64_t length = tile.length(0);
  const bool by_tree = length > choice_.longest_walk;
  const std::int64_t tile_rows = bit_floor(short_segment_elements / p_.inner);
  for (std::int64_t row = 0; row < length; row += tile_rows) {
    const std::int64_t rows = std::min(tile_rows, length - row);
    const Region region{tile.elements.at + row * p_.inner, rows * p_.inner};
    simd::FoldTile own{{.x = call_.x.read(region, x_).data,
                        .x_pitch = p_.inner,
                        .rows = rows,
                        .width = p_.inner,
                        .position = row,
                        .ahead = call_.x.lookahead(region, fetch_distance),
                        .carries = totals_,
                        .levels = choice_.levels.data(),
                        .packing = choice_.packing},
                       row + rows == length};
    own.ahead.pitch = choice_.lookahead_pitch(by_tree);
    by_tree ? tree(own) : kernels.walk(own);
  }
}

template <class T>
void SegmentReducer::write_means(const SegmentTile& tile) const {
  const auto* sums = reinterpret_cast<const T*>(totals_.data);
  auto* means = reinterpret_cast<T*>(results_);
  const std::int64_t width = p_.inner;
  const std::int64_t count = tile.count * width;
  for (std::int64_t segment = 0, at = 0; at < count; ++segment, at += width) {
    const auto length = static_cast<T>(tile.length(segment));
#pragma omp simd
    for (std::int64_t i = at; i < at + width; ++i) means[i] = sums[i] / length;
  }
  call_.y.write(tile.first.number * width, count, results_);
  // The mean's own kernels know what to do where a sum is out of range.
  for (std::int64_t at = 0; at < count; ++at) {
    if (std::isfinite(sums[at])) continue;
    solve_alone(context_, segments_, segments_.at(tile.first.number + at / width));
    at = round_up(at + 1, width) - 1;
  }
}

}  // namespace upsweep::cpu
