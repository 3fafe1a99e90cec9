#include <fmt/format.h>

#include "backend/cuda/common/params.hpp"
#include "backend/cuda/planner.hpp"
#include "backend/cuda/rules/names.hpp"

namespace upsweep::cuda {

Program plan(const ops::CopyProblem& problem, Builder builder) {
  const auto name_of = [&](DType type) {
    return problem.type == problem.output_type ? word_name(bytes_of(type)) : element_name(type);
  };
  const std::int64_t count = problem.extents.element_count();
  Arguments arguments{ops::Role::input, ops::Role::output, count};
  for (const std::int64_t extent : problem.extents) arguments.add(extent);
  for (const std::int64_t stride : problem.from) arguments.add(stride);
  for (const std::int64_t stride : problem.to) arguments.add(stride);
  const std::string name = fmt::format(
      "copy_strided<{}, {}, {}, {}>", name_of(problem.type), name_of(problem.output_type),
      count < builder.tuning.scatter.wide_offsets ? "u32" : "u64", problem.extents.rank());
  builder.launch_strided({"copy/copy.cuh", name}, count, scatter_items, std::move(arguments));
  return std::move(builder).finish("copy", "the operand does not lie as the kernels need it");
}

}  // namespace upsweep::cuda
