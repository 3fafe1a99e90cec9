#pragma once

// From an update's position to its destination, and what happens to a bad index. The first kernel
// of a scatter notes the first bad one in the status, and the last reports it to the host. A
// scatter in place then leaves its data as it was.

#include "common/broadcast.cuh"
#include "common/index_report.cuh"
#include "common/warp.cuh"
#include "rules/rules.cuh"

/// How an update's position and index give its destination.
template <int Rank, int TupleSize>
struct ScatterLayout {
  i64 count;  ///< Of positions.
  i64 slots;  ///< The extent of data along the scattered axis.
  i64 index_stride;
  Broadcast broadcast;  ///< Of the updates.
  Broadcast index_broadcast;
  i64 extents[Rank];  ///< Of the updates.
  i64 strides[Rank];  ///< Of the data.
  i64 tuple_extents[greater(TupleSize, 1)];
};

/// Its high bits spread any arithmetic sequence of keys evenly.
inline u32 fibonacci_hash(u32 key) { return key * 0x9e3779b1U; }

template <class T, class Offset>
struct Update {
  Offset destination;
  T value;
};

/// What an element of the data brings to a destination that gets updates.
struct DataTerm {
  template <class T>
  T of(T element) const {
    if constexpr (is_float<Widened<T>>) return is_excluded != 0 ? T(identity.value) : element;
    return element;
  }
  i64 count() const { return 1 - is_excluded; }

  i64 is_excluded;
  Padded<float> identity;  ///< Takes its place if so, or if there is no data.
};

/// PyTorch's `alpha`, which multiplies each update.
template <bool Exists>
struct Factor {
  static constexpr bool exists = Exists;

  template <class T>
  T times(T update) const {
    if constexpr (Exists) {
      using Float = Widened<T>;
      return T(Float(update) * bit_cast<Float>(Bits<Float>(bits)));
    } else {
      return update;
    }
  }

  u64 bits;
};

/// The first parameter of every scatter kernel. Positions and destinations count elements, or whole
/// rows where the planner has left the last axis out of `layout`.
template <class IndexType, class OffsetType, int Rank, int Axis, int TupleSize, int Flags>
struct Indexing {
  using Index = IndexType;
  using Offset = OffsetType;
  static constexpr Offset invalid = ~Offset{0};
  static constexpr bool along_last_axis = Axis == Rank - 1;
  static constexpr bool has_data = (Flags & scatter_has_no_data) == 0;

  struct Coordinates {
    Offset base;  ///< The destination, but for the scattered axis.
    Offset step;  ///< The update's own coordinate on that axis.
  };

  Coordinates locate(Offset position) const {
    Coordinates at{0, 0};
#pragma unroll
    for (int axis = Rank - 1; axis >= 0; --axis) {
      const Offset coordinate = axis > 0 ? position % Offset(layout.extents[axis]) : position;
      if (axis > 0) position /= Offset(layout.extents[axis]);
      if (axis == Axis) {
        at.step = coordinate;
      } else {
        at.base += axis == Rank - 1 ? coordinate : coordinate * Offset(layout.strides[axis]);
      }
    }
    return at;
  }

  /// The destination's coordinate on the scattered axis, or `invalid`.
  Offset slot(Offset position, Offset step) const {
    if constexpr ((Flags & scatter_broadcast_indices) != 0) {
      const Offset at = layout.index_broadcast.position(position * Offset(layout.index_stride));
      return normalized(indices[at], layout.slots);
    } else if constexpr (TupleSize == no_tuples) {
      return normalized(load_streaming(unit_indices + position), layout.slots);
    } else {
      Offset row = 0;
      bool valid = true;
#pragma unroll
      for (int i = 0; i < TupleSize; ++i) {
        const Offset part = normalized(indices[i64(step) * TupleSize + i], layout.tuple_extents[i]);
        valid &= part != invalid;
        row = row * Offset(layout.tuple_extents[i]) + part;
      }
      return valid ? row : invalid;
    }
  }

  Offset destination(Coordinates at, Offset in_slot) const {
    return at.base + (Axis == Rank - 1 ? in_slot : in_slot * Offset(layout.strides[Axis]));
  }

  /// Or `invalid`.
  Offset destination(Offset position) const {
    const Coordinates at = locate(position);
    const Offset in_slot = slot(position, at.step);
    return in_slot == invalid ? invalid : destination(at, in_slot);
  }

  /// Where in memory the update at `position` lies.
  Offset source(Offset position) const {
    return (Flags & scatter_broadcast_updates) != 0 ? layout.broadcast.position(position)
                                                    : position;
  }

  template <class T>
  T update(const T* updates, Offset position) const {
    return factor.times(updates[source(position)]);
  }

  template <class T>
  T streamed_update(const T* updates, Offset position) const {
    return factor.times(load_streaming(updates + source(position)));
  }

  template <class T>
  Update<T, Offset> load(const T* updates, Offset position) const {
    return {destination(position), streamed_update(updates, position)};
  }

  template <class T>
  T element(const T* data, u64 at) const {
    if constexpr (has_data) {
      return data[at];
    } else {
      return T(data_term.identity.value);
    }
  }

  Offset length() const { return Offset(layout.extents[Axis]); }

