// Radix partitioning, which solves any scatter. A bucket is a range of the data whose cells fit the
// cache. First each task deals one chunk of the updates out to the buckets, in one pass: it appends
// each to its bucket's page in scratch, and starts a new page when that is full. Then each task
// takes one bucket, and applies its pages of every chunk in order.

#include <deque>
#include <tuple>

#include "backend/cpu/scatter/entry.hpp"
#include "backend/cpu/scatter/pieces.hpp"
#include "backend/cpu/scatter/private_tables.hpp"

namespace upsweep::cpu {
namespace {

/// Neighbouring items of one bucket, copied to a page or left among the caller's updates.
struct Run {
  /// The number of its first entry in the pages, or else of its first item.
  std::int64_t start = 0;
  std::int64_t count = 0;
  Run* next = nullptr;  ///< Of the same bucket.
  bool in_page = false;
};

/// The runs of one bucket in one chunk.
struct RunList {
  void append(Run& run) { last = (last == nullptr ? first : last->next) = &run; }

  Run* first = nullptr;
  Run* last = nullptr;
  std::int64_t items = 0;
};

struct Geometry {
  explicit Geometry(const ScatterLayout& l) {
    width = l.narrow_slices() ? l.inner : 1;
    item_bytes = width * l.element_bytes;
    visit_entry(item_bytes, [&]<class E>(E) { entry_bytes = E::pitch; });
    items = l.updates / width;
    // Half of the table's room, since the updates stream through the same cache.
    const std::int64_t fit = l.tuning.table_bytes / 2 / (width * l.kernels.cell_bytes);
    shift = std::clamp(static_cast<int>(bit_width(fit)) - 1, 0, 8 * int{sizeof(Local)});
    buckets = ceil_div(l.elements, width << shift);
    // A bucket's last page in a chunk is half empty on average, so it should have several.
    constexpr std::int64_t pages_a_bucket = 8;
    page = std::clamp<std::int64_t>(items / (2 * pages_a_bucket * buckets), 4, most_page / width);
    chunk = std::max(l.tuning.task_bytes / item_bytes, pages_a_bucket * page * buckets);
    chunks = ceil_div(items, chunk);
    chunk = ceil_div(items, chunks);
    // Clearing and merging a private table is cheap beside this many items.
    const std::int64_t least_part = 8 * PrivateTables::bytes(l, width << shift, 1) / item_bytes;
    part = std::max(least_part, ceil_div(items, most_private_tables));
  }

  /// Each bucket may end with a page that is partly filled. Any other page ends early only before a
  /// run that is left in place, which has at least a page of items and takes no page itself.
  std::int64_t pages_a_chunk() const { return chunk / page + std::min(buckets, chunk); }
  /// One for each page, and those that are left in place, of which the first and last may be short.
  std::int64_t runs_a_chunk() const { return pages_a_chunk() + chunk / page + 2; }

  /// No longer than a batch, and odd so that the buckets' pages meet in few cache sets.
  static constexpr std::int64_t most_page = 499;

  std::int64_t width;  ///< The elements of an item.
  std::int64_t item_bytes;
  std::int64_t entry_bytes = 0;
  std::int64_t items;
  int shift;  ///< A bucket has 2^shift destinations.
  std::int64_t buckets;
  std::int64_t page;  ///< In items, as is the next.
  std::int64_t chunk;
  std::int64_t chunks;
  std::int64_t part;  ///< A bucket with twice this many items is hot, and is shared out.
};

/// One bucket's runs in some of the chunks.
struct BucketTask {
  std::int64_t bucket;
  std::int64_t first;
  std::int64_t last;
  const PrivateTables* tables = nullptr;
  std::int64_t table = 0;
};

class Partition : Geometry {
 public:
  explicit Partition(const ScatterCall& call)
      : Geometry(call),
        call_(call),
        pages_(call.context.scratch(), chunks * pages_a_chunk() * page * entry_bytes),
        runs_(call.context.scratch(), chunks * runs_a_chunk() * std::int64_t{sizeof(Run)}),
        lists_(chunks * buckets, &call.context.scratch()),
        cursors_(chunks * buckets, &call.context.scratch()) {}

