// The sequential scan: each lane walks down a column, from the state in the tile's carries.

#if defined(UPSWEEP_CPU_SCAN_WALK) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_SCAN_WALK
#undef UPSWEEP_CPU_SCAN_WALK
#else
#define UPSWEEP_CPU_SCAN_WALK
#endif

#include "backend/cpu/simd/cursor-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

/// Scans `vectors` vectors of columns side by side, which hides the latency of each. False, with
/// the carries as they were, if the attempt fails.
template <class Rule, class E, class Attempt, int vectors, class T = typename Rule::Lane>
HWY_INLINE bool scan_side_by_side(const ScanTile& tile, std::int64_t column, Streamer& streamer) {
  using Fast = typename Attempt::Fast;
  constexpr std::int64_t n = lanes_of<T>;
  Cursor<T, E> cursor(tile, column, vectors);
  const bool fresh = tile.position == 0 && !tile.has_state;
  Attempt attempts[vectors];
  typename Fast::State states[vectors];
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) {
    states[v] = attempts[v].begin(
        fresh ? Rule::start() : load_pack<typename Rule::State>(tile.carries, column + v * n));
    if (tile.exclusive)
      cursor.write(fresh ? empty_prefix<Rule>() : attempts[v].read(states[v]), 0, v);
  }
  if (tile.exclusive) cursor.skip_output_row();
  for (std::int64_t row = 0; row < tile.rows; ++row, cursor.advance(1)) {
    cursor.template fetch<Rule, vectors>();
    HWY_UNROLL(4)
    for (int v = 0; v < vectors; ++v) {
      states[v] = Fast::apply(states[v], cursor.template read<Fast>(0, v));
      attempts[v].see(states[v]);
      cursor.write(attempts[v].read(states[v]), 0, v);
    }
    streamer.advance<vectors * n * sizeof(E)>();
  }
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) {
    if (!attempts[v].holds(valid_lanes<T, false>(tile, column + v * n))) return false;
  }
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) {
    store_pack(attempts[v].end(states[v]), tile.carries, column + v * n);
  }
  return true;
}

template <class Rule, class E, int vectors>
HWY_INLINE void scan_vectors(const ScanTile& tile, std::int64_t column, Streamer& streamer) {
  [[maybe_unused]] const bool held =
      scan_side_by_side<Rule, E, FirstTry<Rule>, vectors>(tile, column, streamer);
  if constexpr (is_scaled<Rule>) {
    // The vector that overruns its row is at the end that the output runs towards.
    for (int i = 0; !held && i < vectors; ++i) {
      const int v = tile.y_pitch < 0 ? i : vectors - 1 - i;
      scan_side_by_side<Rule, E, Direct<Rule>, 1>(tile, column + v * lanes_of<typename Rule::Lane>,
                                                  streamer);
    }
  }
}

template <class Rule, class E>
void scan_in_order(const ScanTile& given) {
  constexpr std::int64_t n = lanes_of<typename Rule::Lane>;
  const ScanTile tile = given;
  Streamer streamer(*tile.pending_stores);
  Columns<n> columns(tile);
  if (columns.vectors_left() % 2 != 0) scan_vectors<Rule, E, 1>(tile, columns.take(1), streamer);
  if (columns.vectors_left() % 4 != 0) scan_vectors<Rule, E, 2>(tile, columns.take(2), streamer);
  while (columns.vectors_left() > 0) {
    scan_vectors<Rule, E, 4>(tile, columns.take(4), streamer);
    streamer.turn<4 * n * sizeof(E)>();
  }
  *tile.pending_stores = streamer.left();
}

template <class T>
void resume_in_order(const ScanTile& tile, const std::byte* by_tree, const std::byte* before) {
  using Rule = Affine<T, false>;
  for (Columns<lanes_of<T>> columns(tile); columns.vectors_left() > 0;) {
    const std::int64_t column = columns.take(1);
    Cursor<T, T> cursor(tile, column);
    Pack<T, 1> state{load_as<T>(elements<T>(before) + column)};
    for (std::int64_t row = 0; row < tile.rows; ++row, cursor.advance(1)) {
      const auto y = load_as<T>(elements<T>(by_tree) + row * tile.y_pitch + column);
      state = select(hn::IsNaN(y), Rule::apply(state, cursor.template read<Rule>(0)), {y});
      cursor.write(state.at[0], 0);
    }
  }
}

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
