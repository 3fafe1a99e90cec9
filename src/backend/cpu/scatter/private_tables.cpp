// Private tables, and the variant that has them for all of the data: a privatized histogram.

#include "backend/cpu/scatter/private_tables.hpp"

namespace upsweep::cpu {
namespace {

/// ScatterND's slices are long enough to be applied in vectors.
bool moves_rows(const ScatterLayout& l) {
  return l.p.tuples && l.inner >= least_row && l.numbers_rows();
}

std::int64_t updates_a_table(const ScatterLayout& l) {
  // Eight for each cell make a table's cost small, but fewer still beat having too few tasks. The
  // tables take at most half the updates' memory.
  const std::int64_t for_cells =
      std::max(std::min(8 * l.elements, l.updates / enough_scatter_tasks),
               2 * l.elements * l.kernels.cell_bytes / l.element_bytes);
  const std::int64_t wanted = std::max({l.tuning.task_bytes / l.update_bytes(), for_cells,
                                        ceil_div(l.updates, most_private_tables)});
  // An odd table would leave all threads but one waiting.
  const std::int64_t tables = std::max<std::int64_t>(1, ceil_div(l.updates, wanted) / 2 * 2);
  return round_up(ceil_div(l.updates, tables), moves_rows(l) ? l.inner : 1);
}

void fill_table(const ScatterCall& call, std::byte* cells, std::int64_t first, std::int64_t last,
                ScatterWorkspace& workspace) {
  if (!moves_rows(call)) return call.apply(cells, 0, call.elements, first, last, workspace);
  std::array<simd::RowMove, ScatterCall::batch> batch;
  for (std::int64_t row = first / call.inner; row < last / call.inner; row += ScatterCall::batch) {
    const std::span moves(batch.data(), std::min(ScatterCall::batch, last / call.inner - row));
    call.locate_moves(moves.data(), row, std::ssize(moves));
    call.apply_rows(cells, call.inner * call.kernels.cell_bytes, moves, workspace);
  }
}

/// Large tables cost much to clear and merge.
bool may_decline(const ScatterLayout& l) {
  return !l.fits_table(l.elements / 2) && !moves_rows(l) && l.tuning.variant.empty();
}

ScatterMethod::Cost private_cost(const ScatterLayout& l) {
  const std::int64_t tables = ceil_div(l.updates, updates_a_table(l));
  return {tables, PrivateTables::bytes(l, l.elements, tables),
          may_decline(l) ? "partitioned, if the indices are sorted or collide" : ""};
}

/// Whether neighbouring updates mostly go to neighbouring cells, as with sorted or colliding
/// indices. A partition then leaves them where they lie, and needs no tables of all the data.
bool clustered(const ScatterCall& call) {
  constexpr std::int64_t samples = 16;
  const std::int64_t near = call.tuning.table_bytes / 16 / call.kernels.cell_bytes;
  std::array<std::int64_t, ScatterCall::batch + simd::most_lanes> at;
  for (std::int64_t sample = 0, scattered = 0; sample < samples; ++sample) {
    const std::int64_t first = call.updates / call.inner * sample / samples * call.inner;
    const std::span batch(at.data(), call.locate(at.data(), first, call.updates, 0));
    const auto [least, greatest] = std::ranges::minmax(batch);
    if (greatest - least > near && ++scattered > samples / 8) return false;
  }
  return true;
}

bool run_private(const ScatterCall& call) {
  if (may_decline(call) && clustered(call)) return false;
  const ScatterMethod::Cost cost = private_cost(call);
  const PrivateTables tables(call, 0, call.elements, cost.tasks);
  const std::int64_t step = updates_a_table(call);
  call.context.split(call.updates, step, call.updates * call.update_bytes(),
                     [&](std::int64_t first, std::int64_t last) {
                       ScatterWorkspace workspace(call.source);
                       fill_table(call, tables.open(first / step, workspace), first, last,
                                  workspace);
                     });
  call.context.split(call.elements, 4 * KiB, cost.scratch_bytes,
                     [&](std::int64_t first, std::int64_t last) { tables.close(first, last); });
  return true;
}

}  // namespace

/// A gap after each table keeps one thread's prefetches off another's cells.
std::int64_t PrivateTables::bytes(const ScatterLayout& layout, std::int64_t cells,
                                  std::int64_t tables) {
  return tables * round_up(cells * layout.kernels.cell_bytes + 256, 64);
}

PrivateTables::PrivateTables(const ScatterCall& call, std::int64_t origin, std::int64_t cells,
                             std::int64_t tables)
    : call_(call),
      origin_(origin),
      cells_(cells),
      tables_(tables),
      pitch_(bytes(call, cells, 1)),
      memory_(call.context.scratch(), tables * pitch_) {}

std::byte* PrivateTables::open(std::int64_t table, const Workspace& workspace) const {
  std::byte* cells = memory_.get() + table * pitch_;
  if (table == 0) {
    call_.load(cells, call_.data + origin_ * call_.element_bytes, cells_, workspace);
  } else {
    call_.kernels.clear(cells, cells_);
  }
  return cells;
}

void PrivateTables::close(std::int64_t first, std::int64_t last) const {
  std::byte* cells = memory_.get() + first * call_.kernels.cell_bytes;
  for (std::int64_t table = 1; table < tables_; ++table) {
    call_.kernels.merge(cells, cells + table * pitch_, last - first);
  }
  call_.write_back(origin_ + first, cells, last - first, Workspace());
}

const ScatterMethod by_private_tables{run_private, private_cost};

}  // namespace upsweep::cpu
