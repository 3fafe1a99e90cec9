// Radix partitioning, which solves any scatter. A bucket is a range of the data whose cells fit the
// cache. First each task sorts one chunk of the updates by bucket, with a stable counting sort into
// scratch. Then each task takes one bucket, and applies its part of every chunk in order.

#include <numeric>

#include "backend/cpu/scatter/call.hpp"

namespace upsweep::cpu {
namespace {

/// A destination within its bucket.
using Local = std::uint16_t;

struct Geometry {
  explicit Geometry(const ScatterLayout& l) {
    // Half of the table's room, since the updates stream through the same cache.
    const std::int64_t cells = l.tuning.table_bytes / 2 / l.kernels.cell_bytes;
    shift = std::clamp(static_cast<int>(bit_width(cells)) - 1, 0, 8 * int{sizeof(Local)});
    buckets = ceil_div(l.elements, std::int64_t{1} << shift);
    // A bucket's part of a chunk is mostly overhead if it has fewer updates.
    constexpr std::int64_t least_part = 128;
    chunk = std::max(l.tuning.task_bytes / 4, least_part * buckets);
    chunks = ceil_div(l.updates, chunk);
  }

  int shift;
  std::int64_t buckets;
  std::int64_t chunk;
  std::int64_t chunks;
};

class Partition : Geometry {
 public:
  explicit Partition(const ScatterCall& call)
      : Geometry(call),
        call_(call),
        locals_(call.context.scratch(), call.updates * std::int64_t{sizeof(Local)}),
        values_(call.context.scratch(), call.updates * call.element_bytes),
        starts_(chunks * (buckets + 1), &call.context.scratch()) {}

  void run() {
    const std::int64_t bytes = 4 * call_.updates * call_.update_bytes();
    call_.context.split(chunks, 1, bytes,
                        [&](std::int64_t number, std::int64_t) { sort_chunk(number); });
    call_.context.split(buckets, 1, bytes + 2 * call_.elements * call_.element_bytes,
                        [&](std::int64_t bucket, std::int64_t) { apply_bucket(bucket); });
  }

 private:
  std::int64_t* starts_of(std::int64_t number) { return &starts_[number * (buckets + 1)]; }
  std::int64_t size_of_chunk(std::int64_t number) const {
    return std::min(chunk, call_.updates - number * chunk);
  }

  template <class Visit>
  void each_batch(std::int64_t number, const Workspace& workspace, Visit visit) const {
    auto* destinations = reinterpret_cast<std::int64_t*>(workspace.buffer(0));
    const std::int64_t last = number * chunk + size_of_chunk(number);
    for (std::int64_t first = number * chunk; first < last;) {
      const std::int64_t count = call_.locate(destinations, first, last, 0);
      visit(destinations, first, count);
      first += count;
    }
  }

  void sort_chunk(std::int64_t number) {
    const Workspace workspace;
    std::int64_t* starts = starts_of(number);
    const int bits = shift;
    each_batch(number, workspace, [&](const std::int64_t* at, std::int64_t, std::int64_t count) {
      std::int64_t spread = 0;
      if ((at[0] ^ at[count - 1]) >> bits == 0) {
#pragma omp simd reduction(| : spread)
        for (std::int64_t i = 0; i < count; ++i) spread |= at[i] ^ at[0];
        if (spread >> bits == 0) return void(starts[at[0] >> bits] += count);
      }
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < count; ++i) ++starts[at[i] >> bits];
    });
    // Sorted or colliding indices often fill a chunk for one bucket, which then reads it in place.
    const bool whole = std::count(starts, starts + buckets, size_of_chunk(number)) > 0;
    std::exclusive_scan(starts, starts + buckets + 1, starts, number * chunk);
    if (whole) return;

    // Placing moves each counter to the end of its part, which is the start of the next.
    visit_dtype(call_.p.type, [&]<class T>(T) {
      place<hwy::UnsignedFromSize<sizeof(T)>>(number, starts, workspace);
    });
    std::shift_right(starts, starts + buckets + 1, 1);
    starts[0] = number * chunk;
  }

  template <class T>
  void place(std::int64_t number, std::int64_t* next, const Workspace& workspace) {
    auto* places = reinterpret_cast<std::int64_t*>(workspace.buffer(1));
    each_batch(number, workspace,
               [&](const std::int64_t* at, std::int64_t first, std::int64_t count) {
                 const int bits = shift;
                 const std::int64_t mask = (std::int64_t{1} << bits) - 1;
                 auto* locals = reinterpret_cast<Local*>(locals_.get());
                 auto* values = reinterpret_cast<T*>(values_.get());
                 const auto* updates = reinterpret_cast<const T*>(call_.updates_at(first));
      // In one loop, each counter's load would wait for the address of the last scattered store.
#pragma GCC unroll 4
                 for (std::int64_t i = 0; i < count; ++i) places[i] = next[at[i] >> bits]++;
#pragma GCC unroll 4
                 for (std::int64_t i = 0; i < count; ++i) {
                   const std::int64_t to = places[i];
                   locals[to] = static_cast<Local>(at[i] & mask);
                   values[to] = updates[i];
                 }
               });
  }

  void apply_bucket(std::int64_t bucket) {
    const Workspace workspace;
    const std::int64_t origin = bucket << shift;
    const std::int64_t size = std::min(std::int64_t{1} << shift, call_.elements - origin);
    std::byte* cells = call_.open(origin, size, workspace);
    auto* destinations = reinterpret_cast<std::int64_t*>(workspace.buffer(0));
    const auto* locals = reinterpret_cast<const Local*>(locals_.get());
    for (std::int64_t number = 0; number < chunks; ++number) {
      if (number + 2 < chunks) {
        const std::int64_t* later = starts_of(number + 2) + bucket;
        const std::int64_t count = std::min(later[1] - later[0], ScatterCall::batch);
        prefetch(locals + later[0], count * std::int64_t{sizeof(Local)});
        prefetch(values_.get() + later[0] * call_.element_bytes, count * call_.element_bytes);
        if (number + 4 < chunks) hwy::Prefetch(starts_of(number + 4) + bucket);
      }
      const std::int64_t first = starts_of(number)[bucket];
      const std::int64_t last = starts_of(number)[bucket + 1];
      if (last - first == size_of_chunk(number)) {
        call_.apply(cells, origin, size, first, last, workspace);
        continue;
      }
      for (std::int64_t at = first; at < last; at += ScatterCall::batch) {
        const std::int64_t count = std::min(ScatterCall::batch, last - at);
#pragma omp simd
        for (std::int64_t i = 0; i < count; ++i) destinations[i] = locals[at + i];
        const std::byte* values = values_.get() + at * call_.element_bytes;
        call_.kernels.apply(cells, destinations, call_.as_values(values, count, workspace), count,
                            {});
      }
    }
    call_.close(origin, size, workspace);
  }

  const ScatterCall& call_;
  Scratch locals_;
  Scratch values_;
  std::pmr::vector<std::int64_t> starts_;  // For each chunk, where each bucket's part begins.
};

bool run_partition(const ScatterCall& call) {
  Partition(call).run();
  return true;
}

ScatterMethod::Cost partition_cost(const ScatterLayout& l) {
  const Geometry g(l);
  return {g.chunks + g.buckets, l.updates * (std::int64_t{sizeof(Local)} + l.element_bytes) +
                                    8 * g.chunks * (g.buckets + 1)};
}

}  // namespace

const ScatterMethod by_partition{run_partition, partition_cost};

}  // namespace upsweep::cpu
