// The tree scan. An element's result is its own term combined with its left totals: for each set
// bit of its position, the total of the aligned block of that size to its left.
//
// Float sums take those smallest first, which is Sklansky's scan, the order that all back ends
// share. Other rules take them largest first, as in Blelloch's down-sweep, where neighbours share
// that work. Either way the grouping depends on the position alone, not on how rows lie in vectors.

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

template <class Rule, class T = typename Rule::Lane>
inline constexpr bool is_float_sum =
    std::is_floating_point_v<T> && std::is_same_v<Rule, Plain<Add<T>>>;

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
template <class Rule, class E, bool packed>
class TreeScan {
 public:
  HWY_INLINE TreeScan(const ScanTile& tile, std::int64_t column, Streamer& streamer)
      : tile_(tile),
        streamer_(streamer),
        column_(column),
        steps_(steps_of<packed>(tile)),
        position_(tile.position),
        cursor_(tile, column),
        totals_(tile, column) {
    if constexpr (packed) {
      HWY_UNROLL(4)
      for (int step = 0; step < most_steps; ++step) {
        within_[step] = {*tile.packing, tile.packing->left, step};
      }
    }
  }

  HWY_INLINE void run() {
    if constexpr (is_float_sum<Rule>) {
      if (tile_.exclusive) write_prefix_before();
    }
    const std::uint64_t end = position_ + tile_.rows;
    while (position_ + (block_vectors << steps_) <= end) {
      if (!take<FirstTry<Rule>, block_vectors>()) break;
    }
    while (position_ < end) take<Direct<Rule>, 1>();
  }

 private:
  using T = typename Rule::Lane;
  using Node = typename Rule::Node;
  static constexpr bool is_integer_sum = std::is_same_v<Rule, Plain<Add<T>>> && Rule::exact;
  static constexpr int most_steps = packed ? hwy::CeilLog2(lanes_of<T>) : 0;

  template <class P>
  HWY_INLINE P last_row(P vector) const {
    if constexpr (packed) return shuffle(vector, indices<T>(tile_.packing->last_row));
    return vector;
  }

  /// Does the share of `count` vectors in fetching a later tile and in streaming an earlier one. A
  /// core has few requests in flight, so this is spread over the arithmetic, which a burst would
  /// stall.
  template <int count>
  HWY_INLINE void keep_memory_busy() {
    if constexpr (count > 0) {
      cursor_.template fetch_steps<Rule, count>();
      streamer_.advance<count* decltype(cursor_)::bytes>();
    }
  }

  /// Scans `count` vectors. False, with nothing entered in the levels, if the attempt fails.
  template <class Attempt, int count>
  HWY_INLINE bool take() {
    const int level = steps_ + std::countr_zero(unsigned{count});
    if constexpr (is_float_sum<Rule>) {
      sklansky<count>(level);
    } else {
      if constexpr (count == 1) keep_memory_busy<1>();
      Attempt attempt;
      const auto start = attempt.begin(totals_.state_before(position_));
      const auto total = down_sweep<count>(attempt, start, 0);
      if (!attempt.holds(valid_lanes<T, packed>(tile_, column_))) return false;
      totals_.push(Attempt::total(total), position_, level);
    }
    cursor_.advance(count);
    position_ += count << steps_;
    return true;
  }

  template <int count>
  static HWY_INLINE void add_to_each(Node left, Node (&sums)[count]) {
    HWY_UNROLL(8)
    for (Node& sum : sums) sum = Rule::combine(left, sum);
  }

