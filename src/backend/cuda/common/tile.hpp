#pragma once

// Chooses the tile of common/tile.cuh for a tensor [outer, length, inner].

#include "backend/cuda/common/builder.hpp"
#include "backend/cuda/common/params.hpp"

namespace upsweep::cuda {

struct Layout {
  /// As `Extents` in params.hpp, for kernels that have no tiles.
  Arguments extents() const { return {outer, length, inner, Word(), Word(), Word()}; }

  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

bool is_small(const Layout& layout, const TileTuning& tuning, std::int64_t element_bytes);

/// How a kernel reads or writes one operand.
struct Access {
  std::string name() const;

  std::string element;
  std::int64_t element_bytes;
  Staging staging;
  std::int64_t vector;

  friend bool operator==(const Access&, const Access&) = default;
};

struct Tile {
  /// For kernels in which each thread takes a chunk of up to `items`.
  static Tile for_tree(const Layout& layout, const TileTuning& tuning, std::int64_t element_bytes,
                       std::int64_t items);
  /// For kernels in which one thread walks through each sequence.
  static Tile for_loop(const Layout& layout, const TileTuning& tuning, std::int64_t element_bytes,
                       std::int64_t multiprocessors);
  /// What `tuning` asks for, as a power of two of at least one leaf.
  static std::int64_t items_for(const Layout& layout, const TileTuning& tuning,
                                std::int64_t element_bytes);

  std::string name() const;
  std::int64_t threads() const { return chunks * slabs * columns; }
  /// Along the length. An empty sequence has one too, which gives its result.
  std::int64_t tiles() const;
  /// The blocks that cover one tile of every sequence.
  std::int64_t blocks_across() const;
  /// As `Extents` in params.hpp, where `blocks_along` blocks share the length.
  Arguments extents(std::int64_t blocks_along) const;

  /// A stage that any thread can read any chunk from.
  Access by_rows(std::string element, std::int64_t element_bytes, std::int64_t alignment) const;
  /// The best stage where each thread takes its own chunk.
  Access access(std::string element, std::int64_t element_bytes, std::int64_t alignment,
                const TileTuning& tuning) const;
  std::int64_t stage_bytes(const Access& access) const;

  Layout layout;
  std::int64_t items = 1;
  std::int64_t chunks = 1;
  std::int64_t slabs = 1;
  std::int64_t columns = 1;
  std::int64_t resident_threads = 0;
};

}  // namespace upsweep::cuda
