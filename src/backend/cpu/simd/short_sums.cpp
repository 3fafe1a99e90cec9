// Float sums of many short runs of single elements. A call for each run would wait for one addition
// after another, and then mispredict the run's end.

#include <span>

#include "backend/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/short_sums.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/blocks-inl.hpp"
#include "backend/cpu/simd/packing-inl.hpp"
#include "backend/cpu/simd/rules-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr std::int64_t longest_walk = ops::short_sequence_limit;
constexpr std::int64_t longest_brief_walk = 12;
/// A longer run is totalled in subtrees of so many elements.
constexpr std::int64_t chunk = Runs::overrun;
/// How much further walks may prefetch, in bytes. Memory would otherwise be idle during them.
constexpr std::int64_t most_lead = 8 * KiB;
/// Runs are sorted into walks and trees so many at a time.
constexpr std::int64_t batch = 256;

/// Runs that are summed alike, with room to fill up a last vector of them.
template <class Index>
struct Members {
  HWY_INLINE void set(std::int64_t at, std::int64_t number, std::int64_t start,
                      std::int64_t length) {
    numbers[at] = static_cast<Index>(number);
    starts[at] = static_cast<Index>(start);
    lengths[at] = static_cast<Index>(length);
  }

  std::int64_t count = 0;
  Index numbers[batch + most_lanes];
  Index starts[batch + most_lanes];
  Index lengths[batch + most_lanes];
};

template <class T>
class Adder {
  using Index = hwy::MakeSigned<T>;

 public:
  HWY_INLINE explicit Adder(const Runs& runs)
      : x_(elements<T>(runs.x)),
        fetch_start_(runs.ahead),
        fetched_(runs.ahead),
        fetch_end_(runs.ahead + runs.bytes + most_lead) {}

  /// Each lane adds up one run from left to right, a 128-bit block of each at a time.
  HWY_INLINE Vector<T> walk(const Index* starts, const Index* lengths) {
    constexpr int step = block_lanes<T>;
    auto left = hn::LoadU(Tag<Index>(), lengths);
    const std::int64_t longest = hn::ReduceMax(Tag<Index>(), left);
    // A sum starts from -0, but that of nothing is +0.
    auto sums = term(splat(T{0}), hn::Eq(left, splat(Index{0})));
    for (std::int64_t at = 0; at < longest; at += step) {
      fetch<(sizeof(Vector<T>) + 15) / 16>();
      Vector<T> v[step];
      HWY_UNROLL(4)
      for (int i = 0; i < step; ++i) v[i] = gather_blocks(Tag<T>(), x_ + at, starts + i);
      transpose_blocks(v);
      HWY_UNROLL(4)
      for (int i = 0; i < step; ++i)
        sums = hn::Add(sums, term(v[i], hn::Gt(left, splat<Index>(i))));
      left = hn::Sub(left, splat(Index{step}));
    }
    return sums;
  }

  /// The pairwise sums of runs that are too long to walk, filled up with -0. Each stage is done for
  /// several runs before the next. One after another, their long chains of additions would keep the
  /// CPU from starting on the next run's loads.
  HWY_INLINE void trees(T* sums, const Members<Index>& runs) {
    constexpr std::int64_t together = 16;
    for (std::int64_t first = 0; first < runs.count; first += together) {
      const std::int64_t last = std::min(first + together, runs.count);
      Sums vectors[together * most_chunks];
      Sums* end = vectors;
      for (std::int64_t i = first; i < last; ++i) {
        // Prefetches must not fall behind where walks lie between the trees.
        fetched_ = std::max<std::uintptr_t>(fetched_, fetch_start_ + runs.starts[i] * sizeof(T));
        end = chunks(end, x_ + runs.starts[i], runs.lengths[i]);
      }
      T totals[together * most_chunks];
      for (std::int64_t i = 0; i < end - vectors; ++i)
        totals[i] = total_of_lanes<Add<T>, chunk_height>(vectors[i]);
      T* own = totals;
      for (std::int64_t i = first; i < last; ++i) {
        const std::int64_t count = ceil_div(runs.lengths[i], chunk);
        sums[runs.numbers[i]] = pairwise(own, count);
        own += count;
      }
    }
  }

 private:
  using Sums = Pack<T, 1>;
  static constexpr std::int64_t n = lanes_of<T>;
  static constexpr int chunk_height = hwy::CeilLog2(chunk / n);
  static constexpr std::int64_t most_chunks = Runs::longest / chunk;

  template <int lines>
  HWY_INLINE void fetch() {
    HWY_UNROLL(16)
    for (std::uintptr_t line = 0; line < lines; ++line) prefetch_address(fetched_ + 64 * line);
    fetched_ = std::min(fetched_ + std::uintptr_t{64} * lines, fetch_end_);
  }

  static HWY_INLINE Vector<T> term(Vector<T> v, hn::Mask<Tag<Index>> counts) {
    return hn::IfThenElse(hn::RebindMask(Tag<T>(), counts), v, splat(-T{0}));
  }

  /// As `load_blocks`, from the runs that `transpose_blocks` then puts in neighbouring lanes.
  template <class D>
  static HWY_INLINE hn::Vec<D> gather_blocks(D d, const T* x, const Index* starts) {
    if constexpr (D().MaxBytes() == 16) {
      return hn::LoadU(d, x + *starts);
    } else {
      const hn::Half<D> half;
      return hn::Combine(d, gather_blocks(half, x, starts + hn::MaxLanes(half)),
                         gather_blocks(half, x, starts));
    }
  }

  /// Writes a vector of partial sums for each chunk of a run, and returns their end.
  HWY_INLINE Sums* chunks(Sums* to, const T* x, std::int64_t length) {
    for (; length > chunk; length -= chunk, x += chunk)
      *to++ = partial_sums<chunk, chunk_height>(x, chunk);
    *to = last_chunk<chunk_height>(x, length);
    return to + 1;
  }

