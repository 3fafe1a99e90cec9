#pragma once

// The vector kernels, as the rest of the back end sees them. They neither allocate nor spawn.
// Unless it says "exactly", a kernel may read and write up to a vector past either end.

#include <array>
#include <cstddef>
#include <cstdint>

#include "backend/cpu/isa.hpp"
#include "ops/problem.hpp"

namespace upsweep::cpu::simd {

inline constexpr int most_lanes = 16;
/// A tree kernel takes this many vectors of rows at once, in registers.
inline constexpr int block_vectors = 8;

/// Memory that a kernel prefetches bit by bit while it computes: a later tile of the same form.
struct Lookahead {
  std::uintptr_t start = 0;
  std::int64_t element_bytes = 0;  ///< Negative to walk down from `start`.
  std::int64_t pitch = 0;          ///< In bytes; 0 where the tile is contiguous.
  /// A power of two, or 0. A tree's fold fetches each aligned window of so many bytes as several
  /// streams side by side, which memory serves faster than one.
  std::int64_t window = 0;

  /// Shares each run of `elements` between two kernels.
  std::array<Lookahead, 2> halves(std::int64_t elements) const {
    const std::int64_t first = element_bytes - element_bytes / 2;
    return {{{start, first, pitch}, {start + elements * first, element_bytes - first, pitch}}};
  }
};

/// Whole cache lines of an earlier tile's output, which a kernel streams to memory bit by bit while
/// it computes.
struct PendingStores {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::int64_t bytes = 0;
  const PendingStores* next = nullptr;  ///< Of the tile's next row, where they lie apart.
};

/// A state or total for each column. A rule that needs several numbers has a plane for each.
struct Carries {
  std::byte* data = nullptr;
  std::int64_t plane_bytes = 0;

  std::byte* plane(int number) const { return data + number * plane_bytes; }
  Carries operator+(std::int64_t bytes) const { return {data + bytes, plane_bytes}; }
};

/// The shuffles for a vector that holds several narrow rows, as lane numbers of a lane's size. The
/// rows are a power of two, so that a vector is a subtree. Step s joins blocks of 2^s rows in
/// pairs.
struct Packing {
  static constexpr int most_steps = 4;
  struct alignas(64) Lanes {
    std::byte bytes[64];
  };

  Lanes rank;                 ///< Each lane's place in scan order.
  Lanes later[most_steps];    ///< All ones in the second block of a pair.
  Lanes left[most_steps];     ///< The lane of its column in the last row of the pair's first block.
  Lanes partner[most_steps];  ///< The same place in the pair's other block.
  Lanes last_row;             ///< The lane of its column in the vector's last row.
  Lanes spread;               ///< Its column.
  Lanes flipped;              ///< Turns the order of the rows round.
  int steps;                  ///< The base 2 logarithm of the rows.
  std::uint8_t step_at[72];   ///< Each height of a tree, modulo the steps.
};

/// Rows that are folded down their columns. Pitches count elements.
struct Tile {
  const std::byte* x = nullptr;  ///< The first row in fold order.
  std::int64_t x_pitch = 0;
  std::int64_t rows = 0;
  std::int64_t width = 0;
  std::int64_t position = 0;  ///< Of the first row, in its sequences.
  Lookahead ahead{};
  /// Laid out as `x`: a recurrence's coefficients, or the second plane of totals.
  const std::byte* x2 = nullptr;
  std::uintptr_t x2_apart = 0;  ///< From what `ahead` fetches to its coefficients.
  /// A walk's running state. For a tree scan, the initial state; for a tree's fold, the totals.
  Carries carries{};
  /// For tree kernels: at each level of the tree, the total of the last finished left subtree.
  const Carries* levels = nullptr;
  const Packing* packing = nullptr;
};

struct FoldTile : Tile {
  bool ends = false;          ///< It holds its sequences' last row, so their totals are written.
  std::int64_t slabs = 1;     ///< Whole slabs, each with totals of its own.
  std::int64_t slab_gap = 0;  ///< The elements between two of them.
  std::int64_t column = 0;    ///< Of its first column in `levels` and `carries`.
};

struct ScanTile : Tile {
  bool has_state = false;
  bool exclusive = false;                   ///< The kernel may then write one row more.
  PendingStores* pending_stores = nullptr;  ///< Is left with what the kernel did not get to.
  std::byte* y = nullptr;
  std::int64_t y_pitch = 0;  ///< `width` or `-width`. What is overrun lies past the last row.
};

/// How a rule's values lie in vectors.
struct Lanes {
  DType lane;
  int lanes;
  int planes;  ///< Of one level of its tree.
};

struct ScanKernels : Lanes {
  struct Tree {
    void (*scan)(const ScanTile&);
    void (*total)(const FoldTile&);
  };

