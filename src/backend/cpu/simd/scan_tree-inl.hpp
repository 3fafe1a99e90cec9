// The tree scan. An element's result is its own term combined with its left totals: for each set
// bit of its position, the total of the aligned block of that size to its left.
//
// Sums take those smallest first, which is Sklansky's scan, the order that all back ends share.
// Other rules take them largest first, as in Blelloch's down-sweep, where neighbours share that
// work. Either way the grouping depends on the position alone, not on how rows lie in vectors.

#if defined(UPSWEEP_CPU_SCAN_TREE) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_SCAN_TREE
#undef UPSWEEP_CPU_SCAN_TREE
#else
#define UPSWEEP_CPU_SCAN_TREE
#endif

#include <bit>

#include "backend/cpu/simd/cursor-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

template <class Rule>
inline constexpr bool is_sum = std::is_same_v<Rule, Plain<Add<typename Rule::Lane>>>;
template <class Rule>
inline constexpr bool is_float_sum = is_sum<Rule> && !Rule::exact;

/// A level holds a node and, for a down-sweep, the state after that node. For a recurrence it also
/// has room for the node's last output, which a chain keeps.
template <class Rule>
inline constexpr int level_planes =
    Rule::Node::planes + (is_float_sum<Rule> ? 0 : Rule::State::planes) + (is_affine<Rule> ? 1 : 0);

/// One vector of columns in a tile's levels. Level l is for 2^l rows.
template <class Rule>
class LeftTotals {
 public:
  using Node = typename Rule::Node;
  using State = typename Rule::State;

  HWY_INLINE LeftTotals(const ScanTile& tile, std::int64_t column) : tile_(tile), column_(column) {}

  HWY_INLINE Node node(int level) const { return load_pack<Node>(tile_.levels[level], column_); }

  HWY_INLINE State state_before(std::uint64_t position) const {
    if (position != 0) return load_pack<State>(states_of(std::countr_zero(position)), column_);
    return tile_.has_state ? load_pack<State>(tile_.carries, column_) : Rule::start();
  }

  /// Enters the total of the 2^`level` rows from `position`.
  HWY_INLINE void push(Node total, std::uint64_t position, int level) const {
    for (; (position >> level & 1) != 0; ++level) total = Rule::combine(node(level), total);
    store(total, level);
    if constexpr (!is_float_sum<Rule>) {
      store_pack(Rule::apply(state_before(position >> level << level), total), states_of(level),
                 column_);
    }
  }

  HWY_INLINE void store(Node total, int level) const {
    store_pack(total, tile_.levels[level], column_);
  }

 private:
  HWY_INLINE Carries states_of(int level) const {
    return {tile_.levels[level].plane(Node::planes), tile_.levels[level].plane_bytes};
  }

  const ScanTile& tile_;
  std::int64_t column_;
};

/// Scans the rows of one vector of columns.
template <class Rule, class E, class Rows>
class TreeScan {
 public:
  HWY_INLINE TreeScan(const ScanTile& tile, std::int64_t column, Streamer& streamer)
      : tile_(tile),
        streamer_(streamer),
        column_(column),
        rows_(tile),
        position_(tile.position),
        cursor_(tile, column),
        totals_(tile, column) {
    if constexpr (!Rows::packed) cursor_.stagger_fetches(column);
  }

  HWY_INLINE void run() {
    const std::uint64_t end = position_ + tile_.rows;
    if constexpr (is_sum<Rule>) {
      if (tile_.exclusive) write_prefix_before();
      sum<block_vectors>(tile_.rows >> level_of(block_vectors));
      sum<1>((end - position_ + (1 << level_of(1)) - 1) >> level_of(1));
    } else {
      while (const std::uint64_t blocks = (end - position_) >> level_of(block_vectors)) {
        if constexpr (is_scaled<Rule>) {
          if (!speculate(blocks)) break;
        } else {
          take<block_vectors>();
        }
      }
      while (position_ < end) take<1>();
    }
  }

