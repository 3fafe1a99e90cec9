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
  const ops::RuleTraits& traits = ops::traits_of(call.problem.rule);
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const float extreme = traits.seeks_least() ? infinity : -infinity;
  const float one_or_zero = traits.combine == ops::Combine::multiply ? 1 : 0;
  return {std::int64_t{call.excludes_data},
          std::bit_cast<std::uint32_t>(traits.is_extremum() ? extreme : one_or_zero)};
}

int flags_of(const ScatterCall& call) {
  const ops::ScatterProblem& p = call.problem;
  return (p.update_broadcast.dense() ? 0 : scatter_broadcast_updates) +
         (p.index_broadcast.dense() ? 0 : scatter_broadcast_indices) +
         (call.has_factor ? scatter_has_factor : 0) + (call.has_data() ? 0 : scatter_has_no_data);
}

}  // namespace

Scatter::Scatter(const ScatterCall& call, Unit unit, const Condition& when, Word unit_indices)
    : ScatterCall(call), condition(when), width(unit == Unit::row ? problem.inner() : 1) {
  const std::size_t rank = problem.updates.rank() - (unit == Unit::row ? 1 : 0);
  count = extent_product(problem.updates, 0, rank);
  destinations = extent_product(problem.data, 0, rank);

  std::int64_t largest =
      std::max({count, destinations, problem.size(), problem.data[problem.axis]});
  for (const std::int64_t extent : problem.tuple_extents) largest = std::max(largest, extent);
  offset = largest < tuning.wide_offsets ? DType::uint32 : DType::uint64;

  const std::size_t tuple_size = problem.tuple_extents.rank();
  indexing = fmt::format("Indexing<{}, {}, {}, {}, {}, {}>", element_name(problem.index_type),
                         element_name(offset), rank, problem.axis,
                         problem.tuples ? static_cast<int>(tuple_size) : no_tuples, flags_of(call));

  Arguments layout{count,
                   problem.data[problem.axis],
                   width,
                   problem.update_broadcast,
                   problem.index_broadcast,
                   padded(problem.updates, rank)};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    layout.add(extent_product(problem.data, axis + 1, rank));
  }
  layout.add(padded(problem.tuple_extents, std::max<std::size_t>(tuple_size, 1)));
  const Arguments index_shape{static_cast<std::int64_t>(problem.op),
                              static_cast<std::int64_t>(problem.index_shape.rank()),
                              padded(problem.index_shape, max_rank)};
  arguments = {Role::indices, unit_indices,     status,          Base::reports,
               Base::call,    when.arguments(), data_term(call), Base::coefficient_number,
               layout,        index_shape};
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
  const std::int64_t size = problem.data.element_count();
  if (!has_data()) {
    builder.launch_strided(
        {indexing_header, fmt::format("fill_with_identity<{}, {}>", element(), indexing)}, size,
        scatter_items, {arguments, Role::output, size});
  } else if (!builder.placement.in_place) {
    builder.copy(Role::input, Role::output, size * bytes_of(problem.type), condition);
  }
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
