#pragma once

// Accumulation in shared memory: a block owns some destinations, and sees all their updates. It
// reads their data and writes their results once.

#include "scatter/accumulators.cuh"
#include "scatter/indexing.cuh"

inline constexpr u32 nowhere = ~0U;

/// One pass over the updates of a block's `size` destinations, which it numbers from 0.
/// `for_each_update(visit)` calls `visit(number, update, position)` for this thread's share of
/// them.
template <class Accumulator, class ForEachUpdate>
void accumulate_in_block(const Accumulator& accumulator, typename Accumulator::Word* words,
                         u32 size, ForEachUpdate for_each_update) {
  for_each_update([&](u32 number, auto update, u64 position) {
    const auto entry = accumulator.encode(update, position, number);
#pragma unroll
    for (int w = 0; w < Accumulator::words; ++w)
      accumulate_shared<Accumulator>(&words[w * size + number], entry[w]);
  });
  __syncthreads();
}

/// The whole scatter for those destinations. `destination_of(number)` is how far one lies from the
/// `first`, or `nowhere`.
template <int Threads, class Accumulator, class Indexing, class T, class ForEachUpdate,
          class DestinationOf>
void scatter_in_block(const Indexing& indexing, Sources<T> sources, u32 size,
                      ForEachUpdate for_each_update, DestinationOf destination_of, u64 first,
                      const T* data, T* output) {
  using Word = typename Accumulator::Word;
  constexpr bool has_first_pass = requires { typename Accumulator::FirstPass; };
  Word* table = reinterpret_cast<Word*>(dynamic_shared_memory());
  u32* exponents = reinterpret_cast<u32*>(table + Accumulator::words * size);
  sources.exponents = exponents;
  sources.exponent_range = nullptr;
  for (u32 at = threadIdx.x; at < size; at += Threads) {
    for (int w = 0; w < Accumulator::words; ++w) table[w * size + at] = 0;
    if (has_first_pass) exponents[at] = 0;
  }
  __syncthreads();

  if constexpr (has_first_pass)
    accumulate_in_block(typename Accumulator::FirstPass(sources), exponents, size, for_each_update);
  const Accumulator accumulator(sources);
  accumulate_in_block(accumulator, table, size, for_each_update);

  data += first;
  output += first;
  block_stride<2 * scatter_items, Threads>(
      0U, size, 1,
      [&](u32 number) {
        const u32 at = destination_of(number);
        return at != nowhere && Accumulator::needs_data(table[number]) ? indexing.element(data, at)
                                                                       : T{};
      },
      [&](u32 number, T element) {
        typename Accumulator::Entry entry;
#pragma unroll
        for (int w = 0; w < Accumulator::words; ++w) entry[w] = table[w * size + number];
        const u32 at = destination_of(number);
        if (at != nowhere) output[at] = accumulator.finalize(entry, number, element);
      });
}

/// Slabs whose destinations all fit. A block takes `group` of them.
struct Slabs {
  i64 first() const { return blockIdx.x * group; }
  i64 own() const { return lesser(group, count - first()); }
  i64 first_destination() const { return first() * destinations; }
  u32 own_destinations() const { return u32(own() * destinations); }

  template <class Indexing, class T, class Visit>
  void for_each_update(const Indexing& indexing, const T* values, Visit visit) const {
    using Offset = typename Indexing::Offset;
    block_stride(
        Offset(first() * updates), Offset((first() + own()) * updates), 1,
        [&](Offset at) { return indexing.load(values, at); },
        [&](Offset at, const Update<T, Offset>& update) {
          if (update.destination == Indexing::invalid) return indexing.note_bad(at);
          visit(u32(update.destination - Offset(first_destination())), update.value, at);
        });
  }

  i64 count;
  i64 group;
  i64 updates;  ///< This and the next are of one slab.
  i64 destinations;
};

template <class Accumulator, class T, class Indexing>
__global__ void __launch_bounds__(scatter_threads)
    scatter_local(const __grid_constant__ Indexing indexing, Check check, const Slabs slabs,
                  const Sources<T> sources, const T* data, T* output) {
  wait_for_previous_kernel();
  if (!indexing.may_write(check)) return;
  scatter_in_block<scatter_threads, Accumulator>(
      indexing, sources, slabs.own_destinations(),
      [&](auto visit) { slabs.for_each_update(indexing, sources.updates, visit); },
      [](u32 number) { return number; }, slabs.first_destination(), data, output);
}