 private:
  using T = typename Rule::Lane;
  using Node = typename Rule::Node;
  static constexpr std::int64_t n = lanes_of<T>;
  /// Memory is given its work for so many vectors at a time.
  static constexpr int burst = std::max(2, vectors_a_line<n * sizeof(E)>);

  HWY_INLINE int level_of(unsigned vectors) const {
    return rows_.steps() + std::countr_zero(vectors);
  }

  template <int count>
  HWY_INLINE void advance() {
    cursor_.advance(count);
    position_ += count << rows_.steps();
  }

  /// Does the share of `count` vectors in fetching a later tile and in streaming an earlier one. A
  /// core has few requests in flight, so this is spread over the arithmetic, which a burst would
  /// stall.
  template <int count>
  HWY_INLINE void keep_memory_busy() {
    cursor_.template fetch_steps<Rule, count>();
    streamer_.advance<count * n * sizeof(E)>();
  }

  /// The same in one of the four stages of a sum of `count` vectors.
  template <int count, int stage>
  HWY_INLINE void keep_memory_busy_in() {
    if constexpr (stage == 0 || (count > 1 && 2 * stage % burst == 0))
      keep_memory_busy<std::min(count, burst)>();
  }

  template <int count>
  HWY_INLINE void take() {
    if constexpr (count == 1) keep_memory_busy<1>();
    Direct<Rule> direct;
    totals_.push(down_sweep<count>(direct, totals_.state_before(position_), 0), position_,
                 level_of(count));
    advance<count>();
  }

  /// Scans up to so many blocks by plain multiplication, as far as that has the range. They have
  /// levels of their own, since exponents cost as much to enter as a block does to scan. False if
  /// the first block fails.
  HWY_INLINE bool speculate(std::uint64_t blocks) {
    const int block_level = level_of(block_vectors);
    using Fast = typename Speculative<T>::Fast;
    constexpr int most_height = 6;
    // They must lie within a subtree that starts here.
    const int height = std::min(most_height, std::countr_zero(position_ >> block_level));
    blocks = std::min(blocks, std::uint64_t{1} << height);
    const auto valid = valid_lanes<T, Rows::packed>(tile_, column_);
    Speculative<T> attempt;
    typename Fast::Node nodes[most_height + 1];
    typename Fast::State states[most_height + 2];  // The last is that before the first block.
    const auto before = [](std::uint64_t block) {
      return std::countr_zero(block | 2U << most_height);
    };
    states[before(0)] = attempt.begin(totals_.state_before(position_));
    std::uint64_t done = 0;
    for (; done < blocks; ++done, cursor_.advance(block_vectors)) {
      auto total = down_sweep<block_vectors>(attempt, states[before(done)], 0);
      if (HWY_UNLIKELY(!attempt.holds(valid))) break;
      int level = 0;
      for (; (done >> level & 1) != 0; ++level) total = Fast::combine(nodes[level], total);
      nodes[level] = total;
      states[level] = Fast::apply(states[before(done & (done + 1))], total);
    }
    for (std::uint64_t left = done; left != 0; left -= std::bit_floor(left)) {
      const int level = static_cast<int>(std::bit_width(left)) - 1;
      totals_.push(attempt.total(nodes[level]), position_, block_level + level);
      position_ += std::bit_floor(left) << block_level;
    }
    return done > 0;
  }

  /// A core may have separate units for fused multiply-adds, so half of the additions go to those.
  template <int count>
  static HWY_INLINE void add_to_each(Node left, Node (&sums)[count]) {
    constexpr bool fuses = HWY_NATIVE_FMA && is_float_sum<Rule>;
    HWY_UNROLL(8)
    for (int i = 0; i < count; ++i) {
      const auto sum = sums[i].at[0];
      sums[i].at[0] =
          fuses && i % 2 == 1 ? hn::MulAdd(left.at[0], splat(T{1}), sum) : hn::Add(left.at[0], sum);
    }
  }

