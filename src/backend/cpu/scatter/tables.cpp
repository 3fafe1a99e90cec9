// The variants that apply updates in the order given, with no sort, to cells that one task owns: a
// slab or a strip of the data, all of the output, or a hash table of the touched elements.

#include <bit>
#include <numeric>
#include <optional>

#include "backend/cpu/scatter/pieces.hpp"

namespace upsweep::cpu {
namespace {

using Cost = ScatterMethod::Cost;

std::int64_t traffic(const ScatterCall& call) {
  const bool copies = call.data != call.output || !call.direct();
  return call.updates * call.update_bytes() + (copies ? 2 * call.elements * call.element_bytes : 0);
}

std::int64_t slabs_a_task(const ScatterLayout& l, bool touches_data) {
  const std::int64_t bytes =
      l.updates * l.update_bytes() + (touches_data ? l.elements * l.kernels.cell_bytes : 0);
  const std::int64_t limit = std::min(l.tuning.task_bytes, l.tuning.table_bytes);
  return std::max<std::int64_t>(1, limit / ceil_div(bytes, slab_count(l)));
}

/// Fibonacci hashing, into a power of two of places.
int shift_for(std::int64_t places) {
  return std::countl_zero(static_cast<std::uint64_t>(places)) + 1;
}
std::size_t hash(std::int64_t destination, int shift) {
  return static_cast<std::uint64_t>(destination) * 0x9e3779b97f4a7c15 >> shift;
}

/// Some cells of data, and the updates that go to them.
struct Stretch {
  std::int64_t origin;
  std::int64_t cells;
  std::int64_t first;
  std::int64_t last;
};

/// A quick proof, for short sequences, that no cell has too many updates for the plain loop. But
/// for the repeats that are counted, a cell has at most one update in each window.
bool is_spread_out(const ScatterCall& call, const Stretch& s) {
  constexpr std::int64_t windows = 48;
  constexpr std::int64_t widest_window = 8;
  const std::int64_t window = ceil_div(call.length, windows);
  if (call.inner > 1 || call.p.tuples || window > widest_window || s.first == s.last) return false;
  return windows +
             call.index_kernels.count_repeats(call.indices_at(s.first), s.last - s.first, window) <
         ops::short_sequence_limit;
}

/// Whether every cell has fewer updates than `limit`, a power of two. Cells share counters by a
/// hash, which keeps those in cache and can only raise a count. If so, the indices are good.
bool counts_stay_below(unsigned limit, const ScatterCall& call, const Stretch& s,
                       const Workspace& workspace) {
  const std::int64_t counters = bit_ceil(
      std::clamp<std::int64_t>((s.last - s.first) * 8 / limit, KiB, Workspace::table_bytes / 2));
  const int shift = shift_for(counters);
  auto* at = reinterpret_cast<std::int64_t*>(workspace.buffer(0));
  auto* counts = reinterpret_cast<std::uint8_t*>(workspace.table());
  std::fill_n(counts, counters, 0);
  unsigned seen = 0;
  for (std::int64_t first = s.first; first < s.last && seen < limit;) {
    const std::int64_t count = call.locate(at, first, s.last, s.origin);
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < count; ++i) seen |= ++counts[hash(at[i], shift)];
    first += count;
  }
  return seen < limit;
}

/// Whether every cell has so few updates that the plain loop keeps a sum's bound.
bool is_uncrowded(const ScatterCall& call, const Stretch& s, const Workspace& workspace) {
  return is_spread_out(call, s) || counts_stay_below(ops::short_sequence_limit, call, s, workspace);
}

/// The same for a whole call, whose indices are then good. Two threads may count half each.
bool is_uncrowded(const ScatterCall& call) {
  const std::int64_t bytes = call.updates * call.update_bytes();
  const std::int64_t parts = call.context.may_share(bytes) ? 2 : 1;
  const auto limit = static_cast<unsigned>(ops::short_sequence_limit / parts);
  std::atomic<bool> uncrowded = true;
  call.context.split(
      call.updates, ceil_div(call.updates, parts), bytes, [&](auto first, auto last) {
        if (!counts_stay_below(limit, call, {0, call.elements, first, last}, Workspace()))
          uncrowded = false;
      });
  return uncrowded;
}

bool run_slabs(const ScatterCall& call) {
  call.check_indices_if_in_place();
  const std::int64_t slabs = slab_count(call);
  const std::int64_t updated = call.p.axis > 0 ? call.p.updates[0] : 1;
  const std::int64_t size = call.elements / slabs;
  const std::int64_t updates = call.updates / updated;
  const bool touches_data = call.data != call.output || !call.direct();
  // Widening the data costs more than counting its updates, where those are fewer.
  const bool counts = call.worth_counting() && 2 * call.updates <= call.elements;
  const auto plain = counts ? std::optional(call.as_plain_loop()) : std::nullopt;
  // Slabs that are opened together are still in the L1 cache for their updates.
  const std::int64_t together =
      std::max<std::int64_t>(1, Workspace::buffer_elements / 4 / std::max(size, updates));
  const auto task = [&](std::int64_t first, std::int64_t last) {
    ScatterWorkspace workspace(call.source);
    Pieces pieces(call, workspace);
    for (std::int64_t slab = first; slab < last; slab += together) {
      const std::int64_t end = std::min(last, slab + together);
      const Stretch s{slab * size, (end - slab) * size, std::min(slab, updated) * updates,
                      std::min(end, updated) * updates};
      if (plain && is_uncrowded(call, s, workspace)) {
        plain->apply(pieces.open_elements(s.origin, s.cells), s.origin, s.cells, s.first, s.last,
                     workspace);
        pieces.close_elements();
      } else {
        call.apply(pieces.open_cells(s.origin, s.cells), s.origin, s.cells, s.first, s.last,
                   workspace);
        pieces.close_cells();
      }
    }
  };
  call.context.split(touches_data ? slabs : updated, slabs_a_task(call, touches_data),
                     traffic(call), task);
  return true;
}

Cost slabs_cost(const ScatterLayout& l) {
  return {ceil_div(slab_count(l), slabs_a_task(l, true)), 0};
}

template <class Offset>
void apply_strip(const ScatterCall& call, std::byte* cells, std::int64_t pitch, const Region& strip,
                 ScatterWorkspace& workspace) {
  const std::int64_t width = strip.width;
  std::array<Offset, ScatterCall::batch + simd::most_lanes> columns;
  std::iota(columns.begin(), columns.begin() + width + simd::most_lanes, 0);
  const simd::Addressing<Offset> addressing{static_cast<Offset>(call.slots),
                                            static_cast<Offset>(pitch), 0, columns.data()};
  auto* destinations = reinterpret_cast<Offset*>(workspace.buffer(0));
  const std::int64_t batch_rows = ceil_div(ScatterCall::batch, width);
  for (std::int64_t first = 0; first < strip.count; first += batch_rows) {
    const Region part{strip.at + first * strip.pitch, width,
                      std::min(batch_rows, strip.count - first), strip.pitch};
    for (std::int64_t row = 0; row < part.count; ++row) {
      call.locate(destinations + row * width, part.at + row * part.pitch, width, addressing);
    }
    const Source::Rows values = call.values_of(part, workspace);
    // Hardware does not see short pieces of rows coming, so the kernel fetches the next batch.
    simd::Prefetch ahead = call.lookahead(part.at + batch_rows * part.pitch);
    ahead.cells = call.direct() && !call.fits_table(2 * call.slots * width);
    call.kernels.for_destinations<Offset>()({.cells = cells,
                                             .indices = destinations,
                                             .values = values.data,
                                             .value_gap = values.pitch - width,
                                             .prefetch_gap = part.pitch - width,
                                             .rows = part.count,
                                             .width = width},
                                            ahead);
  }
}

void run_strip(const ScatterCall& call, std::int64_t slab, std::int64_t column,
               std::int64_t width) {
  ScatterWorkspace workspace(call.source);
  const std::int64_t start = (slab * call.slots * call.inner + column) * call.element_bytes;
  const std::int64_t row_bytes = call.inner * call.element_bytes;
  const std::int64_t table_row_bytes = width * call.kernels.cell_bytes;
  if (!call.direct()) {
    for (std::int64_t slot = 0; slot < call.slots; ++slot) {
      call.load(workspace.table() + slot * table_row_bytes, call.data + start + slot * row_bytes,
                width, workspace);
    }
  }
  const auto apply = call.narrow_offsets() ? apply_strip<std::int32_t> : apply_strip<std::int64_t>;
  apply(call, call.direct() ? call.output + start : workspace.table(),
        call.direct() ? call.inner : width,
        {slab * call.length * call.inner + column, width, call.length, call.inner}, workspace);
  if (!call.direct()) {
    for (std::int64_t slot = 0; slot < call.slots; ++slot) {
      call.write_back(start / call.element_bytes + slot * call.inner,
                      workspace.table() + slot * table_row_bytes, width, workspace);
    }
  }
}

bool run_strips(const ScatterCall& call) {
  call.check_indices_if_in_place();
  if (call.direct()) call.copy_data();
  const std::int64_t width = strip_width(call);
  const std::int64_t strips = ceil_div(call.inner, width);
  call.context.split(
      call.outer * strips, call.context.per_task(call.length * width * call.update_bytes()),
      call.direct() ? call.updates * call.update_bytes() : traffic(call),
      [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t job = first; job < last; ++job) {
          const std::int64_t column = job % strips * width;
          run_strip(call, job / strips, column, std::min(width, call.inner - column));
        }
      });
  return true;
}