  void run() {
    const std::int64_t bytes = 4 * call_.updates * call_.update_bytes();
    call_.context.split(chunks, 1, bytes,
                        [&](std::int64_t number, std::int64_t) { Dealer(*this, number).run(); });

    std::deque<PrivateTables> hot;
    std::pmr::vector<BucketTask> tasks(&call_.context.scratch());
    tasks.reserve(buckets + most_private_tables);
    for (std::int64_t bucket = 0; bucket < buckets; ++bucket) add_tasks(bucket, tasks, hot);
    call_.context.split(std::ssize(tasks), 1, bytes + 2 * call_.elements * call_.element_bytes,
                        [&](std::int64_t number, std::int64_t) { apply(tasks[number]); });
    call_.context.split(std::ssize(tasks), 1, hot.empty() ? 0 : bytes,
                        [&](std::int64_t number, std::int64_t) {
                          const BucketTask& task = tasks[number];
                          if (task.tables != nullptr && task.table == 0)
                            task.tables->close(0, size_of_bucket(task.bucket));
                        });
  }

 private:
  /// Deals out one chunk.
  class Dealer {
   public:
    Dealer(Partition& partition, std::int64_t number)
        : p_(partition),
          first_(number * p_.chunk),
          lists_(&p_.lists_[number * p_.buckets]),
          cursors_(&p_.cursors_[number * p_.buckets]),
          next_run_(reinterpret_cast<Run*>(p_.runs_.get()) + number * p_.runs_a_chunk()),
          next_page_(number * p_.pages_a_chunk() * p_.page) {}

    void run() {
      const std::int64_t last = std::min(first_ + p_.chunk, p_.items);
      for (std::int64_t first = first_, count = 0; first < last; first += count) {
        count = locate(first, last);
        // A chunk that needs no page at all saves the system the clearing of its scratch.
        const bool may_stay = count >= p_.page || first == first_ || first + count == last;
        if (may_stay && has_one_bucket(count)) {
          count = extend_over_equal_indices(first + count, last) - first;
          leave_in_place(at_[0] >> p_.shift, first, count);
        } else {
          visit_entry(p_.item_bytes, [&]<class E>(E) { deal<E>(first, count); });
        }
      }
      for (std::int64_t bucket = 0; bucket < p_.buckets; ++bucket) end_page(bucket);
    }

   private:
    /// A bucket's cursor is `next entry << free_bits | free entries in its page`. So adding
    /// `free_mask` moves the first up by one, and the second down.
    static constexpr int free_bits = 16;
    static constexpr std::int64_t free_mask = (std::int64_t{1} << free_bits) - 1;

    std::int64_t locate(std::int64_t first, std::int64_t last) const {
      if (p_.width == 1) return p_.call_.locate(at_, first, last, 0);
      const std::int64_t count = std::min(ScatterCall::batch, last - first);
      p_.call_.locate_rows(at_, first, count);
      return count;
    }

    bool has_one_bucket(std::int64_t count) const {
      const std::int64_t* at = at_;
      if ((at[0] ^ at[count - 1]) >> p_.shift != 0) return false;
      std::int64_t spread = 0;
#pragma omp simd reduction(| : spread)
      for (std::int64_t i = 0; i < count; ++i) spread |= at[i] ^ at[0];
      return spread >> p_.shift == 0;
    }

    /// Moves `end` on, in long steps, over updates that have the same index as the one before it.
    /// To compare indices is faster than to locate them.
    std::int64_t extend_over_equal_indices(std::int64_t end, std::int64_t last) const {
      const ScatterCall& call = p_.call_;
      if (call.length < call.updates || !call.one_index_each()) return end;
      for (std::int64_t step = 2 * simd::most_lanes; end < last; step = ScatterCall::long_batch) {
        const std::int64_t count = std::min(step, last - end);
        if (!call.index_kernels.all_equal(call.indices_at(end - 1), count + 1)) break;
        end += count;
      }
      return end;
    }

    void add_run(std::int64_t bucket, const Run& run) {
      lists_[bucket].append(*std::construct_at(next_run_++, run));
      lists_[bucket].items += run.count;
    }

