#pragma once

#include "backend/backend.hpp"

namespace upsweep::backend {

/// The memory of a back end that computes on the host, and has finished when a call returns.
class HostBackend : public Backend {
 public:
  bool uses_host_memory() const final { return true; }
  std::shared_ptr<Buffer> allocate(std::int64_t bytes, const CallContext& call) final;
  void write(Buffer& to, const void* from, const CallContext& call) final;
  void read(void* to, Buffer& from, const CallContext& call) final;
  void copy(Buffer& to, const Operand& from, const CallContext& call) override;
  void synchronize(const CallContext& /*call*/) final {}

 protected:
  static ops::HostOperands addresses_of(const Operands& operands) {
    ops::HostOperands addresses;
    for (std::size_t i = 0; i < ops::role_count; ++i)
      addresses.items[i] = operands.items[i].address;
    return addresses;
  }
};

}  // namespace upsweep::backend
