#pragma once

// Scatter by partitioning (propagation blocking). Atomics at random addresses reach a tenth of the
// memory's speed, so the updates are first dealt into bins, each of whose destinations fit in one
// block's shared memory. Accumulators take updates in any order, so the partition need not be
// stable.
//
// A bin has a fixed capacity, which saves a pass to count. If one overflows, these kernels give up
// and another route runs.

#include "common/block.cuh"
#include "scatter/local.cuh"

/// A slab's destinations are dealt to its bins a granule at a time, so that updates which favour
/// one region still fill all bins alike.
template <class T, bool WithPositions>
struct Bins {
  using Element = T;
  static constexpr bool with_positions = WithPositions;

  u32 per_slab() const { return 1U << int(bin_bits); }

  /// The bin of a destination within its slab, and in the low half, its number within that bin.
  u32 key_of(u32 destination) const {
    const u32 granule = destination >> int(granule_bits);
    const u32 number = granule >> int(bin_bits) << int(granule_bits) | (destination & in_granule());
    return (granule & (per_slab() - 1)) << 16 | number;
  }
  u32 destination_of(u32 bin, u32 number) const {
    const u32 granule = number >> int(granule_bits) << int(bin_bits) | bin;
    return granule << int(granule_bits) | (number & in_granule());
  }
  u32 in_granule() const { return (1U << int(granule_bits)) - 1; }

  i64 slabs;
  i64 slab_updates;
  i64 slab_size;
  i64 bin_bits;
  i64 granule_bits;
  i64 size;      ///< A bin's destinations.
  i64 capacity;  ///< A bin's room for updates.
  u64* overflow;
  u32* counts;
  // Each is [slabs, bins, capacity]. Positions count from the start of their slab.
  u16* numbers;
  T* values;
  u32* positions;
};

/// A block takes tiles of one slab's updates. It sorts each by bin in shared memory, so that the
/// updates for one bin leave side by side, and reserves their room with one atomic.
template <class Bins, class Indexing, int Items>
__global__ void __launch_bounds__(bin_threads, bin_blocks)
    fill_bins(const __grid_constant__ Indexing indexing, const Bins bins,
              const typename Bins::Element* updates) {
  using T = typename Bins::Element;
  using Offset = typename Indexing::Offset;
  constexpr u32 tile_size = bin_threads * Items;
  constexpr int bins_per_thread = (1 << most_bin_bits) / bin_threads;
  wait_for_previous_kernel();
  if (!indexing.condition.holds()) return;
  u32* sorted_keys = reinterpret_cast<u32*>(dynamic_shared_memory());
  T* sorted_values = reinterpret_cast<T*>(sorted_keys + tile_size);
  u16* sources = reinterpret_cast<u16*>(sorted_values + tile_size);
  u32* cursors = reinterpret_cast<u32*>(sources + (Bins::with_positions ? tile_size : 0));
  u32* shifts = cursors + bins.per_slab();
  const auto for_own_bins = [&](auto visit) {
#pragma unroll
    for (int k = 0; k < bins_per_thread; ++k) {
      if (const u32 bin = k * bin_threads + threadIdx.x; bin < bins.per_slab()) visit(k, bin);
    }
  };

  const u32 tiles = (u32(bins.slab_updates) + tile_size - 1) / tile_size;
  for (u32 tile = blockIdx.x; tile < bins.slabs * tiles; tile += gridDim.x) {
    const i64 slab = tile / tiles;
    const u32 start = tile % tiles * tile_size;
    const u32 valid = lesser(u32(bins.slab_updates) - start, tile_size);
    const Offset first = Offset(slab * bins.slab_updates) + start;
    const auto position = [&](int i) {
      return first + lesser(i * bin_threads + threadIdx.x, valid - 1);
    };
    const auto for_own_updates = [&](auto visit) {
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        if (i * bin_threads + threadIdx.x < valid) visit(i);
      }
    };

    const bool has_overflowed = threadIdx.x == 0 && load_relaxed(bins.overflow) != 0;
    Offset keys[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) keys[i] = indexing.destination(position(i));
    T values[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i)
      values[i] = load_streaming(updates + indexing.source(position(i)));
    for_own_bins([&](int, u32 bin) { cursors[bin] = 0; });
    if (__syncthreads_or(has_overflowed) != 0) return;

    // The scatter fails at a bad index, so it does not matter which bin that goes to.
    u32 bad = 0;
    for_own_updates([&](int i) {
      const bool is_bad = keys[i] == Indexing::invalid;
      bad |= u32{is_bad} << i;
      keys[i] = bins.key_of(is_bad ? 0 : u32(keys[i] - Offset(slab * bins.slab_size)));
      atomicAdd(&cursors[keys[i] >> 16], 1U);
    });
    if (bad != 0) indexing.note_bad(position(__ffs(bad) - 1));
    __syncthreads();

    u32 total = 0;
    for_own_bins([&](int, u32 bin) { total += cursors[bin]; });
    u32 place = exclusive_block_sum<bin_threads>(total);
    u32 filled[bins_per_thread];
    for_own_bins([&](int k, u32 bin) {
      filled[k] = atomicAdd(&bins.counts[slab * bins.per_slab() + bin], cursors[bin]);
    });
    bool overflows = false;
    for_own_bins([&](int k, u32 bin) {
      const u32 count = cursors[bin];
      overflows |= filled[k] + count > bins.capacity;
      shifts[bin] = bin * u32(bins.capacity) + filled[k] - place;
      cursors[bin] = place;
      place += count;
    });
    if (__syncthreads_or(overflows) != 0) {
      if (threadIdx.x == 0) store_relaxed(bins.overflow, 1);
      return;
    }

    for_own_updates([&](int i) {
      const u32 at = atomicAdd(&cursors[keys[i] >> 16], 1U);
      sorted_keys[at] = u32(keys[i]);
      sorted_values[at] = values[i];
      if constexpr (Bins::with_positions) sources[at] = u16(i * bin_threads + threadIdx.x);
    });
    __syncthreads();

    const i64 slab_start = slab * bins.per_slab() * bins.capacity;
#pragma unroll 4
    for (u32 at = threadIdx.x; at < valid; at += bin_threads) {
      const u32 key = sorted_keys[at];
      const i64 to = slab_start + u32(shifts[key >> 16] + at);
      bins.numbers[to] = u16(key);
      bins.values[to] = sorted_values[at];
      if constexpr (Bins::with_positions) bins.positions[to] = start + sources[at];
    }
  }
}

