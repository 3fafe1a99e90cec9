#include "backend/common/variants.hpp"
#include "backend/cuda/common/look_back.hpp"
#include "backend/cuda/common/loop.hpp"
#include "backend/cuda/planner.hpp"
#include "backend/cuda/rules/names.hpp"

namespace upsweep::cuda {
namespace {

using ops::ReduceProblem;
using ops::Role;

/// Each run of reduced axes, as what is left once those before it are reduced. The innermost comes
/// first, or where the order changes no result, the longest, which leaves the fewest totals.
std::vector<Layout> reduced_runs(const ReduceProblem& p) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = p.extents.rank(); axis-- > 0;) {
    if (p.reduced(axis)) axes.push_back(axis);
  }
  if (!ops::rounds(p)) {
    std::ranges::stable_sort(axes, std::greater(),
                             [&](std::size_t axis) { return p.extents[axis]; });
  }
  std::vector<Layout> runs;
  std::vector<std::int64_t> left(p.extents.begin(), p.extents.end());
  for (const std::size_t axis : axes) {
    const Shape shape{std::span<const std::int64_t>(left)};
    runs.push_back({extent_product(shape, 0, axis), shape[axis],
                    extent_product(shape, axis + 1, shape.rank())});
    left[axis] = 1;
  }
  return runs;
}

void add_tree_passes(const ReduceProblem& p, Builder& builder) {
  const RuleName rule = rule_name(p, Grouping::tree);
  const TileTuning& tuning = builder.tuning.reduce;
  const std::vector<Layout> runs = reduced_runs(p);
  Word from = Role::input;
  bool is_first = true;
  for (const Layout& run : runs) {
    Layout layout = run;
    do {
      const std::int64_t bytes = is_first ? bytes_of(p.type) : rule.total_bytes;
      Tile tile = Tile::for_tree(layout, tuning, bytes, Tile::items_for(layout, tuning, bytes));
      const Access input =
          is_first ? tile.access(value_name(p.type), bytes, builder.placement.alignment, tuning)
                   : tile.access(rule.type + "::Total", bytes, 16, tuning);
      // Tiles of 16-bit floats are half the size, so it takes more of them to keep the memory busy.
      // A span needs too many registers for that.
      if (is_first && is_half(p.type) && input.staging != Staging::span)
        tile.resident_threads += tile.resident_threads / 2;
      // A look-back saves the next pass, unless its nodes are so many that they need clearing.
      LookBack look_back(tile, rule.total_bytes);
      if (look_back.bytes > tuning.node_bytes) look_back = {};
      layout.length = look_back.levels > 0 ? 1 : tile.tiles();
      const bool is_last = layout.length == 1 && &run == &runs.back();
      const Word to =
          is_last ? Word(Role::output)
                  : builder.scratch(layout.outer * layout.length * layout.inner * rule.total_bytes);
      const std::string name = fmt::format(
          "reduce_tree<{}, {}, {}, {}, {}>",
          is_first ? rule.text() : fmt::format("OfTotals<{}>", rule.type), tile.name(),
          input.name(), is_last ? value_name(p.output_type) : "Unfinished", look_back.levels);
      builder.launch({"reduce/tree.cuh", name, tile.stage_bytes(input)},
                     tile.blocks_across() * tile.tiles(), tile.threads(),
                     {from, to, tile.extents(tile.tiles()), p.length, look_back.reserve(builder)});
      from = to;
      is_first = false;
    } while (layout.length > 1);
  }
}

void add_loop_reduction(const ReduceProblem& p, Builder& builder) {
  const std::int64_t bytes = bytes_of(p.type);
  const Tile tile =
      Tile::for_loop(reduced_runs(p)[0], builder.tuning.reduce, bytes, builder.multiprocessors);
  const Access input = tile.by_rows(value_name(p.type), bytes, builder.placement.alignment);
  const std::string name =
      fmt::format("reduce_in_order<{}, {}, {}, {}>", rule_name(p, Grouping::loop).text(),
                  tile.name(), input.name(), value_name(p.output_type));
  builder.launch({"reduce/in_order.cuh", name, tile.stage_bytes(input)}, tile.blocks_across(),
                 tile.threads(), {Role::input, Role::output, tile.extents(1)});
}

std::string loop_parameters(const ReduceProblem& p) {
  return fmt::format("{}, {}, {}", rule_name(p, Grouping::loop).text(), value_name(p.type),
                     value_name(p.output_type));
}

