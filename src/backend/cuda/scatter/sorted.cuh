#pragma once

// Scatter by sort and gather. A thread folds one of the runs of runs.cuh, for a few columns.
//
// A long run would hold up its threads. So each whole block of 32 rows, counted from the start of
// its run, is totalled beforehand, then each 32 of those totals, and so on. No two blocks of one
// level start within the same multiple of their size, which gives each a place in that level's
// array.

#include "scatter/runs.cuh"

/// How a run is folded.
enum class Fold : u8 { last, in_order, tree };

/// The updates and the blocks' totals, as rows of `vectors` vectors of `Size` columns.
template <class RuleType, class Element, int Size, bool IsBroadcast, class Factor>
struct Rows {
  using Rule = RuleType;
  using T = Element;
  using Term = typename Rule::Term;
  using Elements = Vector<T, Size>;
  using Totals = Vector<typename Rule::Total, Size>;
  static constexpr int size = Size;

  Elements update(i64 position, i64 column) const {
    const u64 at = position * vectors + column;
    Elements elements;
    if constexpr (IsBroadcast) {
      // A vector lies within one run, or else within one turn of the channels.
      const T* first = updates + broadcast.position(at * Size);
      const bool is_one_value = broadcast.run > 1 || broadcast.channels == 1;
#pragma unroll
      for (int c = 0; c < Size; ++c) elements[c] = first[is_one_value ? 0 : c];
    } else {
      elements = reinterpret_cast<const Elements*>(updates)[at];
    }
    if constexpr (Factor::exists) {
#pragma unroll
      for (int c = 0; c < Size; ++c) elements[c] = factor.times(elements[c]);
    }
    return elements;
  }

  /// The array of blocks of 32^level records, out of `count`.
  Totals* level_array(int level, i64 count) const {
    i64 start = 0;
    for (int lower = 1; lower < level; ++lower) start += count >> (lower * run_radix_bits);
    return blocks + start * vectors;
  }

  template <class Offset>
  void add_in_order(Totals& totals, const Record<Offset>* records, Offset count, i64 column) const {
    in_batches<leaf_size>(count, update_loader(records, column), [&](const auto& batch, int valid) {
#pragma unroll
      for (int i = 0; i < leaf_size; ++i) {
#pragma unroll
        for (int c = 0; c < Size; ++c) {
          if (i < valid) totals[c] = Rule::step(totals[c], Term(batch[i][c]));
        }
      }
    });
  }

  template <int Batch = leaf_size, class Offset>
  void add_updates(Totals& totals, const Record<Offset>* records, Offset count, i64 column) const {
    add_by_tree<Rule, Batch, leaf_size>(totals, count, update_loader(records, column));
  }

  template <class Offset>
  void add_blocks(Totals& totals, const Totals* first, Offset count, i64 column) const {
    add_by_tree<OfTotals<Rule>, (sizeof(Totals) > 16 ? 4 : 8), 4>(
        totals, count, [&](Offset i) { return first[i * vectors + column]; });
  }

  const T* updates;
  Broadcast broadcast;
  Factor factor;
  Totals* blocks;
  i64 vectors;
  i64 levels;

 private:
  template <class Offset>
  auto update_loader(const Record<Offset>* records, i64 column) const {
    return [=, this](Offset i) { return update(records[i].position, column); };
  }

  /// Calls `use(values, valid)` for batches of `load(i)`, whose loads are in flight together.
  template <int Batch, class Offset, class Load, class Use>
  static void in_batches(Offset count, Load load, Use use) {
#pragma unroll 1
    for (Offset first = 0; first < count; first += Batch) {
      decltype(load(first)) values[Batch];
#pragma unroll
      for (u32 i = 0; i < Batch; ++i) values[i] = load(lesser<Offset>(first + i, count - 1));
      use(values, int(lesser<Offset>(count - first, Batch)));
    }
  }

  /// A tree spans `Leaf` values, whatever the `Batch`: that follows the alignment, which must
  /// change no bits.
  template <class Of, int Batch, int Leaf, class Offset, class Load>
  static void add_by_tree(Totals& totals, Offset count, Load load) {
    in_batches<Batch>(count, load, [&](const auto& batch, int valid) {
#pragma unroll
      for (int first = 0; first < Batch; first += Leaf) {
#pragma unroll
        for (int c = 0; c < Size; ++c) {
          typename Of::Term terms[Leaf];
#pragma unroll
          for (int i = 0; i < Leaf; ++i) {
            terms[i] = first + i < valid ? typename Of::Term(batch[first + i][c]) : Of::neutral();
          }
          totals[c] = Rule::combine(totals[c], total_of<Of>(terms));
        }
      }
    });
  }
};

