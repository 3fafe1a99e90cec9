#pragma once

// A small scatter, turned into a gather: a warp for each destination looks through all the updates
// of its sequence. The work is quadratic, but it is one launch for any rule, and needs no scratch.

#include "scatter/indexing.cuh"

/// The updates are [slabs, length, inner], and the data [slabs, slots, inner].
template <class Rule, class T, class Indexing>
__global__ void __launch_bounds__(scatter_threads)
    scatter_by_gather(const __grid_constant__ Indexing indexing, const T* updates, i64 destinations,
                      const T* data, T* output) {
  using Offset = typename Indexing::Offset;
  wait_for_previous_kernel();
  if (!indexing.may_write(Check::alone)) return;
  const Offset length = indexing.length();
  const Offset inner = indexing.step_stride();
  const Offset slots = Offset(indexing.layout.slots);

  grid_stride(destinations * warp_size, [&](i64 thread) {
    const Offset destination = Offset(thread / warp_size);
    const Offset slot = destination / inner % slots;
    const Offset origin = destination / inner / slots * length * inner + destination % inner;
    const T element = indexing.element(data, destination);
    auto total = Rule::identity();
    u32 count = 0;
    block_stride<scatter_items, warp_size>(
        Offset{0}, length, 1,
        [&](Offset step) { return indexing.slot(origin + step * inner, step); },
        [&](Offset step, Offset found) {
          if (found != slot) return;
          const T update = indexing.update(updates, origin + step * inner);
          total = Rule::combine(total, total_of_one<Rule>(update));
          ++count;
        });
    T result = element;
    if (__ballot_sync(all_lanes, count > 0) != 0) {
      total = Rule::combine(total_of_one<Rule>(indexing.data_term.of(element)),
                            warp_tree<Rule, warp_size>(total));
      result = Rule::template finish<T>(
          total, warp_tree<WrappingSum<u32>, warp_size>(count) + indexing.data_term.count());
    }
    if (lane_index() == 0) output[destination] = result;
  });
}
