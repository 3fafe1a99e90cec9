#pragma once

// Copies consecutive elements between global and shared memory, 16 bytes at a time at any
// alignment. They keep their place within those 16 bytes, and only the few at each end are copied
// singly.

#include "common/numbers.cuh"

/// The elements from `begin` to before `end`, counted from `origin`. A block has `Threads`.
template <class T, int Threads>
class Span {
  using Unit = Vector<u32, 4>;

 public:
  Span(T* origin, int begin, int end)
      : lead(u32(reinterpret_cast<u64>(origin) % 16)),
        aligned_(reinterpret_cast<u8*>(origin) - lead),
        begin_(lead + begin * u32(sizeof(T))),
        end_(lead + end * u32(sizeof(T))) {}

  /// `place(x)` is where in shared memory the byte goes that lies `x - lead` after `origin`. The
  /// copy is complete after `wait_for_copies` and a barrier.
  template <class Place>
  void load(Place place) const {
    for_each([&](u32 x) { copy_async<16>(place(x), aligned_ + x); },
             [&](u32 x) {
               if constexpr (sizeof(T) >= 4) {
                 copy_async<sizeof(T)>(place(x), aligned_ + x);
               } else {
                 as<T>(place(x)) = as<T>(aligned_ + x);
               }
             });
  }

  template <class Place>
  void store(Place place) const {
    for_each([&](u32 x) { as<Unit>(aligned_ + x) = as<Unit>(place(x)); },
             [&](u32 x) { as<T>(aligned_ + x) = as<T>(place(x)); });
  }

  const u32 lead;

 private:
  template <class As>
  static As& as(u8* address) {
    return *reinterpret_cast<As*>(address);
  }

  template <class Whole, class Single>
  void for_each(Whole whole, Single single) const {
    const u32 first = lesser((begin_ + 15) & ~15U, end_);
    const u32 last = greater(end_ & ~15U, first);
#pragma unroll 4
    for (u32 x = first + 16 * threadIdx.x; x < last; x += 16 * Threads) whole(x);
    const u32 own = threadIdx.x * u32(sizeof(T));
    if (begin_ + own < first) single(begin_ + own);
    if (last + own < end_) single(last + own);
  }

  u8* aligned_;
  u32 begin_;
  u32 end_;
};

/// Whole slabs of a tensor [outer, length, inner], which keep their layout in shared memory.
template <class T>
class SlabStage {
 public:
  /// The block takes `group` slabs.
  SlabStage(const Extents& extents, i64 group, T* tensor, u8* memory)
      : first_slab(blockIdx.x * group),
        slabs(int(lesser(group, extents.outer - first_slab))),
        span_(tensor + first_slab * extents.length * extents.inner, 0,
              slabs * int(extents.length * extents.inner)),
        memory_(memory) {}

  void load() const {
    span_.load([&](u32 x) { return memory_ + x; });
  }
  void store() const {
    span_.store([&](u32 x) { return memory_ + x; });
  }
  T& operator[](int at) const { return reinterpret_cast<T*>(memory_ + span_.lead)[at]; }

  const i64 first_slab;
  const int slabs;

 private:
  Span<T, loop_threads> span_;
  u8* memory_;
};

/// Where a sequence starts in [slabs, length, inner]. Rows need no division.
inline int start_in_slabs(u32 sequence, u32 length, u32 inner) {
  return int(inner == 1 ? sequence * length : sequence / inner * length * inner + sequence % inner);
}
