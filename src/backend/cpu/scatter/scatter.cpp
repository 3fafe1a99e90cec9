// Chooses a scatter's variant.

#include "backend/cpu/families.hpp"
#include "backend/cpu/scatter/call.hpp"

namespace upsweep::cpu {
namespace {

/// Sorting a row's number costs more than it saves if the row is shorter than this.
constexpr std::int64_t least_row_bytes = 16;
/// Rows of a narrower strip use too little of the cache lines that they fetch.
constexpr std::int64_t least_strip = 16;
/// Private tables beat a partition from this many updates for each cell, up to this many times the
/// room of a task's table, which the L3 cache holds. Twice the updates repay twice that room.
constexpr std::int64_t crowded = 4;
constexpr std::int64_t largest_private_table = 8;
/// They beat the sort of rows only with more updates, and only for slices up to this long.
constexpr std::int64_t crowded_by_rows = 16;
constexpr std::int64_t widest_table_row = 32;
/// A slab of up to this many times a table's room is faster with prefetches than with a partition.
constexpr std::int64_t largest_slab = 16;

using Layout = ScatterLayout;

bool small(const Layout& l) { return l.updates * l.update_bytes() < 2 * l.tuning.wake_bytes; }

bool crowds_little_data(const Layout& l) {
  const std::int64_t room = largest_private_table * (l.updates >= 2 * crowded * l.elements ? 2 : 1);
  return l.fits_table(l.elements / room) && l.updates >= crowded * l.elements &&
         l.updates * l.element_bytes >= l.elements * l.kernels.cell_bytes;
}

std::int64_t slab_size(const Layout& l) {
  return l.elements / std::max<std::int64_t>(slab_count(l), 1);
}

/// One thread applies so few updates, to data that the L3 cache holds, in less time than several
/// take to partition them.
bool modest(const Layout& l) {
  return 4 * l.updates <= l.tuning.wake_bytes * std::max<std::int64_t>(l.element_bytes, 4) &&
         l.elements * l.element_bytes <= largest_slab * l.tuning.table_bytes;
}

/// A partition is several times the work of applying updates to data that the L3 cache holds, so it
/// takes more threads to repay it the smaller that is. Only direct cells have the same bits by
/// either.
bool too_few_threads_to_partition(const Layout& l) {
  return l.elements * l.element_bytes <=
         4 * largest_slab * l.tuning.table_bytes / l.threads / l.threads;
}

/// For cells that cannot be the output's own. A table must not be far larger than the updates.
bool one_table_serves(const Layout& l) {
  return !l.direct() && modest(l) && l.fits_table(l.elements / 2) &&
         l.elements * l.kernels.cell_bytes <= l.updates * l.update_bytes() * 3 / 2;
}

constexpr Variant<Layout, const ScatterMethod*> scatter_table[] = {
    {"rows", "if one index serves all of each row, the rows are sorted and moved whole", &by_rows,
     [](const Layout& l) { return l.regular && l.numbers_rows(); },
     [](const Layout& l) {
       const bool to_tables = l.regroups() && crowds_little_data(l) &&
                              l.updates >= crowded_by_rows * l.elements &&
                              l.inner <= widest_table_row;
       if (l.p.tuples) return !l.narrow_slices() && !to_tables;
       return l.inner >= least_row && l.inner * l.element_bytes >= least_row_bytes;
     }},
    {"slabs", "updates stay within their slab of data, so each thread takes whole slabs", &by_slabs,
     [](const Layout& l) { return l.direct() || l.fits_table(slab_size(l)); },
     [](const Layout& l) {
       const bool many = slab_count(l) >= enough_scatter_tasks;
       const bool cached = l.fits_table(slab_size(l) / (many ? largest_slab : 4));
       return (l.direct() || !l.sparse()) && cached && (many || small(l));
     }},
    {"strips", "updates stay within their column, so each thread takes a strip of columns",
     &by_strips,
     [](const Layout& l) {
       return l.regular && !l.p.tuples && (l.direct() || l.fits_table(l.slots));
     },
     [](const Layout& l) {
       const std::int64_t width = strip_width(l);
       return (l.direct() || !l.sparse()) && width >= least_strip &&
              l.outer * ceil_div(l.inner, width) >= enough_scatter_tasks;
     }},
    {"private_tables", "many updates meet in little data: each task fills a table of its own",
     &by_private_tables, [](const Layout& l) { return l.regroups(); },
     [](const Layout& l) { return crowds_little_data(l) || one_table_serves(l); }},
    {"touched_cells", "few updates, or little data: one thread applies them as they come",
     &by_touched_cells, always,
     [](const Layout& l) {
       if (l.sparse()) return true;
       if (l.direct())
         return small(l) || l.fits_table(l.elements) || modest(l) ||
                too_few_threads_to_partition(l);
       return l.worth_counting() && modest(l) && l.updates < crowded * l.elements;
     }},
    {"partitioned", "updates are partitioned into ranges of data that fit the cache, then applied",
     &by_partition, always, always},
};

}  // namespace

std::string_view run(const Context& context, const ops::ScatterProblem& problem,
                     const ops::HostOperands& operands) {
  const Layout layout(context, problem);
  const ScatterCall call(context, layout, operands);
  std::span<const Variant<Layout, const ScatterMethod*>> left = scatter_table;
  if (layout.updates == 0 || layout.elements == 0) {
    call.check_indices();
    call.copy_data();
    return choose(left, layout, context.tuning.variant).name;
  }
  for (;;) {
    const auto& variant = choose(left, layout, context.tuning.variant);
    if (variant.method->run(call)) return variant.name;
    left = left.subspan(&variant - left.data() + 1);
  }
}

Summary summarize(const Context& context, const ops::ScatterProblem& problem) {
  const Layout layout(context, problem);
  std::span<const Variant<Layout, const ScatterMethod*>> table = scatter_table;
  const auto* variant = &choose(table, layout, context.tuning.variant);
  Summary summary;
  if (variant->method == &by_rows && !problem.tuples && context.tuning.variant.empty()) {
    summary.fallback = "rows, if one index serves all of each row";
    variant = &choose(table.subspan(1), layout, context.tuning.variant);
  }
  summary.variant = variant->name;
  summary.why = variant->why;
  if (layout.updates > 0 && layout.elements > 0) {
    const ScatterMethod::Cost cost = variant->method->cost(layout);
    summary.tasks = cost.tasks;
    summary.scratch_bytes = cost.scratch_bytes;
    if (!cost.fallback.empty()) {
      if (summary.fallback.empty()) summary.fallback = cost.fallback;
      summary.scratch_bytes = std::max(cost.scratch_bytes, by_partition.cost(layout).scratch_bytes);
    }
  }
  return summary;
}

std::vector<std::string_view> scatter_variants() { return names_in(scatter_table); }

}  // namespace upsweep::cpu
