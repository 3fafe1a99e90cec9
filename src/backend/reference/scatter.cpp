#include <algorithm>
#include <vector>

#include "backend/reference/reference.hpp"
#include "backend/reference/rules.hpp"
#include "backend/reference/walk.hpp"

namespace upsweep::reference {
namespace {

using ops::Role;

template <class T>
void scatter(const ops::ScatterProblem& p, const ops::HostOperands& operands) {
  using W = Widened<T>;
  const T* data = operands.as<T>(Role::input);
  const T* updates = operands.as<T>(Role::updates);

  // Working on a copy keeps 16-bit floats unrounded, and the output untouched by a bad index.
  std::vector<W> result(p.data.element_count());
  std::transform(data, data + result.size(), result.begin(), [](T value) { return W(value); });
  walk(p, operands[Role::indices], [&](std::int64_t from, std::int64_t to) {
    result[to] = combine(p.rule, result[to], W(updates[from]));
  });
  std::ranges::transform(result, operands.as<T>(Role::output), [](W value) { return T(value); });
}

}  // namespace

void run(const ops::ScatterProblem& problem, const ops::HostOperands& operands) {
  visit_dtype(problem.type, [&]<class T>(T) { scatter<T>(problem, operands); });
}

}  // namespace upsweep::reference
