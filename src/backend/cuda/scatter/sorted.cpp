#include <numeric>

#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"
#include "backend/cuda/scatter/routes.hpp"
#include "backend/cuda/sort/radix_sort.hpp"

namespace upsweep::cuda {
namespace {

using ops::Role;

constexpr std::string_view runs_header = "scatter/runs.cuh";
constexpr std::string_view sorted_header = "scatter/sorted.cuh";

}  // namespace

Arguments add_runs(const Scatter& scatter, Builder& builder, bool with_table) {
  const std::int64_t pair_bytes = 2 * bytes_of(scatter.offset);
  const Word records = builder.scratch(pair_bytes * scatter.count);
  const Word unsorted = builder.cleared_scratch(8);
  const Word table =
      with_table ? scatter.cleared_scratch(builder, pair_bytes * scatter.destinations) : Word();
  scatter.launch(builder, runs_header, "make_records", "", {records, unsorted});
  const Word sorted = add_radix_sort(builder, records, scatter.count, scatter.destinations,
                                     scatter.offset, {unsorted});
  Arguments runs{records, sorted, unsorted, scatter.count, table, unsorted + 4};
  if (with_table) scatter.launch(builder, runs_header, "find_runs", "", runs);
  return runs;
}

void add_sorted_scatter(const Scatter& scatter, Builder& builder) {
  const ops::ScatterProblem& p = scatter.problem;
  const bool sparse = is_sparse(scatter);
  const Arguments runs = add_runs(scatter, builder, !sparse);

  const bool is_tree = p.rule != ops::Rule::last && !needs_loop(p);
  const std::string_view fold = is_tree ? "tree" : needs_loop(p) ? "in_order" : "last";
  const RuleName rule = rule_name(p, is_tree ? Grouping::tree : Grouping::loop);
  // A vector of broadcast updates is one value, or adjacent ones.
  const ops::Broadcast& broadcast = p.update_broadcast;
  const std::int64_t stretch = broadcast.run > 1 ? broadcast.run : broadcast.channels;
  const std::int64_t run = stretch > 1 ? std::gcd(scatter.width, stretch) : scatter.width;
  // A thread's totals must fit in its registers, beside a batch of updates.
  const std::int64_t widest = std::min(
      vector_size(bytes_of(p.type), builder.placement.alignment, run), 32 / rule.total_bytes);
  const auto types = [&](std::int64_t vector) {
    return fmt::format("Rows<{}, {}, {}, {}, {}>, {}", rule.text(), scatter.element(), vector,
                       !broadcast.dense(), scatter.factor(), scatter.indexing);
  };

  const std::int64_t levels = is_tree ? (bit_width(p.length()) - 1) / run_radix_bits : 0;
  const auto places = [&](std::int64_t level) { return scatter.count >> (level * run_radix_bits); };
  std::int64_t all_places = 0;
  for (std::int64_t level = 1; level <= levels; ++level) all_places += places(level);
  const Word blocks = builder.scratch(all_places * scatter.width * rule.total_bytes);
  const auto arguments = [&](std::int64_t vector) -> Arguments {
    return {scatter.arguments,        runs,   Role::updates,          broadcast,
            Base::coefficient_number, blocks, scatter.width / vector, levels};
  };
  // Where blocks are few, a thread takes only four bytes of each row, and loads them all at once.
  const bool has_few_blocks = places(1) * scatter.width <= 4 * scatter.tuning.small_updates;
  const std::int64_t narrow =
      has_few_blocks ? std::clamp<std::int64_t>(4 / bytes_of(p.type), 1, widest) : widest;
  for (std::int64_t level = 1; level <= levels; ++level) {
    builder.launch_strided({sorted_header, fmt::format("total_blocks<{}>", types(narrow))},
                           places(level) * scatter.width / narrow, 1, {arguments(narrow), level},
                           has_few_blocks ? Grid::several_waves : Grid::one_wave);
  }

  const Arguments common = arguments(widest);
  const std::int64_t vectors = scatter.width / widest;
  const auto kernel = [&](std::string_view name) -> Kernel {
    return {sorted_header, fmt::format("{}<{}, Fold::{}>", name, types(widest), fold)};
  };
  if (sparse) {
    scatter.copy_data(builder);
    builder.launch_strided(kernel("fold_runs"), scatter.count * vectors, 1, {common, Role::output});
  } else {
    builder.launch_strided(kernel("fold_destinations"), scatter.destinations * vectors, 1,
                           {common, scatter.destinations, Role::input, Role::output});
  }
}

}  // namespace upsweep::cuda
