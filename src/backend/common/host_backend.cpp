#include "backend/common/host_backend.hpp"

#include <cstring>
#include <utility>

#include "core/host_memory.hpp"

namespace upsweep::backend {
namespace {

class HostBuffer final : public Buffer {
 public:
  HostBuffer(std::int64_t bytes, HostMemory memory)
      : Buffer(bytes, memory.get()), memory_(std::move(memory)) {}

 private:
  HostMemory memory_;
};

/// The host memory may be a view of the buffer itself, or null if there are no bytes.
void move_bytes(void* to, const void* from, std::int64_t bytes) {
  if (bytes > 0) std::memmove(to, from, bytes);
}

}  // namespace

std::shared_ptr<Buffer> HostBackend::allocate(std::int64_t bytes, const CallContext& /*call*/) {
  return std::make_shared<HostBuffer>(bytes, allocate_host(bytes));
}

void HostBackend::write(Buffer& to, const void* from, const CallContext& /*call*/) {
  move_bytes(to.address(), from, to.bytes());
}

void HostBackend::read(void* to, Buffer& from, const CallContext& /*call*/) {
  move_bytes(to, from.address(), from.bytes());
}

void HostBackend::copy(Buffer& to, const Operand& from, const CallContext& call) {
  write(to, from.address, call);
}

}  // namespace upsweep::backend
