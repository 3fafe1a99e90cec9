#include <algorithm>
#include <optional>
#include <vector>

#include "backend/reference/reference.hpp"
#include "backend/reference/totals.hpp"
#include "backend/reference/walk.hpp"

namespace upsweep::reference {
namespace {

using ops::Role;

template <class T, class MakeTotal>
void scatter(const ops::ScatterProblem& p, const ops::HostOperands& operands, MakeTotal make) {
  using W = Widened<T>;
  const T* data = operands.as<T>(Role::input);
  const T* updates = operands.as<T>(Role::updates);

  // Working on a copy keeps 16-bit floats unrounded, and the output untouched by a bad index.
  std::vector<std::optional<decltype(make(W{}))>> totals(p.data.element_count());
  walk(p, operands[Role::indices], [&](std::int64_t from, std::int64_t to) {
    auto& total = totals[to];
    if (!total) total = make(W(data[to]));
    total->fold(p.rule, W(updates[from]));
  });
  // An element that no update touches is copied, since converting it could change a NaN's bits.
  std::transform(
      totals.begin(), totals.end(), data, operands.as<T>(Role::output),
      [](const auto& total, T element) { return total ? T(W(total->value())) : element; });
}

}  // namespace

void run_family(const ops::ScatterProblem& problem, const ops::HostOperands& operands) {
  visit_dtype(problem.type, [&]<class T>(T) {
    with_totals<Widened<T>>(problem, [&](auto make) { scatter<T>(problem, operands, make); });
  });
}

}  // namespace upsweep::reference
