#include "backend/webgpu/runtime/timer.hpp"

#include <chrono>

namespace upsweep::webgpu {

double time_runs(Context& context, BufferPool& pool, Transfers& transfers, Program& program,
                 const Operands& operands, int repeats) {
  const BufferPool::Lease status = pool.lease(sizeof(plan::Status));
  Workspace workspace(pool);
  const Arguments arguments{
      operands, workspace.scratch_for(program.plan()), {status.get(), 0, sizeof(plan::Status)}};
  Handle<WGPUCommandEncoder> encoder = context.create_encoder();
  wgpuCommandEncoderClearBuffer(encoder.get(), status->handle.get(), 0, sizeof(plan::Status));
  if (!context.has_timestamps()) {
    program.encode(encoder.get(), arguments, repeats);
    context.wait();
    const auto start = std::chrono::steady_clock::now();
    context.wait(context.submit(std::move(encoder)));
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  const WGPUQuerySetDescriptor two{nullptr, view_of({}), WGPUQueryType_Timestamp, 2};
  const Handle<WGPUQuerySet> queries(wgpuDeviceCreateQuerySet(context.device(), &two));
  std::array<std::uint64_t, 2> ticks{};
  const Buffer resolved(
      context.create_buffer(sizeof ticks, WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc),
      sizeof ticks, 0);
  const WGPUComputePassTimestampWrites stamps{queries.get(), 0, 1};
  program.encode(encoder.get(), arguments, repeats, &stamps);
  wgpuCommandEncoderResolveQuerySet(encoder.get(), queries.get(), 0, 2, resolved.handle.get(), 0);
  context.submit(std::move(encoder));
  transfers.download(reinterpret_cast<std::byte*>(ticks.data()),
                     std::array{Slice{&resolved, 0, sizeof ticks}});
  return 1e-9 * static_cast<double>(ticks[1] - ticks[0]) *
         wgpuQueueGetTimestampPeriod(context.queue());
}

}  // namespace upsweep::webgpu
