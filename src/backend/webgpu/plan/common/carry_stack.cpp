#include "backend/webgpu/plan/common/carry_stack.hpp"

#include <algorithm>

namespace upsweep::plan {
namespace {

constexpr std::int64_t most_levels = 64;

std::int64_t extent_on(const Folding& f, bool folded) {
  std::int64_t product = 1;
  for (std::size_t d = 0; d < f.whole.size(); ++d)
    product *= f.folded[d] == folded ? f.whole[d].extent : 1;
  return product;
}

/// A step's position in the tree, in which each folded axis is padded to a power of two.
std::int64_t tree_position(const Folding& f, std::int64_t step) {
  std::int64_t position = 0;
  std::int64_t stride = 1;
  for (std::size_t d = f.whole.size(); d-- > 0;) {
    if (!f.folded[d]) continue;
    position += step % f.whole[d].extent * stride;
    step /= f.whole[d].extent;
    stride *= bit_ceil(f.whole[d].extent);
  }
  return position;
}

}  // namespace

void CarryStack::apply(DispatchBuilder& dispatch) const {
  dispatch.tensor("stack", pushed, 1, BindingAccess::write)
      .table("stack_entries", entries, most_levels)
      .param("stack_depth", std::ssize(entries))
      .param("stack_merges", merges);
}

std::int64_t carries_per_sequence(const Folding& f) {
  return f.subtrees ? bit_width(tree_position(f, extent_on(f, true) - 1)) : 1;
}

std::optional<CarryStack> carry_stack_of(Builder& builder, const Accumulator& accumulator,
                                         const Folding& f, const Piece& piece) {
  if (!f.subtrees || (piece.first && piece.last)) return std::nullopt;
  const std::int64_t levels = carries_per_sequence(f);
  const std::int64_t stride = std::min(f.most_carries, extent_on(f, false));
  const BufferRef carries =
      builder.scratch("carries", levels * stride, accumulator.acc_bytes()) + piece.carry;

  // The highest bit that changes on the way to the next piece is the level that this one completes.
  const std::int64_t position = tree_position(f, piece.step);
  const std::int64_t completed =
      piece.last ? levels : bit_width(position ^ tree_position(f, piece.step + piece.steps())) - 1;
  CarryStack stack{.entries = {}, .pushed = carries + (piece.last ? 0 : completed * stride)};
  for (std::int64_t level = 0; level < levels; ++level) {
    if ((position >> level) % 2 == 0) continue;
    stack.entries.push_back({carries.base + level * stride});
    stack.merges += level < completed ? 1 : 0;
  }
  return stack;
}

}  // namespace upsweep::plan
