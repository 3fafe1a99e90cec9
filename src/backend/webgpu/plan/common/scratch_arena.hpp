#pragma once

#include <fmt/format.h>

#include "backend/webgpu/plan/builder.hpp"

namespace upsweep::plan {

/// Hands out scratch that is all in use at the same time, from as few buffers as will hold it.
class ScratchArena {
 public:
  ScratchArena(Builder& builder, std::string_view name, std::int64_t element_bytes)
      : builder_(builder), name_(name), element_bytes_(element_bytes) {}

  BufferRef take(std::int64_t elements) {
    if ((used_ + elements) * element_bytes_ > builder_.target.chunk_bytes()) {
      ++buffer_;
      used_ = 0;
    }
    used_ += elements;
    return builder_.scratch(fmt::format("{} {}", name_, buffer_), used_, element_bytes_) +
           (used_ - elements);
  }

 private:
  Builder& builder_;
  std::string_view name_;
  std::int64_t element_bytes_;
  std::int64_t buffer_ = 0;
  std::int64_t used_ = 0;
};

}  // namespace upsweep::plan
