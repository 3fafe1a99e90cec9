#pragma once

// Tensors that lie in an application's buffers.

#include <bitset>
#include <cstdint>
#include <memory>

#include "backend/webgpu/runtime/storage.hpp"

namespace upsweep::webgpu {

/// Refuses a buffer or an offset that could not be bound.
std::shared_ptr<Storage> borrow(const Context& context, WGPUBuffer buffer, std::uint64_t offset,
                                std::int64_t bytes, std::int64_t chunk_bytes);

/// Refuses a borrowed buffer that was made without `usage`, which is called `name`.
void require_usage(const Storage& storage, WGPUBufferUsage usage, std::string_view name);

using Roles = std::bitset<ops::role_count>;

/// The operands that lie in a borrowed buffer with an output.
Roles beside_outputs(const Operands& operands);

/// WebGPU refuses a buffer that one dispatch binds both read-only and writable, even in parts that
/// lie apart.
void bind_writable(plan::Plan& plan, Roles roles);

}  // namespace upsweep::webgpu