    /// Sorted or colliding indices fill whole batches for one bucket, which need no copy.
    void leave_in_place(std::int64_t bucket, std::int64_t first, std::int64_t count) {
      end_page(bucket);
      Run* last = lists_[bucket].last;
      if (last == nullptr || last->in_page || last->start + last->count != first) {
        return add_run(bucket, {first, count});
      }
      last->count += count;
      lists_[bucket].items += count;
    }

    [[gnu::noinline]] std::int64_t start_page(std::int64_t bucket) {
      add_run(bucket, {next_page_, p_.page, nullptr, true});
      return std::exchange(next_page_, next_page_ + p_.page) << free_bits | p_.page;
    }

    void end_page(std::int64_t bucket) {
      const std::int64_t free = std::exchange(cursors_[bucket], 0) & free_mask;
      if (free == 0) return;
      lists_[bucket].last->count -= free;
      lists_[bucket].items -= free;
    }

    template <class E>
    [[gnu::noinline]] void deal(std::int64_t first, std::int64_t count) {
      const auto [at, cursors, bits] = std::tuple(at_, cursors_, p_.shift);
      const auto [entries, item_bytes] = std::pair(p_.pages_.get(), E::item_bytes(p_.item_bytes));
      const std::byte* from = workspace_.read_updates(first * p_.width, count * p_.width);
      const simd::Prefetch ahead = p_.call_.lookahead((first + count) * p_.width);
      // The last items are read from a copy, since their loads could pass the end of the updates.
      if ((p_.items - first - count) * item_bytes < E::copied) {
        from = static_cast<std::byte*>(std::memcpy(workspace_.buffer(2), from, count * item_bytes));
      }
      const std::int64_t index_bytes = ahead.element_bytes[0] * p_.width;
      const std::int64_t update_bytes = ahead.element_bytes[1] * p_.width;
      const std::int64_t mask = (std::int64_t{1} << bits) - 1;
      const auto one = [&](std::int64_t i) __attribute__((always_inline)) {
        const std::int64_t to = at[i];
        const std::int64_t bucket = to >> bits;
        std::int64_t cursor = cursors[bucket];
        if ((cursor & free_mask) == 0) [[unlikely]]
          cursor = start_page(bucket);
        cursors[bucket] = cursor + free_mask;
        std::byte* entry = entries + (cursor >> free_bits) * E::pitch;
        // Hardware does not follow so many streams of stores.
        prefetch_address(reinterpret_cast<std::uintptr_t>(entry) + 128);
        E::write(entry, from + i * item_bytes, static_cast<Local>(to & mask));
      };
      std::int64_t i = 0;
      for (; i + 4 <= count; i += 4) {
        prefetch_address(ahead.starts[0] + i * index_bytes);
        prefetch_address(ahead.starts[1] + i * update_bytes);
#pragma GCC unroll 4
        for (int j = 0; j < 4; ++j) one(i + j);
      }
      for (; i < count; ++i) one(i);
    }

    Partition& p_;
    std::int64_t first_;
    RunList* lists_;
    std::int64_t* cursors_;
    Run* next_run_;
    std::int64_t next_page_;
    ScatterWorkspace workspace_{p_.call_.source};
    std::int64_t* at_ = reinterpret_cast<std::int64_t*>(workspace_.buffer(0));
  };

  const RunList& list(std::int64_t number, std::int64_t bucket) const {
    return lists_[number * buckets + bucket];
  }
  std::int64_t origin_of(std::int64_t bucket) const { return (bucket << shift) * width; }
  std::int64_t size_of_bucket(std::int64_t bucket) const {
    return std::min(width << shift, call_.elements - origin_of(bucket));
  }

  void add_tasks(std::int64_t bucket, std::pmr::vector<BucketTask>& tasks,
                 std::deque<PrivateTables>& hot) const {
    const std::int64_t before = std::ssize(tasks);
    tasks.push_back({bucket, 0, chunks});
    if (!call_.regroups()) return;
    std::int64_t left = 0;
    for (std::int64_t number = 0; number < chunks; ++number) left += list(number, bucket).items;
    for (std::int64_t number = 0, taken = 0; left >= part; ++number) {
      if (taken >= part) {
        tasks.back().last = number;
        tasks.push_back({bucket, number, chunks, nullptr, std::ssize(tasks) - before});
        taken = 0;
      }
      taken += list(number, bucket).items;
      left -= list(number, bucket).items;
    }
    if (std::ssize(tasks) == before + 1) return;
    hot.emplace_back(call_, origin_of(bucket), size_of_bucket(bucket), std::ssize(tasks) - before);
    for (BucketTask& task : std::span(tasks).subspan(before)) task.tables = &hot.back();
  }

