#include "backend/webgpu/plan/scatter/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "backend/webgpu/plan/scatter/index.hpp"
#include "backend/webgpu/plan/scatter/routes.hpp"
#include "backend/webgpu/plan/util/clear.hpp"
#include "core/types.hpp"

namespace upsweep::plan {

using ops::Combine;
using ops::Role;

namespace {

std::int64_t hashed_entries(const ScatterJob& job) {
  return std::max<std::int64_t>(4, bit_ceil(2 * job.problem.size()));
}

}  // namespace

std::vector<std::string> quantities_for(const ScatterJob& job) {
  switch (job.accumulator.rule.combine) {
    case Combine::add:
      if (job.accumulator.rounds) return {"exponents", "fixed_point"};
      return {"integers"};
    case Combine::replace: return {"positions"};
    case Combine::min:
    case Combine::max: return {"keys"};
    case Combine::multiply:
    case Combine::argmin:
    case Combine::argmax:
    case Combine::affine:
    case Combine::log_add_exp: break;
  }
  ops::fail_rule(job.problem.rule);
}

Table::Table(const ScatterJob& job, std::int64_t most, bool sparse)
    : job_(job), plane_(round_up(most, 4)), words_(job.builder.scratch("table", 4 * plane_)) {
  Builder& builder = job.builder;
  std::vector<Cleared> cleared{{words_, 4 * plane_}};
  if (sparse) {
    owners_ = builder.scratch("owners", 4 * plane_);
    cleared.push_back({*owners_, 4 * plane_});
  }
  if (sums_floats()) {
    sums_ = builder.scratch("sums", 12 * plane_);
    range_ = builder.scratch("exponent range", 8);
    cleared.insert(cleared.end(), {{sums_, 12 * plane_}, {range_, 8}});
  }
  clear(builder, cleared);
  if (sums_floats()) emit_range();
}

std::int64_t Table::room(const ScatterJob& job) {
  const Builder& builder = job.builder;
  const std::int64_t entry_bytes = job.accumulator.rounds ? 16 : 4;
  const ops::ScatterProblem& p = job.problem;
  const std::int64_t budget = MiB / 2 + 2 * (p.data.element_count() + p.size()) * bytes_of(p.type);
  return std::min(budget, builder.target.chunk_bytes()) / entry_bytes / 4 * 4;
}

void Table::emit_range() const {
  Builder& builder = job_.builder;
  const std::int64_t vector = 16 / bytes_of(job_.problem.type);
  const std::int64_t chunk = builder.chunk_elements(Role::updates);
  const std::int64_t stored = builder.size(Role::updates).elements;
  for (std::int64_t first = 0; first < stored; first += chunk) {
    const std::int64_t count = std::min(chunk, stored - first);
    BufferRef updates = builder.at(Role::updates, first);
    updates.broadcast = {};  // Each value need be seen only once.
    DispatchBuilder dispatch = builder.dispatch("scatter/table_exponent_range");
    job_.accumulator.apply(dispatch, 1, builder.target);
    dispatch.define("vector", vector)
        .tensor("updates", updates, vector, BindingAccess::read)
        .array("exponent_range", range_, "atomic<u32>", BindingAccess::write)
        .param("count", count)
        .launch(std::min(ceil_div(count, 256 * 2 * vector), builder.tuning.common.resident_groups));
  }
}

DispatchBuilder& Table::accumulate(DispatchBuilder& dispatch, const std::string& quantity,
                                   std::int64_t window) const {
  Builder& builder = job_.builder;
  const std::int64_t words = quantity == "fixed_point" ? 3 : 1;
  // A small window is cached whole. Either way the cache stays near 8 KiB, for occupancy.
  const bool hashed = window > 1024;
  const std::int64_t slots = hashed ? (words == 3 ? 512 : 1024) : round_up(window, 256);
  if (words == 3) dispatch.array("exponents", words_, "u32", BindingAccess::read);
  if (sums_floats()) dispatch.array("exponent_range", range_, "vec2u", BindingAccess::read);
  if (owners_) dispatch.array("owners", *owners_, "atomic<u32>", BindingAccess::write);
  return dispatch.array("table", words == 3 ? sums_ : words_, "atomic<u32>", BindingAccess::write)
      .define("quantity", quantity)
      .define("entry_words", words)
      .define("hashed", hashed)
      .define("cache_slots", slots)
      .define("cache_shift", std::int64_t{32 - std::countr_zero<std::uint64_t>(slots)})
      .define("sparse", owners_.has_value())
      .define("loads", owners_ ? 1 : builder.tuning.scatter.accumulate_loads)
      .param("window", window)
      .param("plane", plane_);
}

void Table::finalize(const CarryInOut& carry, const Range& destinations,
                     const std::function<void(DispatchBuilder&)>& bind) const {
  const auto emit = [&](std::int64_t first, std::int64_t end, std::int64_t width) {
    DispatchBuilder dispatch = job_.builder.dispatch("scatter/table_finalize");
    job_.accumulator.apply(dispatch, width, job_.builder.target);
    carry.apply(dispatch, width);
    if (job_.accumulator.replaces()) bind(dispatch);
    if (sums_floats()) {
      dispatch.tensor("sums", {sums_}, width, BindingAccess::write)
          .array("exponent_range", range_, "vec2u", BindingAccess::read);
    }
    if (owners_) dispatch.array("owners", *owners_, "u32", BindingAccess::write);
    // Replacement may need every binding. If it was cancelled, its entries are all zero anyway.
    dispatch.cancellable(!job_.accumulator.replaces())
        .tensor("table", {words_}, width, BindingAccess::write)
        .define("quantity", quantities_for(job_).back())
        .define("sparse", owners_.has_value())
        .param("first", first)
        .param("end", end)
        .param("plane", plane_)
        .launch_threads((end - first) / width);
  };
  if (owners_) return emit(0, plane_, 1);
  const std::int64_t width =
      vector_width(bytes_of(job_.problem.type), 4, {carry.in.ref.base, carry.out.ref.base});
  const std::int64_t first = std::min(round_up(destinations.begin, width), destinations.end());
  const std::int64_t end = std::max(destinations.end() / width * width, first);
  emit(destinations.begin, first, 1);
  emit(first, end, width);
  emit(end, destinations.end(), 1);
}

bool can_accumulate(const ScatterJob& job) {
  if (job.accumulator.counts_items()) return false;
  switch (job.accumulator.rule.combine) {
    case Combine::replace: return true;
    case Combine::add:
    case Combine::min:
    case Combine::max: return bytes_of(job.problem.type) <= 4 && !job.accumulator.exact;
    case Combine::multiply:
    case Combine::argmin:
    case Combine::argmax:
    case Combine::affine:
    case Combine::log_add_exp: return false;
  }
  ops::fail_rule(job.problem.rule);
}

void emit_table(const ScatterJob& job) {
  Builder& builder = job.builder;
  const ops::ScatterProblem& p = job.problem;
  // Windows that divide the axis each read the same indices again, so there are only a few.
  const std::int64_t wanted =
      std::max(builder.tuning.scatter.table_window,
               round_up(ceil_div(p.data[p.axis], builder.tuning.scatter.table_passes), 4) *
                   (job.slab() / p.data[p.axis]));
  const std::int64_t most = std::min({wanted, Table::room(job), p.data.element_count()});
  const Table table(job, most);
  // More workgroups finish more evenly, but each has a cache to flush, which small windows fill.
  const std::int64_t most_groups =
      (most >= builder.tuning.scatter.table_window ? 6 : 3) * builder.tuning.common.resident_groups;
  // Saving the range of the indices costs about 5%, which two windows seldom repay.
  const bool skips = job.windows_on_axis(most) > 2 && p.data[p.axis] <= UINT32_MAX;
  std::map<std::size_t, Box> ranges_known;
  const auto emit = [&](const ScatterTile& tile) {
    const std::int64_t block = 256 * builder.tuning.scatter.accumulate_loads;
    const std::int64_t group_updates =
        round_up(std::max(2 * block, ceil_div(volume(tile.box), most_groups)), block);
    const std::int64_t groups = ceil_div(volume(tile.box), group_updates);
    const bool known = std::exchange(ranges_known[tile.box_number], tile.box) == tile.box;
    for (const std::string& quantity : quantities_for(job)) {
      DispatchBuilder dispatch = tile.dispatch("scatter/table");
      if (quantity != "exponents") check_indices_in(tile, dispatch);
      if (skips) {
        dispatch
            .array("index_ranges",
                   builder.scratch(fmt::format("index_ranges {}", tile.box_number), 8 * groups),
                   "vec2u", BindingAccess::write)
            .param("knows_range", known);
      }
      table.accumulate(dispatch, quantity, volume(tile.window))
          .define("skips", skips)
          .param("group_updates", group_updates)
          .launch(groups);
    }
    table.finalize(tile.carry, {0, volume(tile.window)},
                   [&](DispatchBuilder& dispatch) { tile.bind_updates(dispatch, 1); });
  };
  for_each_tile(job, {.destinations = most, .updates = p.size(), .fills_window = true}, emit);
}

bool can_hash(const ScatterJob& job) {
  return can_accumulate(job) && hashed_entries(job) <= Table::room(job);
}

void emit_hash_table(const ScatterJob& job) {
  const ops::ScatterProblem& p = job.problem;
  const Table table(job, hashed_entries(job), true);
  for_each_tile(job, {p.data.element_count(), p.size()}, [&](const ScatterTile& tile) {
    // A thread waits for each of its probes, so it has as few updates as fill the device.
    const std::int64_t group_updates =
        round_up(ceil_div(volume(tile.box), job.builder.tuning.common.resident_groups), 256);
    for (const std::string& quantity : quantities_for(job)) {
      DispatchBuilder dispatch = tile.dispatch("scatter/table");
      if (quantity != "exponents") check_indices_in(tile, dispatch);
      table.accumulate(dispatch, quantity, hashed_entries(job))
          .define("skips", false)
          .param("group_updates", group_updates)
          .launch(ceil_div(volume(tile.box), group_updates));
    }
    table.finalize(tile.carry, {},
                   [&](DispatchBuilder& dispatch) { tile.bind_updates(dispatch, 1); });
  });
}

}  // namespace upsweep::plan
