#include "backend/webgpu/runtime/launcher.hpp"

#include <utility>

#include "backend/webgpu/plan/planner.hpp"
#include "core/fail.hpp"

namespace upsweep::webgpu {
namespace {

/// Calls do not wait for one another, but the host never gets more than twice this many ahead.
constexpr std::uint64_t most_queued = 1024;

}  // namespace

Program& Launcher::program_for(const ops::Problem& problem, const Operands& operands,
                               const plan::Target& target) {
  for (const Storage* storage : operands.items) {
    if (storage != nullptr && storage->chunk_bytes != target.chunk_bytes()) {
      fail_argument("the binding limit was tuned after a tensor was made");
    }
  }
  const Key key{problem, operands.in_place(), beside_outputs(operands)};
  return programs_.get(key, [&] {
    plan::Plan plan = plan::make_plan(problem, key.in_place, target);
    bind_writable(plan, key.writable);
    return compile(std::move(plan));
  });
}

void Launcher::launch(Program& program, const Operands& operands, const Encoder* encoder,
                      const Slice& status) {
  if (encoder != nullptr) {
    Recorded& recorded = encoder->recorded;
    for (Storage* storage : operands.items) {
      if (storage != nullptr) recorded.tensors.insert(storage->shared_from_this());
    }
    return program.encode(encoder->handle,
                          {operands, recorded.workspace.scratch_for(program.plan()), status});
  }
  Workspace workspace(pool_);
  Handle<WGPUCommandEncoder> own = context_.create_encoder();
  program.encode(own.get(), {operands, workspace.scratch_for(program.plan()), status});
  const WGPUSubmissionIndex submission = context_.submit(std::move(own));
  if (submission >= milestone_ + most_queued) context_.wait(std::exchange(milestone_, submission));
}

}  // namespace upsweep::webgpu
