// The variants of a reduction, which say how slabs lie in vectors. They change no bit.

#include "backend/cpu/families.hpp"
#include "backend/cpu/positions.hpp"
#include "backend/cpu/reduce/call.hpp"

namespace upsweep::cpu {
namespace {

/// Below this, a slab costs less to transpose than to give a kernel call of its own.
constexpr std::int64_t short_reduced_slab = 128;
/// In order, a narrow slab has no other way to fill a vector, so longer ones are transposed.
constexpr std::int64_t narrow_slab = Workspace::buffer_elements / simd::most_lanes;
constexpr std::int64_t narrow_reduced_row = 8;

/// Such a tree ends a short row in registers, which costs less than transposing the row.
bool has_cheap_tree(const ReduceSlabs& slabs) {
  const ReduceSetup& setup = *slabs.setup;
  return setup.by_tree && slabs.length > ops::short_sequence_limit &&
         (setup.kernels.planes == 1 || setup.kernels.plain != nullptr);
}

constexpr ReduceVariant reduce_table[] = {
    {"transposed",
     "many short sequences: neighbouring slabs are transposed, so that each gets a vector lane",
     ReduceMethod::transposed, can_transpose,
     [](const ReduceSlabs& s) { return s.count > 1 && !has_cheap_tree(s); }},
    {"rows", "narrow sequences: each vector holds several rows, which are paired by shuffles",
     ReduceMethod::packed,
     [](const ReduceSlabs& s) { return s.setup->by_tree && 2 * s.inner <= s.setup->kernels.lanes; },
     always},
    {"columns", "each column gets a vector lane", ReduceMethod::columns, always, always},
};

}  // namespace

bool can_transpose(const ReduceSlabs& slabs) {
  const bool narrow = !slabs.setup->by_tree && slabs.inner < narrow_reduced_row;
  return slabs.setup->p.length > 1 && slabs.size() <= (narrow ? narrow_slab : short_reduced_slab);
}

const ReduceVariant& choose_variant(const ReduceSlabs& slabs, std::string_view forced) {
  return choose(reduce_table, slabs, forced);
}

std::vector<std::string_view> reduce_variants() { return names_in(reduce_table); }

Summary summarize(const Context& context, const ops::ReduceProblem& problem) {
  if (ops::traits_of(problem.rule).gives_positions())
    return PositionSearch::of(problem).summarize(context);
  const ReduceSetup setup(context, problem);
  return (setup.by_tree ? summarize_by_tree : summarize_in_order)(context, setup);
}

std::string_view run(const Context& context, const ops::ReduceProblem& problem,
                     const ops::HostOperands& operands) {
  if (ops::traits_of(problem.rule).gives_positions())
    return PositionSearch::of(problem).run(context, operands);
  const ReduceSetup setup(context, problem);
  const ReduceCall call(context, setup, operands);
  return (setup.by_tree ? reduce_by_tree : reduce_in_order)(context, call);
}

}  // namespace upsweep::cpu
