// Sort and gather, for updates that move in whole rows: embeddings, graphs, and ScatterND's slices.
// An LSD radix sort orders the row numbers by destination. Then each task takes some rows of the
// data, and combines each one's updates into it in order.

#include <limits>
#include <ranges>
#include <tuple>
#include <utility>

#include "backend/cpu/scatter/pieces.hpp"
#include "backend/cpu/scatter/private_tables.hpp"

namespace upsweep::cpu {
namespace {

using simd::RowMove;
using Moves = std::span<const RowMove>;

/// Rows of data are copied and changed in pieces of this size.
constexpr std::int64_t piece_bytes = 16 * KiB;
/// Untouched rows of this size are not taken into a piece.
constexpr std::int64_t least_copy_bytes = KiB;

std::int64_t row_count(const ScatterLayout& l) { return l.outer * l.length; }

std::int64_t moves_a_task(const ScatterLayout& l) {
  return ceil_div(l.tuning.task_bytes,
                  std::min(l.inner, ScatterCall::strip_columns) * l.element_bytes);
}

/// A destination with at least twice this many moves is hot, and is shared out in such parts.
std::int64_t moves_a_table(const ScatterLayout& l) {
  return std::max({ops::short_sequence_limit, moves_a_task(l),
                   ceil_div(row_count(l), most_private_tables),
                   8 * PrivateTables::bytes(l, l.inner, 1) / (l.inner * l.element_bytes)});
}

bool repeats_across(const ScatterCall& call, std::int64_t row) {
  return call.p.tuples ||
         call.index_kernels.all_equal(call.indices_at(row * call.inner), call.inner);
}

/// False if some row has several indices.
bool find_moves(const ScatterCall& call, RowMove* moves) {
  const std::int64_t rows = row_count(call);
  const std::int64_t row_bytes = (call.p.tuples ? 2 : call.inner) * bytes_of(call.p.index_type);
  std::atomic<bool> repeats = true;
  const auto task = [&](std::int64_t first, std::int64_t last) {
    for (; first < last && repeats; first += ScatterCall::batch) {
      const std::int64_t count = std::min(ScatterCall::batch, last - first);
      for (std::int64_t i = 0; !call.p.tuples && i < count; ++i) {
        if (!repeats_across(call, first + i)) return void(repeats = false);
      }
      call.locate_moves(moves + first, first, count);
    }
  };
  call.context.split(rows, call.context.per_task(row_bytes), rows * row_bytes, task);
  return repeats;
}

/// A stable radix sort by destination. Returns whichever of the two arrays holds the result.
RowMove* sort_moves(const ScatterCall& call, RowMove* moves, RowMove* spare) {
  const std::int64_t count = row_count(call);
  if (constexpr std::int64_t few = 64; count <= few) {
    std::ranges::sort(moves, moves + count, {},
                      [](RowMove move) { return std::pair(move.to, move.from); });
  }
  if (std::ranges::is_sorted(moves, moves + count, {}, &RowMove::to)) return moves;

  const std::int64_t chunk = 4 * call.context.per_task(sizeof(RowMove));
  const std::int64_t chunks = ceil_div(count, chunk);
  // Unless all the moves stay in cache, a wider digit would write to too many places at once.
  const std::int64_t most_bits = chunks == 1 ? std::min<std::int64_t>(bit_width(count), 12) : 10;
  const auto key_bits = static_cast<int>(bit_width(call.elements / call.inner - 1));
  const auto bits = static_cast<int>(ceil_div(key_bits, ceil_div(key_bits, most_bits)));
  const std::int64_t digits = std::int64_t{1} << bits;
  std::pmr::vector<std::int64_t> places(chunks * digits, &call.context.scratch());
  for (int shift = 0; shift < key_bits; shift += bits) {
    const auto pass = [&](auto visit) {
      call.context.split(count, chunk, count * 32, [&](std::int64_t first, std::int64_t last) {
        // As copies, so that the loop's stores cannot be taken to change them.
        const auto [own, mask, low] =
            std::tuple(&places[first / chunk * digits], digits - 1, shift);
#pragma GCC unroll 4
        for (const RowMove move : Moves(moves + first, moves + last)) {
          visit(own[move.to >> low & mask], move);
        }
      });
    };
    std::ranges::fill(places, 0);
    pass([](std::int64_t& seen, RowMove) { ++seen; });
    std::int64_t total = 0;
    for (std::int64_t digit = 0; digit < digits; ++digit) {
      for (std::int64_t at = digit; at < chunks * digits; at += digits) {
        total += std::exchange(places[at], total);
      }
    }
    pass([spare](std::int64_t& place, RowMove move) {
      // Hardware does not follow so many streams of stores.
      prefetch_address(reinterpret_cast<std::uintptr_t>(spare + place) + 128);
      spare[place++] = move;
    });
    std::swap(moves, spare);
  }
  return moves;
}

/// Drops the moves that a later one would replace, and returns how many are left.
std::int64_t keep_last_moves(RowMove* moves, std::int64_t count) {
  std::int64_t kept = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const bool is_last = i + 1 == count || moves[i + 1].to != moves[i].to;
    moves[kept] = moves[i];
    kept += is_last ? 1 : 0;
  }
  return kept;
}

/// Copies the data, and applies sorted moves to it.
class Gather {
 public:
  Gather(const ScatterCall& call, Moves moves)
      : call_(call),
        moves_(moves),
        count_(std::ssize(moves)),
        divides_(call.p.rule == ops::Rule::mean && is_float(call.p.type)),
        few_(as_sum(Arithmetic::plain)),
        many_(as_sum(call.p.in_order ? Arithmetic::plain : Arithmetic::wide)) {}