  DType element;  ///< What the kernels read and write. `seed` reads lanes.
  /// Makes initial states in the first plane, with a `packing` for each row of a vector. The second
  /// plane gets them as they are.
  void (*seed)(Carries, const std::byte* states, std::int64_t width, const Packing* packing);
  /// From left to right. Only exact rules have both this and the trees.
  void (*walk)(const ScanTile&) = nullptr;
  Tree columns{};
  Tree packed{};
  /// Enters the `total` of a tile, a subtree that nothing has scanned yet, in its `levels`.
  void (*append)(const ScanTile&, Carries total) = nullptr;

  // A recurrence's tree gives NaN from its first step that is out of range. Other rules lack these.

  bool (*any_nan)(const std::byte* lanes, std::int64_t count) = nullptr;
  /// Writes the tile again. Where its outputs `by_tree` are NaN, it goes on as the plain loop from
  /// the row before. Those outputs are laid out as `y`, and the row `before` them lies apart.
  void (*resume)(const ScanTile&, const std::byte* by_tree, const std::byte* before) = nullptr;
};

/// What turns a reduction's total into its result.
struct Ending {
  ops::Rule rule;
  std::int64_t length;
  std::int64_t lowest;  ///< The range of an integer output.
  std::uint64_t highest;
};

struct ReduceKernels : Lanes {
  static constexpr int most_planes = 2;
  struct Tree {
    void (*columns)(const FoldTile&);
    void (*packed)(const FoldTile&);
  };

  void (*walk)(const Tile&);
  Tree elements;
  Tree totals;  ///< Reads what other tiles have written.
  /// Results have a lane's size, and are integers if the input is. True if a sum's range may have
  /// spoilt one. A `retry` changes only those, which it knows by their `first_try`.
  bool (*finish)(std::byte* results, Carries totals, Carries first_try, std::int64_t width,
                 const Ending&);
  /// The same sum of scaled terms, if the rule has one.
  const ReduceKernels* retry;
  /// For a product that keeps its exponent apart, the same by plain multiplication, whose bits are
  /// the same unless it overflows or underflows. `lift` turns its totals into this rule's.
  const ReduceKernels* plain = nullptr;
  void (*lift)(Carries totals, std::int64_t width) = nullptr;
  /// The tree's total of exactly `count` elements that lie `step` apart. Only plain sums and
  /// products have it: packing the elements for a vector kernel would take longer than their
  /// arithmetic.
  void (*total_apart)(std::byte* total, const std::byte* x, std::int64_t count,
                      std::int64_t step) = nullptr;
};

/// Sequences of single elements that lie back to back.
struct Runs {
  static constexpr std::int64_t longest = 2048;
  /// How far past the last run a kernel may read.
  static constexpr std::int64_t overrun = 2 * ops::short_sequence_limit;

