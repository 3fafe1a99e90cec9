#include "backend/reference/reference.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "backend/reference/host_schedule.hpp"
#include "core/types.hpp"

namespace upsweep::reference {
namespace {

using ops::Role;

/// Extends each integer to 64 bits, and keeps as many as `type` has. A bool becomes 0 or 1.
std::vector<std::byte> widened(DType from, const void* elements, std::int64_t count, DType type) {
  static_assert(std::endian::native == std::endian::little);
  const std::size_t size = size_of(type);
  std::vector<std::byte> bytes(count * size);
  visit_dtype(from, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      for (std::int64_t i = 0; i < count; ++i) {
        const T element = static_cast<const T*>(elements)[i];
        const auto value =
            static_cast<std::int64_t>(from == DType::boolean ? element != 0 : +element);
        std::memcpy(&bytes[i * size], &value, size);
      }
    }
  });
  return bytes;
}

/// Integers with a wider output give what they would if they were converted to that type first.
template <class Problem>
void run_widened(Problem p, ops::HostOperands operands) {
  const DType type =
      is_float(p.type) || ops::traits_of(p.rule).gives_positions() ? p.type : p.output_type;
  if (type == p.type && type != DType::boolean) return run_family(p, operands);
  std::vector<std::byte> input = widened(p.type, operands[Role::input], p.size(), type);
  operands[Role::input] = input.data();
  p.type = type;
  run_family(p, operands);
}

}  // namespace

void run(const ops::Problem& problem, const ops::HostOperands& operands) {
  std::visit(
      [&]<class Problem>(const Problem& p) {
        if constexpr (std::is_same_v<Problem, ops::ScanProblem> ||
                      std::is_same_v<Problem, ops::ReduceProblem>) {
          run_widened(p, operands);
        } else {
          run_family(p, operands);
        }
      },
      problem);
}

void run_call(const ops::Lowered& call, const ops::HostOperands& operands) {
  const HostSchedule schedule(call, operands);
  for (const ops::Step& step : schedule.steps) run(step.problem, schedule.operands_of(step));
}

}  // namespace upsweep::reference