/// Totals the blocks of one level, with a thread for each place in its array and vector of columns.
template <class Rows, class Indexing>
__global__ void __launch_bounds__(scatter_threads)
    total_blocks(const __grid_constant__ Indexing indexing,
                 const Runs<typename Indexing::Offset> runs, const Rows rows, i64 level) {
  using Offset = typename Indexing::Offset;
  wait_for_previous_kernel();
  if (!indexing.condition.holds() || indexing.failed()) return;
  if (runs.table != nullptr && *runs.has_blocks == 0) return;
  const int bits = int(level) * run_radix_bits;
  const Offset span = Offset{1} << bits;
  grid_stride((runs.count >> bits) * rows.vectors, [&](i64 at) {
    // A block that starts in this place's span holds the last record of that span.
    const Offset probe = Offset(at / rows.vectors) * span + (span - 1);
    const i64 column = at % rows.vectors;
    const Run<Offset> run = runs.around(probe);
    const Offset first = probe - ((probe - run.begin) & (span - 1));
    if (run.end - first < span) return;

    typename Rows::Totals totals;
#pragma unroll
    for (int c = 0; c < Rows::size; ++c) totals[c] = Rows::Rule::identity();
    if (level == 1) {
      constexpr int batch = sizeof(typename Rows::Elements) <= 4 ? run_radix : leaf_size;
      rows.template add_updates<batch>(totals, runs.records() + first, Offset{run_radix}, column);
    } else {
      const auto* below = rows.level_array(int(level) - 1, runs.count);
      rows.add_blocks(totals, below + (first >> (bits - run_radix_bits)) * rows.vectors,
                      Offset{run_radix}, column);
    }
    rows.level_array(int(level), runs.count)[at] = totals;
  });
}

/// The result for one vector of a destination whose run is not empty.
template <Fold How, class Rows, class Offset>
typename Rows::Elements fold_run(const Runs<Offset>& runs, const Rows& rows, Run<Offset> run,
                                 i64 column, const DataTerm& data_term,
                                 typename Rows::Elements elements) {
  using Rule = typename Rows::Rule;
  using Term = typename Rule::Term;
  const Record<Offset>* records = runs.records();
  if constexpr (How == Fold::last) {
    return rows.update(records[run.end - 1].position, column);
  } else {
    const i64 terms = i64(run.end - run.begin) + data_term.count();
    typename Rows::Totals totals;
    if constexpr (How == Fold::in_order) {
#pragma unroll
      for (int c = 0; c < Rows::size; ++c) {
        totals[c] = Rule::step(Rule::identity(), Term(data_term.of(elements[c])));
      }
      rows.add_in_order(totals, records + run.begin, run.end - run.begin, column);
    } else {
#pragma unroll
      for (int c = 0; c < Rows::size; ++c)
        totals[c] = total_of_one<Rule>(data_term.of(elements[c]));
      for (int level = int(rows.levels); level > 0 && run.end - run.begin >= run_radix; --level) {
        const int bits = level * run_radix_bits;
        const Offset count = (run.end - run.begin) >> bits;
        const auto* blocks = rows.level_array(level, runs.count);
        rows.add_blocks(totals, blocks + (run.begin >> bits) * rows.vectors, count, column);
        run.begin += count << bits;
      }
      rows.add_updates(totals, records + run.begin, run.end - run.begin, column);
    }
#pragma unroll
    for (int c = 0; c < Rows::size; ++c) {
      elements[c] = Rule::template finish<typename Rows::T>(totals[c], terms);
    }
    return elements;
  }
}

/// With a thread for each vector of the data, so it also copies what no update touches.
template <class Rows, class Indexing, Fold How>
__global__ void __launch_bounds__(scatter_threads)
    fold_destinations(const __grid_constant__ Indexing indexing,
                      const Runs<typename Indexing::Offset> runs, const Rows rows, i64 destinations,
                      const typename Rows::Elements* data, typename Rows::Elements* output) {
  wait_for_previous_kernel();
  if (!indexing.condition.holds()) return;
  indexing.report_failure();  // Every run is then empty.
  grid_stride(destinations * rows.vectors, [&](i64 at) {
    const auto run = runs.table[at / rows.vectors];
    typename Rows::Elements elements;
    if constexpr (Indexing::has_data) {
      elements = data[at];
    } else {
#pragma unroll
      for (int c = 0; c < Rows::size; ++c)
        elements[c] = typename Rows::T(indexing.data_term.identity.value);
    }
    if (run.begin < run.end) {
      output[at] = fold_run<How>(runs, rows, run, at % rows.vectors, indexing.data_term, elements);
    } else if (output != data) {
      output[at] = elements;
    }
  });
}

/// With a thread for each vector of the updates, where those are few. The first of each run folds
/// it into the output, which holds a copy of the data.
template <class Rows, class Indexing, Fold How>
__global__ void __launch_bounds__(scatter_threads)
    fold_runs(const __grid_constant__ Indexing indexing, const Runs<typename Indexing::Offset> runs,
              const Rows rows, typename Rows::Elements* output) {
  using Offset = typename Indexing::Offset;
  wait_for_previous_kernel();
  if (!indexing.condition.holds() || indexing.report_failure()) return;
  const Record<Offset>* records = runs.records();
  grid_stride(runs.count * rows.vectors, [&](i64 at) {
    const Offset record = Offset(at / rows.vectors);
    const i64 column = at % rows.vectors;
    const Offset key = records[record].key;
    if (record > 0 && records[record - 1].key == key) return;
    auto& elements = output[key * rows.vectors + column];
    elements = fold_run<How>(runs, rows, runs.around(record), column, indexing.data_term, elements);
  });
}
