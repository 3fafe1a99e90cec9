#include "backend/webgpu/plan/scatter/index.hpp"

#include <algorithm>

#include "backend/webgpu/plan/scatter/indirect.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;

Shape indexed_extents(const ops::ScatterProblem& p) {
  return p.tuples ? p.tuple_extents : Shape{p.data[p.axis]};
}

DispatchBuilder index_dispatch(const ScatterJob& job, std::string_view kernel) {
  const ops::ScatterProblem& p = job.problem;
  std::vector<Row> extents;
  for (const std::int64_t extent : indexed_extents(p)) extents.push_back({extent, extent >> 32});
  DispatchBuilder dispatch = job.builder.dispatch(kernel);
  dispatch.define("wide_indices", p.index_type == DType::int64)
      .table("extents", extents, job.numbers_rows() ? Shape::max_rank : 1)
      .param("tuple_size", std::ssize(extents));
  return dispatch;
}

constexpr std::int64_t partial_status_bytes = 8;

/// What the workgroups that read one buffer of indices have found.
struct PartialStatuses {
  Buffer buffer;
  std::int64_t count;
};

PartialStatuses emit_partial_statuses(const ScatterJob& job, std::int64_t first) {
  Builder& builder = job.builder;
  const ops::ScatterProblem& p = job.problem;
  const std::int64_t count =
      std::min(builder.chunk_elements(Role::indices), builder.size(Role::indices).elements - first);
  const std::int64_t vector = 16 / bytes_of(p.index_type);
  const std::int64_t groups =
      std::min(ceil_div(count, vector * 4 * 256), builder.tuning.common.resident_groups);
  const Buffer partials = builder.scratch("partial statuses", partial_status_bytes * groups);
  std::int64_t least_extent = UINT32_MAX;
  for (const std::int64_t extent : indexed_extents(p))
    least_extent = std::min(least_extent, extent);

  DispatchBuilder dispatch = index_dispatch(job, "scatter/index_check");
  if (job.picks_route()) {
    // A buffer of heads ends where one of indices does, so this dispatch needs only one.
    dispatch.tensor("heads", job.head_at(first / job.row_size()), 1, BindingAccess::write)
        .param("row_size", job.row_size())
        .param("column", first % job.row_size());
  }
  dispatch.define("vector", vector)
      .define("tuples", job.numbers_rows())
      .define("lists_rows", job.picks_route())
      .tensor("indices", builder.at(Role::indices, first), vector, BindingAccess::read)
      .array("partial_statuses", partials, "vec2u", BindingAccess::write)
      .param("count", count)
      .param("least_extent", least_extent)
      .param("phase",
             job.numbers_rows() ? first % static_cast<std::int64_t>(p.tuple_extents.rank()) : 0)
      .launch(groups);
  return {partials, groups};
}

void emit_status(const ScatterJob& job, const BufferRef& indices, const PartialStatuses& partials,
                 const IndirectBatch* indirect) {
  DispatchBuilder dispatch = job.builder.dispatch("scatter/index_status");
  if (indirect != nullptr) indirect->bind(dispatch);
  dispatch.define("wide_indices", job.problem.index_type == DType::int64)
      .define("routes", indirect != nullptr)
      .tensor("indices", indices, 1, BindingAccess::read)
      .array("partial_statuses", partials.buffer, "vec2u", BindingAccess::read)
      .array("status", {Buffer::Kind::status}, "vec4u", BindingAccess::write)
      .param("count", partials.count)
      .param("chunk", indices.buffer.chunk)
      .launch(1);
}

}  // namespace

bool can_check_in_route(const ScatterJob& job) {
  // Such a check counts positions in one word.
  return !job.builder.in_place() && !job.numbers_rows() &&
         job.builder.size(Role::indices).elements < UINT32_MAX;
}

void check_indices_in(const ScatterTile& tile, DispatchBuilder& dispatch) {
  if (!tile.job.checks_in_route()) return;
  dispatch.define("checks_indices", true)
      .array("status", {Buffer::Kind::status}, "atomic<u32>", BindingAccess::write)
      .param("first_index",
             tile.indices().buffer.chunk * tile.job.builder.chunk_elements(Role::indices));
}

void emit_index_check(const ScatterJob& job, const IndirectBatch* indirect) {
  const std::int64_t count = job.builder.size(Role::indices).elements;
  const std::int64_t chunk = job.builder.chunk_elements(Role::indices);
  for (std::int64_t first = 0; first < count; first += chunk) {
    emit_status(job, job.builder.at(Role::indices, first), emit_partial_statuses(job, first),
                first + chunk >= count ? indirect : nullptr);
  }
}

void emit_row_numbers(const ScatterJob& job) {
  Builder& builder = job.builder;
  const auto size = static_cast<std::int64_t>(job.problem.tuple_extents.rank());
  const std::int64_t chunk = builder.chunk_elements(Role::indices);
  const std::int64_t numbers_chunk = builder.target.chunk_bytes() / 8;
  for (std::int64_t first = 0, count = 0; first < job.problem.length(); first += count) {
    const BufferRef indices = builder.at(Role::indices, first * size);
    count = std::min(job.problem.length() - first, numbers_chunk - first % numbers_chunk);
    if (size > 0) count = std::min(count, ceil_div(chunk - indices.base, size));
    const std::int64_t last = std::max<std::int64_t>(0, (first + count) * size - 1);
    index_dispatch(job, "scatter/index_tuples")
        .tensor("indices", indices, 1, BindingAccess::read)
        .tensor("following", builder.at(Role::indices, last), 1, BindingAccess::read)
        .tensor("row_numbers", job.index_at(first), 1, BindingAccess::write)
        .param("count", count)
        .param("chunk_size", chunk)
        .launch_threads(count);
  }
}

}  // namespace upsweep::plan
