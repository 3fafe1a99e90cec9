#include "ops/problem.hpp"

#include "core/fail.hpp"
#include "core/lru_cache.hpp"
#include "core/strides.hpp"
#include "ops/operators.hpp"

namespace upsweep::ops {
namespace {

/// States are [outer, `states`, inner].
ByRole<OperandSize> scan_sizes(const ScanProblem& p, std::int64_t states) {
  ByRole<OperandSize> sizes;
  sizes[Role::input] = {p.type, p.size()};
  sizes[Role::output] = {p.output_type, p.size()};
  if (p.rule == Rule::affine) {
    sizes[Role::coefficient] = {
        p.type, p.constant_coefficient ? p.coefficient_broadcast.stored(p.sequences()) : p.size()};
  }
  if (p.has_state) {
    sizes[Role::initial_state] = {p.type, p.state_broadcast.stored(p.sequences() * states)};
    sizes[Role::final_state] = {p.output_type, p.sequences() * states};
  }
  return sizes;
}

}  // namespace

std::string_view name_of(Role role) {
  constexpr std::array<const char*, role_count> names = {
      "input",   "initial_state", "coefficient", "indices",
      "updates", "output",        "final_state", "positions"};
  return names[static_cast<std::size_t>(role)];
}

ScanProblem SegmentProblem::scan_of(std::int64_t count, std::int64_t length) const {
  ScanProblem scan = whole;
  scan.outer = count;
  scan.length = length;
  scan.in_order = length <= in_order_limit;
  scan.coefficient_broadcast = scan.state_broadcast = {};
  return scan;
}

ReduceProblem SegmentProblem::reduction_of(std::int64_t count, std::int64_t length) const {
  ReduceProblem reduction{.rule = whole.rule,
                          .type = whole.type,
                          .output_type = whole.output_type,
                          .serial = whole.serial,
                          .in_order = length <= in_order_limit,
                          .sequences = count * whole.inner,
                          .length = length};
  if (length <= 1) {
    reduction.extents = {reduction.sequences, length};
    return reduction;
  }
  ShapeBuilder extents;
  for (const std::int64_t extent : {count, length, whole.inner}) {
    if (extent != 1) extents.push(extent);
  }
  reduction.extents = extents.shape();
  reduction.first_reduced = count == 1;
  return reduction;
}

CopyProblem CopyProblem::of(DType type, DType output_type, const Shape& shape, const Strides& from,
                            const Strides& to) {
  CopyProblem copy{type, output_type, {shape.element_count()}, {1}, {1}};
  if (shape.element_count() <= 1) return copy;
  copy.from = copy.to = {};
  ShapeBuilder extents;
  for (const std::size_t axis : axes_by_stride(to)) {
    const std::int64_t extent = shape[axis];
    if (extent == 1) continue;
    if (extents.rank() > 0 && copy.from.back() == extent * from[axis] &&
        copy.to.back() == extent * to[axis]) {
      extents.back() *= extent;
      copy.from.back() = from[axis];
      copy.to.back() = to[axis];
    } else {
      extents.push(extent);
      copy.from.push_back(from[axis]);
      copy.to.push_back(to[axis]);
    }
  }
  copy.extents = extents.shape();
  return copy;
}

Rule rule_of(const Problem& problem) {
  return std::visit(
      []<class Family>(const Family& p) {
        if constexpr (std::is_same_v<Family, CopyProblem>) {
          return Rule::last;
        } else if constexpr (std::is_same_v<Family, SegmentProblem>) {
          return p.whole.rule;
        } else {
          return p.rule;
        }
      },
      problem);
}

bool writes_positions(const Problem& problem) {
  if (const auto* p = std::get_if<ScanProblem>(&problem)) return p->with_positions;
  if (const auto* p = std::get_if<SegmentProblem>(&problem))
    return p->whole.with_positions || p->aggregation == Aggregation::extremum;
  const auto* p = std::get_if<ScatterProblem>(&problem);
  return p != nullptr && is_extremum(p->aggregation);
}

std::size_t hash_of(const Problem& problem) {
  // Problems that differ in anything else are few, and `==` tells them apart.
  const auto of = [&](const auto& p, const auto&... sizes) {
    return RangeHash{}(std::array{static_cast<std::int64_t>(rule_of(problem)),
                                  static_cast<std::int64_t>(p.type), sizes...});
  };
  if (const auto* p = std::get_if<ScanProblem>(&problem))
    return of(*p, p->outer, p->length, p->inner);
  if (const auto* p = std::get_if<ReduceProblem>(&problem)) return of(*p, p->sequences, p->length);
  if (const auto* p = std::get_if<SegmentProblem>(&problem))
    return of(p->whole, p->whole.size(), p->segments);
  if (const auto* p = std::get_if<CopyProblem>(&problem))
    return of(*p, p->extents.element_count(), p->from[0]);
  const auto& p = std::get<ScatterProblem>(problem);
  return of(p, p.data.element_count(), p.size(), p.length());
}

ByRole<OperandSize> operand_sizes(const Problem& problem) {
  if (const auto* scan = std::get_if<ScanProblem>(&problem)) return scan_sizes(*scan, 1);
  ByRole<OperandSize> sizes;
  if (const auto* reduce = std::get_if<ReduceProblem>(&problem)) {
    sizes[Role::input] = {reduce->type, reduce->size()};
    sizes[Role::output] = {reduce->output_type, reduce->sequences};
  } else if (const auto* ragged = std::get_if<SegmentProblem>(&problem)) {
    sizes = scan_sizes(ragged->whole, ragged->segments);
    sizes[Role::indices] = {ragged->offset_type, ragged->segments + (ragged->by_lengths ? 0 : 1)};
    if (ragged->reduces) sizes[Role::output].elements = ragged->sequences();
  } else if (const auto* copy = std::get_if<CopyProblem>(&problem)) {
    sizes[Role::input] = {copy->type, extent_in_memory(copy->extents, copy->from)};
    sizes[Role::output] = {copy->output_type, extent_in_memory(copy->extents, copy->to)};
  } else {
    const auto& scatter = std::get<ScatterProblem>(problem);
    sizes[Role::input] = sizes[Role::output] = {scatter.type, scatter.data.element_count()};
    sizes[Role::indices] = {scatter.index_type,
                            scatter.index_broadcast.stored(scatter.index_shape.element_count())};
    sizes[Role::updates] = {scatter.type, scatter.update_broadcast.stored(scatter.size())};
    if (has_result_for_each_update(scatter.aggregation))
      sizes[Role::output].elements = scatter.size();
  }
  return sizes;
}

void fail_rule(Rule rule) {
  fail(ErrorCode::internal, "this kernel does not implement the rule {}", name_of(rule));
}

Error index_error(OperatorId id, const Shape& index_shape, std::int64_t position,
                  std::int64_t value, std::int64_t extent, bool allows_negative,
                  bool allows_margins) {
  const Operator& op = get_operator(id);
  const std::string where = position_text(index_shape, position);
  if (op.form != Form::scatter_elements && op.form != Form::scatter_nd) {
    return {ErrorCode::index_out_of_range,
            fmt::format("{}: offsets{} is {}, but offsets must {} the axis's length, {}", op.name,
                        where, value,
                        allows_margins ? "never fall, and lie between 0 and"
                                       : "start at 0, never fall, and end at",
                        extent)};
  }
  return {ErrorCode::index_out_of_range,
          fmt::format("{}: indices{} is {}, but an axis of extent {} allows {}", op.name, where,
                      value, extent,
                      extent == 0
                          ? "no index"
                          : fmt::format("{} to {}", allows_negative ? -extent : 0, extent - 1))};
}

void fail_index(const Problem& problem, std::int64_t position, std::int64_t value) {
  if (const auto* p = std::get_if<SegmentProblem>(&problem))
    throw index_error(p->op, {p->segments + 1}, position, value, p->whole.length);
  const auto& p = std::get<ScatterProblem>(problem);
  const Shape& tuple = p.tuple_extents;
  const std::int64_t extent =
      p.tuples ? tuple[static_cast<std::size_t>(position) % tuple.rank()] : p.data[p.axis];
  throw index_error(p.op, p.index_shape, position, value, extent);
}

}  // namespace upsweep::ops
