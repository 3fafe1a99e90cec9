#include "backend/cpu/reduce/call.hpp"

#include <limits>

namespace upsweep::cpu {
namespace {

using ops::Role;

/// Sequences of one element or none may as well be the columns of one row.
ops::ReduceProblem simplified(ops::ReduceProblem p) {
  if (p.length <= 1 || p.sequences == 0) {
    p.extents = {p.length, std::max<std::int64_t>(p.sequences, 1)};
    p.first_reduced = true;
  }
  return p;
}

DType input_type(const ops::ReduceProblem& p) {
  if (p.type == DType::float16 && p.rule != ops::Rule::log_sum_exp) return p.type;
  if (size_of(p.type) == 8) return p.type;
  if (is_float(p.type)) return DType::float32;
  // The product of int32 lanes is exact only to 32 bits, and their sum only to 63.
  const bool needs_range = p.rule == ops::Rule::product || p.length >> 32 != 0;
  if (size_of(p.output_type) == 8 && (needs_range || p.type == DType::uint32)) return p.output_type;
  return p.type == DType::uint32 ? DType::int64 : DType::int32;
}

/// A LogSumExp has the same bound in both orders, and only a tree keeps it at any length.
bool may_regroup(const ops::ReduceProblem& p) {
  const ops::RuleTraits& traits = ops::traits_of(p.rule);
  return !p.in_order || !is_float(p.type) || !traits.rounds() ||
         traits.combine == ops::Combine::log_add_exp;
}

simd::Ending ending_of(const ops::ReduceProblem& p) {
  simd::Ending ending{p.rule, p.length, 0, 1};
  visit_dtype(p.output_type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      ending.lowest = +std::numeric_limits<T>::lowest();
      if (p.output_type != DType::boolean) ending.highest = std::numeric_limits<T>::max();
    }
  });
  return ending;
}

DType result_type(const ReduceSetup& setup) {
  if (is_float(setup.p.type)) return setup.kernels.lane;
  return size_of(setup.kernels.lane) == 8 ? DType::int64 : DType::int32;
}

}  // namespace

ReduceSetup::ReduceSetup(const Context& context, const ops::ReduceProblem& problem,
                         std::optional<DType> as)
    : p(simplified(problem)),
      input(as.value_or(input_type(p))),
      kernels(is_float(p.type) ? simd::float_reduce_kernels(context.isa, p, input)
                               : simd::integer_reduce_kernels(context.isa, p, input)),
      by_tree(p.length > ops::short_sequence_limit && p.sequences > 0 && may_regroup(p)),
      tile(2 * context.tuning.tile),  // There is no output to share the cache with.
      strip(std::min(4 * context.tuning.strip, Workspace::buffer_elements / 2)),
      window(traffic() >= context.tuning.stream_bytes && p.input_layout.dense() ? 64 * KiB : 0) {}

ReduceCall::ReduceCall(const Context& context, const ReduceSetup& chosen,
                       const ops::HostOperands& operands)
    : setup(chosen),
      move(simd::move_kernels(context.isa)),
      in_place(operands[Role::input] == operands[Role::output]),
      x(move, operands[Role::input], {setup.p.type, setup.p.size()}, setup.input, in_place),
      y(move, operands[Role::output], setup.p.output_type, result_type(setup),
        setup.p.sequences * bytes_of(setup.p.output_type) >= context.tuning.stream_bytes),
      ending(ending_of(setup.p)),
      may_retry(!setup.p.serial && ops::traits_of(setup.p.rule).finish != ops::Finish::none),
      totals_are_results(is_float(setup.p.type) && setup.p.length > 0 &&
                         (setup.p.rule == ops::Rule::sum || setup.p.rule == ops::Rule::product)) {
  x.never_underrun();
  const ops::ReduceProblem& p = setup.p;
  if (!p.input_layout.dense()) x.stride_by(move, p.input_layout);
  // An input of this size is likely to be in cache. A segment's is not, and may not be shared.
  const bool is_cached = context.may_share(setup.traffic()) && context.is_brief(setup.traffic());
  // Kernels that shuffle, and those that wait for elements to be packed, gain even so.
  if (is_cached && !p.reduced(p.extents.rank() - 1) && !setup.packs_input()) x.never_prefetch();
}

void restore_totals(const ReduceCall& call, simd::Carries to, simd::Carries from, int planes,
                    std::int64_t count, std::int64_t inner) {
  const simd::Lookahead nowhere{reinterpret_cast<std::uintptr_t>(from.data)};
  for (int plane = 0; plane < planes; ++plane) {
    call.move.transposes(bytes_of(call.setup.kernels.lane))
        .to_slabs(to.plane(plane), from.plane(plane), {count, inner, inner, nullptr, nowhere});
  }
}

}  // namespace upsweep::cpu
