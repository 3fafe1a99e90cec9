#pragma once

// The segments of operands in host memory, each as a dense problem of its own.

#include "core/types.hpp"
#include "ops/problem.hpp"

namespace upsweep::backend {

/// Segments are numbered through all slabs, and so are the rows that they start at.
class HostSegments {
 public:
  /// Throws if an offset is bad.
  HostSegments(const ops::SegmentProblem& problem, const ops::HostOperands& operands);

  std::int64_t count() const { return p_.whole.outer * p_.segments; }

  struct Segment {
    std::int64_t number;
    std::int64_t slab;
    std::int64_t start;  ///< Along the axis.
    std::int64_t length;
    std::int64_t row;
  };

  Segment at(std::int64_t number) const {
    const std::int64_t slab = number < p_.segments ? 0 : number / p_.segments;
    const std::int64_t start = offset(number - slab * p_.segments);
    return {number, slab, start, offset(number - slab * p_.segments + 1) - start,
            slab * p_.whole.length + start};
  }

  /// Of the segments from `first` to before `last`, takes those that start within `rows` of it.
  /// Writes where each ends, in rows from there and at most 2^30, and returns their count.
  std::int64_t list_ends(const Segment& first, std::int64_t last, std::int64_t rows,
                         std::int32_t* ends) const;

  ops::Problem problem_of(const Segment& segment) const;
  ops::Broadcast broadcast_of(ops::Role role) const {
    if (role == ops::Role::initial_state) return p_.whole.state_broadcast;
    return role == ops::Role::coefficient ? p_.whole.coefficient_broadcast : ops::Broadcast{};
  }
  /// Where a segment's part of an operand starts, in elements of the whole operand.
  std::int64_t start_in(ops::Role role, const Segment& segment) const {
    using ops::Role;
    const bool has_one_row = role == Role::initial_state || role == Role::final_state ||
                             (role == Role::output && p_.reduces);
    if (has_one_row) return segment.number * p_.whole.inner;
    const bool is_constant = role == Role::coefficient && p_.whole.constant_coefficient;
    return (is_constant ? segment.slab : segment.row) * p_.whole.inner;
  }
  std::byte* address(ops::Role role, const Segment& segment) const {
    const DType type = role < ops::Role::output ? p_.whole.type : p_.whole.output_type;
    return operands_.as<std::byte>(role) +
           broadcast_of(role).position(start_in(role, segment)) * bytes_of(type);
  }
  const ops::HostOperands& operands() const { return operands_; }
  ops::HostOperands operands_of(const Segment& segment) const;
  /// Makes the positions in a segment's output count from the start of the whole axis. They were
  /// found with so many rows of `padding` before the segment.
  void shift_positions(const Segment& segment, std::int64_t padding = 0) const;

 private:
  std::int64_t offset(std::int64_t at) const {
    return p_.offset_type == DType::int32 ? operands_.as<std::int32_t>(ops::Role::indices)[at]
                                          : operands_.as<std::int64_t>(ops::Role::indices)[at];
  }

  const ops::SegmentProblem& p_;
  const ops::HostOperands& operands_;
};

}  // namespace upsweep::backend
