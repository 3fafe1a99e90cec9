#include "ops/problem.hpp"

#include "core/fail.hpp"
#include "core/lru_cache.hpp"

namespace upsweep::ops {

std::string_view name_of(Role role) {
  constexpr std::array<const char*, role_count> names = {
      "input", "initial_state", "coefficient", "indices", "updates", "output", "final_state"};
  return names[static_cast<std::size_t>(role)];
}

std::size_t hash_of(const Problem& problem) {
  // Problems that differ in anything else are few, and `==` tells them apart.
  const auto of = [](const auto& p, const auto&... sizes) {
    return RangeHash{}(
        std::array{static_cast<std::int64_t>(p.rule), static_cast<std::int64_t>(p.type), sizes...});
  };
  if (const auto* p = std::get_if<ScanProblem>(&problem))
    return of(*p, p->outer, p->length, p->inner);
  if (const auto* p = std::get_if<ReduceProblem>(&problem)) return of(*p, p->sequences, p->length);
  const auto& p = std::get<ScatterProblem>(problem);
  return of(p, p.data.element_count(), p.size(), p.length());
}

ByRole<OperandSize> operand_sizes(const Problem& problem) {
  ByRole<OperandSize> sizes;
  if (const auto* scan = std::get_if<ScanProblem>(&problem)) {
    sizes[Role::input] = {scan->type, scan->size()};
    sizes[Role::output] = {scan->output_type, scan->size()};
    if (scan->rule == Rule::affine) sizes[Role::coefficient] = sizes[Role::input];
    if (scan->has_state) {
      sizes[Role::initial_state] = {scan->type, scan->sequences()};
      sizes[Role::final_state] = {scan->output_type, scan->sequences()};
    }
  } else if (const auto* reduce = std::get_if<ReduceProblem>(&problem)) {
    sizes[Role::input] = {reduce->type, reduce->size()};
    sizes[Role::output] = {reduce->output_type, reduce->sequences};
  } else {
    const auto& scatter = std::get<ScatterProblem>(problem);
    sizes[Role::input] = sizes[Role::output] = {scatter.type, scatter.data.element_count()};
    sizes[Role::indices] = {scatter.index_type, scatter.index_shape.element_count()};
    sizes[Role::updates] = {scatter.type, scatter.size()};
  }
  return sizes;
}

void fail_rule(Rule rule) {
  fail(ErrorCode::internal, "this kernel does not implement the rule {}", name_of(rule));
}

Error index_error(bool tuples, const Shape& index_shape, std::int64_t position, std::int64_t value,
                  std::int64_t extent) {
  return {ErrorCode::index_out_of_range,
          fmt::format("{}: indices{} is {}, but an axis of extent {} allows {}",
                      tuples ? "ScatterND" : "ScatterElements",
                      position_text(index_shape, position), value, extent,
                      extent == 0 ? "no index" : fmt::format("{} to {}", -extent, extent - 1))};
}

void fail_index(const ScatterProblem& problem, std::int64_t position, std::int64_t value) {
  const Shape& tuple = problem.tuple_extents;
  const std::int64_t extent = problem.tuples
                                  ? tuple[static_cast<std::size_t>(position) % tuple.rank()]
                                  : problem.data[problem.axis];
  throw index_error(problem.tuples, problem.index_shape, position, value, extent);
}

}  // namespace upsweep::ops