  void run() const {
    if (!copies_) call_.copy_data();
    const std::int64_t step = moves_a_task(call_);
    const std::int64_t strips = ceil_div(call_.inner, ScatterCall::strip_columns);
    const std::int64_t work = count_ + (copies_ ? rows_ : 0);
    call_.context.split(
        ceil_div(work, step) * strips, 1, traffic(work), [&](std::int64_t task, std::int64_t) {
          const std::int64_t done = task / strips * step;
          gather(cut(done), cut(done + step), task % strips * ScatterCall::strip_columns);
        });
    // A hot row has two parts or more, so it covers the whole stretch between two of these probes.
    for (std::int64_t at = 0; call_.regroups() && at + part_ < count_; at += part_) {
      if (!repeats(at, part_ + 1)) continue;
      const Moves own = std::ranges::equal_range(moves_, moves_[at].to, {}, &RowMove::to);
      if (std::ssize(own) >= hot_length_) apply_hot(own);
      at = own.data() + own.size() - moves_.data() - part_;
    }
  }

 private:
  /// A row of data, and how many moves go to the rows before it.
  struct Cut {
    std::int64_t row;
    std::int64_t move;
  };

  /// The call with the kernels of a sum in that arithmetic, if it is a sum or a mean of floats.
  ScatterCall as_sum(Arithmetic arithmetic) const {
    if (!divides_ && call_.p.rule != ops::Rule::sum) return call_;
    return {call_.context, {call_.context, call_.p, ops::Rule::sum, arithmetic}, call_.operands};
  }

  std::int64_t traffic(std::int64_t moves) const {
    return moves * call_.inner * call_.element_bytes;
  }

  /// Whether the `length` moves from `at` have one destination.
  bool repeats(std::int64_t at, std::int64_t length) const {
    return length <= count_ - at && moves_[at + length - 1].to == moves_[at].to;
  }

  /// Where the next destination's moves begin.
  std::int64_t end_of(std::int64_t at) const {
    const std::uint32_t to = moves_[at].to;
    if (repeats(at, ops::short_sequence_limit)) {
      return std::ranges::upper_bound(moves_.subspan(at), to, {}, &RowMove::to) - moves_.begin();
    }
    while (at < count_ && moves_[at].to == to) ++at;
    return at;
  }

