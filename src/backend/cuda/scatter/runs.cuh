#pragma once

// Sorts the updates by destination, which makes each destination's one run, in their own order.

#include "scatter/indexing.cuh"
#include "sort/radix_sort.cuh"

/// The first kernel. Indices that come in order leave `unsorted` clear, and so skip the sort.
template <class Indexing>
__global__ void make_records(const __grid_constant__ Indexing indexing,
                             Record<typename Indexing::Offset>* records, u32* unsorted) {
  using Offset = typename Indexing::Offset;
  wait_for_previous_kernel();
  if (!indexing.condition.holds()) return;
  bool falls = false;
  grid_stride<Offset>(
      indexing.layout.count,
      [&](Offset at) {
        return Vector<Offset, 2>{{indexing.destination(at - (at > 0)), indexing.destination(at)}};
      },
      [&](Offset at, Vector<Offset, 2> keys) {
        if (keys[1] == Indexing::invalid) indexing.note_bad(at);
        falls |= keys[1] < keys[0];
        records[at] = {keys[1], at};
      });
  raise_if_any(unsorted, falls);
}

template <class Offset>
struct alignas(2 * sizeof(Offset)) Run {
  Offset begin;
  Offset end;
};

template <class Offset>
struct Runs {
  const Record<Offset>* records() const { return *unsorted != 0 ? after_sort : before_sort; }

  /// The run that holds the record at `at`.
  Run<Offset> around(Offset at) const {
    const Record<Offset>* all = records();
    const Offset key = all[at].key;
    if (table != nullptr) return table[key];
    const Offset before = extent(at, [&](Offset by) { return all[at - by].key == key; });
    const Offset after =
        extent(Offset(count) - 1 - at, [&](Offset by) { return all[at + by].key == key; });
    return {at - before, at + after + 1};
  }

  const Record<Offset>* before_sort;
  const Record<Offset>* after_sort;
  const u32* unsorted;
  i64 count;
  /// Each destination's run. Null where most destinations have none.
  Run<Offset>* table;
  /// Set with the table, if some run holds a whole block.
  u32* has_blocks;

 private:
  /// The greatest distance up to `limit` that `matches`, by exponential search.
  template <class Matches>
  static Offset extent(Offset limit, Matches matches) {
    Offset found = 0;
    Offset step = 1;
    for (; step <= limit - found && matches(found + step); step *= 2) found += step;
    while ((step /= 2) > 0) {
      if (step <= limit - found && matches(found + step)) found += step;
    }
    return found;
  }
};

/// Fills the table of runs, which starts as zeros.
template <class Indexing>
__global__ void find_runs(const __grid_constant__ Indexing indexing,
                          const Runs<typename Indexing::Offset> runs) {
  using Offset = typename Indexing::Offset;
  wait_for_previous_kernel();
  if (!indexing.condition.holds() || indexing.failed()) return;
  const Record<Offset>* records = runs.records();
  bool has_blocks = false;
  grid_stride<Offset>(
      runs.count,
      [&](Offset at) {
        return Vector<Offset, 4>{{records[at - (at > 0)].key, records[at].key,
                                  records[at - lesser<Offset>(at, run_radix - 1)].key}};
      },
      [&](Offset at, const Vector<Offset, 4>& keys) {
        if (keys[0] != keys[1]) runs.table[keys[0]].end = runs.table[keys[1]].begin = at;
        if (at + 1 == Offset(runs.count)) runs.table[keys[1]].end = at + 1;
        has_blocks |= at >= run_radix - 1 && keys[2] == keys[1];
      });
  raise_if_any(runs.has_blocks, has_blocks);
}
