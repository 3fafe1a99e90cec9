#include "webgpu/context.hpp"

#include <algorithm>
#include <vector>

#include "core/fail.hpp"
#include "webgpu/adapters.hpp"

namespace upsweep::webgpu {
namespace {

plan::Limits limits_of(const WGPULimits& limits) {
  return {.binding_bytes = static_cast<std::int64_t>(
              std::min(limits.maxStorageBufferBindingSize, limits.maxBufferSize)),
          .workgroup_bytes = limits.maxComputeWorkgroupStorageSize,
          .workgroup_threads =
              std::min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
          .grid_width = limits.maxComputeWorkgroupsPerDimension};
}

/// Lowers every limit that Upsweep could depend on to WebGPU's default, so that wgpu enforces them.
void lower_to_defaults(WGPULimits& limits) {
  const auto lower = []<class T>(T& limit, std::int64_t to) {
    limit = std::min(limit, static_cast<T>(to));
  };
  const plan::Limits defaults;
  lower(limits.maxStorageBufferBindingSize, defaults.binding_bytes);
  lower(limits.maxBufferSize, 256 * MiB);
  lower(limits.maxUniformBufferBindingSize, 64 * KiB);
  lower(limits.maxStorageBuffersPerShaderStage, 8);
  lower(limits.maxComputeWorkgroupStorageSize, defaults.workgroup_bytes);
  lower(limits.maxComputeInvocationsPerWorkgroup, defaults.workgroup_threads);
  lower(limits.maxComputeWorkgroupSizeX, defaults.workgroup_threads);
  lower(limits.maxComputeWorkgroupsPerDimension, defaults.grid_width);
  limits.minStorageBufferOffsetAlignment = limits.minUniformBufferOffsetAlignment = 256;
}

}  // namespace

Context::Context(const WebGpuOptions& options) {
  const Adapter adapter = find_adapter(options.adapter);
  adapter_ = adapter.info;

  std::vector<WGPUFeatureName> features;
  const auto request = [&](int name) {
    const auto feature = static_cast<WGPUFeatureName>(name);
    if (!wgpuAdapterHasFeature(adapter.handle.get(), feature)) return false;
    features.push_back(feature);
    return true;
  };
  // Only benchmarks use timestamps, and they need them to compare the two kinds of device.
  has_timestamps_ = request(WGPUFeatureName_TimestampQuery);
  target_.subgroups = options.optional_features && request(subgroups_feature);

  WGPULimits limits{};
  wgpuAdapterGetLimits(adapter.handle.get(), &limits);
  if (options.default_limits) lower_to_defaults(limits);
  target_.limits = limits_of(limits);

  WGPUDeviceDescriptor descriptor{};
  descriptor.requiredFeatureCount = features.size();
  descriptor.requiredFeatures = features.data();
  descriptor.requiredLimits = &limits;
  descriptor.uncapturedErrorCallbackInfo.userdata1 = this;
  descriptor.uncapturedErrorCallbackInfo.callback = [](const WGPUDevice*, WGPUErrorType type,
                                                       WGPUStringView message, void* self, void*) {
    static_cast<Context*>(self)->report(
        type == WGPUErrorType_OutOfMemory ? ErrorCode::out_of_memory : ErrorCode::internal,
        "WebGPU: " + text_of(message));
  };
  descriptor.deviceLostCallbackInfo.mode = WGPUCallbackMode_AllowSpontaneous;
  descriptor.deviceLostCallbackInfo.userdata1 = this;
  descriptor.deviceLostCallbackInfo.callback = [](const WGPUDevice*, WGPUDeviceLostReason,
                                                  WGPUStringView message, void* self, void*) {
    static_cast<Context*>(self)->report(ErrorCode::device_lost,
                                        "the WebGPU device was lost: " + text_of(message));
  };

  WGPURequestDeviceCallbackInfo opened{};
  opened.mode = WGPUCallbackMode_AllowSpontaneous;  // wgpu-native answers before it returns.
  opened.userdata1 = this;
  opened.callback = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView message,
                       void* self, void*) {
    auto& context = *static_cast<Context*>(self);
    context.device_.reset(device);
    if (device == nullptr) {
      context.report(ErrorCode::unsupported,
                     fmt::format("cannot open {}: {}", context.adapter_.name, text_of(message)));
    }
  };
  wgpuAdapterRequestDevice(adapter.handle.get(), &descriptor, opened);
  check();
  queue_.reset(wgpuDeviceGetQueue(device()));
}

void Context::report(ErrorCode code, const std::string& message) {
  const std::scoped_lock lock(error_mutex_);
  if (!error_ || code == ErrorCode::device_lost) error_.emplace(code, message);
}

void Context::check() {
  const std::scoped_lock lock(error_mutex_);
  if (!error_) return;
  const ErrorCode code = error_->code();
  const std::string message = error_->what();
  if (code != ErrorCode::device_lost) error_.reset();
  throw Error(code, message);
}

Handle<WGPUBuffer> Context::create_buffer(std::int64_t bytes, WGPUBufferUsage usage) {
  WGPUBufferDescriptor descriptor{};
  descriptor.usage = usage;
  descriptor.size = static_cast<std::uint64_t>(bytes);
  Handle<WGPUBuffer> buffer(wgpuDeviceCreateBuffer(device(), &descriptor));
  check();
  return buffer;
}

Handle<WGPUCommandEncoder> Context::create_encoder() {
  return Handle<WGPUCommandEncoder>(wgpuDeviceCreateCommandEncoder(device(), nullptr));
}

WGPUSubmissionIndex Context::submit(Handle<WGPUCommandEncoder> encoder) {
  const Handle<WGPUCommandBuffer> commands(wgpuCommandEncoderFinish(encoder.get(), nullptr));
  check();
  WGPUCommandBuffer raw = commands.get();
  return wgpuQueueSubmitForIndex(queue(), 1, &raw);
}

void Context::wait(std::optional<WGPUSubmissionIndex> submission) {
  check();
  wgpuDevicePoll(device(), true, submission ? &*submission : nullptr);
  check();
}

}  // namespace upsweep::webgpu