  /// Scans so many `groups` of `count` vectors. Narrow rows are first scanned within each vector,
  /// one group ahead and into memory. That halves the chain of instructions that wait for each
  /// other, and a load spreads a vector's last row for less than a shuffle does.
  template <int count>
  HWY_INLINE void sum(std::int64_t groups) {
    alignas(64) T scanned[2][count * n];
    if (groups > 0) sum_within<count>(0, scanned[0]);
    for (std::int64_t group = 0; group < groups; ++group) {
      keep_memory_busy_in<count, 0>();
      if (group + 1 < groups) sum_within<count>(count, scanned[(group + 1) & 1]);
      keep_memory_busy_in<count, 1>();
      sum_across<count>(scanned[group & 1]);
      advance<count>();
    }
  }

  template <int count>
  HWY_INLINE void sum_within([[maybe_unused]] int first, [[maybe_unused]] T* to) const {
    if constexpr (Rows::packed) {
      Node sums[count];
      HWY_UNROLL(8)
      for (int i = 0; i < count; ++i) sums[i] = cursor_.template read<Rule>(first + i);
      sum_steps<0>(sums);
      HWY_UNROLL(8)
      for (int i = 0; i < count; ++i) hn::Store(sums[i].at[0], Tag<T>(), to + i * n);
    }
  }

  template <int step, int count>
  HWY_INLINE void sum_steps([[maybe_unused]] Node (&sums)[count]) const {
    if constexpr (step < Rows::most_steps) {
      if (step > 0 && step >= rows_.steps()) return;
      HWY_UNROLL(8)
      for (Node& own : sums) own = rows_.template add_left<step>(own);
      sum_steps<step + 1>(sums);
    }
  }

  template <int count>
  HWY_INLINE void sum_across([[maybe_unused]] const T* scanned) {
    Node sums[count];
    Node lasts[count];
    HWY_UNROLL(8)
    for (int i = 0; i < count; ++i) {
      if constexpr (Rows::packed) {
        sums[i] = {hn::Load(Tag<T>(), scanned + i * n)};
        lasts[i] = rows_.load_last(scanned + i * n);
      } else {
        sums[i] = lasts[i] = cursor_.template read<Rule>(i);
      }
    }
    HWY_UNROLL(3)
    for (int half = 1; half < count; half *= 2) {
      HWY_UNROLL(8)
      for (int i = 0; i < count; ++i) {
        if ((i & half) == 0) continue;
        sums[i] = Rule::combine(lasts[(i & -half) - 1], sums[i]);
        lasts[i] = Rule::combine(lasts[(i & -half) - 1], lasts[i]);
      }
    }
    Node total = lasts[count - 1];
    int level = level_of(count);
    keep_memory_busy_in<count, 2>();
    if constexpr (Rule::exact) {
      add_to_each(totals_.state_before(position_), sums);
      totals_.push(total, position_, level);
    } else {
      for (; (position_ >> level & 1) != 0; ++level) {
        add_to_each(totals_.node(level), sums);
        total = Rule::combine(totals_.node(level), total);
      }
      totals_.store(total, level);
      for (std::uint64_t bits = position_ >> level << level; bits != 0; bits &= bits - 1) {
        add_to_each(totals_.node(std::countr_zero(bits)), sums);
      }
      if (tile_.has_state) add_to_each(totals_.state_before(0), sums);
    }
    HWY_UNROLL(8)
    for (int i = 0; i < count; ++i) cursor_.write(sums[i].at[0], i);
    keep_memory_busy_in<count, 3>();
  }

  /// An exclusive sum starts with the last prefix of the tile before, and writes its own later.
  HWY_INLINE void write_prefix_before() {
    Node prefix = Rule::identity();
    for (std::uint64_t bits = position_; bits != 0; bits &= bits - 1) {
      prefix = Rule::combine(totals_.node(std::countr_zero(bits)), prefix);
    }
    cursor_.write(position_ == 0 ? empty_prefix<Rule>() : prefix.at[0], 0);
    cursor_.skip_output_row();
  }