  /// Of at most 2^`height` vectors. It halves those until a branch would cost more than it saves.
  template <int height>
  HWY_INLINE Sums last_chunk(const T* x, std::int64_t length) {
    if constexpr (height <= 3) {
      return partial_sums<0, height>(x, length);
    } else {
      constexpr std::int64_t half = n << (height - 1);
      if (length <= half)
        return pair_neighbours<Add<T>, height - 1>(last_chunk<height - 1>(x, length),
                                                   Sums{splat(-T{0})});
      const Sums earlier = partial_sums<half, height - 1>(x, half);
      return pair_neighbours<Add<T>, height - 1>(earlier,
                                                 last_chunk<height - 1>(x + half, length - half));
    }
  }

  /// Of the first `length` elements of 2^`height` vectors, which are known to be at least `least`.
  template <std::int64_t least, int height>
  HWY_INLINE Sums partial_sums(const T* x, std::int64_t length) {
    fetch<(sizeof(Vector<T>) << height) / 64>();
    const auto left = hn::Sub(splat(static_cast<Index>(length)), hn::Iota(Tag<Index>(), 0));
    return subtree<height, 0, least>(x, left);
  }

  static HWY_INLINE T pairwise(T* totals, std::int64_t count) {
    for (std::int64_t half = 1; half < count; half *= 2) {
      for (std::int64_t i = 0; i + half < count; i += 2 * half) totals[i] += totals[i + half];
    }
    return totals[0];
  }

  template <int height, std::int64_t first, std::int64_t least>
  static HWY_INLINE Sums subtree(const T* x, Vector<Index> left) {
    if constexpr (height > 0) {
      // The loads must be in this order, or they mislead the CPU's prefetcher.
      const Sums earlier = subtree<height - 1, first, least>(x, left);
      return pair_neighbours<Add<T>, height - 1>(
          earlier, subtree<height - 1, first + (n << (height - 1)), least>(x, left));
    } else if constexpr (first < least) {
      return {load_as<T>(x + first)};
    } else {
      return {term(load_as<T>(x + first), hn::Gt(left, splat(Index{first})))};
    }
  }

  const T* x_;
  std::uintptr_t fetch_start_;
  std::uintptr_t fetched_;
  std::uintptr_t fetch_end_;
};

HWY_INLINE bool all_walk(const std::int64_t* lengths, std::int64_t count) {
  std::int64_t signs = 0;
#pragma omp simd reduction(| : signs)
  for (std::int64_t i = 0; i < count; ++i) signs |= longest_walk - lengths[i];
  return signs >= 0;
}

template <class T>
void sum_runs(std::byte* to, const Runs& given) {
  using Index = hwy::MakeSigned<T>;
  constexpr std::int64_t n = lanes_of<T>;
  const Runs runs = given;
  T* const totals = elements<T>(to);
  Adder<T> adder(runs);
  for (std::int64_t number = 0, start = 0; number < runs.count;) {
    const std::int64_t end = std::min(number + batch, runs.count);
    if (all_walk(runs.lengths + number, end - number)) {
      Members<Index> walks;
      // Their sums are neighbours, so they need no sorting, and are stored as vectors.
      const std::int64_t count = end - number;
      HWY_UNROLL(4)
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t length = runs.lengths[number + i];
        walks.starts[i] = static_cast<Index>(start);
        walks.lengths[i] = static_cast<Index>(length);
        start += length;
      }
      std::fill_n(walks.starts + count, n, 0);
      std::fill_n(walks.lengths + count, n, 0);
      for (std::int64_t i = 0; i < count; i += n)
        hn::StoreU(adder.walk(walks.starts + i, walks.lengths + i), Tag<T>(), totals + number + i);
      number = end;
      continue;
    }
    // Brief walks, longer ones, and trees. A vector of walks takes as long as its longest.
    Members<Index> kinds[3];
    // Their counts stay in registers. Masks choose one, since a branch would be mispredicted.
    std::int64_t briefs = 0;
    std::int64_t longer = 0;
    std::int64_t trees = 0;
    for (; number < end; ++number) {
      const std::int64_t length = runs.lengths[number];
      const std::int64_t past_brief = (longest_brief_walk - length) >> 63;
      const std::int64_t past_walk = (longest_walk - length) >> 63;
      const std::int64_t at =
          (briefs & ~past_brief) | (longer & (past_brief ^ past_walk)) | (trees & past_walk);
      kinds[-past_brief - past_walk].set(at, number, start, length);
      briefs += 1 + past_brief;
      longer += past_walk - past_brief;
      trees -= past_walk;
      start += length;
    }
    kinds[0].count = briefs;
    kinds[1].count = longer;
    kinds[2].count = trees;
    adder.trees(totals, kinds[2]);
    for (Members<Index>& walks : std::span(kinds).first(2)) {
      while (walks.count % n != 0) walks.set(walks.count++, runs.count, 0, 0);
      for (std::int64_t first = 0; first < walks.count; first += n) {
        T sums[n];
        hn::StoreU(adder.walk(walks.starts + first, walks.lengths + first), Tag<T>(), sums);
        HWY_UNROLL(16)
        for (int i = 0; i < n; ++i) totals[walks.numbers[first + i]] = sums[i];
      }
    }
  }
}

SumRuns find(DType type) { return type == DType::float32 ? sum_runs<float> : sum_runs<double>; }

}  // namespace
}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace upsweep::cpu::simd {

#define UPSWEEP_DISPATCHED find(type)
SumRuns short_sum_kernel(Isa isa, DType type) { UPSWEEP_DISPATCH(); }

}  // namespace upsweep::cpu::simd
#endif