Cost strips_cost(const ScatterLayout& l) {
  return {l.outer * ceil_div(l.inner, strip_width(l)), 0};
}

/// Gives each destination a cell when it is first touched, by open addressing.
class TouchedCells {
 public:
  static std::int64_t capacity(const ScatterLayout& l) { return bit_ceil(2 * most(l)); }
  static std::int64_t most(const ScatterLayout& l) { return std::min(l.updates, l.elements); }

  explicit TouchedCells(const ScatterCall& l)
      : destinations(&l.context.scratch()),
        shift_(shift_for(capacity(l))),
        cell_at_(capacity(l), -1, &l.context.scratch()) {
    destinations.reserve(most(l));
  }

  void prefetch(std::int64_t destination) const { hwy::Prefetch(&cell_at_[home(destination)]); }

  std::int64_t cell_of(std::int64_t destination) {
    for (std::size_t at = home(destination);; at = (at + 1) & (cell_at_.size() - 1)) {
      if (cell_at_[at] < 0) {
        cell_at_[at] = std::ssize(destinations);
        destinations.push_back(destination);
      }
      if (destinations[cell_at_[at]] == destination) return cell_at_[at];
    }
  }

  std::pmr::vector<std::int64_t> destinations;  ///< Of each cell.

 private:
  std::size_t home(std::int64_t destination) const { return hash(destination, shift_); }

