// The dispatches that read a scatter's indices before any update does.

#include <algorithm>

#include "core/types.hpp"
#include "plan/scatter_routes.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;

Step index_step(const ScatterJob& job, std::string_view kernel) {
  const ops::ScatterProblem& p = job.problem;
  std::vector<Row> extents;
  for (const std::int64_t extent : p.tuples ? p.tuple_extents : Shape{p.data[p.axis]}) {
    extents.push_back({extent, extent >> 32});
  }
  Step step = job.builder.step(kernel);
  step.define("wide_indices", p.index_type == DType::int64)
      .table("extents", extents, job.numbers_rows() ? Shape::max_rank : 1)
      .param("tuple_size", std::ssize(extents));
  return step;
}

}  // namespace

Buffer gate_buffer(Builder& builder) { return builder.scratch("gates", 16 * most_gates); }

Buffer report_buffer(Builder& builder, std::int64_t reports) {
  return builder.scratch("reports", 8 * reports);
}

void lend_to_survey(const ScatterJob& job, Step& step) {
  if (!job.survey.by_route) return;
  step.define("surveys", true)
      .array("reports", report_buffer(job.builder, 1), "atomic<u32>", Access::write);
}

void emit_survey(const ScatterJob& job) {
  const std::vector<Row>& gates = job.survey.gates;
  Builder& builder = job.builder;
  const ops::ScatterProblem& p = job.problem;
  const std::int64_t total = builder.size(Role::indices).elements;
  const std::int64_t chunk = builder.chunk_elements(Role::indices);
  const std::int64_t pack = 16 / bytes_of(p.index_type);
  for (std::int64_t first = 0; first < total; first += chunk) {
    const Place indices = builder.at(Role::indices, first);
    const std::int64_t count = std::min(chunk, total - first);
    const std::int64_t groups =
        std::min(ceil_div(count, pack * 4 * 256), builder.tuning.resident_groups);
    const std::int64_t report_count = job.survey.by_route ? 1 : groups;
    const Buffer reports = report_buffer(builder, report_count);
    index_step(job, "scatter/survey")
        .define("pack", pack)
        .define("tuples", job.numbers_rows())
        .define("compares", !gates.empty())
        .tensor("indices", indices, pack, Access::read)
        .array("reports", reports, "vec2u", Access::write)
        .param("count", count)
        .param("phase",
               job.numbers_rows() ? first % static_cast<std::int64_t>(p.tuple_extents.rank()) : 0)
        .param("row_size", p.updates[p.updates.rank() - 1])
        .launch(job.survey.by_route ? 0 : groups);

    Step verdict = builder.step("scatter/verdict");
    verdict.define("wide_indices", p.index_type == DType::int64)
        .define("routes", !gates.empty())
        .tensor("indices", indices, 1, Access::read)
        .array("reports", reports, "vec2u", Access::read)
        .array("status", {Buffer::Kind::status}, "vec4u", Access::write)
        .param("report_count", report_count)
        .param("chunk", first / chunk);
    if (!gates.empty()) {
      verdict.array("gates", gate_buffer(builder), "vec4u", Access::write)
          .table("grids", gates, most_gates)
          .param("gate_count", std::ssize(gates));
    }
    verdict.launch(1);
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
