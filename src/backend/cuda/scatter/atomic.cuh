#pragma once

// Privatized atomic accumulation, into a table [words, destinations] of an accumulator's integers.

#include "common/warp.cuh"
#include "scatter/accumulators.cuh"
#include "scatter/indexing.cuh"

template <class Accumulator, class Word>
void accumulate_shared(Word* word, Word value) {
  if (value == 0) return;
  if constexpr (!Accumulator::adds) {
    atomicMax(word, value);
  } else if constexpr (sizeof(Word) == 4) {
    atomicAdd(word, value);
  } else {
    // Shared memory has no 64-bit addition, and a loop of compare-and-swap stalls on busy words.
    u32* halves = reinterpret_cast<u32*>(word);
    const u32 low = u32(value);
    const u32 carry = atomicAdd(&halves[0], low) + low < low;
    atomicAdd(&halves[1], u32(value >> 32) + carry);
  }
}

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

template <class Accumulator, class Offset>
struct Contribution {
  Offset destination;
  typename Accumulator::Entry entry;
};

template <class Accumulator, class Indexing>
Contribution<Accumulator, typename Indexing::Offset> contribution_of(
    const Accumulator& accumulator, const Indexing& indexing, typename Indexing::Offset position,
    typename Indexing::Offset first_destination = 0) {
  const auto destination = indexing.destination(position);
  const bool is_bad = destination == Indexing::invalid;
  return {destination, accumulator.encode(position, is_bad ? 0 : destination - first_destination)};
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
template <class Accumulator, class T, class Indexing>
__global__ void __launch_bounds__(scatter_threads)
    scatter_accumulate(const __grid_constant__ Indexing indexing, i64 checked,
                       const Sources<T> sources, const Table table) {
  using Offset = typename Indexing::Offset;
  using Word = typename Accumulator::Word;
  using Part = Contribution<Accumulator, Offset>;
  constexpr int words = Accumulator::words;
  constexpr int slot_bits = 10;
  constexpr int slots = 1 << slot_bits;
  wait_for_previous_kernel();
  const Accumulator accumulator(sources);
  if (!indexing.may_write(checked) || accumulator.words_in_use() == 0) return;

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
  const auto flush = [&](const Part& part) {
    if (part.destination == Indexing::invalid) return;
    u32 slot = u32(part.destination);
    Offset owner = part.destination;
    if (!caches_all) {
      slot = fibonacci_hash(slot) >> (32 - slot_bits);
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

  Part latest{Indexing::invalid, {}};
  for (i64 first = 0; first < table.destinations; first += table.window) {
    grid_stride<Offset>(
        indexing.layout.count,
        [&](Offset at) { return contribution_of(accumulator, indexing, at); },
        [&](Offset at, const Part& part) {
          if (part.destination == Indexing::invalid) return indexing.note_bad(at);
          if (Offset(part.destination - first) >= Offset(table.window)) return;
          if (part.destination != latest.destination) {
            flush(latest);
            latest = part;
            return;
          }
#pragma unroll
          for (int w = 0; w < words; ++w) {
            Word& word = latest.entry[w];
            word = Accumulator::adds ? word + part.entry[w] : greater(word, part.entry[w]);
          }
        });
  }
  flush(latest);

  __syncthreads();
  for (int slot = threadIdx.x; slot < slots; slot += scatter_threads) {
    for (int w = 0; w < words; ++w) to_table(w, owners[slot], cache[w][slot]);
  }
}

/// Writes the results for the destinations that `block_stride` gives this block. If the scatter has
/// `failed`, they are the data.
template <class Offset, class Accumulator, class T>
void finalize(const Accumulator& accumulator, const typename Accumulator::Word* table, i64 pitch,
              Offset begin, Offset end, u32 blocks, const T* data, T* output, bool failed) {
  block_stride(
      begin, end, blocks,
      [&](Offset at) {
        typename Accumulator::Entry entry{};
#pragma unroll
        for (int w = 0; w < Accumulator::words; ++w) {
          if (w < accumulator.words_in_use()) entry[w] = table[w * pitch + at];
        }
        const T element = data[at];
        return failed ? element : accumulator.finalize(entry, at, element);
      },
      [&](Offset at, T result) { output[at] = result; });
}

template <class Accumulator, class T, class Indexing>
__global__ void scatter_finalize(const __grid_constant__ Indexing indexing,
                                 const Sources<T> sources, const Table table, const T* data,
                                 T* output) {
  using Offset = typename Indexing::Offset;
  wait_for_previous_kernel();
  if (!indexing.condition.holds()) return;
  finalize(Accumulator(sources), static_cast<const typename Accumulator::Word*>(table.words),
           table.destinations, Offset(blockIdx.x) * scatter_threads * scatter_items,
           Offset(table.destinations), gridDim.x, data, output, indexing.report_failure());
}

/// Where one block can have all the destinations of `group` slabs in its shared memory, it does the
/// whole scatter for them. A slab has `slab_updates`, and `slab_size` destinations.
template <class Accumulator, class T, class Indexing>
__global__ void __launch_bounds__(scatter_threads)
    scatter_local(const __grid_constant__ Indexing indexing, i64 checked, Sources<T> sources,
                  i64 slabs, i64 group, i64 slab_updates, i64 slab_size, const T* data, T* output) {
  using Offset = typename Indexing::Offset;
  using Word = typename Accumulator::Word;
  constexpr bool has_first_pass = requires { typename Accumulator::FirstPass; };
  wait_for_previous_kernel();
  if (!indexing.may_write(checked)) return;
  const i64 first_slab = blockIdx.x * group;
  group = lesser(group, slabs - first_slab);
  const Offset first = Offset(first_slab * slab_size);
  const u32 size = u32(group * slab_size);
  Word* table = reinterpret_cast<Word*>(dynamic_shared_memory());
  u32* exponents = reinterpret_cast<u32*>(table + Accumulator::words * size);
  sources.exponents = exponents;
  for (u32 at = threadIdx.x; at < size; at += scatter_threads) {
    for (int w = 0; w < Accumulator::words; ++w) table[w * size + at] = 0;
    if (has_first_pass) exponents[at] = 0;
  }
  __syncthreads();

  const auto accumulate = [&]<class Of>(const Of& accumulator, typename Of::Word* words) {
    block_stride(
        Offset(first_slab * slab_updates), Offset((first_slab + group) * slab_updates), 1,
        [&](Offset at) { return contribution_of(accumulator, indexing, at, first); },
        [&](Offset at, const Contribution<Of, Offset>& part) {
          if (part.destination == Indexing::invalid) return indexing.note_bad(at);
#pragma unroll
          for (int w = 0; w < Of::words; ++w) {
            accumulate_shared<Of>(&words[w * size + u32(part.destination - first)], part.entry[w]);
          }
        });
    __syncthreads();
  };
  if constexpr (has_first_pass) accumulate(typename Accumulator::FirstPass(sources), exponents);
  const Accumulator accumulator(sources);
  accumulate(accumulator, table);
  finalize<u32>(accumulator, table, size, 0, size, 1, data + first, output + first, false);
}

/// Fills `ScatterStatus::exponent_range`, from vectors of `Size` updates.
template <class T, class Float, int Size>
__global__ void __launch_bounds__(scatter_threads)
    find_exponent_range(const T* updates, i64 count, u32* range, const Condition condition) {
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
        for (int i = 0; i < Size; ++i) note(vector[i]);
      });
  grid_stride(count % Size, [&](i64 at) { note(updates[count - 1 - at]); });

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
__global__ void clear_sums(const Sources<T> sources, const Table table, const Condition condition) {
  wait_for_previous_kernel();
  if (!condition.holds()) return;
  const CommonScale<Float> common(sources);
  grid_stride(table.destinations * common.words,
              [&](i64 at) { static_cast<u64*>(table.words)[at] = 0; });
  if (common.exists()) return;
  grid_stride(table.destinations, [&](i64 at) { const_cast<u32*>(sources.exponents)[at] = 0; });
}