  int shift_;
  std::pmr::vector<std::int64_t> cell_at_;
};

void gather(std::byte* to, const std::byte* from, const std::int64_t* at, std::int64_t count,
            DType type) {
  visit_dtype(type, [&]<class T>(T) {
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * sizeof(T), from + at[i] * sizeof(T), sizeof(T));
    }
  });
}

/// Applies every update to the cell that `touched` gives its destination.
void fill_touched(const ScatterCall& call, TouchedCells& touched, std::byte* cells) {
  ScatterWorkspace workspace(call.source);
  auto* at = reinterpret_cast<std::int64_t*>(workspace.buffer(0));
  std::byte* elements = workspace.buffer(2);
  for (std::int64_t first = 0; first < call.updates;) {
    const std::int64_t count = call.locate(at, first, call.updates, 0);
    const std::int64_t known = std::ssize(touched.destinations);
    for (std::int64_t i = 0; i < count; ++i) touched.prefetch(at[i]);
    for (std::int64_t i = 0; i < count; ++i) at[i] = touched.cell_of(at[i]);
    const std::int64_t added = std::ssize(touched.destinations) - known;
    gather(elements, call.data, touched.destinations.data() + known, added, call.p.type);
    call.load(cells + known * call.kernels.cell_bytes, elements, added, workspace);
    call.kernels.apply(cells, at,
                       call.as_values(workspace.read_updates(first, count), count, workspace),
                       count, {});
    first += count;
  }
}

/// A hash table repays only sparse updates. A variant that is forced never declines.
bool hashes(const ScatterLayout& l) { return l.sparse() || !l.tuning.variant.empty(); }

void apply_to_output(const ScatterCall& call) {
  call.copy_data();
  ScatterWorkspace workspace(call.source);
  call.apply(call.output, 0, call.elements, 0, call.updates, workspace);
}

bool run_touched(const ScatterCall& call) {
  if (call.direct()) {
    call.check_indices_if_in_place();
    apply_to_output(call);
    return true;
  }
  if (call.worth_counting() && is_uncrowded(call)) {
    apply_to_output(call.as_plain_loop());
    return true;
  }
  if (!hashes(call)) return false;

  TouchedCells touched(call);
  const std::int64_t cell_bytes = call.kernels.cell_bytes;
  const Scratch cells(call.context.scratch(), TouchedCells::most(call) * cell_bytes);
  fill_touched(call, touched, cells.get());

  call.copy_data();
  const ScatterKernels& put =
      simd::scatter_kernels(call.context.isa, ops::Rule::last, call.p.type, Arithmetic::plain);
  call.context.split(std::ssize(touched.destinations), Workspace::buffer_elements,
                     64 * std::ssize(touched.destinations), [&](auto first, auto last) {
                       const Workspace own;
                       call.store(own.buffer(2), cells.get() + first * cell_bytes, last - first,
                                  own);
                       put.apply(call.output, &touched.destinations[first], own.buffer(2),
                                 last - first, {.cells = true});
                     });
  return true;
}

Cost touched_cost(const ScatterLayout& l) {
  if (l.direct()) return {1, 0};
  if (!hashes(l)) return {1, 0, "partitioned, if some element has many updates"};
  return {1, 8 * TouchedCells::capacity(l) + TouchedCells::most(l) * (8 + l.kernels.cell_bytes)};
}

}  // namespace

std::int64_t strip_width(const ScatterLayout& l) {
  constexpr std::int64_t wanted_strips = 8;
  constexpr std::int64_t line = 16;
  const std::int64_t even = round_up(ceil_div(l.inner * l.outer, wanted_strips), line);
  std::int64_t width = std::min({l.inner, even, ScatterCall::batch});
  if (!l.direct()) {
    const std::int64_t fit =
        l.tuning.table_bytes / l.kernels.cell_bytes / std::max<std::int64_t>(l.slots, 1);
    width = std::min(width, fit > line ? fit / line * line : fit);
  }
  return std::max<std::int64_t>(width, 1);
}

const ScatterMethod by_slabs{run_slabs, slabs_cost};
const ScatterMethod by_strips{run_strips, strips_cost};
const ScatterMethod by_touched_cells{run_touched, touched_cost};

}  // namespace upsweep::cpu
