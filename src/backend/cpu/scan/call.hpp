#pragma once

#include "backend/cpu/scan/plan.hpp"
#include "backend/cpu/staging.hpp"

namespace upsweep::cpu {

/// What the threads of one call share.
struct ScanCall {
  using Role = ops::Role;

  ScanCall(const Context& context, const ScanPlan& chosen, const ops::HostOperands& operands)
      : plan(chosen),
        move(simd::move_kernels(context.isa)),
        in_place(operands[Role::input] == operands[Role::output]),
        coefficient_apart(plan.p.constant_coefficient
                              ? 0
                              : reinterpret_cast<std::uintptr_t>(operands[Role::coefficient]) -
                                    reinterpret_cast<std::uintptr_t>(operands[Role::input])),
        x(source(operands[Role::input])),
        coefficient(source(operands[Role::coefficient])),
        initial_state(move, operands[Role::initial_state], {plan.p.type, 0}, plan.kernels.lane,
                      true),
        y(move, operands[Role::output], plan.p.output_type, plan.kernels.element,
          !in_place && plan.p.size() * bytes_of(plan.p.output_type) >= context.tuning.stream_bytes),
        final_state(move, operands[Role::final_state], plan.p.output_type, plan.kernels.element,
                    false) {
    if (const ops::RuleTraits& rule = ops::traits_of(plan.p.rule); rule.is_extremum()) {
      const simd::KeyKernels& keys =
          simd::key_kernels(context.isa, plan.p.type, rule.seeks_least());
      x.convert_by(keys.encode);
      y.convert_by(keys.decode);
    }
    if (plan.p.constant_coefficient) coefficient.repeat_rows(plan.p.length, plan.p.inner);
    coefficient.broadcast_by(plan.p.coefficient_broadcast);
    initial_state.broadcast_by(plan.p.state_broadcast);
    if (plan.variant.method.packed) {
      packing = &simd::packing_for(plan.kernels, plan.p.inner, plan.p.reverse);
    }
  }

  /// Kernels read both inputs with one pitch, and a constant coefficient is always in a buffer.
  Source source(const void* data) const {
    const bool is_buffered = in_place || plan.p.constant_coefficient;
    return {move, data, {plan.p.type, plan.p.size()}, plan.kernels.element, is_buffered};
  }

  const ScanPlan& plan;
  const simd::MoveKernels& move;
  bool in_place;
  std::uintptr_t coefficient_apart;
  Source x;
  Source coefficient;
  Source initial_state;
  Sink y;
  Sink final_state;
  const simd::Packing* packing = nullptr;
};

}  // namespace upsweep::cpu
