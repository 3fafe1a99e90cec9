#pragma once

#include <cstdint>
#include <memory>

#include "backend/webgpu/runtime/storage.hpp"
#include "backend/webgpu/runtime/transfers.hpp"

namespace upsweep::webgpu {

/// Makes tensors' storage, and moves their bytes to and from the host. Lock the context to use it.
class Memory {
 public:
  Memory(Context& context, BufferPool& pool, Transfers& transfers)
      : context_(context), pool_(pool), transfers_(transfers) {}

  std::shared_ptr<Storage> allocate(std::int64_t bytes, std::int64_t chunk_bytes);
  void write(Storage& to, const void* from);
  /// Throws a bad index that led to `from`, or a write to its guard regions.
  void read(void* to, Storage& from);

  /// Puts guard regions round each chunk that is allocated from now on.
  void guard() { guard_bytes_ = 256; }
  bool is_guarded() const { return guard_bytes_ > 0; }

 private:
  Context& context_;
  BufferPool& pool_;
  Transfers& transfers_;
  std::int64_t guard_bytes_ = 0;
};

}  // namespace upsweep::webgpu
