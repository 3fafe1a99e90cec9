#include "ops/problem.hpp"

#include "core/fail.hpp"

namespace upsweep::ops {

std::string_view name_of(Rule rule) {
  constexpr std::array names = {"sum", "product",    "affine",  "last",
                                "min", "max",        "mean",    "l1",
                                "l2",  "sum_square", "log_sum", "log_sum_exp"};
  return names[static_cast<std::size_t>(rule)];
}

std::string_view name_of(Role role) {
  constexpr std::array<const char*, role_count> names = {
      "input", "initial_state", "coefficient", "indices", "updates", "output", "final_state"};
  return names[static_cast<std::size_t>(role)];
}

ByRole<OperandSize> operand_sizes(const Problem& problem) {
  ByRole<OperandSize> sizes;
  if (const auto* scan = std::get_if<ScanProblem>(&problem)) {
    sizes[Role::input] = {scan->type, scan->size()};
    sizes[Role::output] = {scan->output_type, scan->size()};
    if (scan->rule == Rule::affine) sizes[Role::coefficient] = sizes[Role::input];
    if (scan->has_state) {
      sizes[Role::initial_state] = {scan->type, scan->lanes()};
      sizes[Role::final_state] = {scan->output_type, scan->lanes()};
    }
  } else if (const auto* reduce = std::get_if<ReduceProblem>(&problem)) {
    sizes[Role::input] = {reduce->type, reduce->size()};
    sizes[Role::output] = {reduce->output_type, reduce->lanes};
  } else {
    const auto& scatter = std::get<ScatterProblem>(problem);
    sizes[Role::input] = sizes[Role::output] = {scatter.type, scatter.data.element_count()};
    sizes[Role::indices] = {scatter.index_type, scatter.index_shape.element_count()};
    sizes[Role::updates] = {scatter.type, scatter.size()};
  }
  return sizes;
}

void fail_index(const ScatterProblem& problem, std::int64_t position, std::int64_t value) {
  const Shape& tuple = problem.tuple_extents;
  const std::int64_t extent = problem.tuples
                                  ? tuple[static_cast<std::size_t>(position) % tuple.rank()]
                                  : problem.data[problem.axis];
  fail(ErrorCode::index_out_of_range, "{}: indices{} is {}, but an axis of extent {} allows {}",
       problem.tuples ? "ScatterND" : "ScatterElements",
       position_text(problem.index_shape, position), value, extent,
       extent == 0 ? "no index" : fmt::format("{} to {}", -extent, extent - 1));
}

}  // namespace upsweep::ops
