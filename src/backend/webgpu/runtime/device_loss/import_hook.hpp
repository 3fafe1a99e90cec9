#pragma once

#include <string_view>
#include <vector>

namespace upsweep::webgpu {

/// While it lives, one shared library's calls to an imported function go to a replacement. The rest
/// of the process is untouched. It does nothing off 64-bit Linux, or if the system forbids it.
class ImportHook {
 public:
  /// `library` is part of a file name.
  ImportHook(std::string_view library, std::string_view function, void* replacement);
  ~ImportHook();
  ImportHook(const ImportHook&) = delete;
  ImportHook& operator=(const ImportHook&) = delete;

  /// An entry of a library's table of imports.
  struct Slot {
    void** address;
    void* original;
    bool read_only;
  };

 private:
  std::vector<Slot> slots_;
};

}  // namespace upsweep::webgpu
