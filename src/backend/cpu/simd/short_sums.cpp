// Float sums of many short runs of single elements. A call for each run would wait for one addition
// after another, and then mispredict the run's end.

#include <utility>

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

constexpr std::int32_t longest_walk = ops::short_sequence_limit;
constexpr std::int32_t longest_brief_walk = 12;
/// A longer run is totalled in subtrees of so many elements.
constexpr std::int64_t chunk = Runs::overrun;
/// How much further walks may prefetch, in bytes. Memory would otherwise be idle during them.
constexpr std::int64_t most_lead = 8 * KiB;
/// Runs are sorted by length so many at a time.
constexpr std::int64_t batch = 256;

using Words = Tag<std::int32_t>;

HWY_INLINE Vector<std::int32_t> lengths_from(const std::int32_t* offsets) {
  return hn::Sub(hn::LoadU(Words(), offsets + 1), hn::LoadU(Words(), offsets));
}

/// The runs of a batch whose lengths lie in one range. A word holds the number and length of each.
struct Members {
  static constexpr int length_bits = 16;
  static constexpr std::int32_t length_mask = (1 << length_bits) - 1;

  HWY_INLINE Members(const Runs& runs, std::int64_t first, std::int64_t last, std::int32_t above,
                     std::int32_t most) {
    for (; first < last; first += lanes_of<std::int32_t>) {
      const auto lengths = lengths_from(runs.offsets + first);
      const auto numbers = hn::Add(hn::Iota(Words(), 0), splat(static_cast<std::int32_t>(first)));
      const auto belongs = hn::AndNot(hn::Gt(lengths, splat(most)), hn::Gt(lengths, splat(above)));
      const auto own = hn::Or(hn::ShiftLeft<length_bits>(numbers), lengths);
      count += static_cast<std::int64_t>(hn::CompressStore(own, belongs, Words(), words + count));
    }
    // An empty run after the last fills up a vector.
    hn::StoreU(splat(static_cast<std::int32_t>(runs.count) << length_bits), Words(), words + count);
  }

  std::int64_t number(std::int64_t i) const { return words[i] >> length_bits; }
  std::int64_t length(std::int64_t i) const { return words[i] & length_mask; }

  std::int64_t count = 0;
  std::int32_t words[batch + most_lanes];
};

template <class T>
class Adder {
  using Index = hwy::MakeSigned<T>;
  using Narrow = hn::Rebind<std::int32_t, Tag<T>>;

 public:
  HWY_INLINE explicit Adder(const Runs& runs)
      : x_(elements<T>(runs.x)),
        offsets_(runs.offsets),
        fetch_start_(runs.ahead),
        fetched_(runs.ahead),
        fetch_end_(runs.ahead + runs.bytes + most_lead) {}

  /// Their sums are neighbours, and so are stored as vectors.
  HWY_INLINE void walk_neighbours(T* sums, std::int64_t first, std::int64_t last) {
    for (; first < last; first += n) {
      const std::int32_t* starts = offsets_ + first;
      const auto lengths = hn::Sub(hn::LoadU(Narrow(), starts + 1), hn::LoadU(Narrow(), starts));
      hn::StoreU(walk(starts, lengths), Tag<T>(), sums + first);
    }
  }

  HWY_INLINE void walk_members(T* sums, const Members& runs) {
    for (std::int64_t first = 0; first < runs.count; first += n) {
      std::int32_t starts[n];
      HWY_UNROLL(16)
      for (int i = 0; i < n; ++i) starts[i] = offsets_[runs.number(first + i)];
      const auto lengths =
          hn::And(hn::LoadU(Narrow(), runs.words + first), hn::Set(Narrow(), Members::length_mask));
      T own[n];
      hn::StoreU(walk(starts, lengths), Tag<T>(), own);
      HWY_UNROLL(16)
      for (int i = 0; i < n; ++i) sums[runs.number(first + i)] = own[i];
    }
  }

  /// The pairwise sums of runs that are too long to walk, filled up with -0. Each stage is done for
  /// several runs before the next. One after another, their long chains of additions would keep the
  /// CPU from starting on the next run's loads.
  HWY_INLINE void trees(T* sums, const Members& runs) {
    constexpr std::int64_t together = 16;
    for (std::int64_t first = 0; first < runs.count; first += together) {
      const std::int64_t last = std::min(first + together, runs.count);
      Sums vectors[together * most_chunks];
      Sums* end = vectors;
      for (std::int64_t i = first; i < last; ++i) {
        const std::int64_t start = offsets_[runs.number(i)];
        // Prefetches must not fall behind where walks lie between the trees.
        fetched_ = std::max<std::uintptr_t>(fetched_, fetch_start_ + start * sizeof(T));
        end = chunks(end, x_ + start, runs.length(i));
      }
      T totals[together * most_chunks];
      for (std::int64_t i = 0; i < end - vectors; ++i)
        totals[i] = total_of_lanes<Add<T>, chunk_height>(vectors[i]);
      T* own = totals;
      for (std::int64_t i = first; i < last; ++i) {
        const std::int64_t count = ceil_div(runs.length(i), chunk);
        sums[runs.number(i)] = pairwise(own, count);
        own += count;
      }
    }
  }

 private:
  using Sums = Pack<T, 1>;
  static constexpr std::int64_t n = lanes_of<T>;
  static constexpr int chunk_height = hwy::CeilLog2(chunk / n);
  static constexpr std::int64_t most_chunks = Runs::longest / chunk;

  /// Each lane adds up one run from left to right, a 128-bit block of each at a time.
  HWY_INLINE Vector<T> walk(const std::int32_t* starts, hn::Vec<Narrow> lengths) {
    constexpr int step = block_lanes<T>;
    const std::int64_t longest = hn::ReduceMax(Narrow(), lengths);
    Vector<Index> left;
    if constexpr (sizeof(Index) == 4) {
      left = lengths;
    } else {
      left = hn::PromoteTo(Tag<Index>(), lengths);
    }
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
  static HWY_INLINE hn::Vec<D> gather_blocks(D d, const T* x, const std::int32_t* starts) {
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
  const std::int32_t* offsets_;
  std::uintptr_t fetch_start_;
  std::uintptr_t fetched_;
  std::uintptr_t fetch_end_;
};

HWY_INLINE std::int64_t longest_of(const Runs& runs, std::int64_t first, std::int64_t last) {
  auto longest = hn::Zero(Words());
  for (; first < last; first += lanes_of<std::int32_t>)
    longest = hn::Max(longest, lengths_from(runs.offsets + first));
  return hn::ReduceMax(Words(), longest);
}

template <class T>
void sum_runs(std::byte* to, const Runs& given) {
  const Runs runs = given;
  T* const totals = elements<T>(to);
  Adder<T> adder(runs);
  for (std::int64_t first = 0; first < runs.count; first += batch) {
    const std::int64_t last = std::min(first + batch, runs.count);
    const std::int64_t longest = longest_of(runs, first, last);
    const std::int64_t elements = runs.offsets[last] - runs.offsets[first];
    // A vector of walks takes as long as its longest, so very uneven ones are worth sorting.
    if (longest <= longest_walk && (longest - 16) * (last - first) <= 3 * elements) {
      adder.walk_neighbours(totals, first, last);
      continue;
    }
    if (longest > longest_walk)
      adder.trees(totals, Members(runs, first, last, longest_walk, Runs::longest));
    for (std::int32_t above = -1; const std::int32_t most : {longest_brief_walk, longest_walk})
      adder.walk_members(totals, Members(runs, first, last, std::exchange(above, most), most));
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
