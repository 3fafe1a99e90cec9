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

/// Lines to prefetch: the first, and the bytes from each to the next.
struct Lines {
  /// So many `lines` for the `bytes` from `start` of a contiguous tile. See `Lookahead::window`.
  template <int lines>
  static HWY_INLINE Lines of_run(std::uintptr_t start, std::int64_t bytes, std::int64_t window) {
    if (window == 0) return {start, bytes / lines};
    const std::uintptr_t within = start & (window - 1);
    return {start - within + within / lines, window / lines};
  }

  std::uintptr_t address;
  std::int64_t step;
};

template <class Rule, class Input, bool packed>
class PairwiseFold {
 public:
  HWY_INLINE explicit PairwiseFold(const FoldTile& tile)
      : tile_(tile), steps_(steps_of<packed>(tile)), pitch_(tile.x_pitch * (1 << steps_)) {}

  /// Folds the slab whose first row is at `start`, and fetches from `ahead` meanwhile.
  HWY_INLINE void take_rows(std::int64_t start, const Lookahead& ahead) const {
    if constexpr (packed) {
      if constexpr (is_cheap) {
        if (tile_.x_pitch == 1) return take_narrow_rows(start, ahead, OneColumn<1>());
      }
      if constexpr (is_cheap && std::is_same_v<Rule, Plain<Add<T>>>) {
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
    std::uint64_t vectors = ((tile_.position + tile_.rows - 1) >> steps_) + 1;
    if constexpr (fills_last_block) vectors = (vectors + block_vectors - 1) & -block_vectors;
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
  /// Only these rules gain enough by constant shuffles and a constant pitch to repay the code.
  static constexpr bool is_cheap = Input::lifts && (is_scaled<Rule> || Node::planes == 1);

  /// Where pairing is cheap, a sequence's last block is filled up with the identity. That changes
  /// no bit, and costs less than a trip to the levels for each vector.
  static constexpr bool fills_last_block = packed && Node::planes == 1;

  static constexpr int sharing = vectors_a_line<vector_bytes>;
  static constexpr int lines = block_vectors / sharing;

  /// The `lines` that one block prefetches.
  struct Fetch : Lines {
    /// For a block whose share of a contiguous tile is `bytes` from `start`.
    static HWY_INLINE Fetch of_run(std::uintptr_t start, std::int64_t bytes, std::int64_t window) {
      return {Lines::of_run<lines>(start, bytes, window)};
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
      return Fetch{{ahead.start + own_row * ahead.pitch + column * ahead.element_bytes,
                    sharing * ahead.pitch}};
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
    // Four of the last rows go to the levels as one subtree, if they can.
    if (Node::planes == 1 && row + 4 <= tile.rows && (tile.position + row) % 4 == 0) {
      for (std::int64_t column = 0; column < tile.width; column += lanes_of<T>) {
        const auto two = [&](std::int64_t at) HWY_ATTR {
          return Rule::combine(Input::template load<Rule>(tile, at),
                               Input::template load<Rule>(tile, at + own.pitch_));
        };
        const std::int64_t at = start + row * own.pitch_ + column;
        own.push(Rule::combine(two(at), two(at + 2 * own.pitch_)), tile.position + row, 2, column);
      }
      row += 4;
    }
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
    if constexpr (Node::planes == 1 && !std::is_array_v<Steps>) {
      // Such a block cannot fail, and is so brief that a branch after each would slow it.
      const auto next = [&]() HWY_ATTR __attribute__((always_inline)) {
        const Fetch fetch =
            Fetch::of_run(std::exchange(fetched, fetched + span), span, ahead.window);
        Node node;
        try_block(at, 0, &fetch, lowest, node);
        at += block_vectors * Steps::value * lanes_of<T>;
        return node;
      };
      for (; done + 4 <= blocks; done += 4) {
        one = next();
        two = pair_at<3, Rule>(one, next(), lowest);
        one = next();
        one = pair_at<3, Rule>(one, next(), lowest);
        push(pair_at<4, Rule>(two, one, lowest), first + done * block_vectors, 5, 0);
      }
    }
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
    if constexpr (fills_last_block) {
      if (tile_.ends)
        return push(last_block(at, tile_.rows - row, lowest), first + done * block_vectors, 3, 0);
    }
    take_singly(at, row, tile_.rows - row, 0);
  }

  /// The total of fewer `rows` than a block has. It reads no vector that holds none of them.
  template <class Steps>
  HWY_INLINE Node last_block(std::int64_t at, std::int64_t rows, const Steps& steps) const {
    const std::int64_t last = (rows - 1) >> steps_;
    const std::int64_t elements = tile_.width << steps_;
    Node nodes[block_vectors];
    HWY_UNROLL(8)
    for (std::int64_t i = 0; i < block_vectors; ++i) {
      nodes[i] = select(first_lanes<T>(*tile_.packing, rows * tile_.width - i * elements),
                        Input::template load<Rule>(tile_, at + std::min(i, last) * pitch_),
                        Rule::identity());
    }
    HWY_UNROLL(4)
    for (int i = 0; i < block_vectors; i += 2)
      nodes[i] = pair_at<0, Rule>(nodes[i], nodes[i + 1], steps);
    return pair_at<2, Rule>(pair_at<1, Rule>(nodes[0], nodes[2], steps),
                            pair_at<1, Rule>(nodes[4], nodes[6], steps), steps);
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
    if constexpr (Rule::exact) {
      return R::combine(a, b);
    } else if constexpr (!std::is_array_v<Steps>) {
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

/// Whole sequences of one column, as many at a time as a vector has lanes. A vector of each is
/// paired into one that has a lane for each, so the rest of their trees takes no shuffle.
template <class Rule, class Input>
class SideBySideFold {
 public:
  static bool suits(const FoldTile& tile) {
    // From main memory, long ones are faster in the order that they are fetched in.
    return tile.x_pitch == 1 && tile.width == 1 &&
           tile.rows <= (tile.ahead.window == 0 ? longest : longest / 4);
  }

  /// The totals of the slabs from the one at `start`. It fetches as much from `ahead` as it reads.
  static HWY_INLINE auto totals(const FoldTile& tile, std::int64_t start, const Lookahead& ahead) {
    const std::int64_t pitch = tile.rows + tile.slab_gap;
    const std::int64_t last = (tile.rows - 1) / n;
    Node nodes[longest / n + 1];
    for (std::int64_t i = 0; i < last; ++i) {
      fetch(ahead, i);
      nodes[i] = across<steps, false>(tile, start + i * n, pitch, n);
    }
    fetch(ahead, last);
    nodes[last] = across<steps, true>(tile, start + last * n, pitch, tile.rows - last * n);
    for (std::int64_t count = last + 1; count > 1; count = (count + 1) / 2) {
      nodes[count] = Rule::identity();
      for (std::int64_t i = 0; i < count; i += 2)
        nodes[i / 2] = Rule::combine(nodes[i], nodes[i + 1]);
    }
    return nodes[0];
  }

 private:
  using T = typename Rule::Lane;
  using Node = typename Rule::Node;
  static constexpr std::int64_t n = lanes_of<T>;
  static constexpr int steps = hwy::CeilLog2(n);
  /// Longer sequences lose little by ending one at a time.
  static constexpr std::int64_t longest = 1024;

  /// The share of the `i`th vector of each slab.
  static HWY_INLINE void fetch(const Lookahead& ahead, std::int64_t i) {
    constexpr int lines = std::max<int>(1, n * n * sizeof(typename Input::Element) / 64);
    const std::int64_t bytes = n * n * ahead.element_bytes;
    const auto [address, step] = Lines::of_run<lines>(ahead.start + i * bytes, bytes, ahead.window);
    HWY_UNROLL(16)
    for (int line = 0; line < lines; ++line) prefetch_address(address + line * step);
  }

  /// Pairs a vector of each of 2^`height` slabs. If `partial`, only its first `rows` count.
  template <int height, bool partial>
  static HWY_INLINE Node across(const FoldTile& tile, std::int64_t at, std::int64_t pitch,
                                std::int64_t rows) {
    if constexpr (height == 0) {
      const Node node = Input::template load<Rule>(tile, at);
      return partial ? select(hn::FirstN(Tag<T>(), rows), node, Rule::identity()) : node;
    } else {
      const Node a = across<height - 1, partial>(tile, at, pitch, rows);
      const Node b = across<height - 1, partial>(tile, at + (pitch << (height - 1)), pitch, rows);
      return Rule::combine(alternate<height - 1, false>(a, b), alternate<height - 1, true>(a, b));
    }
  }
};

template <class Rule, class Input, bool packed>
void fold_tree(const FoldTile& tile) {
  constexpr std::int64_t n = lanes_of<typename Rule::Lane>;
  const PairwiseFold<Rule, Input, packed> fold(tile);
  Lookahead ahead = tile.ahead;
  // Narrow rows that descend are read from the top lanes.
  std::int64_t start = packed && tile.x_pitch < 0 ? tile.width - n : 0;
  std::int64_t slab = 0;
  if constexpr (packed && Input::lifts && Rule::Node::planes == 1) {
    using Several = SideBySideFold<Rule, Input>;
    for (; slab + n <= tile.slabs && Several::suits(tile); slab += n) {
      store_pack(Several::totals(tile, start, ahead), tile.carries, tile.column + slab);
      start += n * (tile.rows + tile.slab_gap);
      ahead.start += n * tile.rows * ahead.element_bytes;
    }
  }
  for (; slab < tile.slabs; ++slab) {
    fold.take_rows(start, ahead);
    for (std::int64_t column = 0; tile.ends && column < tile.width; column += n) {
      store_pack(fold.total(column), tile.carries, tile.column + slab * tile.width + column);
    }
    start += tile.rows * tile.x_pitch + tile.slab_gap;
    ahead.start += tile.rows * tile.x_pitch * ahead.element_bytes;
  }
}

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
