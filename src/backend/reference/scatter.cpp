#include <algorithm>
#include <optional>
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
  std::vector<std::optional<W>> totals(p.data.element_count());
  walk(p, operands[Role::indices], [&](std::int64_t from, std::int64_t to) {
    totals[to] = combine(p.rule, totals[to].value_or(W(data[to])), W(updates[from]));
  });
  // An element that no update touches is copied, since converting it could change a NaN's bits.
  std::transform(totals.begin(), totals.end(), data, operands.as<T>(Role::output),
                 [](std::optional<W> total, T element) { return total ? T(*total) : element; });
}

}  // namespace

void run(const ops::ScatterProblem& problem, const ops::HostOperands& operands) {
  visit_dtype(problem.type, [&]<class T>(T) { scatter<T>(problem, operands); });
}

}  // namespace upsweep::reference
