#pragma once

// The shape of a tile, for scans and reductions alike; see shaders/common/block_tree.wgsl.

#include <cstdint>

#include "backend/webgpu/plan/builder.hpp"

namespace upsweep::plan {

/// What tiles must cover: `vectors` vectors of `width` sequences, each of which takes `rows`
/// threads of `items` steps.
struct TileWork {
  std::int64_t items;
  std::int64_t width;
  std::int64_t vectors;
  std::int64_t rows;
};

struct TileShape : TileWork {
  std::int64_t threads;
  /// A power of two, unless it covers whole sequences.
  std::int64_t thread_rows;
  std::int64_t columns = 1;
  std::int64_t slabs = 1;

  /// For threads that hold consecutive elements, so that a sequence's threads are neighbours. A
  /// tile has `threads`, or up to `most_threads` if it then holds whole sequences.
  static TileShape contiguous(const TileWork& work, std::int64_t threads,
                              std::int64_t most_threads);
  /// For threads whose neighbours hold the next vectors, about `line` of them.
  static TileShape strided(const TileWork& work, std::int64_t threads, std::int64_t line);

  /// Leaves out the idle threads. Each size is another shader, so small problems do not.
  TileShape trimmed() const;

  std::int64_t tiles() const { return ceil_div(rows, thread_rows); }
  /// A chain is the tiles of one set of sequences.
  std::int64_t chains() const { return ceil_div(vectors, slabs * columns); }
  std::int64_t groups() const { return chains() * tiles(); }
  std::int64_t sequences() const { return slabs * columns * width; }

  /// `cells` is the room for totals in workgroup memory. Minor dispatches, for the ends of a large
  /// tensor or for partial results, have trees of every size, and share one shader.
  void apply(DispatchBuilder& dispatch, std::int64_t cells, bool is_minor) const;
};

/// Each level of a tree in workgroup memory joins four blocks.
inline std::int64_t tree_levels(std::int64_t rows) { return ceil_div(bit_width(rows - 1), 2); }

/// The steps that one turn of a shader's loop takes, on a path that is too rare to unroll.
inline std::int64_t rare_steps(std::int64_t width) { return width > 2 ? 1 : 4 / width; }

/// Fewer than `most` items if that leaves less of a sequence's last thread idle.
std::int64_t items_for(std::int64_t length, std::int64_t most, std::int64_t least);

}  // namespace upsweep::plan
