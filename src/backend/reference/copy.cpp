#include <vector>

#include "backend/reference/reference.hpp"
#include "backend/reference/walk.hpp"
#include "core/types.hpp"

namespace upsweep::reference {

void run_family(const ops::CopyProblem& p, const ops::HostOperands& operands) {
  std::vector<std::int64_t> sources(p.extents.element_count());
  walk_strided(p.extents, p.from, [&](std::int64_t flat, std::int64_t at) { sources[flat] = at; });
  visit_dtype(p.type, [&]<class T>(T) {
    const auto copy_as = [&]<class Out>(Out) {
      walk_strided(p.extents, p.to, [&](std::int64_t flat, std::int64_t at) {
        operands.as<Out>(ops::Role::output)[at] =
            converted<Out>(operands.as<T>(ops::Role::input)[sources[flat]]);
      });
    };
    if (p.type == p.output_type) return copy_as(T{});
    if constexpr (std::is_integral_v<T>)
      p.output_type == DType::int32 ? copy_as(std::int32_t{}) : copy_as(std::int64_t{});
  });
}

}  // namespace upsweep::reference
