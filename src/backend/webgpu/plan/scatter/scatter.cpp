#include <algorithm>

#include "backend/webgpu/plan/families.hpp"
#include "backend/webgpu/plan/scatter/accumulate.hpp"
#include "backend/webgpu/plan/scatter/routes.hpp"
#include "backend/webgpu/plan/util/copy.hpp"
#include "backend/webgpu/plan/variants.hpp"

namespace upsweep::plan {
namespace {

void emit_matches(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  each_part(job, {p.data.element_count(), p.size()}, [&](const ScatterTile& tile) {
    const Box after(tile.box.begin() + std::ptrdiff_t(p.axis) + 1, tile.box.end());
    DispatchBuilder dispatch = tile.dispatch("scatter/match");
    tile.carry.apply(dispatch, 1);
    dispatch.define("searches", !p.unique && p.length() > 1)
        .param("length", tile.box[p.axis].extent)
        .param("inner", volume(after))
        .param("index_stride", tile.index_stride(p.axis))
        .param("update_stride", p.inner())
        .launch_threads(volume(tile.box));
  });
}

/// Each buffer of data reads all the updates again, which up to a point is cheaper than sorting.
bool has_few_buffers(const ScatterJob& job) {
  return job.windows_on_axis(job.slab()) <= job.builder.tuning.scatter.direct_passes;
}

bool is_cheap_to_match(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  return (p.length() <= job.builder.tuning.scatter.match_length && has_few_buffers(job)) ||
         p.size() <= ops::serial_input_limit;
}

/// A table costs a pass over the data, which a few updates do not repay.
bool is_dense(const ScatterJob& job) {
  return job.problem.data.element_count() <= (job.builder.in_place() ? 16 : 8) * job.problem.size();
}

bool suits_slabs(const ScatterJob& job) {
  return is_dense(job) && has_enough_slabs(job) && job.problem.size() > ops::serial_input_limit;
}

bool suits_table(const ScatterJob& job) {
  return is_dense(job) &&
         job.windows_on_axis(Table::room(job)) <= job.builder.tuning.scatter.direct_passes;
}

bool suits_bins(const ScatterJob& job) {
  return is_dense(job) &&
         job.windows_on_axis(unbinned_window(job)) > job.builder.tuning.scatter.table_passes;
}

bool can_move_rows(const ScatterJob& job) { return job.row_size() >= 8; }

bool has_many_rows(const ScatterJob& job) {
  return job.problem.length() > 8 && job.problem.size() >= job.builder.tuning.scatter.row_updates;
}

void emit_rows_if_whole(const ScatterJob& job);

constexpr Variant<ScatterJob> variants[] = {
    {"rows", "each index tuple moves a whole row, so only the row numbers are sorted",
     emit_sorted_rows,
     [](const ScatterJob& job) { return job.problem.tuples && can_move_rows(job); },
     [](const ScatterJob& job) {
       return has_many_rows(job) || !(job.problem.unique || is_cheap_to_match(job));
     }},
    {"rows_if_whole",
     "if each row of indices repeats one value, as the device finds out, only the row numbers are "
     "sorted",
     emit_rows_if_whole,
     [](const ScatterJob& job) {
       // The index check counts columns in 32 bits.
       return !job.problem.tuples && can_move_rows(job) && job.row_size() <= GiB;
     },
     [](const ScatterJob& job) { return has_many_rows(job) && !job.problem.unique; }},
    {"direct", "no two updates can meet, so each is applied on its own", emit_matches,
     [](const ScatterJob& job) { return job.problem.unique || job.problem.length() == 1; },
     has_few_buffers},
    {"slabs", "slabs are many, so each workgroup quantities a part of data in its own memory",
     emit_slabs, can_own_slabs, suits_slabs},
    {"match", "sequences are short, so each update searches its sequence for others with its index",
     emit_matches,
     [](const ScatterJob& job) { return job.problem.length() <= ops::serial_input_limit; },
     is_cheap_to_match},
    {"bins", "data is many times the cache, so updates are binned by window for the table",
     emit_bins, can_bin, suits_bins},
    {"table", "integer atomics can fold this rule, and give the same bits in any order", emit_table,
     can_accumulate, suits_table},
    {"sort", "updates are sorted by destination, and each run is folded in a fixed order",
     [](const ScatterJob& job) {
       const bool by_rows = job.problem.tuples && job.row_size() > 1;
       (by_rows ? emit_sorted_rows : emit_sorted_elements)(job);
     },
     always, always},
};

/// Plans both routes. `plan_family` has the survey open the gates of one.
void emit_rows_if_whole(const ScatterJob& job) {
  Plan& plan = job.builder.plan;
  job.index_check.picks_route = true;
  const auto otherwise = std::find_if(std::begin(variants) + 2, std::end(variants),
                                      [&](const auto& v) { return v.can(job) && v.suits(job); });
  otherwise->method(job);
  const std::size_t first_for_rows = plan.dispatches.size();
  ScatterJob rows = job;
  rows.by_heads = true;
  emit_sorted_rows(rows);
  plan.why += fmt::format("; otherwise {}: {}", otherwise->name, otherwise->why);
  make_indirect(job, first_for_rows);
}

}  // namespace

void plan_family(Builder& builder, const ops::ScatterProblem& p) {
  const Accumulator accumulator = wrapping_accumulator(p.rule, p.type, p.type, p.serial);
  IndexCheck index_check;
  const ScatterJob job{builder, p, accumulator, index_check};
  builder.plan.has_status = builder.size(ops::Role::indices).elements > 0;
  if (p.size() == 0 || p.data.element_count() == 0) {
    emit_index_check(job);
    return copy_input(builder);
  }
  if (job.numbers_rows()) emit_row_numbers(job);
  const Variant<ScatterJob>& variant = choose(variants, job);
  index_check.in_route = (variant.method == emit_table || variant.method == emit_bins ||
                          variant.method == emit_slabs) &&
                         can_check_in_route(job);
  variant.method(job);

  // The survey goes first, but is planned last, once it is known whether it has gates to open.
  std::vector<Dispatch>& dispatches = builder.plan.dispatches;
  const auto routed = std::ssize(dispatches);
  emit_index_check(job);
  if (!index_check.in_route)
    std::rotate(dispatches.begin(), dispatches.begin() + routed, dispatches.end());
}

std::vector<std::string_view> family_variants(const ops::ScatterProblem& /*problem*/) {
  return backend::names_in(variants);
}

}  // namespace upsweep::plan
