#include "backend/cuda/scatter/indexing.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <limits>

#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"

namespace upsweep::cuda {
namespace {

using ops::Role;

constexpr std::string_view indexing_header = "scatter/indexing.cuh";

/// An array of `size`, which starts with `shape`.
Arguments padded(const Shape& shape, std::size_t size) {
  Arguments array;
  array.words.assign(shape.begin(), shape.end());
  array.words.resize(size);
  return array;
}

/// As `DataTerm` in indexing.cuh. PyTorch's sums start from +0.
Arguments data_term(const ScatterCall& call) {
  if (!call.excludes_data) return {0, 0};
  const ops::RuleTraits& traits = ops::traits_of(call.problem.rule);
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const float extreme = traits.seeks_least() ? infinity : -infinity;
  const float one_or_zero = traits.combine == ops::Combine::multiply ? 1 : 0;
  return {1, std::bit_cast<std::uint32_t>(traits.is_extremum() ? extreme : one_or_zero)};
}

}  // namespace

Scatter::Scatter(const ScatterCall& call, Unit unit, const Condition& when, Word unit_indices)
    : ScatterCall(call), condition(when), width(unit == Unit::row ? problem.inner() : 1) {
  const ops::ScatterProblem& of = problem;
  const std::size_t rank = of.updates.rank() - (unit == Unit::row ? 1 : 0);
  count = extent_product(of.updates, 0, rank);
  destinations = extent_product(of.data, 0, rank);

  std::int64_t largest = std::max({count, destinations, of.size(), of.data[of.axis]});
  for (const std::int64_t extent : of.tuple_extents) largest = std::max(largest, extent);
  offset = largest < tuning.wide_offsets ? DType::uint32 : DType::uint64;

  const std::size_t tuple_size = of.tuple_extents.rank();
  indexing = fmt::format(
      "Indexing<{}, {}, {}, {}, {}, {}>", element_name(of.index_type), element_name(offset), rank,
      of.axis, of.tuples ? static_cast<int>(tuple_size) : no_tuples, !of.update_broadcast.dense());

  Arguments layout{count, of.data[of.axis], width, of.update_broadcast, padded(of.updates, rank)};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    layout.add(extent_product(of.data, axis + 1, rank));
  }
  layout.add(padded(of.tuple_extents, std::max<std::size_t>(tuple_size, 1)));
  const Arguments index_shape{static_cast<std::int64_t>(of.op),
                              static_cast<std::int64_t>(of.index_shape.rank()),
                              padded(of.index_shape, max_rank)};
  arguments = {Role::indices,    unit_indices,    status, Base::reports, Base::call,
               when.arguments(), data_term(call), layout, index_shape};
}

std::string Scatter::element() const {
  return problem.rule == ops::Rule::last ? word_name(bytes_of(problem.type))
                                         : element_name(problem.type);
}

Word Scatter::cleared_scratch(Builder& builder, std::int64_t bytes) const {
  if (!is_conditional()) return builder.cleared_scratch(bytes);
  const Word scratch = builder.scratch(bytes);
  builder.clear(scratch, bytes, condition);
  return scratch;
}

void Scatter::launch(Builder& builder, std::string_view header, std::string_view name,
                     std::string_view parameters, const Arguments& more) const {
  builder.launch_strided({header, fmt::format("{}<{}{}{}>", name, parameters,
                                              parameters.empty() ? "" : ", ", indexing)},
                         count, scatter_items, {arguments, more});
}

void Scatter::check_indices(Builder& builder) const {
  by_index().launch(builder, indexing_header, "check_indices", "");
}

void Scatter::report_indices(Builder& builder) const {
  builder.launch({indexing_header, fmt::format("report_indices<{}>", indexing)}, 1, 1, arguments);
}

void Scatter::copy_data(Builder& builder) const {
  if (builder.placement.in_place) return;
  builder.copy(Role::input, Role::output, problem.data.element_count() * bytes_of(problem.type),
               condition);
}

Word Scatter::exponent_range() const { return status + offsetof(ScatterStatus, exponent_range); }

Condition Scatter::find_mixed_rows(Builder& builder, Word firsts) const {
  const std::int64_t row = problem.inner();
  const std::int64_t vector =
      vector_size(bytes_of(problem.index_type), builder.placement.index_alignment, row);
  const std::string name =
      fmt::format("find_mixed_rows<{}, {}, {}>", element_name(problem.index_type),
                  element_name(offset), vector);
  builder.launch_strided({indexing_header, name}, problem.size() / vector, scatter_items,
                         {Role::indices, problem.size(), row, firsts, status});
  return {status + offsetof(ScatterStatus, mixed_rows)};
}

}  // namespace upsweep::cuda