/// A block takes one bin at a time, and a thread four adjacent updates of it.
template <class Accumulator, class Bins, class Indexing>
__global__ void __launch_bounds__(bin_threads, bin_blocks)
    scatter_bins(const __grid_constant__ Indexing indexing, const Bins bins,
                 const Sources<typename Bins::Element> sources, const typename Bins::Element* data,
                 typename Bins::Element* output) {
  using T = typename Bins::Element;
  constexpr int size = 4;
  constexpr int items = Bins::with_positions || sizeof(T) == 8 ? 2 : 4;
  struct Loaded {
    Vector<u16, size> numbers;
    Vector<T, size> values;
    Vector<u32, size> positions;
  };
  wait_for_previous_kernel();
  if (!indexing.condition.holds() || *bins.overflow != 0) return;
  const bool failed = indexing.report_failure();

  for (i64 bin = blockIdx.x; bin < bins.slabs * bins.per_slab(); bin += gridDim.x) {
    const i64 slab = bin >> int(bins.bin_bits);
    const u32 count = failed ? 0 : bins.counts[bin];
    const auto load = [&](u32 group) {
      const i64 at = bin * bins.capacity + group * size;
      Loaded loaded{*reinterpret_cast<const Vector<u16, size>*>(bins.numbers + at),
                    *reinterpret_cast<const Vector<T, size>*>(bins.values + at),
                    {}};
      if constexpr (Bins::with_positions) {
        loaded.positions = *reinterpret_cast<const Vector<u32, size>*>(bins.positions + at);
      }
      return loaded;
    };
    const auto for_each_update = [&](auto visit) {
      block_stride<items, bin_threads>(
          0U, (count + size - 1) / size, 1, load, [&](u32 group, const Loaded& loaded) {
#pragma unroll
            for (int i = 0; i < size; ++i) {
              if (group * size + i >= count) break;
              visit(loaded.numbers[i], indexing.factor.times(loaded.values[i]),
                    slab * bins.slab_updates + loaded.positions[i]);
            }
          });
    };
    const auto destination_of = [&](u32 number) {
      const u32 destination = bins.destination_of(u32(bin) & (bins.per_slab() - 1), number);
      return destination < u32(bins.slab_size) ? destination : nowhere;
    };
    scatter_in_block<bin_threads, Accumulator>(indexing, sources, u32(bins.size), for_each_update,
                                               destination_of, slab * bins.slab_size, data, output);
    __syncthreads();
  }
}