  const std::byte* x;
  /// Where each starts. The end of the last follows, and then `most_lanes` copies of that.
  const std::int32_t* offsets;
  std::int64_t count;    ///< Under 2^15.
  std::uintptr_t ahead;  ///< So many `bytes` from here are prefetched.
  std::int64_t bytes;
};

/// Writes each run's sum in the default order.
using SumRuns = void (*)(std::byte* totals, const Runs&);

/// `count` slabs of `size` elements, and their transpose: `size` rows of `count`, back to back.
struct Slabs {
  std::int64_t count;
  std::int64_t size;
  std::int64_t pitch;
  const std::uint16_t* row_of = nullptr;  ///< Where each element of a slab goes, if not in order.
  Lookahead ahead{};
};

/// Reads and writes exactly `count` elements.
using Convert = void (*)(void* to, const void* from, std::int64_t count);

/// Packs exactly `count` elements that lie `step` apart. It may also read what lies between them.
using Gather = void (*)(std::byte* to, const std::byte* from, std::int64_t count,
                        std::int64_t step);

struct Transposes {
  void (*to_columns)(std::byte* to, const std::byte* from, const Slabs&);
  void (*to_slabs)(std::byte* to, const std::byte* from, const Slabs&);
};

struct MoveKernels {
  /// Between types of different sizes. Floats round to nearest, and integers are truncated.
  Convert (*converter)(DType to, DType from);
  /// On some AMD CPUs, `memcpy` of a few KiB is five times slower between unlike alignments.
  void (*copy)(void* to, const void* from, std::int64_t bytes);
  void (*stream)(const PendingStores&);
  Gather (*gatherer)(std::int64_t element_bytes, std::int64_t step);
  /// For elements of 2, 4 and 8 bytes.
  std::array<Transposes, 3> by_size;

  const Transposes& transposes(std::int64_t element_bytes) const {
    return by_size[element_bytes / 4];
  }
};

/// For each sequence, its greatest key so far and the position of that, which is -1 at first.
struct Bests {
  std::byte* keys;
  std::int64_t* positions;
};

/// Keys of whole or partial slabs [rows, width], back to back in the order of memory.
struct KeyTile {
  const std::byte* keys;
  std::int64_t slabs;
  std::int64_t rows;
  std::int64_t width;
  std::int64_t position;  ///< Of each slab's first row.
  /// A slab's rows are taken from the last. Only a scan does that.
  bool reverse = false;
  /// Of equal keys, the one that is taken later wins.
  bool later_wins = true;
  Lookahead ahead{};  ///< For a scan. It has no pitch.
};

/// Minima and maxima of every type, as the greatest of signed integer keys. NaN has the greatest.
/// All of these read and write exactly.
struct KeyKernels {
  DType key;
  Convert encode;
  Convert decode;
  /// For positions, where -0 equals +0.
  Convert encode_for_positions;
  void (*clear)(Bests, std::int64_t count);
  void (*fold)(Bests, const KeyTile&);
  /// The same on elements where they lie, for those of four bytes or more. The first takes slabs of
  /// one column and at least `most_lanes` rows. The second takes one slab of `block_vectors` rows.
  void (*fold_runs)(Bests, const KeyTile&);
  void (*fold_rows)(Bests, const KeyTile&, std::int64_t pitch);
  /// Also writes each row's positions, or if `exclusive` those before it, with rows `pitch` apart.
  void (*scan)(Bests, const KeyTile&, std::int64_t* output, std::int64_t pitch, bool exclusive);
  void (*merge)(Bests, Bests later, std::int64_t count, bool later_wins);
};

const MoveKernels& move_kernels(Isa isa);
void flush_streams();
/// For rows of `width` lanes, which is at most half a vector.
const Packing& packing_for(const Lanes& lanes, std::int64_t width, bool reverse);
const ScanKernels& scan_kernels(Isa isa, const ops::ScanProblem& problem);
/// `input` is float32 or float64, or float16 where the rule is not log_sum_exp.
const ReduceKernels& float_reduce_kernels(Isa isa, const ops::ReduceProblem& problem, DType input);
/// `input` is int32, int64 or uint64.
const ReduceKernels& integer_reduce_kernels(Isa isa, const ops::ReduceProblem& problem,
                                            DType input);
/// `type` is float32 or float64.
SumRuns short_sum_kernel(Isa isa, DType type);
const KeyKernels& key_kernels(Isa isa, DType type, bool seeks_least);

}  // namespace upsweep::cpu::simd
