// Pairwise reduction: the totals of a tile's columns, by a tree that pairs neighbours from the
// start of each sequence. Eight vectors are paired in registers, and larger subtrees in the tile's
// levels.
//
// With narrow rows, two vectors become one that holds the totals of the pairs of rows in both. The
// next height pairs those by the packing's next step, and so on round, so no shuffle sorts them.

#if defined(UPSWEEP_CPU_FOLD) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_FOLD
#undef UPSWEEP_CPU_FOLD
#else
#define UPSWEEP_CPU_FOLD
#endif

#include <bit>

#include "backend/cpu/simd/packing-inl.hpp"
#include "backend/cpu/simd/rules-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

template <class Rule, class Input, bool packed>
class PairwiseFold {
 public:
  HWY_INLINE explicit PairwiseFold(const FoldTile& tile)
      : tile_(tile), steps_(steps_of<packed>(tile)), pitch_(tile.x_pitch * (1 << steps_)) {}

  /// Folds the slab whose first row is at `start`, and fetches from `ahead` meanwhile.
  HWY_INLINE void take_rows(std::int64_t start, const Lookahead& ahead) const {
    if constexpr (packed) {
      if constexpr (is_bound_by_shuffles) {
        if (tile_.x_pitch == 1) return take_narrow_rows(start, ahead, OneColumn<1>());
      }
      if constexpr (is_bound_by_shuffles && std::is_same_v<Rule, Plain<Add<T>>>) {
        if (tile_.x_pitch == -1) return take_narrow_rows(start, ahead, OneColumn<-1>());
      }
      const Step lowest[] = {step_at(0), step_at(1), step_at(2)};
      take_narrow_rows(start, ahead, lowest);
    } else {
      take_columns(start, ahead);
    }
  }

  /// With narrow rows, it is in every row of the vector.
  HWY_INLINE auto total(std::int64_t column) const {
    const std::uint64_t vectors = ((tile_.position + tile_.rows - 1) >> steps_) + 1;
    Node node = Rule::identity();
    if constexpr (!packed) {
      for (std::uint64_t bits = vectors; bits != 0; bits &= bits - 1)
        node = Rule::combine(level(std::countr_zero(bits), column), node);
      return node;
    }
    int height = std::countr_zero(vectors);
    for (; vectors >> height != 0; ++height) {
      if ((vectors >> height & 1) != 0) {
        node = pair<Rule>(level(height, column), node, step_at(height));
      } else if constexpr (!Rule::exact) {
        node = pair<Rule>(node, Rule::identity(), step_at(height));
      }
    }
    if constexpr (packed) {
      for (int i = 0; i < steps_; ++i) node = interleave<Rule>(node, node, step_at(height + i));
    }
    return node;
  }

 private:
  using T = typename Rule::Lane;
  using Node = typename Rule::Node;
  using Step = std::conditional_t<packed, PackedStep<T>, int>;
  static constexpr std::int64_t vector_bytes = lanes_of<T> * sizeof(typename Input::Element);

  /// In place of the three lowest steps, for rows of one element. Their shuffles are then
  /// constants, and have a fraction of the latency of a table's.
  template <int pitch>
  using OneColumn = std::integral_constant<int, pitch>;
  static constexpr bool is_bound_by_shuffles =
      Input::lifts && !Rule::exact && (is_scaled<Rule> || Node::planes == 1);

  static constexpr int sharing = vectors_a_line<vector_bytes>;
  static constexpr int lines = block_vectors / sharing;

  /// The `lines` that one block prefetches.
  struct Fetch {
    /// For a block whose share of a contiguous tile is `bytes` from `start`.
    static HWY_INLINE Fetch of_run(std::uintptr_t start, std::int64_t bytes, std::int64_t window) {
      if (window == 0) return {start, bytes / lines};
      const std::uintptr_t within = start & (window - 1);
      return {start - within + within / lines, window / lines};
    }

    /// For vectors `i` and `i + 1`.
    HWY_INLINE void pair(int i, [[maybe_unused]] const Tile& tile) const {
      HWY_UNROLL(2)
      for (int v = i; v < i + 2; ++v) {
        if (v % sharing != 0) continue;
        prefetch_address(address + v / sharing * step);
        if constexpr (is_affine<Rule>)
          prefetch_address(address + v / sharing * step + tile.x2_apart);
      }
    }

    HWY_INLINE void all(const Tile& tile) const {
      HWY_UNROLL(4)
      for (int i = 0; i < block_vectors; i += 2) pair(i, tile);
    }

    std::uintptr_t address;
    std::int64_t step;
  };

