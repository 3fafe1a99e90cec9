#pragma once

#include <memory>
#include <string>

#include "backend/cuda/common/program.hpp"

namespace upsweep::cuda {

/// Machine code. A driver refuses PTX from a newer NVRTC than itself, but not this.
struct Cubin {
  std::string symbol;  ///< The kernel's mangled name.
  std::string code;
};

/// NVRTC, for one architecture. Any thread may use it.
class Compiler {
 public:
  /// Loads an NVRTC whose code a driver for `cuda_version` can run, or throws `unsupported`.
  Compiler(int cuda_version, int architecture);
  ~Compiler();

  Cubin compile(const Kernel& kernel) const;

  /// All that a kernel's code depends on, but for its name. It is a valid file name.
  const std::string& identity() const { return identity_; }

 private:
  struct Nvrtc;

  std::unique_ptr<const Nvrtc> nvrtc_;
  int architecture_;
  std::string identity_;
};

}  // namespace upsweep::cuda
