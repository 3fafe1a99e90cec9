#include "backend/webgpu/runtime/pipelines.hpp"

#include <future>
#include <map>

#include "backend/webgpu/plan/planner.hpp"

namespace upsweep::webgpu {
namespace {

/// The layout depends on which binding is the status.
std::string key_of(const plan::Dispatch& dispatch) {
  std::string key = dispatch.shader.key();
  for (const plan::Binding& binding : dispatch.bindings)
    key += has_dynamic_offset(binding) ? 'd' : 's';
  return key;
}

}  // namespace

std::vector<std::shared_ptr<const Pipeline>> Pipelines::get(const plan::Plan& plan) {
  std::vector<std::string> keys;
  std::map<std::string, std::shared_ptr<const Pipeline>> found;
  std::map<std::string, std::future<Pipeline>> compiling;
  for (const plan::Dispatch& dispatch : plan.dispatches) {
    const std::string& key = keys.emplace_back(key_of(dispatch));
    if (const auto* cached = cache_.find(key)) {
      found[key] = *cached;
    } else if (!compiling.contains(key)) {
      compiling[key] = std::async([&] { return compile(dispatch); });
    }
  }
  for (auto& [key, pipeline] : compiling)
    found[key] = std::make_shared<const Pipeline>(pipeline.get());
  // An error does not say which shader it is from, so none is kept unless all are sound.
  context_.check();
  std::vector<std::shared_ptr<const Pipeline>> pipelines;
  pipelines.reserve(keys.size());
  for (const std::string& key : keys)
    pipelines.push_back(cache_.get(key, [&] { return found[key]; }));
  return pipelines;
}

Pipeline Pipelines::compile(const plan::Dispatch& dispatch) {
  const plan::Shader& shader = dispatch.shader;
  // An automatic layout would leave out the buffers that this rendering happens not to use.
  std::vector<WGPUBindGroupLayoutEntry> entries(shader.arrays.size() + 1);
  for (std::uint32_t i = 0; i < entries.size(); ++i) {
    entries[i].binding = i;
    entries[i].visibility = WGPUShaderStage_Compute;
    entries[i].buffer.type = i == 0 ? WGPUBufferBindingType_Uniform
                             : shader.arrays[i - 1].writable
                                 ? WGPUBufferBindingType_Storage
                                 : WGPUBufferBindingType_ReadOnlyStorage;
    entries[i].buffer.hasDynamicOffset = i > 0 && has_dynamic_offset(dispatch.bindings[i - 1]);
  }
  WGPUBindGroupLayoutDescriptor group{};
  group.entryCount = entries.size();
  group.entries = entries.data();
  Pipeline pipeline;
  pipeline.layout.reset(wgpuDeviceCreateBindGroupLayout(context_.device(), &group));

  WGPUBindGroupLayout group_layout = pipeline.layout.get();
  WGPUPipelineLayoutDescriptor groups{};
  groups.bindGroupLayoutCount = 1;
  groups.bindGroupLayouts = &group_layout;
  const Handle<WGPUPipelineLayout> layout(
      wgpuDeviceCreatePipelineLayout(context_.device(), &groups));

  const std::string text = plan::render(shader);
  WGPUShaderSourceWGSL source{{nullptr, WGPUSType_ShaderSourceWGSL}, view_of(text)};
  const WGPUShaderModuleDescriptor named{&source.chain, view_of(shader.files.front())};
  const Handle<WGPUShaderModule> module(wgpuDeviceCreateShaderModule(context_.device(), &named));

  WGPUComputePipelineDescriptor descriptor{};
  descriptor.label = named.label;
  descriptor.layout = layout.get();
  descriptor.compute.module = module.get();
  descriptor.compute.entryPoint = view_of("main");
  pipeline.handle.reset(wgpuDeviceCreateComputePipeline(context_.device(), &descriptor));
  return pipeline;
}

}  // namespace upsweep::webgpu
