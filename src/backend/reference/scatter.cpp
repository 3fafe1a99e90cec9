#include <algorithm>
#include <optional>
#include <vector>

#include "backend/reference/reference.hpp"
#include "backend/reference/scaled_sum.hpp"
#include "backend/reference/totals.hpp"
#include "backend/reference/walk.hpp"
#include "core/platform/int128.hpp"

namespace upsweep::reference {
namespace {

using ops::Role;

/// The mean of a destination's own value and its updates, whose sums are of type `Sum`. Integers
/// round toward negative infinity, as ONNX defines.
template <class W, class Sum>
class MeanTotal {
 public:
  MeanTotal(W start, bool serial) : serial_(serial) { fold(ops::Rule::mean, start); }

  void fold(ops::Rule /*rule*/, W term) {
    sum_ += term;
    if constexpr (std::is_floating_point_v<W>) scaled_ += scaled_term(term);
    ++count_;
  }

  Sum value() const {
    if constexpr (std::is_floating_point_v<W>) {
      const auto count = static_cast<Sum>(count_);
      return serial_ || std::isfinite(sum_) ? sum_ / count : mean_of_scaled(scaled_, count);
    } else {
      return floor_div(sum_, count_);
    }
  }

 private:
  bool serial_;
  Sum sum_ = -Sum{0};
  Sum scaled_ = 0;
  std::int64_t count_ = 0;
};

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

template <class T, class W = Widened<T>>
void scatter_mean(const ops::ScatterProblem& p, const ops::HostOperands& operands) {
  const auto with_sums = [&]<class Sum>(Sum) {
    scatter<T>(p, operands, [&](W start) { return MeanTotal<W, Sum>(start, p.serial); });
  };
  if constexpr (Floating<T>) {
    p.in_order ? with_sums(W{}) : with_sums(0.0L);
  } else {
    with_sums(Int128{});
  }
}

}  // namespace

void run_family(const ops::ScatterProblem& problem, const ops::HostOperands& operands) {
  visit_dtype(problem.type, [&]<class T>(T) {
    if (problem.rule == ops::Rule::mean) return scatter_mean<T>(problem, operands);
    with_totals<Widened<T>>(problem, [&](auto make) { scatter<T>(problem, operands, make); });
  });
}

}  // namespace upsweep::reference