  /// The first row that has this much work before it, where each move counts as one, and so does
  /// each row that is copied (a merge path).
  Cut cut(std::int64_t work) const {
    const auto row_work = [&](std::int64_t at) { return copies_ ? moves_[at].to : 0; };
    const auto is_before = [&](std::int64_t at) { return at + row_work(at) < work; };
    const std::int64_t taken =
        *std::ranges::partition_point(std::views::iota(std::int64_t{0}, count_), is_before);
    const std::int64_t after = taken == 0 ? 0 : moves_[taken - 1].to + std::int64_t{1};
    return {std::clamp(copies_ ? work - taken : 0, after, rows_),
            taken == 0 ? 0 : end_of(taken - 1)};
  }

  /// Takes one strip of some rows of data, in pieces that stay in the L1 cache.
  void gather(Cut first, Cut last, std::int64_t column) const {
    ScatterWorkspace workspace(call_.source);
    Pieces pieces(call_, workspace);
    simd::Rows rows = call_.strip(column, &moves_.back(), workspace);
    rows.cell_pitch = call_.inner * call_.element_bytes;
    if (!copies_) {
      rows.cells = call_.output + column * call_.element_bytes;
      rows.data = rows.cells;
      rows.data_pitch = rows.cell_pitch;
      return apply(rows, column, first.move, last.move, workspace);
    }
    const std::int64_t together =
        rows.width < call_.inner ? 1 : ceil_div(piece_bytes, rows.cell_pitch);
    for (std::int64_t row = first.row, at = first.move, count = 0; row < last.row; row += count) {
      const std::int64_t untouched = (at < last.move ? moves_[at].to : last.row) - row;
      if (untouched * rows.cell_pitch >= least_copy_bytes) {
        count = rows.width < call_.inner ? 1 : untouched;
        pieces.copy(row * call_.inner + column, count * rows.width);
        continue;
      }
      count = std::min(together, last.row - row);
      std::int64_t end = at;
      while (end < last.move && moves_[end].to < row + count) ++end;
      rows.first_row = row;
      rows.cells = pieces.open_elements(row * call_.inner + column, count * rows.width);
      apply(rows, column, std::exchange(at, end), end, workspace);
      pieces.close_elements();
    }
  }

  /// Takes all the moves of some rows of data, but for those that are hot. The cells of `rows` are
  /// the elements of that data.
  void apply(const simd::Rows& rows, std::int64_t column, std::int64_t at, std::int64_t last,
             ScatterWorkspace& workspace) const {
    simd::Rows in_table = rows;
    in_table.cells = workspace.buffer(0);
    in_table.cell_pitch = 0;
    // A destination with this many moves is not for `few_`.
    const std::int64_t crowd = call_.direct() ? hot_length_ : ops::short_sequence_limit;
    while (at < last) {
      if (few_.direct() && !divides_ && !repeats(at, crowd)) {
        // One call takes many destinations, so no branch depends on how many moves each has.
        std::int64_t end = at;
        while (end < last && !repeats(end, crowd)) ++end;
        few_.apply_strip(rows, column, moves_.subspan(at, end - at), workspace);
        at = end;
        continue;
      }
      const std::int64_t count = end_of(at) - at;
      if (count < hot_length_) {
        const ScatterCall& call = count < crowd ? few_ : many_;
        std::byte* row = rows.cells + (moves_[at].to - rows.first_row) * rows.cell_pitch;
        const auto fold = [&](const ScatterCall& by) {
          by.load(in_table.cells, row, rows.width, workspace);
          by.apply_strip(in_table, column, moves_.subspan(at, count), workspace);
        };
        fold(call);
        if (!divides_) {
          call.store(row, in_table.cells, rows.width, workspace);
        } else if (!call.store_means(row, in_table.cells, rows.width, count + 1, workspace)) {
          fold(call_);  // The mean's own kernels know what to do where a sum is out of range.
          call_.store(row, in_table.cells, rows.width, workspace);
        }
      }
      at += count;
    }
  }

