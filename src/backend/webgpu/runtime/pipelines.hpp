#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/webgpu/plan/plan.hpp"
#include "backend/webgpu/runtime/context.hpp"
#include "core/lru_cache.hpp"

namespace upsweep::webgpu {

struct Pipeline {
  Handle<WGPUBindGroupLayout> layout;
  Handle<WGPUComputePipeline> handle;
};

/// See `IndexCheckLog`.
inline bool has_dynamic_offset(const plan::Binding& binding) {
  return binding.buffer.kind == plan::Buffer::Kind::status;
}

/// Compiles each shader once.
class Pipelines {
 public:
  explicit Pipelines(Context& context) : context_(context) {}

  /// One for each dispatch. Those that are new compile side by side.
  std::vector<std::shared_ptr<const Pipeline>> get(const plan::Plan& plan);
  void forget() { cache_.clear(); }

 private:
  Pipeline compile(const plan::Dispatch& dispatch);

  Context& context_;
  LruCache<std::string, std::shared_ptr<const Pipeline>> cache_{1024};
};

}  // namespace upsweep::webgpu
