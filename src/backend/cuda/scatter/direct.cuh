#pragma once

// Scatters with a thread for each update, straight into the output, which holds a copy of the data.

#include "scatter/indexing.cuh"

/// For indices that are promised to be unique.
template <class Rule, class T, class Indexing>
__global__ void scatter_unique(const __grid_constant__ Indexing indexing, const T* updates,
                               T* output) {
  using Offset = typename Indexing::Offset;
  using Term = typename Rule::Term;
  wait_for_previous_kernel();
  struct Loaded {
    Offset destination;
    typename Rule::Total total;
  };
  if (!indexing.condition.holds() || indexing.report_failure()) return;
  grid_stride<Offset>(
      indexing.layout.count,
      [&](Offset at) {
        const Offset destination = indexing.destination(at);
        const auto data = Rule::step(Rule::identity(), Term(output[destination]));
        return Loaded{destination, Rule::step(data, Term(updates[at]))};
      },
      [&](Offset, const Loaded& loaded) {
        output[loaded.destination] = Rule::template finish<T>(loaded.total, 1);
      });
}

/// For sequences of at most 64 updates. A block keeps the slots of `group` sequences in shared
/// memory. Each update looks there for the others that share its destination, and the first of them
/// folds them all in order.
template <class Rule, class T, class Indexing>
__global__ void __launch_bounds__(scatter_threads)
    scatter_matching(const __grid_constant__ Indexing indexing, const T* updates, T* output, i64 sequences, i64 group) {
  using Offset = typename Indexing::Offset;
  using Term = typename Rule::Term;
  using Slots = Vector<Offset, 4>;
  wait_for_previous_kernel();
  if (!indexing.condition.holds() || indexing.report_failure()) return;
  __shared__ Slots slots[scatter_threads * scatter_items / 4];
  const u32 length = u32(indexing.length());
  const u32 pitch = match_pitch(int(length)) / 4;
  const Offset stride = indexing.step_stride();

  struct Update {
    u32 sequence;
    u32 step;
    Offset first;  ///< The position of its sequence's first update.
    Offset slot;   ///< `invalid` where the thread has no update.
  };
  for (i64 start = blockIdx.x * group; start < sequences; start += gridDim.x * group) {
    const u32 count = u32(lesser(group, sequences - start));
    Update mine[scatter_items];
#pragma unroll
    for (int i = 0; i < scatter_items; ++i) {
      // Neighbouring threads take neighbours in memory.
      const u32 at = lesser(i * scatter_threads + threadIdx.x, count * length - 1);
      Update& update = mine[i];
      update.sequence = Indexing::along_last_axis ? at / length : at % count;
      update.step = Indexing::along_last_axis ? at % length : at / count;
      const Offset sequence = Offset(start) + update.sequence;
      update.first = sequence / stride * length * stride + sequence % stride;
      update.slot = indexing.slot(update.first + update.step * stride, update.step);
      if (at != i * scatter_threads + threadIdx.x) update.slot = Indexing::invalid;
    }
    __syncthreads();
#pragma unroll
    for (const Update& update : mine) {
      if (update.slot == Indexing::invalid) continue;
      slots[update.sequence * pitch + update.step / 4][update.step % 4] = update.slot;
    }
    __syncthreads();

#pragma unroll
    for (const Update& update : mine) {
      if (update.slot == Indexing::invalid) continue;
      u64 matches = 0;
      for (u32 part = (length + 3) / 4; part-- > 0;) {
        const Slots others = slots[update.sequence * pitch + part];
        u32 equal = 0;
#pragma unroll
        for (int i = 0; i < 4; ++i) equal |= others[i] == update.slot ? 1U << i : 0;
        matches = matches << 4 | equal;
      }
      matches &= ~u64{0} >> (64 - length);
      if (u32(__ffsll(matches) - 1) != update.step) continue;

      T& element = output[indexing.destination(indexing.locate(update.first), update.slot)];
      auto total = Rule::step(Rule::identity(), Term(element));
      for (; matches != 0; matches &= matches - 1) {
        const Offset step = __ffsll(matches) - 1;
        total = Rule::step(total, Term(updates[update.first + step * stride]));
      }
      element = Rule::template finish<T>(total, 1);
    }
  }
}