  template <int count>
  HWY_INLINE void sklansky(int level) {
    Node sums[count];
    HWY_UNROLL(8)
    for (int i = 0; i < count; ++i) sums[i] = cursor_.template read<Rule>(i);
    keep_memory_busy<(count + 3) / 4>();
    HWY_UNROLL(4)
    for (int step = 0; step < most_steps; ++step) {
      if (step >= steps_) break;
      HWY_UNROLL(8)
      for (Node& sum : sums) {
        const Node left = shuffle(sum, within_[step].source);
        sum = select(within_[step].later, Rule::combine(left, sum), sum);
      }
    }
    keep_memory_busy<count / 4>();
    HWY_UNROLL(3)
    for (int half = 1; half < count; half *= 2) {
      HWY_UNROLL(8)
      for (int i = 0; i < count; ++i) {
        if ((i & half) != 0) sums[i] = Rule::combine(last_row(sums[(i & -half) - 1]), sums[i]);
      }
    }
    for (; (position_ >> level & 1) != 0; ++level) add_to_each(totals_.node(level), sums);
    totals_.store(last_row(sums[count - 1]), level);
    keep_memory_busy<count / 4>();
    for (std::uint64_t bits = position_ >> level << level; bits != 0; bits &= bits - 1) {
      add_to_each(totals_.node(std::countr_zero(bits)), sums);
    }
    if (tile_.has_state) add_to_each(totals_.state_before(0), sums);
    HWY_UNROLL(8)
    for (int i = 0; i < count; ++i) cursor_.write(sums[i].at[0], i);
    keep_memory_busy<count / 4>();
  }

  /// An exclusive sum starts with the last prefix of the tile before, and writes its own later.
  HWY_INLINE void write_prefix_before() {
    Node sum = Rule::identity();
    for (std::uint64_t bits = position_; bits != 0; bits &= bits - 1) {
      sum = Rule::combine(totals_.node(std::countr_zero(bits)), sum);
    }
    cursor_.write(position_ == 0 ? empty_prefix<Rule>() : sum.at[0], 0);
    cursor_.skip_output_row();
  }

  /// Scans `count` vectors from the `first`, and returns their total.
  template <int count, class Attempt, class R = typename Attempt::Fast>
  HWY_INLINE typename R::Node down_sweep(Attempt& attempt, typename R::State state, int first) {
    if constexpr (count > 1) {
      if constexpr (count == 2) keep_memory_busy<2>();
      const auto left = down_sweep<count / 2>(attempt, state, first);
      return R::combine(left,
                        down_sweep<count / 2>(attempt, R::apply(state, left), first + count / 2));
    } else {
      const auto term = cursor_.template read<R>(first);
      auto total = term;
      auto after = state;
      if constexpr (is_integer_sum) {
        // Nothing rounds, so the way up gives each prefix, and the way down is not needed.
        auto unused = state;
        sweep_within<R, 0>(total, unused);
        after = R::apply(state, total);
        state = {hn::Sub(after.at[0], term.at[0])};
      } else {
        sweep_within<R, 0>(total, state);
        after = R::apply(state, term);
      }
      attempt.see(after);
      cursor_.write(attempt.read(tile_.exclusive ? state : after), first);
      return last_row(total);
    }
  }

  /// The same within a vector: `total` goes up the steps, and then `state` comes down them.
  template <class R, int step>
  HWY_INLINE void sweep_within([[maybe_unused]] typename R::Node& total,
                               [[maybe_unused]] typename R::State& state) const {
    if constexpr (step < most_steps) {
      if (step > 0 && step >= steps_) return;
      const auto left = shuffle(total, within_[step].source);
      total = select(within_[step].later, R::combine(left, total), total);
      sweep_within<R, step + 1>(total, state);
      state = select(within_[step].later, R::apply(state, left), state);
    }
  }

  const ScanTile& tile_;
  Streamer& streamer_;
  std::int64_t column_;
  int steps_;
  std::uint64_t position_;
  Cursor<T, E, packed> cursor_;
  LeftTotals<Rule> totals_;
  PackedStep<T> within_[Packing::most_steps];
};

template <class Rule, class E, bool packed>
void scan_tree(const ScanTile& given) {
  constexpr std::int64_t n = lanes_of<typename Rule::Lane>;
  const ScanTile tile = given;
  Streamer streamer(*tile.pending_stores);
  if constexpr (packed) {
    TreeScan<Rule, E, true>(tile, 0, streamer).run();
  } else {
    for (Columns<n> columns(tile); columns.vectors_left() > 0;) {
      TreeScan<Rule, E, false>(tile, columns.take(1), streamer).run();
      streamer.turn<2 * n * sizeof(E)>();
    }
  }
  *tile.pending_stores = streamer.left();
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