  /// The distance between positions that are neighbours on the scattered axis.
  Offset step_stride() const {
    Offset stride = 1;
#pragma unroll
    for (int axis = Axis + 1; axis < Rank; ++axis) stride *= Offset(layout.extents[axis]);
    return stride;
  }

  /// For an update whose destination is `invalid`.
  void note_bad(Offset position) const { atomicMax(&status->bad_position, bad_position(position)); }

  bool failed() const { return status->bad_position != 0; }

  /// `failed`, for the last kernel, which also tells the host.
  bool report_failure() const { return report(status->bad_position); }

  /// For the whole block of a kernel that changes the output as it reads the indices. It goes ahead
  /// unless they are already known to be bad.
  bool may_write(Check check) const {
    if (check != Check::alone)
      return condition.holds() && (check == Check::meanwhile || !report_failure());
    __shared__ u64 first_bad;
    if (threadIdx.x == 0) first_bad = 0;
    __syncthreads();
    for (Offset at = threadIdx.x; at < Offset(layout.count); at += scatter_threads) {
      if (slot(at, locate(at).step) == invalid) atomicMax(&first_bad, bad_position(at));
    }
    __syncthreads();
    return !report(first_bad);
  }

  const Index* indices;
  /// One for each position: `indices`, or the first of each of their rows.
  const Index* unit_indices;
  ScatterStatus* status;
  Reporter reporter;
  Condition condition;
  DataTerm data_term;
  Factor<(Flags & scatter_has_factor) != 0> factor;
  ScatterLayout<Rank, TupleSize> layout;
  IndexShape shape;

 private:
  /// As in `ScatterStatus`.
  u64 bad_position(Offset position) const {
    i64 at = position * layout.index_stride;
    if constexpr (TupleSize > 0) {
      at = i64(locate(position).step) * TupleSize;
      while (normalized(indices[at], extent_at(at)) != invalid) ++at;
    }
    return ~u64(at);
  }

  bool report(u64 bad) const {
    if (bad == 0) return false;
    reporter.report(
        bad, shape, [&](i64 at) { return indices[layout.index_broadcast.position(at)]; },
        [&](i64 at) { return extent_at(at); });
    return true;
  }

  Offset normalized(Index index, i64 extent) const {
    // Offsets of 32 bits are for extents below 2^31.
    using Signed = Conditional<sizeof(Index) == 4 && sizeof(Offset) == 4, i32, i64>;
    const auto from_start =
        Bits<Signed>(index < 0 ? index + Signed(reporter.wrap(extent)) : Signed(index));
    return from_start < Bits<Signed>(extent) ? Offset(from_start) : invalid;
  }

  i64 extent_at(i64 index_position) const {
    return TupleSize > 0 ? layout.tuple_extents[index_position % greater(TupleSize, 1)]
                         : layout.slots;
  }
};

/// For routes whose first kernel would otherwise write to the output.
template <class Indexing>
__global__ void check_indices(const __grid_constant__ Indexing indexing) {
  using Offset = typename Indexing::Offset;
  wait_for_previous_kernel();
  if (!indexing.condition.holds()) return;
  grid_stride<Offset>(
      indexing.layout.count, [&](Offset at) { return indexing.slot(at, indexing.locate(at).step); },
      [&](Offset at, Offset slot) {
        if (slot == Indexing::invalid) indexing.note_bad(at);
      });
}

/// Stands for a copy of the data, where there is none.
template <class T, class Indexing>
__global__ void fill_with_identity(const __grid_constant__ Indexing indexing, T* output,
                                   i64 count) {
  wait_for_previous_kernel();
  if (!indexing.condition.holds()) return;
  grid_stride(count, [&](i64 at) { output[at] = indexing.element(output, at); });
}

/// For routes whose last kernel is also their first.
template <class Indexing>
__global__ void report_indices(const __grid_constant__ Indexing indexing) {
  wait_for_previous_kernel();
  if (indexing.condition.holds()) indexing.report_failure();
}

/// Finds out whether each row of `width` indices repeats one value, and keeps those in `firsts`.
template <class Index, class Offset, int Size>
__global__ void find_mixed_rows(const Index* indices, i64 count, i64 width, Index* firsts,
                                ScatterStatus* status) {
  wait_for_previous_kernel();
  // Most indices that do not repeat show it at once, so every block first tries the same few rows.
  const i64 row = i64(Offset(count) / Offset(width)) * (threadIdx.x % warp_size) / warp_size;
  const bool differs = indices[row * width] != indices[(row + 1) * width - 1];
  if (__ballot_sync(all_lanes, differs) != 0) {
    if (is_first_thread()) status->mixed_rows = 1;
    return;
  }
  struct Loaded {
    Vector<Index, Size> values;
    Index first;
  };
  bool mixed = false;
  grid_stride<Offset>(
      count / Size,
      [&](Offset at) {
        return Loaded{reinterpret_cast<const Vector<Index, Size>*>(indices)[at],
                      indices[at * Size - at * Size % Offset(width)]};
      },
      [&](Offset at, const Loaded& loaded) {
        if (at * Size % Offset(width) == 0) firsts[at * Size / Offset(width)] = loaded.first;
#pragma unroll
        for (int i = 0; i < Size; ++i) mixed |= loaded.values[i] != loaded.first;
      });
  raise_if_any(&status->mixed_rows, mixed);
}
