#pragma once

// Cuts a problem into boxes that one dispatch can reach: a tensor may span several buffers.

#include <cstdint>
#include <vector>

#include "upsweep/shape.hpp"

namespace upsweep::plan {

struct Range {
  std::int64_t begin = 0;
  std::int64_t extent = 0;

  std::int64_t end() const { return begin + extent; }
  friend bool operator==(const Range&, const Range&) = default;
};

/// Empty if they do not meet.
Range overlap(const Range& a, const Range& b);

using Box = std::vector<Range>;
/// One flag for each axis.
using Axes = std::vector<bool>;

Box whole_box(const Shape& shape);
std::int64_t volume(const Box& box);
/// Row-major strides over the chosen axes, and 0 for the others.
Strides dense_strides(const Box& box, const Axes& axes);
Strides dense_strides(const Box& box);

/// How coordinates map to the positions of one operand.
struct Layout {
  Strides strides;
  std::int64_t chunk_elements;
  std::int64_t offset = 0;

  /// The position of the box's first corner.
  std::int64_t position(const Box& box) const;
  bool within_one_chunk(const Box& box) const;
};

// Both cut the outermost axis first, and give their boxes in row-major order.
std::vector<Box> cut_to_volume(const Box& box, const Axes& axes, std::int64_t most);
std::vector<Box> cut_at_chunks(const Box& box, const std::vector<Layout>& layouts);

/// A scan or a reduction.
struct Folding {
  Box whole;
  Axes folded;
  std::vector<Layout> layouts;
  /// The layouts of the operands that have one element for each sequence.
  std::vector<Layout> sequence_layouts{};
  std::int64_t most_steps;
  /// How many sequences may be under way at once.
  std::int64_t most_carries = 1;
  bool reverse = false;
  /// Each piece must be a subtree of its sequences' pairwise tree. Along the axis that is cut, it
  /// is then a power of two of steps at a multiple of that, or what the axis has of those.
  bool subtrees = false;
};

/// A box that one dispatch can reach. Its sequences are consecutive. Unless it is their `first`
/// piece, they start from the carries at position `carry`; unless it is their `last`, they end
/// there.
struct Piece {
  Box box;
  bool first;
  bool last;
  std::int64_t carry;
  std::int64_t sequences;
  /// How many steps of its sequences come before it.
  std::int64_t step;

  std::int64_t steps() const { return volume(box) / sequences; }
};

std::vector<Piece> cut(const Folding& folding);

}  // namespace upsweep::plan