void add_slab_reduction(const ReduceProblem& p, Builder& builder) {
  const Layout layout = reduced_runs(p)[0];
  const std::int64_t group =
      slab_group(layout, bytes_of(p.type), builder.tuning.reduce, builder.multiprocessors);
  const std::int64_t bytes = group * layout.length * layout.inner * bytes_of(p.type) + 16;
  builder.launch({"reduce/in_order.cuh", fmt::format("reduce_slabs<{}>", loop_parameters(p)),
                  round_up(bytes, 2 * KiB)},
                 ceil_div(layout.outer, group), loop_threads,
                 {Role::input, Role::output, layout.extents(), group});
}

void add_column_reduction(const ReduceProblem& p, Builder& builder) {
  const Layout layout = reduced_runs(p)[0];
  const ThreadColumns columns(layout, bytes_of(p.output_type), builder);
  const std::string name =
      fmt::format("reduce_columns<{}, {}, {}>", loop_parameters(p), columns.size, columns.groups);
  builder.launch({"reduce/in_order.cuh", name}, columns.blocks, loop_threads,
                 {Role::input, Role::output, layout.extents()});
}

/// As `StridedAxes` in params.hpp.
Arguments strided_axes(const ReduceProblem& p, bool reduced) {
  Arguments extents;
  Arguments strides;
  for (std::size_t axis = 0; axis < p.extents.rank(); ++axis) {
    if (p.reduced(axis) != reduced) continue;
    extents.add(p.extents[axis]);
    strides.add(extent_product(p.extents, axis + 1, p.extents.rank()));
  }
  const std::int64_t rank = std::ssize(extents.words);
  extents.words.resize(max_rank / 2);
  strides.words.resize(max_rank / 2);
  return {reduced ? p.length : p.sequences, rank, extents, strides};
}

void add_strided_reduction(const ReduceProblem& p, Builder& builder) {
  constexpr std::int64_t threads = 128;
  const std::string name = fmt::format("reduce_strided<{}>", loop_parameters(p));
  builder.launch({"reduce/in_order.cuh", name}, ceil_div(p.sequences, threads), threads,
                 {Role::input, Role::output, strided_axes(p, false), strided_axes(p, true)});
}

struct Reduce {
  /// A serial LogSumExp has only an error bound, which its tree keeps far better on long sequences.
  bool must_loop() const {
    return needs_loop(problem) &&
           (ops::traits_of(problem.rule).combine != ops::Combine::log_add_exp ||
            problem.length <= ops::short_sequence_limit);
  }
  bool may_loop() const { return must_loop() || !ops::rounds(problem); }
  bool may_loop_one_run() const { return may_loop() && runs.size() == 1; }

  const ReduceProblem& problem;
  const Builder& builder;
  std::vector<Layout> runs = reduced_runs(problem);
};

constexpr backend::Variant<Reduce, void (*)(const ReduceProblem&, Builder&)> reduce_table[] = {
    {"slabs", "a block holds short sequences whole, and a thread walks through each",
     add_slab_reduction,
     [](const Reduce& r) {
       return r.may_loop_one_run() &&
              fits_slabs(r.runs[0], bytes_of(r.problem.type), r.builder.tuning.reduce);
     },
     [](const Reduce& r) { return suits_slabs(r.runs[0], bytes_of(r.problem.type)); }},
    {"columns", "there are many columns, and a thread walks down a few of them",
     add_column_reduction, [](const Reduce& r) { return r.may_loop_one_run(); },
     [](const Reduce& r) {
       return suits_columns(r.runs[0], bytes_of(r.problem.type), r.builder.multiprocessors);
     }},
    {"tree", "blocks total tiles by a pairwise tree", add_tree_passes,
     [](const Reduce& r) { return !r.must_loop(); }, backend::always},
    {"in_order", "a block copies its sequences tile by tile, and a thread walks through each",
     add_loop_reduction, [](const Reduce& r) { return r.may_loop_one_run(); }, backend::always},
    {"strided", "a thread walks through each sequence's several runs of axes",
     add_strided_reduction, [](const Reduce& r) { return r.may_loop(); }, backend::always},
};

}  // namespace

Program plan(const ReduceProblem& problem, Builder builder) {
  const auto& variant =
      backend::choose(reduce_table, Reduce{problem, builder}, builder.tuning.variant);
  if (problem.sequences > 0) variant.method(problem, builder);
  return std::move(builder).finish(variant.name, variant.why);
}

std::vector<std::string_view> reduce_variants() { return backend::names_in(reduce_table); }

}  // namespace upsweep::cuda
