#pragma once

// Accumulation in shared memory: a block owns some destinations, and sees all their updates. It
// reads their data and writes their results once.

#include "scatter/accumulators.cuh"
#include "scatter/indexing.cuh"

inline constexpr u32 nowhere = ~0U;

/// The whole scatter for a block's `size` destinations, which it numbers from 0.
///
/// `for_each_update(visit)` calls `visit(number, update, position)` for this thread's share of
/// their updates. `destination_of(number)` is where one lies, or `nowhere`.
template <int Threads, class Accumulator, class T, class ForEachUpdate, class DestinationOf>
void scatter_in_block(Sources<T> sources, u32 size, ForEachUpdate for_each_update,
                      DestinationOf destination_of, const T* data, T* output) {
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

  const auto accumulate = [&]<class Of>(const Of& accumulator, typename Of::Word* words) {
    for_each_update([&](u32 number, T update, u64 position) {
      const auto entry = accumulator.encode(update, position, number);
#pragma unroll
      for (int w = 0; w < Of::words; ++w)
        accumulate_shared<Of>(&words[w * size + number], entry[w]);
    });
    __syncthreads();
  };
  if constexpr (has_first_pass) accumulate(typename Accumulator::FirstPass(sources), exponents);
  const Accumulator accumulator(sources);
  accumulate(accumulator, table);

  block_stride<2 * scatter_items, Threads>(
      0U, size, 1,
      [&](u32 number) {
        const u32 at = destination_of(number);
        return at != nowhere && Accumulator::needs_data(table[number]) ? data[at] : T{};
      },
      [&](u32 number, T element) {
        typename Accumulator::Entry entry;
#pragma unroll
        for (int w = 0; w < Accumulator::words; ++w) entry[w] = table[w * size + number];
        const u32 at = destination_of(number);
        if (at != nowhere) output[at] = accumulator.finalize(entry, number, element);
      });
}

/// For slabs whose destinations all fit. A block takes `group` of them, each with `slab_updates`,
/// and `slab_size` destinations.
template <class Accumulator, class T, class Indexing>
__global__ void __launch_bounds__(scatter_threads)
    scatter_local(const __grid_constant__ Indexing indexing, Check check, const Sources<T> sources,
                  i64 slabs, i64 group, i64 slab_updates, i64 slab_size, const T* data, T* output) {
  using Offset = typename Indexing::Offset;
  wait_for_previous_kernel();
  if (!indexing.may_write(check)) return;
  const i64 first_slab = blockIdx.x * group;
  group = lesser(group, slabs - first_slab);
  const Offset first = Offset(first_slab * slab_size);

  const auto for_each_update = [&](auto visit) {
    block_stride(
        Offset(first_slab * slab_updates), Offset((first_slab + group) * slab_updates), 1,
        [&](Offset at) { return indexing.load(sources.updates, at); },
        [&](Offset at, const Update<T, Offset>& update) {
          if (update.destination == Indexing::invalid) return indexing.note_bad(at);
          visit(u32(update.destination - first), update.value, at);
        });
  };
  scatter_in_block<scatter_threads, Accumulator>(
      sources, u32(group * slab_size), for_each_update, [](u32 number) { return number; },
      data + first, output + first);
}
