#include "backend/webgpu/runtime/borrowed.hpp"

#include "core/fail.hpp"

namespace upsweep::webgpu {

std::shared_ptr<Storage> borrow(const Context& context, WGPUBuffer buffer, std::uint64_t offset,
                                std::int64_t bytes, std::int64_t chunk_bytes) {
  if (offset % context.offset_alignment() != 0) {
    fail_argument("wrap_buffer: offset {} is not a multiple of the device's alignment, {}", offset,
                  context.offset_alignment());
  }
  const std::uint64_t size = wgpuBufferGetSize(buffer);
  const auto padded = static_cast<std::uint64_t>(round_up(bytes, plan::buffer_granule));
  if (offset > size || padded > size - offset) {
    fail_argument(
        "wrap_buffer: the tensor takes {} bytes, rounded up to a multiple of {}, from offset {}, "
        "but the buffer has {}",
        padded, plan::buffer_granule, offset, size);
  }
  auto storage = std::make_shared<Storage>(bytes, chunk_bytes, 0);
  storage->offset = static_cast<std::int64_t>(offset);
  wgpuBufferAddRef(buffer);
  storage->borrowed.emplace(Handle<WGPUBuffer>(buffer), static_cast<std::int64_t>(size),
                            Buffer::not_ours);
  require_usage(*storage, WGPUBufferUsage_Storage, "Storage");
  return storage;
}

void require_usage(const Storage& storage, WGPUBufferUsage usage, std::string_view name) {
  if (storage.borrowed && (wgpuBufferGetUsage(storage.borrowed->handle.get()) & usage) == 0)
    fail_argument("the wrapped buffer was made without WGPUBufferUsage_{}", name);
}

Roles beside_outputs(const Operands& operands) {
  Roles roles;
  for (const ops::Role written : {ops::Role::output, ops::Role::final_state}) {
    const Storage* output = operands[written];
    if (output == nullptr || !output->borrowed) continue;
    for (std::size_t role = 0; role < ops::role_count; ++role) {
      const Storage* other = operands.items[role];
      if (other != nullptr && other->location().allocation == output->location().allocation)
        roles.set(role);
    }
  }
  return roles;
}

void bind_writable(plan::Plan& plan, Roles roles) {
  for (plan::Dispatch& dispatch : plan.dispatches) {
    for (std::size_t i = 0; i < dispatch.bindings.size(); ++i) {
      const plan::Buffer& buffer = dispatch.bindings[i].buffer;
      if (buffer.kind == plan::Buffer::Kind::operand && roles[buffer.id])
        dispatch.bindings[i].writable = dispatch.shader.arrays[i].writable = true;
    }
  }
}

}  // namespace upsweep::webgpu
