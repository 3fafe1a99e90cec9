#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backend/webgpu/plan/plan.hpp"
#include "backend/webgpu/runtime/pipelines.hpp"
#include "backend/webgpu/runtime/storage.hpp"

namespace upsweep::webgpu {

/// The buffers of one run of a plan.
struct Arguments {
  Operands operands;
  std::vector<const Buffer*> scratch;
  Slice status;
};

/// Holds scratch for runs that follow one another, and so can share it.
class Workspace {
 public:
  explicit Workspace(BufferPool& pool) : pool_(pool) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::vector<const Buffer*> scratch_for(const plan::Plan& plan);

 private:
  BufferPool& pool_;
  std::vector<BufferPool::Lease> leases_;
};

/// A plan with its pipelines compiled and its parameters uploaded, ready to run many times.
class Program {
 public:
  Program(Context& context, Pipelines& pipelines, plan::Plan plan);

  const plan::Plan& plan() const { return plan_; }
  /// Adds one compute pass. If it throws, it has added nothing.
  void encode(WGPUCommandEncoder encoder, const Arguments& arguments, int repeats = 1,
              const WGPUComputePassTimestampWrites* stamps = nullptr);

 private:
  struct Launch {
    std::shared_ptr<const Pipeline> pipeline;
    std::uint64_t params_offset;
    /// By the serial numbers of their buffers. Pooled buffers recur, and so do these.
    LruCache<std::vector<std::uint64_t>, Handle<WGPUBindGroup>, RangeHash> groups{4};
  };

  Slice slice_of(const plan::Buffer& buffer, const Arguments& arguments) const;
  Handle<WGPUBindGroup> bind(std::size_t dispatch, const Arguments& arguments) const;

  /// The group for a dispatch. One that names an application's buffer goes to `uncached`: in the
  /// cache it would keep that buffer's memory.
  WGPUBindGroup group_for(std::size_t dispatch, const Arguments& arguments,
                          std::vector<Handle<WGPUBindGroup>>& uncached);

  Context& context_;
  plan::Plan plan_;
  Handle<WGPUBuffer> params_;
  std::vector<Launch> launches_;
  std::vector<std::uint64_t> serials_;  // Kept for its capacity.
};

}  // namespace upsweep::webgpu
