#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "backend/webgpu/runtime/buffer_pool.hpp"

namespace upsweep::webgpu {

/// Moves bytes between the host and the device through staging buffers that are kept: a fresh one
/// is several times slower. Two take turns, so the bus works while the host copies.
class Transfers {
 public:
  explicit Transfers(Context& context) : context_(context) {}

  // The host's bytes are contiguous. On the device, each slice is padded to a whole word.
  void upload(std::span<const Slice> to, const std::byte* from);
  void download(std::byte* to, std::span<const Slice> from);

 private:
  struct Stage {
    Handle<WGPUBuffer> buffer;
    std::int64_t capacity = 0;
    WGPUSubmissionIndex submission = 0;
  };

  void reserve(Stage& stage, std::int64_t bytes, WGPUBufferUsage usage);
  std::byte* map(Stage& stage, WGPUMapMode mode, std::int64_t bytes);

  Context& context_;
  std::array<Stage, 2> uploads_;
  std::array<Stage, 2> downloads_;
  std::size_t turn_ = 0;
};

}  // namespace upsweep::webgpu
