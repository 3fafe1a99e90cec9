#include "webgpu/program.hpp"

#include <span>

namespace upsweep::webgpu {

Arguments::Arguments(BufferPool& pool, const plan::Plan& plan, const Operands& tensors)
    : operands(tensors) {
  scratch.reserve(plan.scratch.size());
  for (const plan::Scratch& buffer : plan.scratch) scratch.push_back(pool.lease(buffer.bytes));
  if (plan.has_status) status = pool.lease(sizeof(plan::Status));
}

Arguments::~Arguments() {
  // In reverse, so that the next run gets each buffer in the same role, and its bind groups back.
  status.reset();
  while (!scratch.empty()) scratch.pop_back();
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
      return {arguments.scratch[buffer.id].get(), 0, plan_.scratch[buffer.id].bytes};
    default: return {arguments.status.get(), 0, sizeof(plan::Status)};
  }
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
    add(slice.buffer->handle.get(), slice.offset, slice.bytes);
  }
  WGPUBindGroupDescriptor descriptor{};
  descriptor.layout = launches_[dispatch].pipeline->layout.get();
  descriptor.entryCount = entries.size();
  descriptor.entries = entries.data();
  Handle<WGPUBindGroup> group(wgpuDeviceCreateBindGroup(context_.device(), &descriptor));
  context_.check();
  return group;
}

void Program::record(WGPUComputePassEncoder pass, const Arguments& arguments) {
  std::vector<std::uint64_t> serials;
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    const plan::Dispatch& dispatch = plan_.dispatches[i];
    serials.clear();
    for (const plan::Binding& binding : dispatch.bindings)
      serials.push_back(slice_of(binding.buffer, arguments).buffer->serial);
    const auto& group = launches_[i].groups.get(serials, [&] { return bind(i, arguments); });
    wgpuComputePassEncoderSetPipeline(pass, launches_[i].pipeline->handle.get());
    wgpuComputePassEncoderSetBindGroup(pass, 0, group.get(), 0, nullptr);
    if (dispatch.gate) {
      wgpuComputePassEncoderDispatchWorkgroupsIndirect(
          pass, slice_of(dispatch.gate->buffer, arguments).buffer->handle.get(),
          dispatch.gate->offset);
    } else {
      wgpuComputePassEncoderDispatchWorkgroups(pass, dispatch.grid[0], dispatch.grid[1], 1);
    }
  }
}

}  // namespace upsweep::webgpu
