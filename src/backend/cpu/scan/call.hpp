#pragma once

#include <atomic>
#include <vector>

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
        coefficient_apart(reinterpret_cast<std::uintptr_t>(operands[Role::coefficient]) -
                          reinterpret_cast<std::uintptr_t>(operands[Role::input])),
        x(source(operands[Role::input])),
        coefficient(source(operands[Role::coefficient])),
        initial_state(move, operands[Role::initial_state], {plan.p.type, 0}, plan.kernels.lane,
                      true),
        y(move, operands[Role::output], plan.p.output_type, plan.kernels.element,
          !in_place && plan.p.size() * bytes_of(plan.p.output_type) >= context.tuning.stream_bytes),
        final_state(move, operands[Role::final_state], plan.p.output_type, plan.kernels.element,
                    false) {
    if (plan.variant.method.packed) plan.kernels.pack(packing, plan.p.inner, plan.p.reverse);
  }

  Source source(const void* data) const {
    return {move, data, {plan.p.type, plan.p.size()}, plan.kernels.element, in_place};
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
  simd::Packing packing;
};

/// Passes the carries of each job from one block to the next.
class ChainedCarries {
 public:
  ChainedCarries(const Context& context, const ScanPlan& plan)
      : plane_bytes_(plan.carry_bytes()),
        job_bytes_(plan.kernels.planes * plane_bytes_),
        memory_(context.scratch(), plan.jobs() * job_bytes_),
        turns_(plan.jobs(), &context.scratch()) {
    std::memset(memory_.get(), 0, plan.jobs() * job_bytes_);
  }

  bool has_reached(std::int64_t job, std::int64_t block) const {
    return turns_[job].block.load(std::memory_order_acquire) == block;
  }

  simd::Carries carries(std::int64_t job) const {
    return {memory_.get() + job * job_bytes_, plane_bytes_};
  }

  void pass_on(std::int64_t job) { turns_[job].block.fetch_add(1, std::memory_order_release); }

 private:
  struct alignas(64) Turn {
    std::atomic<std::int64_t> block{0};
  };

  std::int64_t plane_bytes_;
  std::int64_t job_bytes_;
  Scratch memory_;
  std::pmr::vector<Turn> turns_;
};

}  // namespace upsweep::cpu
