#pragma once

// NVIDIA's libraries are loaded when they are first needed, so that one build runs with or without
// them. Their functions are declared here too, so that building needs no toolkit.

#include <string>

#include "core/fail.hpp"
#include "core/platform/platform.hpp"

namespace upsweep::cuda {

/// A shared library, which stays loaded.
class Library {
 public:
  explicit Library(std::string name)
      : name_(std::move(name)), handle_(platform::open_library(name_)) {}

  explicit operator bool() const { return handle_ != nullptr; }

  void* find(const char* symbol) const {
    void* address = platform::find_symbol(handle_, symbol);
    if (address == nullptr)
      fail(ErrorCode::unsupported, "{} is too old: it lacks {}", name_, symbol);
    return address;
  }

 private:
  std::string name_;
  void* handle_;
};

}  // namespace upsweep::cuda