  void apply_hot(Moves own) const {
    const std::int64_t count = std::ssize(own);
    const PrivateTables tables(call_, own[0].to * call_.inner, call_.inner, ceil_div(count, part_));
    call_.context.split(count, part_, traffic(count), [&](std::int64_t first, std::int64_t last) {
      ScatterWorkspace workspace(call_.source);
      call_.apply_rows(tables.open(first / part_, workspace), 0, own.subspan(first, last - first),
                       workspace);
    });
    tables.close(0, call_.inner);
  }

  const ScatterCall& call_;
  Moves moves_;
  std::int64_t count_;
  std::int64_t rows_ = call_.elements / call_.inner;  ///< Of data.
  /// Whether the data is copied on the way. With many moves for each row, that would save little
  /// traffic, and would interrupt their prefetches.
  bool copies_ = call_.data != call_.output && count_ < 4 * rows_;
  /// All of a row has one count, so a mean of floats is a sum that is then divided.
  bool divides_;
  /// For a destination with few moves, where the plain loop keeps a sum's bound, and for the
  /// others.
  ScatterCall few_;
  ScatterCall many_;
  std::int64_t part_ = moves_a_table(call_);
  std::int64_t hot_length_ =
      call_.regroups() ? 2 * part_ : std::numeric_limits<std::int64_t>::max();
};

ScatterMethod::Cost rows_cost(const ScatterLayout& l) {
  const std::int64_t tables = ceil_div(row_count(l), moves_a_table(l));
  return {ceil_div(row_count(l), moves_a_task(l)) * ceil_div(l.inner, ScatterCall::strip_columns),
          2 * row_count(l) * std::int64_t{sizeof(RowMove)} +
              (l.regroups() && tables > 1 ? PrivateTables::bytes(l, l.inner, tables) : 0)};
}

/// Little data stays in cache in any order, so a small call needs no sort. False, with nothing
/// written, if some row has too many moves for the plain loop to keep a sum's bound.
bool apply_unsorted(const ScatterCall& call, Moves moves) {
  ScatterWorkspace workspace(call.source);
  if (!call.direct()) {
    const std::span counts(reinterpret_cast<std::int32_t*>(workspace.table()),
                           call.elements / call.inner);
    std::ranges::fill(counts, 0);
#pragma GCC unroll 8
    for (const RowMove move : moves) ++counts[move.to];
    if (std::ranges::max(counts) >= ops::short_sequence_limit) return false;
  }
  call.copy_data();
  (call.direct() ? call : call.as_plain_loop())
      .apply_rows(call.output, call.inner * call.element_bytes, moves, workspace);
  return true;
}

bool may_skip_sort(const ScatterLayout& l) {
  return (l.direct() || l.worth_counting()) &&
         l.elements * l.element_bytes <= l.tuning.table_bytes &&
         l.updates * l.element_bytes < 2 * l.tuning.wake_bytes;
}

bool run_rows(const ScatterCall& call) {
  std::int64_t count = row_count(call);
  if (!repeats_across(call, 0) || !repeats_across(call, count / 2)) return false;
  const Scratch scratch(call.context.scratch(), 2 * count * std::int64_t{sizeof(RowMove)});
  auto* moves = reinterpret_cast<RowMove*>(scratch.get());
  if (!find_moves(call, moves)) return false;
  if (may_skip_sort(call) && apply_unsorted(call, Moves(moves, count))) return true;
  moves = sort_moves(call, moves, moves + count);
  if (call.p.rule == ops::Rule::last) count = keep_last_moves(moves, count);

  Gather(call, Moves(moves, count)).run();
  return true;
}

}  // namespace

const ScatterMethod by_rows{run_rows, rows_cost};

}  // namespace upsweep::cpu
