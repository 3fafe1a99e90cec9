// A copy between strides, in tiles over two axes: the one along which the output is densest, and
// the one along which the input is. So a transpose reads and writes whole cache lines.

#include "backend/cpu/copy.hpp"

#include <hwy/base.h>

#include <cstring>

#include "backend/cpu/families.hpp"

namespace upsweep::cpu {
namespace {

struct CopyPlan {
  CopyPlan(const Context& context, const ops::CopyProblem& p) {
    for (std::size_t d = 0; d < p.extents.rank(); ++d)
      others.push_back({p.extents[d], p.from[d], p.to[d]});
    across = others.back();
    others.pop_back();
    bool transposes = false;
    if (!others.empty()) {
      const auto densest = std::ranges::min_element(others, {}, &CopyAxis::from);
      transposes = densest->from < across.from;
      const auto chosen = transposes ? densest : others.end() - 1;
      down = *chosen;
      others.erase(chosen);
    }
    const std::int64_t tile = 4 * context.tuning.tile;
    // A transpose reads a stream for each column, and they may all meet in one set of the L1 cache.
    const std::int64_t most_columns =
        transposes ? std::max<std::int64_t>(16, tile / down.extent) : tile;
    columns = std::clamp<std::int64_t>(across.extent, 1, most_columns);
    rows = std::clamp<std::int64_t>(tile / columns, 1, down.extent);
    // The tiles are one more pair of axes, whose last steps may be short.
    others.push_back({ceil_div(down.extent, rows), rows * down.from, rows * down.to});
    others.push_back(
        {ceil_div(across.extent, columns), columns * across.from, columns * across.to});
    for (const CopyAxis& axis : others) tiles *= axis.extent;
    tiles_a_task = context.per_task(rows * columns * bytes_of(p.output_type));
  }

  std::vector<CopyAxis> others;
  CopyAxis down;
  CopyAxis across;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t tiles = 1;
  std::int64_t tiles_a_task;
};

template <class To, class From>
void copy_tile(std::byte* output, const std::byte* input, CopyAxis down, CopyAxis across) {
  auto* to = reinterpret_cast<To*>(output);
  const auto* from = reinterpret_cast<const From*>(input);
  // A loop of a few steps costs more to start than to run.
  if (across.extent < 8 && across.extent < down.extent) std::swap(down, across);
  const bool has_runs = across.from == 1 && across.to == 1 && across.extent >= 16;
  for (std::int64_t row = 0; row < down.extent; ++row, to += down.to, from += down.from) {
    if (std::is_same_v<To, From> && has_runs) {
      std::memcpy(to, from, across.extent * sizeof(To));
    } else if (across.from == 0 && across.to == 1) {
      std::fill_n(to, across.extent, converted<To>(*from));
    } else {
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < across.extent; ++i)
        to[i * across.to] = converted<To>(from[i * across.from]);
    }
  }
}

template <class To, class From>
void copy_tiles(const CopyPlan& plan, const ops::HostOperands& operands, std::int64_t first,
                std::int64_t last) {
  const std::size_t rank = plan.others.size();
  std::array<std::int64_t, Shape::max_rank + 1> at{};
  std::int64_t from = 0;
  std::int64_t to = 0;
  const auto move = [&](std::size_t d, std::int64_t by) {
    at[d] += by;
    from += by * plan.others[d].from;
    to += by * plan.others[d].to;
  };
  for (std::int64_t d = std::int64_t(rank), left = first; d-- > 0; left /= plan.others[d].extent)
    move(d, left % plan.others[d].extent);

  for (std::int64_t tile = first; tile < last; ++tile) {
    CopyAxis down = plan.down;
    CopyAxis across = plan.across;
    down.extent = std::min(plan.rows, down.extent - at[rank - 2] * plan.rows);
    across.extent = std::min(plan.columns, across.extent - at[rank - 1] * plan.columns);
    copy_tile<To, From>(operands.as<std::byte>(ops::Role::output) + to * sizeof(To),
                        operands.as<std::byte>(ops::Role::input) + from * sizeof(From), down,
                        across);
    for (std::size_t d = rank; d-- > 0;) {
      move(d, 1);
      if (at[d] < plan.others[d].extent) break;
      move(d, -at[d]);
    }
  }
}

auto find_copy(const ops::CopyProblem& p) {
  return visit_dtype(p.type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      using Index = std::conditional_t<sizeof(T) < 4, std::int32_t, std::int64_t>;
      if (p.output_type != p.type) return &copy_tiles<Index, T>;
    }
    using Word = hwy::UnsignedFromSize<sizeof(T)>;
    return &copy_tiles<Word, Word>;
  });
}

}  // namespace

CopyTile tile_copier(std::int64_t element_bytes) {
  switch (element_bytes) {
    case 1: return copy_tile<std::uint8_t, std::uint8_t>;
    case 2: return copy_tile<std::uint16_t, std::uint16_t>;
    case 4: return copy_tile<std::uint32_t, std::uint32_t>;
    default: return copy_tile<std::uint64_t, std::uint64_t>;
  }
}

Summary summarize(const Context& context, const ops::CopyProblem& problem) {
  const CopyPlan plan(context, problem);
  return {"copy",
          "the operand does not lie as the kernels need it",
          ceil_div(plan.tiles, plan.tiles_a_task),
          0,
          {},
          0};
}

std::string_view run(const Context& context, const ops::CopyProblem& problem,
                     const ops::HostOperands& operands) {
  const CopyPlan plan(context, problem);
  const auto copy = find_copy(problem);
  context.split(plan.tiles, plan.tiles_a_task,
                2 * problem.extents.element_count() * bytes_of(problem.type),
                [&](std::int64_t first, std::int64_t last) { copy(plan, operands, first, last); });
  return "copy";
}

}  // namespace upsweep::cpu
