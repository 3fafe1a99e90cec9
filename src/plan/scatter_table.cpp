// The route through a table of integer atomics; see shaders/scatter/tally.wgsl.

#include <algorithm>
#include <bit>

#include "core/types.hpp"
#include "plan/moves.hpp"
#include "plan/scatter_routes.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;
using ops::Rule;

bool sums_floats(const ScatterJob& job) { return job.folder.rounds; }

std::string tally_of(const ScatterJob& job) {
  if (job.problem.rule == Rule::last) return "positions";
  if (job.problem.rule != Rule::sum) return "keys";
  return sums_floats(job) ? "fixed_point" : "integers";
}

/// `table` has one word a destination. Float sums keep their exponents there, and the three words
/// of the sum in `sums`.
struct Table {
  std::int64_t window;
  std::int64_t plane;
  Buffer table;
  Buffer sums;
};

Buffer range_buffer(Builder& builder) { return builder.scratch("exponent range", 8); }

void emit_range(const ScatterJob& job) {
  Builder& builder = job.builder;
  const std::int64_t pack = 16 / bytes_of(job.problem.type);
  const std::int64_t chunk = builder.chunk_elements(Role::updates);
  clear(builder, range_buffer(builder), 8);
  for (std::int64_t first = 0; first < job.problem.size(); first += chunk) {
    const std::int64_t count = std::min(chunk, job.problem.size() - first);
    Step step = builder.step("scatter/range");
    job.folder.apply(step, 1, builder.target);
    step.define("pack", pack)
        .tensor("updates", builder.at(Role::updates, first), pack, Access::read)
        .array("exponent_range", range_buffer(builder), "atomic<u32>", Access::write)
        .param("count", count)
        .launch(std::min(ceil_div(count, 256 * 2 * pack), builder.tuning.resident_groups));
  }
}

void emit_tally(const Sites& sites, const Table& table, const std::string& tally) {
  Builder& builder = sites.job.builder;
  const std::int64_t words = tally == "fixed_point" ? 3 : 1;
  // A small window is cached whole. Either way the cache stays near 8 KiB, to keep a core full.
  const bool hashed = table.window > 1024;
  const std::int64_t slots = hashed ? (words == 3 ? 512 : 1024) : round_up(table.window, 256);
  const bool surveys = sites.job.survey.by_tally && tally != "exponents";
  Step step = sites.step("scatter/tally");
  if (words == 3) step.array("exponents", table.table, "u32", Access::read);
  if (sums_floats(sites.job))
    step.array("exponent_range", range_buffer(builder), "vec2u", Access::read);
  if (surveys) step.array("reports", report_buffer(builder, 1), "atomic<u32>", Access::write);
  step.array("table", words == 3 ? table.sums : table.table, "atomic<u32>", Access::write)
      .define("tally", tally)
      .define("entry_words", words)
      .define("hashed", hashed)
      .define("surveys", surveys)
      .define("cache_slots", slots)
      .define("cache_shift", std::int64_t{32 - std::countr_zero<std::uint64_t>(slots)})
      .define("loads", builder.tuning.tally_loads)
      .param("window", table.window)
      .param("plane", table.plane)
      .launch(std::min(ceil_div(volume(sites.box), 256 * 8), 3 * builder.tuning.resident_groups));
}

void emit_settle(const Sites& sites, const Table& table, std::int64_t first, std::int64_t end,
                 std::int64_t width) {
  const ScatterJob& job = sites.job;
  Step step = job.builder.step("scatter/settle");
  job.folder.apply(step, width, job.builder.target);
  sites.ends.apply(step, width);
  if (job.problem.rule == Rule::last) step.tensor("updates", sites.updates(), 1, Access::read);
  if (sums_floats(job)) {
    step.array("sums", table.sums, "u32", Access::read)
        .array("exponent_range", range_buffer(job.builder), "vec2u", Access::read);
  }
  step.tensor("table", {table.table}, width, Access::write)
      .define("tally", tally_of(job))
      .param("first", first)
      .param("end", end)
      .param("plane", table.plane)
      .launch_threads((end - first) / width);
}

/// `zeroed` is how much of the table the parts before have left zeroed.
void emit_part(const Sites& sites, std::int64_t& zeroed) {
  Builder& builder = sites.job.builder;
  Table table{volume(sites.window), round_up(volume(sites.window), 4), {}, {}};
  table.table = builder.scratch("table", 4 * table.plane);
  if (table.plane > zeroed) clear(builder, table.table, 4 * table.plane);
  zeroed = std::max(zeroed, table.plane);
  if (sums_floats(sites.job)) {
    table.sums = builder.scratch("sums", 12 * table.plane);
    emit_tally(sites, table, "exponents");
    clear(builder, table.sums, 12 * table.plane);
  }
  emit_tally(sites, table, tally_of(sites.job));

  const std::int64_t width =
      pack_width(bytes_of(sites.job.problem.type), 4,
                 {sites.ends.origin.place.base, sites.ends.result.place.base});
  const std::int64_t packed = table.window / width * width;
  emit_settle(sites, table, 0, packed, width);
  emit_settle(sites, table, packed, table.window, 1);
}

}  // namespace

bool can_tally(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  return p.rule == Rule::last ||
         (p.rule != Rule::product && bytes_of(p.type) <= 4 && !job.folder.exact);
}

void emit_table(const ScatterJob& job) {
  const Builder& builder = job.builder;
  const ops::ScatterProblem& p = job.problem;
  // Windows that divide the axis each read the same indices again, so there are only a few.
  const std::int64_t slab = extent_product(p.data, p.axis, p.data.rank());
  const std::int64_t wanted = std::max(
      builder.tuning.table_window,
      round_up(ceil_div(p.data[p.axis], builder.tuning.table_passes), 4) * (slab / p.data[p.axis]));
  const std::int64_t entry_bytes = sums_floats(job) ? 16 : 4;
  const std::int64_t budget =
      MiB / 2 + 2 * (builder.size(Role::input).bytes() + builder.size(Role::updates).bytes());
  const std::int64_t room = std::min(budget, builder.target.chunk_bytes()) / entry_bytes / 4 * 4;
  if (sums_floats(job)) emit_range(job);
  std::int64_t zeroed = 0;
  each_part(job,
            {.destinations = std::min(wanted, room), .updates = p.size(), .fills_window = true},
            [&](const Sites& sites) { emit_part(sites, zeroed); });
}

}  // namespace upsweep::plan