  /// Scans `count` vectors from the `first`, and returns their total.
  template <int count, class Attempt, class R = typename Attempt::Fast>
  HWY_INLINE typename R::Node down_sweep(Attempt& attempt, typename R::State state, int first) {
    if constexpr (count > 1) {
      if constexpr (count == burst) keep_memory_busy<burst>();
      const auto left = down_sweep<count / 2>(attempt, state, first);
      return R::combine(left,
                        down_sweep<count / 2>(attempt, R::apply(state, left), first + count / 2));
    } else {
      const auto term = cursor_.template read<R>(first);
      auto total = term;
      sweep_within<R, 0>(total, state);
      const auto after = R::apply(state, term);
      attempt.see(after);
      cursor_.write(attempt.read(tile_.exclusive ? state : after), first);
      return rows_.last(total);
    }
  }

  /// The same within a vector: `total` goes up the steps, and then `state` comes down them.
  template <class R, int step>
  HWY_INLINE void sweep_within([[maybe_unused]] typename R::Node& total,
                               [[maybe_unused]] typename R::State& state) const {
    if constexpr (step < Rows::most_steps) {
      if (step > 0 && step >= rows_.steps()) return;
      const auto left = rows_.template left<step>(total);
      total = rows_.template later<step>(R::combine(left, total), total);
      sweep_within<R, step + 1>(total, state);
      state = rows_.template later<step>(R::apply(state, left), state);
    }
  }

  const ScanTile& tile_;
  Streamer& streamer_;
  std::int64_t column_;
  Rows rows_;
  std::uint64_t position_;
  Cursor<T, E, Rows> cursor_;
  LeftTotals<Rule> totals_;
};

template <class Rule, class E, class Rows>
HWY_NOINLINE void scan_tree(const ScanTile& given) {
  constexpr std::int64_t n = lanes_of<typename Rule::Lane>;
  const ScanTile tile = given;
  Streamer streamer(*tile.pending_stores);
  if constexpr (Rows::packed) {
    TreeScan<Rule, E, Rows>(tile, 0, streamer).run();
  } else {
    for (Columns<n> columns(tile); columns.vectors_left() > 0;) {
      TreeScan<Rule, E, Rows>(tile, columns.take(1), streamer).run();
      streamer.turn<std::max<std::int64_t>(64, 2 * n * sizeof(E))>();
    }
  }
  *tile.pending_stores = streamer.left();
}

/// Each kind of rows costs a copy of the kernel, so only the common ones have constant shuffles.
template <class Rule, class E>
void scan_packed(const ScanTile& tile) {
  using T = typename Rule::Lane;
  using Word = hwy::FloatFromSize<sizeof(T)>;
  if (tile.x_pitch == tile.y_pitch) {
    if constexpr (Rule::Node::planes == 1 || is_scaled<Rule> || is_affine<Rule>) {
      if (tile.x_pitch == 1) return scan_tree<Rule, E, WordRows<Word, 1>>(tile);
    }
    if constexpr (is_sum<Rule>) {
      if (tile.x_pitch == -1) return scan_tree<Rule, E, WordRows<Word, -1>>(tile);
    }
    if constexpr (is_float_sum<Rule> && sizeof(E) == 4) {
      if (tile.x_pitch == 2) return scan_tree<Rule, E, WordRows<double, 1>>(tile);
    }
  }
  scan_tree<Rule, E, PackedRows<T>>(tile);
}

template <class Rule>
void append(const ScanTile& tile, Carries total) {
  const int level = std::countr_zero(static_cast<std::uint64_t>(tile.rows));
  for (std::int64_t column = 0; column < tile.width; column += lanes_of<typename Rule::Lane>) {
    LeftTotals<Rule>(tile, column)
        .push(load_pack<typename Rule::Node>(total, column), tile.position, level);
  }
}

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