  HWY_INLINE void take_columns(std::int64_t start, const Lookahead& ahead) const {
    const Step none[3] = {};
    const std::int64_t span = lanes_of<T> * ahead.element_bytes;
    // A contiguous tile is fetched in the order of memory. Any other is fetched along its rows,
    // and the vectors that share their lines take those in turn.
    const auto fetch_for = [&](std::int64_t row, std::uint64_t column) HWY_ATTR {
      if (ahead.pitch == 0) {
        const std::int64_t before = row * tile_.width + column * block_vectors;
        return Fetch::of_run(ahead.start + before * ahead.element_bytes, block_vectors * span,
                             ahead.window);
      }
      const std::int64_t own_row = row + column / lanes_of<T> % sharing;
      return Fetch{ahead.start + own_row * ahead.pitch + column * ahead.element_bytes,
                   sharing * ahead.pitch};
    };
    // A store could change what `tile_` refers to, but this copy can stay in registers.
    const FoldTile tile = tile_;
    const PairwiseFold own(tile);
    const bool fetches = ahead.element_bytes != 0;
    std::int64_t row = 0;
    for (; row + block_vectors <= tile.rows; row += block_vectors) {
      for (std::int64_t column = 0; column < tile.width; column += lanes_of<T>) {
        if (fetches) fetch_for(row, column).all(tile);
        const std::int64_t at = start + row * own.pitch_ + column;
        if (Node node; HWY_LIKELY(own.try_block(at, column, nullptr, none, node))) {
          own.push(node, tile.position + row, 3, column);
        } else {
          take_singly(at, row, block_vectors, column);
        }
      }
    }
    for (std::int64_t column = 0; fetches && row < tile.rows && column < tile.width;
         column += lanes_of<T>)
      fetch_for(row, column).all(tile);
    for (; row < tile.rows; ++row) {
      for (std::int64_t column = 0; column < tile.width; column += lanes_of<T>)
        own.push(Input::template load<Rule>(tile, start + row * own.pitch_ + column),
                 tile.position + row, 0, column);
    }
  }

  /// Four blocks are paired in registers too, which saves three of four trips to the levels.
  template <class Steps>
  HWY_INLINE void take_narrow_rows(std::int64_t at, const Lookahead& ahead,
                                   const Steps& lowest) const {
    const std::int64_t span = block_vectors * (tile_.width << steps_) * ahead.element_bytes;
    const std::int64_t blocks = (tile_.rows >> steps_) / block_vectors;
    const std::int64_t first = tile_.position >> steps_;
    std::uintptr_t fetched = ahead.start;
    Node one = Rule::identity();
    Node two = Rule::identity();
    std::int64_t done = 0;
    for (Node node; done < blocks; ++done, at += block_vectors * pitch_) {
      const Fetch fetch = Fetch::of_run(std::exchange(fetched, fetched + span), span, ahead.window);
      if (HWY_UNLIKELY(!try_block(at, 0, &fetch, lowest, node))) break;
      if (done % 2 == 0) {
        one = node;
      } else if (node = pair_at<3, Rule>(one, node, lowest); done % 4 == 1) {
        two = node;
      } else {
        push(pair_at<4, Rule>(two, node, lowest), first + (done - 3) * block_vectors, 5, 0);
      }
    }
    if ((done & 2) != 0) push(two, first + (done & -4) * block_vectors, 4, 0);
    if ((done & 1) != 0) push(one, first + (done & -2) * block_vectors, 3, 0);
    const std::int64_t row = done * block_vectors << steps_;
    if (row == tile_.rows) return;
    Fetch::of_run(fetched, span, ahead.window).all(tile_);
    take_singly(at, row, tile_.rows - row, 0);
  }

  /// A vector at a time, by the rule itself.
  HWY_NOINLINE void take_singly(std::int64_t at, std::int64_t row, std::int64_t rows,
                                std::int64_t column) const {
    std::uint64_t before = (tile_.position + row) >> steps_;
    for (; rows > 0; rows -= 1 << steps_, at += pitch_) {
      Node node = Input::template load<Rule>(tile_, at);
      if constexpr (packed) {
        const std::int64_t count = std::min(rows * tile_.width, lanes_of<T>);
        node = select(first_lanes<T>(*tile_.packing, count), node, Rule::identity());
      }
      push(node, before++, 0, column);
    }
  }

  HWY_INLINE Step step_at([[maybe_unused]] int height) const {
    if constexpr (packed) {
      return {*tile_.packing, tile_.packing->partner, tile_.packing->step_at[height]};
    } else {
      return 0;
    }
  }

