#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "plan/plan.hpp"
#include "webgpu/gpu.hpp"
#include "webgpu/pipelines.hpp"
#include "webgpu/storage.hpp"

namespace upsweep::webgpu {

/// The buffers of one run of a plan.
struct Arguments {
  Arguments(BufferPool& pool, const plan::Plan& plan, const Operands& tensors);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  Operands operands;
  std::vector<BufferPool::Lease> scratch;
  BufferPool::Lease status;
};

/// A plan with its pipelines compiled and its parameters uploaded, ready to run many times.
class Program {
 public:
  Program(Context& context, Pipelines& pipelines, plan::Plan plan);

  const plan::Plan& plan() const { return plan_; }
  void record(WGPUComputePassEncoder pass, const Arguments& arguments);

 private:
  struct Launch {
    std::shared_ptr<const Pipeline> pipeline;
    std::uint64_t params_offset;
    /// By the serial numbers of their buffers. Pooled buffers recur, and so do these.
    Recent<std::vector<std::uint64_t>, Handle<WGPUBindGroup>> groups{4};
  };

  Slice slice_of(const plan::Buffer& buffer, const Arguments& arguments) const;
  Handle<WGPUBindGroup> bind(std::size_t dispatch, const Arguments& arguments) const;

  Context& context_;
  plan::Plan plan_;
  Handle<WGPUBuffer> params_;
  std::vector<Launch> launches_;
};

}  // namespace upsweep::webgpu
