#pragma once

#include <cstdint>
#include <memory>
#include <set>

#include "backend/webgpu/backend.hpp"
#include "backend/webgpu/runtime/borrowed.hpp"
#include "backend/webgpu/runtime/program.hpp"
#include "core/lru_cache.hpp"

namespace upsweep::webgpu {

/// What commands in an application's encoder depend on, until it submits them.
struct Recorded : std::enable_shared_from_this<Recorded> {
  explicit Recorded(BufferPool& pool) : workspace(pool) {}

  Workspace workspace;
  std::set<std::shared_ptr<Storage>> tensors;
  IndexChecks checks;
};

/// Turns problems into programs, which it caches, and queues them. Lock the context to use it.
class Launcher {
 public:
  Launcher(Context& context, BufferPool& pool) : context_(context), pool_(pool) {}

  Program compile(plan::Plan plan) { return {context_, pipelines_, std::move(plan)}; }
  /// Call `forget_programs` whenever `target` changes.
  Program& program_for(const ops::Problem& problem, const Operands& operands,
                       const plan::Target& target);
  /// Adds the program to `encoder`, or with none, submits it.
  void launch(Program& program, const Operands& operands, const Encoder* encoder,
              const Slice& status = {});

  void forget_programs() { programs_.clear(); }
  void forget_pipelines() { pipelines_.forget(); }

 private:
  struct Key {
    ops::Problem problem;
    bool in_place;
    Roles writable;

    friend bool operator==(const Key&, const Key&) = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const { return ops::hash_of(key.problem); }
  };

  Context& context_;
  BufferPool& pool_;
  Pipelines pipelines_{context_};
  LruCache<Key, Program, KeyHash> programs_{256};
  WGPUSubmissionIndex milestone_ = 0;
};

}  // namespace upsweep::webgpu