  /// The first block of each pair gets the pair's total in `a`, and the second that in `b`.
  template <class R, class N>
  static HWY_INLINE N interleave(N a, N b, const Step& step) {
    if constexpr (R::commutes) {
      return R::combine(select(step.later, b, a), shuffle(select(step.later, a, b), step.source));
    } else {
      return R::combine(select(step.later, shuffle(b, step.source), a),
                        select(step.later, b, shuffle(a, step.source)));
    }
  }

  template <class R, class N>
  static HWY_INLINE N pair(N a, N b, [[maybe_unused]] const Step& step) {
    if constexpr (packed && !R::exact) return interleave<R>(a, b, step);
    return R::combine(a, b);
  }

  template <int height, class R, class N, class Steps>
  HWY_INLINE N pair_at(N a, N b, [[maybe_unused]] const Steps& lowest) const {
    if constexpr (!std::is_array_v<Steps>) {
      if constexpr (Steps::value < 0) std::swap(a, b);
      constexpr int step = height % std::countr_zero(static_cast<unsigned>(lanes_of<T>));
      return R::combine(alternate<step, false>(a, b), alternate<step, true>(a, b));
    } else if constexpr (height < 3) {
      return pair<R>(a, b, lowest[height]);
    } else {
      return pair<R>(a, b, step_at(height));
    }
  }

  /// False if plain multiplication has not the range for the block. Any `fetch` is spread among its
  /// loads.
  template <class Steps>
  HWY_INLINE bool try_block(std::int64_t at, [[maybe_unused]] std::int64_t column,
                            const Fetch* fetch, const Steps& steps, Node& node) const {
    using Attempt = std::conditional_t<Input::lifts, FirstTry<Rule>, Direct<Rule>>;
    using Fast = typename Attempt::Fast;
    std::int64_t pitch = pitch_;
    if constexpr (!std::is_array_v<Steps>) pitch = Steps::value * lanes_of<T>;
    typename Fast::Node pairs[block_vectors / 2];
    HWY_UNROLL(4)
    for (int i = 0; i < block_vectors / 2; ++i) {
      if (fetch != nullptr) fetch->pair(2 * i, tile_);
      pairs[i] = pair_at<0, Fast>(Input::template load<Fast>(tile_, at),
                                  Input::template load<Fast>(tile_, at + pitch), steps);
      at += 2 * pitch;
    }
    const auto all = pair_at<2, Fast>(pair_at<1, Fast>(pairs[0], pairs[1], steps),
                                      pair_at<1, Fast>(pairs[2], pairs[3], steps), steps);
    node = Attempt::total(all);
    if constexpr (!std::is_same_v<Fast, Rule>) {
      // Lanes that are wider than the elements have the range for any four, so then only the last
      // step can fail.
      constexpr bool wider = sizeof(T) > sizeof(typename Input::Element);
      RangeWatch<T> watch;
      watch.start();
      if constexpr (wider) watch.see(all);
      HWY_UNROLL(4)
      for (int i = 0; !wider && i < block_vectors / 2; ++i) watch.see(pairs[i]);
      constexpr int factors = wider ? 1 : 4;
      // Lanes past the tile's edge seldom fail, so they are masked only if some lane has.
      return watch.template allows<factors>(hn::FirstN(Tag<T>(), lanes_of<T>)) ||
             watch.template allows<factors>(valid_lanes<T, packed>(tile_, column));
    }
    return true;
  }

  HWY_INLINE Node level(int height, std::int64_t column) const {
    return load_pack<Node>(tile_.levels[height], tile_.column + column);
  }

  /// Enters the total of the 2^`height` vectors that follow `before` others.
  HWY_INLINE void push(Node node, std::uint64_t before, int height, std::int64_t column) const {
    for (; (before >> height & 1) != 0; ++height) {
      node = pair<Rule>(level(height, column), node, step_at(height));
    }
    store_pack(node, tile_.levels[height], tile_.column + column);
  }

  const FoldTile& tile_;
  int steps_;
  std::int64_t pitch_;
};

template <class Rule, class Input, bool packed>
void fold_tree(const FoldTile& tile) {
  constexpr std::int64_t n = lanes_of<typename Rule::Lane>;
  const PairwiseFold<Rule, Input, packed> fold(tile);
  Lookahead ahead = tile.ahead;
  // Narrow rows that descend are read from the top lanes.
  std::int64_t start = packed && tile.x_pitch < 0 ? tile.width - n : 0;
  for (std::int64_t slab = 0; slab < tile.slabs; ++slab) {
    fold.take_rows(start, ahead);
    for (std::int64_t column = 0; tile.ends && column < tile.width; column += n) {
      store_pack(fold.total(column), tile.carries, tile.column + slab * tile.width + column);
    }
    start += tile.rows * tile.x_pitch;
    ahead.start += tile.rows * tile.x_pitch * ahead.element_bytes;
  }
}

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
