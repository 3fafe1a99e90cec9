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
inline constexpr int most_planes = 3;
/// Float32 rounds products near 1 with a bias, so longer lanes than this are multiplied in float64.
/// So many roundings come to 0.4% at worst.
inline constexpr std::int64_t float32_product_limit = 1 << 16;

/// Memory that a kernel prefetches bit by bit while it computes: a later tile of the same form.
struct Lookahead {
  std::uintptr_t start = 0;
  std::int64_t element_bytes = 0;  ///< Negative to walk down from `start`.
  std::int64_t pitch = 0;          ///< In bytes; 0 where the tile is contiguous.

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

/// The running state of each column. A rule that needs several numbers has a plane for each.
struct Carries {
  std::byte* data = nullptr;
  std::int64_t plane_bytes = 0;

  std::byte* plane(int number) const { return data + number * plane_bytes; }
  Carries operator+(std::int64_t bytes) const { return {data + bytes, plane_bytes}; }
};

/// The shuffles that scan several narrow rows in one vector, as lane numbers of a lane's size.
struct Packing {
  static constexpr int most_steps = 3;
  struct alignas(64) Lanes {
    std::byte bytes[64];
  };

  Lanes rank;                 ///< Each lane's place in scan order.
  Lanes earlier[most_steps];  ///< The lane 1, 2 and 4 rows before it.
  Lanes last_row;             ///< The lane of its column in the vector's last row.
  Lanes earlier_bytes[2];     ///< As `earlier`, in bytes within a 128-bit block; else 0x80.
  Lanes last_bytes;           ///< As `last_row`, within a block.
  Lanes spread;               ///< Its column.
  Lanes collect;              ///< For each column, a lane of it.
  Lanes flipped;              ///< Turns the order of the rows round.
  std::int64_t rows;
  int steps;
  bool in_blocks;  ///< No row crosses from one block to the next.
};

/// Rows that are folded, in order, into the carries of their columns. Pitches count elements.
struct Tile {
  const std::byte* x = nullptr;  ///< The first row in fold order.
  std::int64_t x_pitch = 0;
  std::int64_t rows = 0;
  std::int64_t width = 0;
  Carries carries{};
  bool fresh = false;  ///< The carries hold nothing yet.
  Lookahead ahead{};
};

struct ReduceTile : Tile {
  /// How many tiles of this form can be folded side by side. One core reads from memory a third
  /// faster at several places than at one.
  static constexpr int most_sheets = 4;

  std::int64_t tail = 0;  ///< After the rows comes one more, of this many columns.
  bool sheets = false;
  std::int64_t sheet_pitch = 0;
  std::int64_t sheet_carries = 0;  ///< From one sheet's carries to the next's.
};

struct ScanTile : Tile {
  PendingStores* pending_stores = nullptr;  ///< Is left with what the kernel did not get to.
  const std::byte* coefficient = nullptr;   ///< Laid out as `x`.
  std::uintptr_t coefficient_apart = 0;     ///< From what `ahead` fetches to its coefficients.
  std::byte* y = nullptr;
  std::int64_t y_pitch = 0;  ///< `width` or `-width`. What is overrun lies past the last row.
  const Packing* packing = nullptr;
};

/// What a rule can do with carries alone.
struct CarryKernels {
  DType lane;
  int lanes;
  int planes;
  /// Appends `later` to exactly `width` carries.
  void (*merge)(Carries earlier, Carries later, std::int64_t width);
};

struct ScanKernels : CarryKernels {
  struct Passes {
    void (*scan)(const ScanTile&);
    void (*total)(const ScanTile&);  ///< Moves the carries on, and writes no `y`.
  };

  DType element;  ///< What the passes read and write, and `peek` writes. `seed` reads lanes.
  Passes columns;
  Passes packed;
  void (*pack)(Packing&, std::int64_t width, bool reverse);
  void (*seed)(Carries, const std::byte* states, std::int64_t width);
  void (*peek)(std::byte* states, Carries, std::int64_t width);
};

/// What turns a reduction's carry into its result.
struct Ending {
  ops::Rule rule;
  std::int64_t length;
  std::int64_t lowest;  ///< The range of an integer output.
  std::uint64_t highest;
};

struct ReduceKernels : CarryKernels {
  std::int64_t chain;  ///< It takes rows at least cost in multiples of this, or fewer at once.
  bool heavy;          ///< Arithmetic bounds it, and not memory.
  void (*fold)(const ReduceTile&);
  /// Folds up to `chain` rows in the order of memory, which `fold` leaves for wide ones. It keeps
  /// its running values in `spare`. Not every rule has it.
  void (*sweep)(const ReduceTile&, Carries spare);
  /// Results have a lane's size, and are integers if the input is.
  void (*finish)(std::byte* results, Carries, std::int64_t width, const Ending&);
};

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
  /// For elements of 2, 4 and 8 bytes.
  std::array<Transposes, 3> by_size;

  const Transposes& transposes(std::int64_t element_bytes) const {
    return by_size[element_bytes / 4];
  }
};

/// Destination `i` is `base + pattern[i] + stride * index[i]`.
struct Addressing {
  std::int64_t extent;
  std::int64_t stride;
  std::int64_t base;
  const std::int64_t* pattern;
};

/// Tuple `i` leads to `base + stride * flat`, where `flat` counts in row-major order.
struct TupleAddressing {
  const std::int64_t* extents;
  std::int64_t rank;
  std::int64_t stride;
  std::int64_t base;
};

/// These read exactly `count` indices, or tuples of them.
struct IndexKernels {
  /// False if an index is out of range.
  bool (*locate)(std::int64_t* destinations, const void* indices, std::int64_t count,
                 const Addressing&);
  bool (*locate_tuples)(std::int64_t* destinations, const void* indices, std::int64_t count,
                        const TupleAddressing&);
  /// Counts `width` up from each start.
  void (*spread)(std::int64_t* to, const std::int64_t* starts, std::int64_t count,
                 std::int64_t width);
  bool (*in_range)(const void* indices, std::int64_t count, std::int64_t extent);
  bool (*all_equal)(const void* indices, std::int64_t count);
};

const MoveKernels& move_kernels(Isa isa);
void flush_streams();
const ScanKernels& scan_kernels(Isa isa, const ops::ScanProblem& problem);
/// `input` is float32 or float64, or float16 where the rule is not log_sum_exp.
const ReduceKernels& float_reduce_kernels(Isa isa, const ops::ReduceProblem& problem, DType input);
/// `input` is int32, int64 or uint64.
const ReduceKernels& integer_reduce_kernels(Isa isa, const ops::ReduceProblem& problem,
                                            DType input);
const IndexKernels& index_kernels(Isa isa, DType index_type);

}  // namespace upsweep::cpu::simd
