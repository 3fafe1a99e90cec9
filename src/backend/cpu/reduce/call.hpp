#pragma once

// What both ways to reduce share: the choice of kernels and variant, the operands, and the step
// from totals to the output.

#include <atomic>
#include <optional>

#include "backend/cpu/range_flags.hpp"
#include "backend/cpu/staging.hpp"

namespace upsweep::cpu {

struct ReduceSetup {
  /// Kernels read the input `as` that type, or else as they best can.
  ReduceSetup(const Context& context, const ops::ReduceProblem& problem,
              std::optional<DType> as = {});

  std::int64_t traffic() const { return (p.size() + p.sequences) * bytes_of(p.type); }
  /// Its elements lie apart, so vector kernels read them from a buffer.
  bool packs_input() const { return !p.input_layout.dense() && p.input_layout.strides.back() > 1; }

  ops::ReduceProblem p;
  DType input;  ///< As the kernels read it.
  const simd::ReduceKernels& kernels;
  bool by_tree;
  std::int64_t tile;    ///< The elements of one kernel call.
  std::int64_t strip;   ///< The most columns that are folded side by side.
  std::int64_t window;  ///< For the lookahead, where the input is too large to be in cache.
};

/// `count` slabs of [length, inner], which lie back to back.
struct ReduceSlabs {
  std::int64_t size() const { return length * inner; }

  const ReduceSetup* setup;
  std::int64_t count;
  std::int64_t length;
  std::int64_t inner;
};

enum class ReduceMethod : std::uint8_t { transposed, packed, columns };

using ReduceVariant = Variant<ReduceSlabs, ReduceMethod>;

bool can_transpose(const ReduceSlabs& slabs);
const ReduceVariant& choose_variant(const ReduceSlabs& slabs, std::string_view forced);

/// What the threads of one call share.
struct ReduceCall {
  ReduceCall(const Context& context, const ReduceSetup& chosen, const ops::HostOperands& operands);

  const ReduceSetup& setup;
  const simd::MoveKernels& move;
  bool in_place;
  Source x;
  Sink y;
  simd::Ending ending;
  bool may_retry;
  /// A sum of floats, or a plain product of them, needs no finishing.
  bool totals_are_results;
  /// How many more times plain multiplication may leave the range, before it is tried no more.
  mutable std::atomic<int> plain_failures_left = 2;
};

/// One task's results.
class ResultWriter {
 public:
  /// The first of its workspace's buffers that it leaves to others.
  static constexpr int buffers = 2 + 2 * simd::ReduceKernels::most_planes;

  ResultWriter(const ReduceCall& call, const Workspace& workspace)
      : call_(call), workspace_(workspace) {}

  /// `fold(kernels, to)` writes the totals of the results in `region`. It is also called with the
  /// call's `plain` or `retry` kernels, and may then decline by returning false. Unless it
  /// `overruns` the totals, results go straight to the output.
  template <class Fold>
  void write(const Region& region, const Fold& fold, bool overruns = true) {
    const simd::ReduceKernels& kernels = call_.setup.kernels;
    std::byte* output = overruns || call_.in_place ? nullptr : call_.y.address(region.at);
    std::byte* results = output != nullptr ? output : workspace_.buffer(0);
    const simd::Carries first = workspace_.carries(2);
    const simd::Carries second = workspace_.carries(2 + simd::ReduceKernels::most_planes);
    const simd::Carries plain_totals = call_.totals_are_results ? simd::Carries{results} : first;
    const bool is_plain = try_plain(plain_totals, fold);
    if (!is_plain) fold(kernels, kernels.plain == nullptr ? plain_totals : first);
    if (!call_.totals_are_results || (!is_plain && kernels.plain != nullptr)) {
      const auto finish = is_plain ? kernels.plain->finish : kernels.finish;
      if (finish(results, first, {}, region.width, call_.ending) && call_.may_retry &&
          fold(*kernels.retry, second)) {
        kernels.retry->finish(results, second, first, region.width, call_.ending);
      }
    }
    if (output == nullptr) y_.write(region, results, workspace_.buffer(1));
  }

  /// Has `fold` take a product by plain multiplication. False if that has not given its totals.
  template <class Fold>
  bool try_plain(simd::Carries to, const Fold& fold) {
    const simd::ReduceKernels* plain = call_.setup.kernels.plain;
    if (plain == nullptr || call_.plain_failures_left <= 0) return false;
    if (!flags_) flags_.emplace();
    bool folded = false;
    if (flags_->stay_clear_in([&] { folded = fold(*plain, to); })) return folded;
    --call_.plain_failures_left;
    return false;
  }

 private:
  const ReduceCall& call_;
  const Workspace& workspace_;
  Writer y_{call_.y};
  std::optional<RangeFlags> flags_;
};

/// A wide tile is read in pieces of this many columns, each of which fits a buffer.
inline constexpr std::int64_t widest_piece = Workspace::buffer_elements / simd::block_vectors;

inline Region piece_of(const Region& tile, std::int64_t column) {
  return {tile.at + column, std::min(widest_piece, tile.width - column), tile.count, tile.pitch};
}

/// The same for a tile of the input. At the end of that or at a gap, a piece may be copied unless
/// it is whole vectors, so any more columns are left for the next.
inline Region piece_of(const Source& x, const Region& tile, std::int64_t column) {
  Region piece = piece_of(tile, column);
  const bool gains = x.strided() != nullptr
                         ? x.strided()->step() == 1 && piece.width > 16 * simd::most_lanes
                         : !x.is_buffered() && !x.readable_in_place(piece);
  if (gains && piece.width > simd::most_lanes) piece.width &= -simd::most_lanes;
  return piece;
}

/// Most of a page of each of several rows is a stream that the CPU fetches best by itself.
inline bool is_streamed(const Source& x, const Region& tile) {
  return tile.width * x.lane_bytes() > 3 * KiB && tile.count > 1;
}

/// What the piece at `column` fetches: its share of the next rows, in the order of memory if it
/// can.
inline simd::Lookahead lookahead_for(const Source& x, const Region& tile, std::int64_t column) {
  if (is_streamed(x, tile)) return x.no_lookahead();
  if (!tile.contiguous()) return x.lookahead(piece_of(tile, column), tile.count * tile.pitch);
  constexpr std::int64_t least_lead = 1024;
  const std::int64_t rows = std::min<std::int64_t>(tile.count, simd::block_vectors);
  return x.lookahead({tile.at + column * rows, piece_of(tile, column).width * tile.count},
                     std::max(least_lead, rows * tile.width));
}

/// Turns totals of [inner, count] into [count, inner].
void restore_totals(const ReduceCall& call, simd::Carries to, simd::Carries from, int planes,
                    std::int64_t count, std::int64_t inner);

Summary summarize_in_order(const Context& context, const ReduceSetup& setup);
Summary summarize_by_tree(const Context& context, const ReduceSetup& setup);
std::string_view reduce_in_order(const Context& context, const ReduceCall& call);
std::string_view reduce_by_tree(const Context& context, const ReduceCall& call);

}  // namespace upsweep::cpu
