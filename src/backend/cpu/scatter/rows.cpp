// Sort and gather, for updates that move in whole rows: embeddings, graphs, and ScatterND's slices.
// An LSD radix sort orders the row numbers by destination. Then each task takes some rows of the
// data, and combines each one's updates into it in order.

#include <utility>

#include "backend/cpu/scatter/call.hpp"

namespace upsweep::cpu {
namespace {

struct Move {
  std::int64_t to;
  std::int64_t from;
};

/// The columns of a task, whose cells stay in the L1 cache.
constexpr std::int64_t task_columns = 1024;
/// Rows this wide are prefetched line by line: all at once, that would stall the arithmetic.
constexpr std::int64_t wide_row_bytes = KiB;

std::int64_t row_count(const ScatterLayout& l) { return l.outer * l.length; }

std::int64_t moves_a_task(const ScatterLayout& l) {
  return ceil_div(l.tuning.task_bytes, std::min(l.inner, task_columns) * l.element_bytes);
}

bool repeats_across(const ScatterCall& call, std::int64_t row) {
  return call.p.tuples ||
         call.index_kernels.all_equal(call.indices_at(row * call.inner), call.inner);
}

/// False if some row has several indices.
bool find_moves(const ScatterCall& call, Move* moves) {
  const std::int64_t rows = row_count(call);
  const std::int64_t row_bytes = call.p.tuples ? 64 : call.inner * bytes_of(call.p.index_type);
  std::atomic<bool> repeats = true;
  call.context.split(rows, call.context.per_task(row_bytes), rows * row_bytes,
                     [&](std::int64_t first, std::int64_t last) {
                       if (!repeats) return;
                       for (std::int64_t row = first; row < last; ++row) {
                         if (!repeats_across(call, row)) return void(repeats = false);
                         moves[row] = {call.locate_row(row), row};
                       }
                     });
  return repeats;
}

/// A stable radix sort by destination. Returns whichever of the two arrays holds the result.
Move* sort_moves(const ScatterCall& call, Move* moves, Move* spare) {
  const std::int64_t count = row_count(call);
  const auto before = [](Move a, Move b) { return a.to != b.to ? a.to < b.to : a.from < b.from; };
  if (constexpr std::int64_t few = 64; count <= few) std::sort(moves, moves + count, before);
  if (std::is_sorted(moves, moves + count, before)) return moves;

  // A wider digit would write to more places at once than the L1 cache has lines.
  constexpr int most_bits = 9;
  const auto key_bits = static_cast<int>(bit_width(call.elements / call.inner - 1));
  const auto bits = static_cast<int>(ceil_div(key_bits, ceil_div(key_bits, most_bits)));
  const std::int64_t digits = std::int64_t{1} << bits;
  const std::int64_t chunk = 4 * call.context.per_task(sizeof(Move));
  const std::int64_t chunks = ceil_div(count, chunk);
  std::pmr::vector<std::int64_t> places(chunks * digits, &call.context.scratch());
  for (int shift = 0; shift < key_bits; shift += bits) {
    const auto pass = [&](auto visit) {
      call.context.split(count, chunk, count * 32, [&](std::int64_t first, std::int64_t last) {
        std::int64_t* own = &places[first / chunk * digits];
        for (std::int64_t i = first; i < last; ++i) {
          visit(own[moves[i].to >> shift & (digits - 1)], moves[i]);
        }
      });
    };
    std::ranges::fill(places, 0);
    pass([](std::int64_t& seen, Move) { ++seen; });
    std::int64_t total = 0;
    for (std::int64_t digit = 0; digit < digits; ++digit) {
      for (std::int64_t at = digit; at < chunks * digits; at += digits) {
        total += std::exchange(places[at], total);
      }
    }
    pass([spare](std::int64_t& place, Move move) { spare[place++] = move; });
    std::swap(moves, spare);
  }
  return moves;
}

/// Takes each row of data whose first move lies from `first` to before `last`.
void apply_moves(const ScatterCall& call, std::span<const Move> moves, std::int64_t first,
                 std::int64_t last, std::int64_t column) {
  const Workspace workspace;
  const std::int64_t count = std::ssize(moves);
  const std::int64_t width = std::min(task_columns, call.inner - column);
  const std::int64_t bytes = width * call.element_bytes;
  const bool wide = bytes >= wide_row_bytes;
  const std::int64_t ahead = ceil_div(wide ? 4 * KiB : 2 * KiB, bytes);
  const auto update = [&](Move move) { return call.updates_at(move.from * call.inner + column); };
  const auto row = [&](Move move) {
    return call.output + (move.to * call.inner + column) * call.element_bytes;
  };
  const auto fetch = [&](std::int64_t at) -> Prefetch {
    const Move move = moves[at];
    if (wide) {
      return {.starts = {reinterpret_cast<std::uintptr_t>(row(move)),
                         reinterpret_cast<std::uintptr_t>(update(move))},
              .element_bytes = {call.element_bytes, call.element_bytes}};
    }
    prefetch(update(move), bytes);
    if (move.to != moves[at - 1].to) prefetch(row(move), bytes);
    return {};
  };
  const bool replaces = call.p.rule == ops::Rule::last;
  // The plain loop keeps a sum's bound for a few terms, and needs no cells.
  const ScatterKernels& plain = scatter_kernels(call.p.rule, call.p.type, Arithmetic::plain);
  const bool plain_for_few =
      call.p.rule == ops::Rule::sum && plain.cell_bytes == call.element_bytes;

  std::int64_t at = first;
  while (at > 0 && at < last && moves[at].to == moves[at - 1].to) ++at;
  while (at < last) {
    const Move head = moves[at];
    const std::int64_t crowding = at + ops::short_sequence_limit - 1;
    const bool direct =
        call.direct() || (plain_for_few && (crowding >= count || moves[crowding].to != head.to));
    const ScatterKernels& kernels = direct && !call.direct() ? plain : call.kernels;
    std::byte* cells = direct ? row(head) : workspace.table();
    if (!direct) call.load(cells, row(head), width, workspace);
    for (; at < count && moves[at].to == head.to; ++at) {
      if (replaces && at + 1 < count && moves[at + 1].to == head.to) continue;
      const Prefetch later = at + ahead < count ? fetch(at + ahead) : Prefetch{};
      kernels.apply_row(cells, call.as_values(update(moves[at]), width, workspace), width, later);
    }
    if (!direct) call.store(row(head), cells, width, workspace);
  }
}

bool run_rows(const ScatterCall& call) {
  const std::int64_t count = row_count(call);
  if (!repeats_across(call, 0) || !repeats_across(call, count / 2)) return false;
  const Scratch scratch(call.context.scratch(), 2 * count * std::int64_t{sizeof(Move)});
  auto* moves = reinterpret_cast<Move*>(scratch.get());
  if (!find_moves(call, moves)) return false;
  const std::span<const Move> sorted(sort_moves(call, moves, moves + count), count);

  call.copy_data();
  const std::int64_t step = moves_a_task(call);
  const std::int64_t strips = ceil_div(call.inner, task_columns);
  call.context.split(ceil_div(count, step) * strips, 1, 2 * call.updates * call.element_bytes,
                     [&](std::int64_t task, std::int64_t) {
                       const std::int64_t first = task / strips * step;
                       apply_moves(call, sorted, first, std::min(count, first + step),
                                   task % strips * task_columns);
                     });
  return true;
}

ScatterMethod::Cost rows_cost(const ScatterLayout& l) {
  return {ceil_div(row_count(l), moves_a_task(l)) * ceil_div(l.inner, task_columns),
          2 * row_count(l) * std::int64_t{sizeof(Move)}};
}

}  // namespace

const ScatterMethod by_rows{run_rows, rows_cost};

}  // namespace upsweep::cpu
