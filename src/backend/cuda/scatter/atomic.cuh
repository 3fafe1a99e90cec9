#pragma once

// Privatized atomic accumulation, into a table [words, destinations] of an accumulator's integers.

#include "common/warp.cuh"
#include "scatter/accumulators.cuh"
#include "scatter/indexing.cuh"

/// With `looks_first`, a maximum is loaded, and an update that cannot win saves its atomic.
template <class Accumulator, class Word>
void accumulate_global(Word* word, Word value, bool looks_first) {
  if (value == 0) return;
  if constexpr (Accumulator::adds) {
    atomicAdd(word, value);
  } else if (!looks_first || __ldcg(word) < value) {
    atomicMax(word, value);
  }
}

struct Table {
  void* words;
  i64 destinations;
  /// The updates are read once for each so many destinations, which then stay in the L2 cache.
  i64 window;
  i64 looks_first;
};

/// A block keeps the destinations that it meets first in shared memory, so a busy one costs it one
/// global atomic. A thread keeps its latest in registers, for one that takes nearly all updates.
template <class Accumulator, class T, class Indexing, int Items>
__global__ void __launch_bounds__(scatter_threads, 4)
    scatter_accumulate(const __grid_constant__ Indexing indexing, Check check,
                       const typename Accumulator::From sources, const Table table) {
  using Offset = typename Indexing::Offset;
  using Word = typename Accumulator::Word;
  struct Partial {
    Offset destination;
    typename Accumulator::Entry entry;
  };
  constexpr int words = Accumulator::words;
  constexpr int slots = Items == 1 ? scatter_threads : atomic_cache_size;
  constexpr int slot_bits = log2_of(slots);
  wait_for_previous_kernel();
  const Accumulator accumulator(sources);
  if (!indexing.may_write(check) || accumulator.words_in_use() == 0) return;

  __shared__ Offset owners[slots];
  __shared__ Word cache[words][slots];
  const bool caches_all = table.destinations <= slots;
  for (int slot = threadIdx.x; slot < slots; slot += scatter_threads) {
    owners[slot] = caches_all ? slot : Indexing::invalid;
    for (int w = 0; w < words; ++w) cache[w][slot] = 0;
  }
  __syncthreads();

  const auto to_table = [&](int w, Offset destination, Word value) {
    Word* word = static_cast<Word*>(table.words) + w * table.destinations + destination;
    accumulate_global<Accumulator>(word, value, table.looks_first != 0);
  };
  const auto flush = [&](const Partial& part) {
    if (part.destination == Indexing::invalid) return;
    u32 slot = u32(part.destination);
    Offset owner = part.destination;
    if (!caches_all) {
      // Neighbours stay neighbours, so that the flush of a row is coalesced.
      slot = (slot + (fibonacci_hash(slot / warp_size) >> (32 - slot_bits))) % slots;
      owner = atomicCAS(&owners[slot], Indexing::invalid, part.destination);
    }
#pragma unroll
    for (int w = 0; w < words; ++w) {
      if (owner == part.destination || owner == Indexing::invalid) {
        accumulate_shared<Accumulator>(&cache[w][slot], part.entry[w]);
      } else {
        to_table(w, part.destination, part.entry[w]);
      }
    }
  };

  // A block's updates are consecutive, so that those it meets first stand for the rest.
  constexpr u32 tile = scatter_threads * Items;
  const Offset count = Offset(indexing.layout.count);
  const Offset share = ((count - 1) / tile / gridDim.x + 1) * tile;
  const Offset begin = lesser<Offset>(blockIdx.x * share, count);
  const Offset end = lesser<Offset>(begin + share, count);
  Partial latest{Indexing::invalid, {}};
  for (i64 first = 0; first < table.destinations; first += table.window) {
    block_stride<Items>(
        begin, end, 1, [&](Offset at) { return indexing.load(sources.updates, at); },
        [&](Offset at, const Update<T, Offset>& update) {
          if (update.destination == Indexing::invalid) return indexing.note_bad(at);
          if (Offset(update.destination - first) >= Offset(table.window)) return;
          const Partial part{update.destination,
                             accumulator.encode(update.value, at, update.destination)};
          if (part.destination == latest.destination)
            return Accumulator::merge(latest.entry, part.entry);
          flush(latest);
          latest = part;
        });
  }
  flush(latest);

  __syncthreads();
  for (int slot = threadIdx.x; slot < slots; slot += scatter_threads) {
    for (int w = 0; w < words; ++w) to_table(w, owners[slot], cache[w][slot]);
  }
}

