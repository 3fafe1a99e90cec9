// What the scan kernels share: a cursor over a tile's operands, and the order of its columns.

#if defined(UPSWEEP_CPU_CURSOR) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_CURSOR
#undef UPSWEEP_CPU_CURSOR
#else
#define UPSWEEP_CPU_CURSOR
#endif

#include "backend/cpu/simd/packing-inl.hpp"
#include "backend/cpu/simd/rules-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

/// Steps down a tile of elements of type `E`, a vector of rows at a time.
template <class T, class E, class Rows = OneRow>
class Cursor {
  static constexpr bool packed = Rows::packed;

 public:
  /// What a vector takes up in memory.
  static constexpr std::int64_t bytes = lanes_of<T> * sizeof(E);

  /// For `vectors` vectors side by side from `column`. Narrow rows that descend lie in the top
  /// lanes.
  HWY_INLINE Cursor(const ScanTile& tile, std::int64_t column, int vectors = 1)
      : tile_(tile),
        from_(packed && tile.x_pitch < 0 ? tile.width - lanes_of<T> : column),
        to_(packed && tile.y_pitch < 0 ? tile.width - lanes_of<T> : column),
        x_step_(step_for(tile, tile.x_pitch)),
        y_step_(step_for(tile, tile.y_pitch)),
        prefetcher_(tile.ahead, std::max<std::int64_t>(column, 0),
                    packed ? std::abs(y_step_) : vectors * lanes_of<T>, tile.rows) {}

  /// The vector that is `down` steps on, and `across` vectors to the right.
  template <class Rule>
  HWY_INLINE auto read(int down, int across = 0) const {
    return Elements<E>::template load<Rule>(tile_, from_ + down * x_step_ + across * lanes_of<T>);
  }

  HWY_INLINE void write(Vector<T> y, int down, int across = 0) const {
    if constexpr (packed) {
      if (HWY_UNLIKELY((x_step_ ^ y_step_) < 0)) {
        y = hn::TableLookupLanes(y, indices<T>(tile_.packing->flipped));
      }
    }
    store_as(y, elements<E>(tile_.y) + to_ + down * y_step_ + across * lanes_of<T>);
  }

  /// An exclusive scan is an inclusive one that is written one row later.
  HWY_INLINE void skip_output_row() { to_ += tile_.y_pitch; }

  /// Prefetches one step's share of a later tile, and leaves out the next `steps - 1`.
  template <class Rule, int vectors = 1>
  HWY_INLINE void fetch(int steps = 1) {
    HWY_UNROLL(4)
    for (std::uintptr_t offset = 0; offset < vectors * bytes; offset += 64) {
      prefetcher_.fetch(offset);
      if constexpr (is_affine<Rule>) prefetcher_.fetch(tile_.x2_apart + offset);
    }
    prefetcher_.advance(steps);
  }

  /// The same for several steps, with one prefetch for the vectors that share a line.
  template <class Rule, int steps>
  HWY_INLINE void fetch_steps() {
    HWY_UNROLL(2)
    for (int i = 0; i < steps; i += vectors_a_line<bytes>)
      fetch<Rule>(std::min(steps, vectors_a_line<bytes>));
  }

  /// Where rows lie apart, the columns that share lines must then take those rows in turn.
  HWY_INLINE void stagger_fetches(std::uint64_t column) {
    if (tile_.ahead.pitch != 0) prefetcher_.advance(column / lanes_of<T> % vectors_a_line<bytes>);
  }

  HWY_INLINE void advance(int steps) {
    from_ += steps * x_step_;
    to_ += steps * y_step_;
  }

 private:
  static HWY_INLINE std::int64_t step_for(const Tile& tile, std::int64_t pitch) {
    if constexpr (Rows::direction != 0) return Rows::direction * lanes_of<T>;
    return pitch * (1 << steps_of<packed>(tile));
  }

  const ScanTile& tile_;
  std::int64_t from_;
  std::int64_t to_;
  std::int64_t x_step_;
  std::int64_t y_step_;
  Prefetcher prefetcher_;
};

/// Hands out a tile's columns in whole vectors of `n`. The vector that overruns its row must be
/// scanned first, and it overruns towards the rows that come later.
template <std::int64_t n>
class Columns {
 public:
  HWY_INLINE explicit Columns(const ScanTile& tile)
      : descends_(tile.y_pitch < 0),
        ragged_(tile.width % n != 0),
        first_(descends_ ? tile.width - round_up(tile.width, n) : 0),
        last_(first_ + round_up(tile.width, n)) {}

  HWY_INLINE std::int64_t vectors_left() const { return (last_ - first_) / n; }

  /// The first column of the next `vectors`.
  HWY_INLINE std::int64_t take(int vectors) {
    if (std::exchange(ragged_, false) && !descends_) return last_ -= vectors * n;
    return std::exchange(first_, first_ + vectors * n);
  }

 private:
  bool descends_;
  bool ragged_;
  std::int64_t first_;
  std::int64_t last_;
};

/// What an exclusive scan starts with. For a sum that is +0, not its identity.
template <class Rule>
HWY_INLINE auto empty_prefix() {
  return hn::Add(Rule::read(Rule::start()), splat(typename Rule::Lane{0}));
}

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
