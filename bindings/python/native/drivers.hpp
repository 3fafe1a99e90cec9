#pragma once

// GPU drivers do not survive a fork: in the child, they wait for threads that are gone. So a child
// may neither use nor close a GPU whose driver its parent has started.

#include <new>
#include <type_traits>
#include <utility>

#include "upsweep/tensor.hpp"

namespace upsweep::python {

/// Call it before a back end's driver is used. Throws if a parent process has used that driver.
void claim_driver(Backend kind);

/// Throws for a GPU that came from a parent process.
void check_usable(const Device& device);

/// True for a GPU that came from a parent process.
bool is_inherited(const Device& device);

/// The device that a back end's name stands for. It is opened on first use and never closed, since
/// a daemon thread may be using it when the process exits. Call it with the GIL.
const Device& default_device(Backend kind);

/// A `Device` or `Tensor` in a Python object. A forked child leaks it if it is on the parent's GPU.
template <class Handle>
class ForkSafe : public Handle {
 public:
  ForkSafe(Handle handle) : Handle(std::move(handle)) {}
  ForkSafe(const ForkSafe&) = default;
  ForkSafe& operator=(const ForkSafe&) = delete;

  // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the leaked copy keeps the GPU open.
  ~ForkSafe() {
    if (is_inherited(home())) new (std::nothrow) Handle(*this);
  }
  // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

 private:
  const Device& home() const {
    if constexpr (std::is_same_v<Handle, Tensor>) {
      return this->device();
    } else {
      return *this;
    }
  }
};

using PyDevice = ForkSafe<Device>;
using PyTensor = ForkSafe<Tensor>;

}  // namespace upsweep::python
