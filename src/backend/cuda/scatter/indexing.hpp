#pragma once

#include "backend/cuda/common/builder.hpp"
#include "backend/cuda/common/params.hpp"

namespace upsweep::cuda {

/// What a scatter's positions and destinations count.
enum class Unit : std::uint8_t {
  element,
  row,  ///< The last axis, where one index holds for all of it.
};

/// What all routes of one scatter share.
struct ScatterCall {
  const ops::ScatterProblem& problem;
  const ScatterTuning& tuning;
  Word status;         ///< A cleared `ScatterStatus`.
  bool excludes_data;  ///< These two are as in `CallContext`.
  bool has_factor;

  bool has_data() const { return ops::reads_data(problem.aggregation); }
  /// The type of `Factor`, whose argument is `Base::coefficient_number`.
  std::string_view factor() const { return has_factor ? "Factor<true>" : "Factor<false>"; }
};

/// A scatter as one route sees it: the `Indexing` of indexing.cuh, and what follows from it.
class Scatter : public ScatterCall {
 public:
  Scatter(const ScatterCall& call, Unit unit, const Condition& when = {},
          Word unit_indices = ops::Role::indices);

  /// The same scatter, for another route.
  Scatter as(Unit unit, const Condition& when, Word unit_indices = ops::Role::indices) const {
    return {*this, unit, when, unit_indices};
  }

  /// The type of the elements. Those that are only moved go as integers, which keeps their bits.
  std::string element() const;

  bool is_conditional() const { return condition.exists(); }
  /// Whether each slab's destinations follow those of the slab before it, with none left out.
  bool has_whole_slabs() const {
    return problem.outer() == extent_product(problem.data, 0, problem.axis);
  }
  /// Whether the updates have the data's extents on all axes but the scatter's.
  bool has_whole_rows_and_slabs() const {
    return destinations == problem.outer() * problem.data[problem.axis] * problem.inner();
  }
  /// Whether each index could stand for a whole row of the data. ScatterND's always does.
  bool may_have_rows() const {
    return problem.axis + 2 == problem.data.rank() &&
           problem.inner() == problem.data[problem.axis + 1];
  }
  /// Whether their strides show that it does.
  bool has_row_indices() const {
    return may_have_rows() && (problem.tuples || !problem.index_broadcast.dense());
  }
  /// Scratch that is cleared only if this route runs.
  Word cleared_scratch(Builder& builder, std::int64_t bytes) const;

  /// A strided kernel of `header` whose last template parameter and first argument is the indexing.
  void launch(Builder& builder, std::string_view header, std::string_view name,
              std::string_view parameters, const Arguments& more = {}) const;
  void check_indices(Builder& builder) const;
  void report_indices(Builder& builder) const;
  /// For a kernel that changes the output as it reads the indices: `add(check)` launches it, with a
  /// `Check`. In place, a bad index must be found before that. It is `alone` if it has one block,
  /// and is all that the scatter launches.
  template <class Add>
  void write_with(Builder& builder, const Add& add, bool alone = false) const {
    const Check check = alone                        ? Check::alone
                        : builder.placement.in_place ? Check::earlier
                                                     : Check::meanwhile;
    if (check == Check::earlier) check_indices(builder);
    add(static_cast<std::int64_t>(check));
    if (check == Check::meanwhile) report_indices(builder);
    if (alone) builder.drop_cleared_scratch();
  }
  Word exponent_range() const;
  /// Gives the output the data's values, unless it is the data. Without data, it gets the identity.
  void copy_data(Builder& builder) const;
  /// Returns the condition that some row of indices holds different values. If none does,
  /// `firsts` gets each row's.
  Condition find_mixed_rows(Builder& builder, Word firsts) const;

  const Condition condition;
  /// The elements in a unit.
  const std::int64_t width;
  /// The units of updates, and of data.
  std::int64_t count;
  std::int64_t destinations;
  /// The type of positions and destinations.
  DType offset;
  std::string indexing;
  Arguments arguments;

 private:
  /// The same scatter with one position for each index, or tuple of them.
  Scatter by_index() const { return as(problem.tuples ? Unit::row : Unit::element, condition); }
};

}  // namespace upsweep::cuda