/// Writes every destination's result. If the scatter has failed, that is its data.
template <class Accumulator, class T, class Indexing, int Items>
__global__ void scatter_finalize(const __grid_constant__ Indexing indexing,
                                 const Sources<T> sources, const Table table, const T* data,
                                 T* output) {
  using Offset = typename Indexing::Offset;
  struct Loaded {
    typename Accumulator::Entry entry;
    T element;
  };
  wait_for_previous_kernel();
  if (!indexing.condition.holds()) return;
  const bool failed = indexing.report_failure();
  const Accumulator accumulator(sources);
  const auto* words = static_cast<const typename Accumulator::Word*>(table.words);
  grid_stride<Offset, Items>(
      table.destinations,
      [&](Offset at) {
        Loaded loaded{{}, indexing.element(data, at)};
#pragma unroll
        for (int w = 0; w < Accumulator::words; ++w) {
          if (w < accumulator.words_in_use()) loaded.entry[w] = words[w * table.destinations + at];
        }
        return loaded;
      },
      [&](Offset at, const Loaded& loaded) {
        output[at] =
            failed ? loaded.element : accumulator.finalize(loaded.entry, at, loaded.element);
      });
}

/// Fills `ScatterStatus::exponent_range`, from vectors of `Size` updates. With one scale, a sum of
/// 0 looks like no update, though it turns data of -0 into +0. So such data rules out one scale.
template <class T, class Float, int Size, class Factor>
__global__ void __launch_bounds__(scatter_threads)
    find_exponent_range(const T* updates, i64 count, const T* data, i64 destinations, u32* range,
                        const Factor factor, const Condition condition) {
  wait_for_previous_kernel();
  if (!condition.holds()) return;
  u32 bounds[2] = {};
  const auto note = [&](T update) {
    const Float x = Float(update);
    const u32 field = exponent_field(x);
    bounds[0] = greater(bounds[0], field);
    bounds[1] = greater(bounds[1], x == 0 ? 0 : ~field);
  };
  grid_stride<u64>(
      count / Size, [&](u64 at) { return reinterpret_cast<const Vector<T, Size>*>(updates)[at]; },
      [&](u64, const Vector<T, Size>& vector) {
#pragma unroll
        for (int i = 0; i < Size; ++i) note(factor.times(vector[i]));
      });
  grid_stride(count % Size, [&](i64 at) { note(factor.times(updates[count - 1 - at])); });
  grid_stride<u64>(
      destinations, [&](u64 at) { return data[at]; },
      [&](u64, T element) {
        if (same_bits(Float(element), Float(-0.0))) note(T(infinity<Float>()));
      });

  __shared__ u32 of_block[2];
  if (threadIdx.x < 2) of_block[threadIdx.x] = 0;
  __syncthreads();
  for (int i = 0; i < 2; ++i) {
    const u32 bound = warp_tree<Maximum<u32>, warp_size>(bounds[i]);
    if (lane_index() == 0) atomicMax(&of_block[i], bound);
  }
  __syncthreads();
  if (threadIdx.x < 2 && __ldcg(&range[threadIdx.x]) < of_block[threadIdx.x]) {
    atomicMax(&range[threadIdx.x], of_block[threadIdx.x]);
  }
}

/// Clears as much of a float sum's tables as the range of its updates calls for.
template <class T, class Float>
__global__ void clear_sums(const Sources<T> sources, const Table table, i64 count_words,
                           const Condition condition) {
  wait_for_previous_kernel();
  if (!condition.holds()) return;
  const CommonScale<Float> common(sources);
  grid_stride(table.destinations * (count_words + common.words),
              [&](i64 at) { static_cast<u64*>(table.words)[at] = 0; });
  if (common.exists()) return;
  grid_stride(table.destinations, [&](i64 at) { const_cast<u32*>(sources.exponents)[at] = 0; });
}
