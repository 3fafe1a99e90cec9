// The dispatches that check a scatter's indices, and that list its rows.

#include <algorithm>

#include "backend/webgpu/plan/scatter_routes.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;

Shape indexed_extents(const ops::ScatterProblem& p) {
  return p.tuples ? p.tuple_extents : Shape{p.data[p.axis]};
}

Step index_step(const ScatterJob& job, std::string_view kernel) {
  const ops::ScatterProblem& p = job.problem;
  std::vector<Row> extents;
  for (const std::int64_t extent : indexed_extents(p)) extents.push_back({extent, extent >> 32});
  Step step = job.builder.step(kernel);
  step.define("wide_indices", p.index_type == DType::int64)
      .table("extents", extents, job.numbers_rows() ? Shape::max_rank : 1)
      .param("tuple_size", std::ssize(extents));
  return step;
}

constexpr std::int64_t report_bytes = 8;

std::int64_t index_buffers(const Builder& builder) {
  return ceil_div(builder.size(Role::indices).elements, builder.chunk_elements(Role::indices));
}

/// The reports on one buffer of indices.
struct Reports {
  Buffer buffer;
  std::int64_t first;
  std::int64_t count;
};

Reports emit_reading(const ScatterJob& job, std::int64_t first) {
  Builder& builder = job.builder;
  const ops::ScatterProblem& p = job.problem;
  const std::int64_t count =
      std::min(builder.chunk_elements(Role::indices), builder.size(Role::indices).elements - first);
  const std::int64_t pack = 16 / bytes_of(p.index_type);
  const std::int64_t groups =
      std::min(ceil_div(count, pack * 4 * 256), builder.tuning.resident_groups);
  const Buffer reports = builder.scratch("reports", report_bytes * groups);
  std::int64_t least_extent = UINT32_MAX;
  for (const std::int64_t extent : indexed_extents(p))
    least_extent = std::min(least_extent, extent);

  Step step = index_step(job, "scatter/survey");
  if (job.survey.gated) {
    // A buffer of heads ends where one of indices does, so this dispatch needs only one.
    step.tensor("heads", job.head_at(first / job.row_size()), 1, Access::write)
        .param("row_size", job.row_size())
        .param("column", first % job.row_size());
  }
  step.define("pack", pack)
      .define("tuples", job.numbers_rows())
      .define("lists_rows", job.survey.gated)
      .tensor("indices", builder.at(Role::indices, first), pack, Access::read)
      .array("reports", reports, "vec2u", Access::write)
      .param("count", count)
      .param("least_extent", least_extent)
      .param("phase",
             job.numbers_rows() ? first % static_cast<std::int64_t>(p.tuple_extents.rank()) : 0)
      .launch(groups);
  return {reports, 0, groups};
}

void emit_verdict(const ScatterJob& job, const Place& indices, const Reports& reports,
                  bool routes) {
  Step step = job.builder.step("scatter/verdict");
  if (routes) job.survey.gates.front().bind(step);
  step.define("wide_indices", job.problem.index_type == DType::int64)
      .define("routes", routes)
      .tensor("indices", indices, 1, Access::read)
      .array("reports", reports.buffer, "vec2u", Access::read)
      .array("status", {Buffer::Kind::status}, "vec4u", Access::write)
      .param("first_report", reports.first)
      .param("report_count", reports.count)
      .param("chunk", indices.buffer.chunk)
      .launch(1);
}

}  // namespace

bool can_survey_by_route(const ScatterJob& job) {
  return !job.builder.in_place() && !job.numbers_rows() &&
         report_bytes * index_buffers(job.builder) <= job.builder.target.chunk_bytes();
}

Cleared route_reports(const ScatterJob& job) {
  const std::int64_t bytes = report_bytes * index_buffers(job.builder);
  return {job.builder.scratch("reports", bytes), bytes};
}

void lend_to_survey(const Sites& sites, Step& step) {
  if (!sites.job.survey.by_route) return;
  step.define("surveys", true)
      .array("reports", route_reports(sites.job).scratch, "atomic<u32>", Access::write)
      .param("report", report_bytes / 4 * sites.indices().buffer.chunk);
}

void emit_survey(const ScatterJob& job) {
  const std::int64_t buffers = index_buffers(job.builder);
  for (std::int64_t buffer = 0; buffer < buffers; ++buffer) {
    const std::int64_t first = buffer * job.builder.chunk_elements(Role::indices);
    const Place indices = job.builder.at(Role::indices, first);
    const Reports reports = job.survey.by_route ? Reports{route_reports(job).scratch, buffer, 1}
                                                : emit_reading(job, first);
    emit_verdict(job, indices, reports, job.survey.gated && buffer + 1 == buffers);
  }
  for (std::size_t batch = 1; batch < job.survey.gates.size(); ++batch) {
    Step step = job.builder.step("scatter/more_gates");
    job.survey.gates[batch].bind(step);
    step.array("status", {Buffer::Kind::status}, "vec4u", Access::read).launch(1);
  }
}

void emit_row_numbers(const ScatterJob& job) {
  Builder& builder = job.builder;
  const auto size = static_cast<std::int64_t>(job.problem.tuple_extents.rank());
  const std::int64_t chunk = builder.chunk_elements(Role::indices);
  const std::int64_t numbers_chunk = builder.target.chunk_bytes() / 8;
  for (std::int64_t first = 0, count = 0; first < job.problem.length(); first += count) {
    const Place indices = builder.at(Role::indices, first * size);
    count = std::min(job.problem.length() - first, numbers_chunk - first % numbers_chunk);
    if (size > 0) count = std::min(count, ceil_div(chunk - indices.base, size));
    const std::int64_t last = std::max<std::int64_t>(0, (first + count) * size - 1);
    index_step(job, "scatter/tuples")
        .tensor("indices", indices, 1, Access::read)
        .tensor("following", builder.at(Role::indices, last), 1, Access::read)
        .tensor("row_numbers", job.index_at(first), 1, Access::write)
        .param("count", count)
        .param("chunk_size", chunk)
        .launch_threads(count);
  }
}

}  // namespace upsweep::plan
