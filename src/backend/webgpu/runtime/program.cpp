#include "backend/webgpu/runtime/program.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace upsweep::webgpu {

Workspace::~Workspace() {
  // In reverse, so that the next run gets each buffer in the same role, and its bind groups back.
  while (!leases_.empty()) leases_.pop_back();
}

std::vector<const Buffer*> Workspace::scratch_for(const plan::Plan& plan) {
  std::vector<const Buffer*> spare;
  spare.reserve(leases_.size());
  for (const BufferPool::Lease& lease : leases_) spare.push_back(lease.get());
  std::ranges::sort(spare, {}, &Buffer::capacity);

  std::vector<const Buffer*> taken;
  taken.reserve(plan.scratch.size());
  for (const plan::Scratch& wanted : plan.scratch) {
    const auto fit = std::ranges::lower_bound(spare, wanted.bytes, {}, &Buffer::capacity);
    if (fit == spare.end()) {
      taken.push_back(leases_.emplace_back(pool_.lease(wanted.bytes)).get());
    } else {
      taken.push_back(*fit);
      spare.erase(fit);
    }
  }
  return taken;
}

Program::Program(Context& context, Pipelines& pipelines, plan::Plan plan)
    : context_(context), plan_(std::move(plan)) {
  constexpr std::int64_t uniform_alignment = 256;
  const auto compiled = pipelines.get(plan_);
  std::vector<std::uint32_t> words;
  for (const plan::Dispatch& dispatch : plan_.dispatches) {
    launches_.push_back({compiled[launches_.size()], 4 * words.size()});
    words.insert(words.end(), dispatch.params.begin(), dispatch.params.end());
    words.resize(round_up(std::ssize(words), uniform_alignment / 4));
  }
  if (words.empty()) return;
  params_ = context.create_buffer(4 * std::ssize(words),
                                  WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst);
  wgpuQueueWriteBuffer(context.queue(), params_.get(), 0, words.data(), 4 * words.size());
  context.check();
}

Slice Program::slice_of(const plan::Buffer& buffer, const Arguments& arguments) const {
  switch (buffer.kind) {
    case plan::Buffer::Kind::operand:
      return arguments.operands.items[buffer.id]->binding(buffer.chunk);
    case plan::Buffer::Kind::scratch:
      return {arguments.scratch[buffer.id], 0, plan_.scratch[buffer.id].bytes};
    case plan::Buffer::Kind::status: break;
  }
  return arguments.status;
}

Handle<WGPUBindGroup> Program::bind(std::size_t dispatch, const Arguments& arguments) const {
  std::vector<WGPUBindGroupEntry> entries;
  const auto add = [&](WGPUBuffer buffer, std::uint64_t offset, std::uint64_t size) {
    entries.push_back({nullptr, static_cast<std::uint32_t>(entries.size()), buffer, offset, size,
                       nullptr, nullptr});
  };
  add(params_.get(), launches_[dispatch].params_offset,
      4 * plan_.dispatches[dispatch].params.size());
  for (const plan::Binding& binding : plan_.dispatches[dispatch].bindings) {
    const Slice slice = slice_of(binding.buffer, arguments);
    add(slice.buffer->handle.get(), has_dynamic_offset(binding) ? 0 : slice.offset, slice.bytes);
  }
  WGPUBindGroupDescriptor descriptor{};
  descriptor.layout = launches_[dispatch].pipeline->layout.get();
  descriptor.entryCount = entries.size();
  descriptor.entries = entries.data();
  Handle<WGPUBindGroup> group(wgpuDeviceCreateBindGroup(context_.device(), &descriptor));
  context_.check();
  return group;
}

WGPUBindGroup Program::group_for(std::size_t dispatch, const Arguments& arguments,
                                 std::vector<Handle<WGPUBindGroup>>& uncached) {
  serials_.clear();
  for (const plan::Binding& binding : plan_.dispatches[dispatch].bindings)
    serials_.push_back(slice_of(binding.buffer, arguments).buffer->serial);
  if (std::ranges::count(serials_, Buffer::not_ours) == 0)
    return launches_[dispatch]
        .groups.get(serials_, [&] { return bind(dispatch, arguments); })
        .get();
  try {
    return uncached.emplace_back(bind(dispatch, arguments)).get();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::internal) throw;
    fail_argument("a wrapped buffer cannot be bound: {}", error.what());
  }
}

void Program::encode(WGPUCommandEncoder encoder, const Arguments& arguments, int repeats,
                     const WGPUComputePassTimestampWrites* stamps) {
  std::vector<Handle<WGPUBindGroup>> uncached;
  std::vector<WGPUBindGroup> groups(launches_.size());
  for (std::size_t i = 0; i < groups.size(); ++i) groups[i] = group_for(i, arguments, uncached);

  const WGPUComputePassDescriptor descriptor{nullptr, view_of({}), stamps};
  const Handle<WGPUComputePassEncoder> pass(
      wgpuCommandEncoderBeginComputePass(encoder, &descriptor));
  const auto status_offset = static_cast<std::uint32_t>(arguments.status.offset);
  WGPUComputePipeline bound = nullptr;
  for (std::size_t step = 0; step < repeats * groups.size(); ++step) {
    const std::size_t i = step % groups.size();
    const plan::Dispatch& dispatch = plan_.dispatches[i];
    WGPUComputePipeline pipeline = launches_[i].pipeline->handle.get();
    if (std::exchange(bound, pipeline) != pipeline)
      wgpuComputePassEncoderSetPipeline(pass.get(), pipeline);
    const bool binds_status = std::ranges::any_of(dispatch.bindings, has_dynamic_offset);
    wgpuComputePassEncoderSetBindGroup(pass.get(), 0, groups[i], binds_status ? 1 : 0,
                                       &status_offset);
    if (dispatch.indirect) {
      const Slice grid = slice_of(dispatch.indirect->buffer, arguments);
      wgpuComputePassEncoderDispatchWorkgroupsIndirect(pass.get(), grid.buffer->handle.get(),
                                                       grid.offset + dispatch.indirect->offset);
    } else {
      wgpuComputePassEncoderDispatchWorkgroups(pass.get(), dispatch.grid[0], dispatch.grid[1], 1);
    }
  }
  wgpuComputePassEncoderEnd(pass.get());
}

}  // namespace upsweep::webgpu
