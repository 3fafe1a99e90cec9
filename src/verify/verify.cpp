#include "verify/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "backend/common/segments.hpp"
#include "backend/reference/host_schedule.hpp"
#include "backend/reference/reference.hpp"
#include "backend/reference/walk.hpp"
#include "core/types.hpp"
#include "verify/wide.hpp"

namespace upsweep::verify {
namespace {

using ops::Role;

bool promises_equal_bits(const ops::Problem& problem) {
  return std::visit(
      []<class Problem>(const Problem& p) {
        if constexpr (requires { p.in_order; }) {
          const ops::RuleTraits& traits = ops::traits_of(p.rule);
          if (traits.is_approximate()) return false;
          if (p.in_order || !is_float(p.type) || !traits.rounds()) return true;
          return traits.combine == ops::Combine::add &&
                 !std::is_same_v<Problem, ops::ScatterProblem>;
        } else if constexpr (requires { p.whole; }) {
          return promises_equal_bits(p.whole);
        } else {
          return true;
        }
      },
      problem);
}

template <class T>
std::optional<Mismatch> first_difference(Role role, const T* got, const T* expected,
                                         std::int64_t count) {
  for (std::int64_t at = 0; at < count; ++at) {
    const Widened<T> a(got[at]);
    const Widened<T> b(expected[at]);
    bool same = a == b;
    if constexpr (Floating<T>) {
      same = std::isnan(a) ? std::isnan(b) : same && std::signbit(a) == std::signbit(b);
    }
    if (!same) return Mismatch{role, at, fmt::format("{}", +a), fmt::format("{}", +b)};
  }
  return std::nullopt;
}

std::optional<Mismatch> check_bits(const ops::Problem& problem, const ops::HostOperands& got) {
  const auto sizes = ops::operand_sizes(problem);
  ops::ByRole<std::vector<std::uint64_t>> memory;
  ops::HostOperands expected = got;
  for (const Role role : {Role::output, Role::final_state}) {
    memory[role].resize(sizes[role].bytes() / 8 + 1);
    expected[role] = memory[role].data();
  }
  reference::run(problem, expected);
  for (const Role role : {Role::output, Role::final_state}) {
    auto mismatch = visit_dtype(sizes[role].type, [&]<class T>(T) {
      return first_difference(role, got.as<T>(role), expected.as<T>(role), sizes[role].elements);
    });
    if (mismatch) return mismatch;
  }
  return std::nullopt;
}

double rounded(DType type, double value) {
  return visit_dtype(type, [&]<class T>(T) -> double {
    if constexpr (Floating<T>) return Widened<T>(round_to<T>(value));
    return value;
  });
}

}  // namespace

std::optional<Mismatch> check_bounds(const ops::Problem& problem, const ops::HostOperands& got) {
  const DType type = ops::operand_sizes(problem)[Role::output].type;
  std::optional<Mismatch> mismatch;
  run_wide(problem, got, [&](Role role, std::int64_t at, const WideResult& wide) {
    const double value = element_as_double(type, got[role], at);
    if (mismatch || (wide.low <= value && value <= wide.high)) return;
    const double low = rounded(type, wide.low);
    const double high = rounded(type, wide.high);
    if (std::isnan(value) ? wide.or_nan || std::isnan(low) : low <= value && value <= high) return;
    mismatch = Mismatch{role, at, fmt::format("{:.9g}", value),
                        fmt::format("{:.9g} (from {:.9g} to {:.9g})", wide.value, low, high)};
  });
  return mismatch;
}

namespace {

std::optional<Mismatch> check_untouched(const ops::ScatterProblem& p,
                                        const ops::HostOperands& got) {
  std::vector<bool> touched(p.data.element_count());
  reference::walk(p, got[Role::indices],
                  [&](std::int64_t /*from*/, std::int64_t to) { touched[to] = true; });
  const std::size_t size = size_of(p.type);
  const auto bits = [&](Role role, std::int64_t at) {
    std::uint64_t word = 0;
    std::memcpy(&word, got.as<std::byte>(role) + at * size, size);
    return word;
  };
  for (std::int64_t at = 0; at < std::ssize(touched); ++at) {
    if (touched[at] || bits(Role::output, at) == bits(Role::input, at)) continue;
    return Mismatch{Role::output, at, fmt::format("the bits {:#x}", bits(Role::output, at)),
                    fmt::format("{:#x}, since no update touches it", bits(Role::input, at))};
  }
  return std::nullopt;
}

/// Short segments have promised bits where long ones have only bounds.
std::optional<Mismatch> check_each(const ops::SegmentProblem& p, const ops::HostOperands& got) {
  const backend::HostSegments segments(p, got);
  for (std::int64_t number = 0; p.whole.inner > 0 && number < segments.count(); ++number) {
    const auto segment = segments.at(number);
    if (auto mismatch = check(segments.problem_of(segment), segments.operands_of(segment))) {
      mismatch->position += segments.start_in(mismatch->role, segment);
      return mismatch;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Mismatch> check_call(const ops::Lowered& call, const ops::HostOperands& operands) {
  const reference::HostSchedule schedule(call, operands);
  // The temporaries get the inputs as a back end's do, and the outputs by their copies in reverse.
  for (const ops::Step& step : schedule.steps) {
    const auto* given = std::get_if<ops::CopyProblem>(&step.problem);
    if (given == nullptr) continue;
    ops::CopyProblem copy = *given;
    ops::HostOperands own = schedule.operands_of(step);
    if (step.operands[Role::output] < ops::role_count) {
      std::swap(copy.from, copy.to);
      std::swap(own[Role::input], own[Role::output]);
    }
    reference::run(copy, own);
  }
  for (const ops::Step& step : schedule.steps) {
    if (std::holds_alternative<ops::CopyProblem>(step.problem)) continue;
    if (auto mismatch = check(step.problem, schedule.operands_of(step))) {
      if (&step != &schedule.steps[schedule.main]) mismatch->role = Role::positions;
      return mismatch;
    }
  }
  return std::nullopt;
}

std::optional<Mismatch> check(const ops::Problem& problem, const ops::HostOperands& operands) {
  if (const auto* scatter = std::get_if<ops::ScatterProblem>(&problem)) {
    if (auto mismatch = check_untouched(*scatter, operands)) return mismatch;
  }
  if (promises_equal_bits(problem)) return check_bits(problem, operands);
  const auto* ragged = std::get_if<ops::SegmentProblem>(&problem);
  return ragged != nullptr ? check_each(*ragged, operands) : check_bounds(problem, operands);
}

}  // namespace upsweep::verify
