#pragma once

// Scatters with a thread for each update, straight into the output, which holds a copy of the data.

#include "scatter/indexing.cuh"

/// For indices that are promised to be unique.
template <class Rule, class T, class Indexing>
__global__ void scatter_unique(const __grid_constant__ Indexing indexing, Check check,
                               const T* updates, T* output) {
  using Offset = typename Indexing::Offset;
  using Term = typename Rule::Term;
  wait_for_previous_kernel();
  struct Loaded {
    Offset destination;
    typename Rule::Total total;
  };
  if (!indexing.may_write(check)) return;
  grid_stride<Offset>(
      indexing.layout.count,
      [&](Offset at) {
        const Offset destination = indexing.destination(at);
        const T data = output[destination == Indexing::invalid ? 0 : destination];
        return Loaded{destination,
                      Rule::step(Rule::step(Rule::identity(), Term(indexing.data_term.of(data))),
                                 Term(indexing.update(updates, at)))};
      },
      [&](Offset at, const Loaded& loaded) {
        if (loaded.destination == Indexing::invalid) return indexing.note_bad(at);
        output[loaded.destination] =
            Rule::template finish<T>(loaded.total, indexing.data_term.count() + 1);
      });
}

/// For sequences of at most 64 updates, of which a block takes a group. Each sequence has a hash
/// table of 2^`bucket_bits` masks in shared memory, in which each update sets its step's bit. That
/// leads it to the others with its destination, and the first of them folds them all in order.
template <class Rule, class T, class Indexing>
__global__ void __launch_bounds__(scatter_threads)
    scatter_matching(const __grid_constant__ Indexing indexing, Check check, const T* updates,
                     const T* data, i64 copies, T* output, i64 sequences, i64 bucket_bits) {
  using Offset = typename Indexing::Offset;
  using Term = typename Rule::Term;
  constexpr u32 size = scatter_threads * scatter_items;
  constexpr bool along_rows = Indexing::along_last_axis;
  wait_for_previous_kernel();
  // Only a block that is alone has data to copy, and its check has a barrier.
  for (u32 at = threadIdx.x; at < u32(copies); at += scatter_threads)
    output[at] = indexing.element(data, at);
  if (!indexing.may_write(check)) return;
  __shared__ Offset slots[size];
  __shared__ T values[size];
  __shared__ Vector<u32, 2> masks[size];
  const u32 length = u32(indexing.length());
  const Offset stride = indexing.step_stride();
  const u32 group = size >> bucket_bits;
  const i64 start = i64(blockIdx.x) * group;
  const u32 count = u32(lesser<i64>(group, sequences - start));

  struct Update {
    u32 step;
    u32 bucket;
    Offset slot;  ///< `invalid` where the thread has no update.
    Offset destination;
    T data;
  };
  Update mine[scatter_items];
#pragma unroll
  for (int i = 0; i < scatter_items; ++i) {
    // Neighbouring threads take neighbours in memory.
    const u32 own = i * scatter_threads + threadIdx.x;
    const u32 at = lesser(own, count * length - 1);
    Update& update = mine[i];
    const u32 member = along_rows ? at / length : at % count;
    update.step = along_rows ? at % length : at / count;
    const Offset sequence = Offset(start) + member;
    const Offset position = (sequence / stride * length + update.step) * stride + sequence % stride;
    update.slot = indexing.slot(position, update.step);
    values[own] = indexing.update(updates, position);
    slots[own] = update.slot;
    masks[own] = {};

    const bool is_bad = update.slot == Indexing::invalid;
    update.destination = indexing.destination(indexing.locate(position), is_bad ? 0 : update.slot);
    update.data = output[update.destination];
    const u32 hash = u32(u64(fibonacci_hash(u32(update.slot))) << bucket_bits >> 32);
    update.bucket = along_rows ? (member << bucket_bits) + hash : hash * group + member;
    if (is_bad) indexing.note_bad(position);
    if (at != own) update.slot = Indexing::invalid;
  }
  __syncthreads();
#pragma unroll
  for (const Update& update : mine) {
    if (update.slot == Indexing::invalid) continue;
    atomicAdd(&masks[update.bucket][update.step / 32], 1U << update.step % 32);
  }
  __syncthreads();

#pragma unroll
  for (int i = 0; i < scatter_items; ++i) {
    const Update& update = mine[i];
    if (update.slot == Indexing::invalid) continue;
    const u32 own = i * scatter_threads + threadIdx.x;
    auto total = Rule::step(Rule::identity(), Term(indexing.data_term.of(update.data)));
    int terms = int(indexing.data_term.count());
    bool is_first = true;
    for (u64 steps = bit_cast<u64>(masks[update.bucket]); steps != 0 && is_first;
         steps &= steps - 1) {
      const u32 step = __ffsll(steps) - 1;
      const u32 other = own + (step - update.step) * (along_rows ? 1 : count);
      if (slots[other] != update.slot) continue;
      is_first = step >= update.step;
      total = Rule::step(total, Term(values[other]));
      ++terms;
    }
    if (is_first) output[update.destination] = Rule::template finish<T>(total, terms);
  }
}
