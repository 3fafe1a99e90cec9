#include <algorithm>
#include <span>

#include "backend/webgpu/plan/families.hpp"
#include "backend/webgpu/plan/scatter/index.hpp"
#include "backend/webgpu/plan/scatter/indirect.hpp"
#include "backend/webgpu/plan/scatter/routes.hpp"
#include "backend/webgpu/plan/scatter/table.hpp"
#include "backend/webgpu/plan/util/copy.hpp"
#include "backend/webgpu/plan/variants.hpp"

namespace upsweep::plan {
namespace {

/// Each buffer of data reads all the updates again, which up to a point is cheaper than sorting.
bool has_few_buffers(const ScatterJob& job) {
  return job.windows_on_axis(job.slab()) <= job.builder.tuning.scatter.direct_passes;
}

/// Up to this many, a search that takes quadratic time is still faster than more dispatches.
constexpr std::int64_t few_updates = 4096;

bool is_cheap_to_match(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  return (p.length() <= job.builder.tuning.scatter.match_length && has_few_buffers(job)) ||
         p.size() <= few_updates;
}

/// A table costs a pass over the data, which a few updates do not repay.
bool is_dense(const ScatterJob& job) {
  return job.problem.data.element_count() <= (job.builder.in_place() ? 16 : 8) * job.problem.size();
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

void emit_sorted(const ScatterJob& job) {
  const bool by_rows = job.problem.tuples && job.row_size() > 1;
  (by_rows ? emit_sorted_rows : emit_sorted_elements)(job);
}

void emit_rows_if_whole(const ScatterJob& job);

struct Route {
  void (*emit)(const ScatterJob&);
  /// `in_route` is a wish, which `can_check_in_route` may refuse.
  IndexCheck index_check = IndexCheck::in_route;
};

constexpr backend::Variant<ScatterJob, Route> scatter_routes[] = {
    {"row_chunks",
     "many wide rows go to a few, so each workgroup sorts a chunk of them and totals its own",
     {emit_row_chunks},
     can_chunk_rows,
     suits_row_chunks},
    {"slabs",
     "each workgroup owns a part of data, and gathers its updates in its own memory",
     {emit_slabs},
     can_own_slabs,
     suits_slabs},
    {"rows",
     "each index tuple moves a whole row, so only the row numbers are sorted",
     {emit_sorted_rows},
     [](const ScatterJob& job) { return job.problem.tuples && can_move_rows(job); },
     [](const ScatterJob& job) {
       return has_many_rows(job) || !(job.problem.unique || is_cheap_to_match(job));
     }},
    {"rows_if_whole",
     "if each row of indices repeats one value, as the device finds out, only the row numbers are "
     "sorted",
     {emit_rows_if_whole, IndexCheck::picks_route},
     [](const ScatterJob& job) {
       // The index check counts columns in 32 bits.
       return !job.problem.tuples && can_move_rows(job) && job.row_size() <= GiB;
     },
     [](const ScatterJob& job) { return has_many_rows(job) && !job.problem.unique; }},
    {"partition",
     "updates are many and scattered, so they are first grouped by the workgroup that owns them",
     {emit_partition},
     can_partition,
     [](const ScatterJob& job) { return is_dense(job) && suits_partition(job); }},
    {"direct",
     "no two updates can meet, so each is applied on its own",
     {emit_matches},
     [](const ScatterJob& job) {
       return (job.problem.unique || job.problem.length() == 1) && !job.accumulator.counts_items();
     },
     has_few_buffers},
    {"match",
     "sequences are short, so each update searches its sequence for others with its index",
     {emit_matches},
     [](const ScatterJob& job) {
       return job.problem.length() <= few_updates && !job.accumulator.counts_items();
     },
     is_cheap_to_match},
    {"bins",
     "data is many times the cache, so updates are binned by window for the table",
     {emit_bins},
     can_bin,
     suits_bins},
    {"table",
     "integer atomics can fold this rule, and give the same bits in any order",
     {emit_table},
     can_accumulate,
     suits_table},
    {"hash_table",
     "updates are few for the data, so the table has entries only for their destinations",
     {emit_hash_table},
     can_hash,
     [](const ScatterJob& job) {
       return has_few_buffers(job) &&
              job.problem.size() <= job.builder.tuning.scatter.hashed_updates;
     }},
    {"sort",
     "updates are sorted by destination, and each run is folded in a fixed order",
     {emit_sorted},
     always,
     always},
};

/// Has the device choose between `route`, rows if the job looks for them, and the table (`direct`,
/// for unique indices) if the indices are too crowded or clustered for a partition.
void emit_with_alternatives(const ScatterJob& job, const Route& route) {
  const bool samples = route.emit == emit_partition && partition_may_crowd(job);
  if (!job.picks_route() && !samples) return route.emit(job);
  const auto whole_rows = [&] {
    ScatterJob rows = job;
    rows.by_heads = true;
    if (job.picks_route()) emit_sorted_rows(rows);
  };
  const auto crowded = [&] {
    if (samples) (job.problem.unique ? emit_matches : emit_table)(job);
  };
  const auto pick = [&](const IndirectBatch& indirect) {
    if (job.picks_route()) emit_index_check(job, samples ? nullptr : &indirect);
    if (samples) emit_sample(job, indirect);
  };
  emit_one_of(job.builder, {whole_rows, [&] { route.emit(job); }, crowded}, pick);
}

void emit_rows_if_whole(const ScatterJob& job) {
  // The variants up to this one have been tried.
  const auto* const own = std::ranges::find(scatter_routes, std::string_view("rows_if_whole"),
                                            &backend::Variant<ScatterJob, Route>::name);
  const auto& other = backend::choose(std::span(own + 1, std::end(scatter_routes)), job, "");
  job.builder.plan.why += fmt::format("; otherwise {}: {}", other.name, other.why);
  emit_with_alternatives(job, other.method);
}

}  // namespace

void plan_family(Builder& builder, const ops::ScatterProblem& p) {
  const Accumulator accumulator = accumulator_for(p);
  ScatterJob job{builder, p, accumulator};
  builder.broadcasts[ops::Role::updates] = p.update_broadcast;
  builder.plan.has_status = builder.size(ops::Role::indices).elements > 0;
  if (p.size() == 0 || p.data.element_count() == 0) {
    emit_index_check(job);
    return copy_input(builder);
  }
  const Route& route = choose(scatter_routes, job).method;
  if (route.index_check != IndexCheck::in_route || can_check_in_route(job))
    job.index_check = route.index_check;

  if (job.index_check == IndexCheck::first) emit_index_check(job);
  if (job.numbers_rows()) emit_row_numbers(job);
  if (job.picks_route()) return route.emit(job);
  emit_with_alternatives(job, route);
}

std::vector<std::string_view> family_variants(const ops::ScatterProblem& /*problem*/) {
  return backend::names_in(scatter_routes);
}

}  // namespace upsweep::plan