  void apply(const BucketTask& task) const {
    ScatterWorkspace workspace(call_.source);
    const std::int64_t origin = origin_of(task.bucket);
    const std::int64_t size = size_of_bucket(task.bucket);
    Pieces pieces(call_, workspace);
    std::byte* cells = task.tables != nullptr ? task.tables->open(task.table, workspace)
                                              : pieces.open_cells(origin, size);
    std::int64_t number = task.first;
    const auto after = [&](const Run* run) {
      run = run != nullptr ? run->next : nullptr;
      while (run == nullptr && number < task.last) run = list(number++, task.bucket).first;
      return run;
    };
    for (const Run *run = after(nullptr), *next = nullptr; run != nullptr; run = next) {
      next = after(run);
      if (next != nullptr && next->next != nullptr) hwy::Prefetch(next->next);
      if (run->in_page) {
        apply_page(cells, *run, next != nullptr && next->in_page ? *next : *run, workspace);
      } else {
        call_.apply(cells, origin, size, run->start * width, (run->start + run->count) * width,
                    workspace);
      }
    }
    if (task.tables == nullptr) pieces.close_cells();
  }

  void apply_page(std::byte* cells, const Run& run, const Run& next,
                  const Workspace& workspace) const {
    const std::byte* entries = pages_.get() + run.start * entry_bytes;
    const std::int64_t count = run.count;
    const auto later = reinterpret_cast<std::uintptr_t>(pages_.get() + next.start * entry_bytes);
    // Eight entries may be over a cache line, so each of the kernel's two prefetches takes half of
    // the page.
    const std::int64_t half = entry_bytes / 2;
    const simd::Prefetch ahead{.starts = {later, later + count * half},
                               .element_bytes = {half, half}};
    if (width == 1) {
      auto* destinations = reinterpret_cast<std::int32_t*>(workspace.buffer(0));
      visit_entry(item_bytes,
                  [&]<class E>(E) { E::read(entries, count, workspace.buffer(2), destinations); });
      return call_.kernels.apply(cells, destinations,
                                 call_.as_values(workspace.buffer(2), count, workspace), count,
                                 ahead);
    }
    auto* destinations = reinterpret_cast<std::int64_t*>(workspace.buffer(0));
    visit_entry(item_bytes, [&]<class E>(E) { E::read_locals(entries, count, destinations); });
    const std::int64_t pitch = entry_bytes / call_.element_bytes;
    call_.kernels.apply_slices(
        {cells, destinations, call_.as_values(entries, count * pitch, workspace), pitch, count,
         width},
        ahead);
  }

  const ScatterCall& call_;
  Scratch pages_;
  Scratch runs_;
  std::pmr::vector<RunList> lists_;
  std::pmr::vector<std::int64_t> cursors_;
};

bool run_partition(const ScatterCall& call) {
  Partition(call).run();
  return true;
}

ScatterMethod::Cost partition_cost(const ScatterLayout& l) {
  const Geometry g(l);
  const std::int64_t tables = l.regroups() && g.items >= 2 * g.part ? g.items / g.part : 0;
  return {g.chunks + g.buckets,
          g.chunks * g.pages_a_chunk() * g.page * g.entry_bytes +
              g.chunks * (g.runs_a_chunk() * std::int64_t{sizeof(Run)} +
                          g.buckets * std::int64_t{sizeof(RunList) + 8}) +
              (g.buckets + most_private_tables) * std::int64_t{sizeof(BucketTask)} +
              PrivateTables::bytes(l, g.width << g.shift, tables)};
}

}  // namespace

const ScatterMethod by_partition{run_partition, partition_cost};

}  // namespace upsweep::cpu
