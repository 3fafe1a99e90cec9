#include "backend/webgpu/runtime/context.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "backend/webgpu/runtime/adapters.hpp"
#include "backend/webgpu/runtime/device_loss/loss_shield.hpp"
#include "core/fail.hpp"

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

/// An application may have asked for less than WebGPU's defaults.
void require_defaults(const WGPULimits& limits) {
  const auto require = [](std::string_view name, std::uint64_t limit, std::uint64_t least) {
    if (limit >= least) return;
    fail(ErrorCode::unsupported, "the device's {} is {}, but Upsweep needs {}", name, limit, least);
  };
  const plan::Limits defaults;
  require("maxStorageBuffersPerShaderStage", limits.maxStorageBuffersPerShaderStage, 8);
  require("maxDynamicStorageBuffersPerPipelineLayout",
          limits.maxDynamicStorageBuffersPerPipelineLayout, 1);
  require("maxUniformBufferBindingSize", limits.maxUniformBufferBindingSize, 16 * KiB);
  require("maxComputeWorkgroupStorageSize", limits.maxComputeWorkgroupStorageSize,
          defaults.workgroup_bytes);
  require("maxComputeInvocationsPerWorkgroup", limits.maxComputeInvocationsPerWorkgroup,
          defaults.workgroup_threads);
  require("maxComputeWorkgroupSizeX", limits.maxComputeWorkgroupSizeX, defaults.workgroup_threads);
  require("maxComputeWorkgroupsPerDimension", limits.maxComputeWorkgroupsPerDimension,
          defaults.grid_width);
  require("maxStorageBufferBindingSize", limits.maxStorageBufferBindingSize, MiB);
  require("maxBufferSize", limits.maxBufferSize, 16 * MiB);
}

constexpr const char* lost_message = "the WebGPU device was lost; open a new one";

constexpr WGPUErrorFilter error_filters[] = {WGPUErrorFilter_Validation,
                                             WGPUErrorFilter_OutOfMemory};

}  // namespace

template <class Call>
void Context::shielded(const Call& call) {
  LossShield shield;
  call();
  if (!shield.hid_failure()) return;
  report(ErrorCode::device_lost, lost_message);
  check();
}

Context::Context(const WebGpuOptions& options) {
  const Adapter adapter = find_adapter(options.adapter);
  adapter_ = adapter.info;

  const WGPUFeatureName timestamps = WGPUFeatureName_TimestampQuery;
  has_timestamps_ =
      options.optional_features && wgpuAdapterHasFeature(adapter.handle.get(), timestamps) != 0;

  WGPULimits limits{};
  wgpuAdapterGetLimits(adapter.handle.get(), &limits);
  if (options.default_limits) lower_to_defaults(limits);
  target_.limits = limits_of(limits);

  WGPUAdapterInfo chip{};
  wgpuAdapterGetInfo(adapter.handle.get(), &chip);
  target_.cache_bytes = plan::known_cache_bytes(chip.vendorID, chip.deviceID);
  wgpuAdapterInfoFreeMembers(chip);

  WGPUDeviceDescriptor descriptor{};
  descriptor.requiredFeatureCount = has_timestamps_ ? 1 : 0;
  descriptor.requiredFeatures = &timestamps;
  descriptor.requiredLimits = &limits;
  descriptor.uncapturedErrorCallbackInfo.userdata1 = this;
  descriptor.uncapturedErrorCallbackInfo.callback = [](const WGPUDevice*, WGPUErrorType type,
                                                       WGPUStringView message, void* self, void*) {
    static_cast<Context*>(self)->report(type, text_of(message));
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
  shielded([&] { wgpuAdapterRequestDevice(adapter.handle.get(), &descriptor, opened); });
  check();
  queue_.reset(wgpuDeviceGetQueue(device()));
}

Context::Context(WGPUDevice adopted)
    : adapter_{.name = "the application's WebGPU device"}, adopted_(true) {
  WGPULimits limits{};
  wgpuDeviceGetLimits(adopted, &limits);
  require_defaults(limits);
  target_.limits = limits_of(limits);
  has_timestamps_ = wgpuDeviceHasFeature(adopted, WGPUFeatureName_TimestampQuery) != 0;
  offset_alignment_ = limits.minStorageBufferOffsetAlignment;
  wgpuDeviceAddRef(adopted);
  device_.reset(adopted);
  queue_.reset(wgpuDeviceGetQueue(adopted));
}

Context::~Context() {
  // Releasing a device waits for it, and a lost one may abort or never answer.
  if (error_ && error_->code() == ErrorCode::device_lost) std::ignore = device_.release();
  LossShield shield;
  queue_.reset();
  device_.reset();
}

void Context::lock() {
  mutex_.lock();
  push_scopes();
}

void Context::unlock() {
  pop_scopes();
  {
    // What a failed call left unchecked is no fault of the next.
    const std::scoped_lock lock(error_mutex_);
    if (error_ && error_->code() != ErrorCode::device_lost) error_.reset();
  }
  mutex_.unlock();
}

void Context::push_scopes() {
  if (!adopted_) return;
  for (const WGPUErrorFilter filter : error_filters) wgpuDevicePushErrorScope(device(), filter);
}

void Context::pop_scopes() {
  if (!adopted_) return;
  WGPUPopErrorScopeCallbackInfo popped{};
  popped.mode = WGPUCallbackMode_AllowSpontaneous;  // wgpu-native answers before it returns.
  popped.userdata1 = this;
  popped.callback = [](WGPUPopErrorScopeStatus, WGPUErrorType type, WGPUStringView message,
                       void* self, void*) {
    if (type != WGPUErrorType_NoError) static_cast<Context*>(self)->report(type, text_of(message));
  };
  for (std::size_t i = 0; i < std::size(error_filters); ++i)
    wgpuDevicePopErrorScope(device(), popped);
}

void Context::report(WGPUErrorType type, const std::string& message) {
  // wgpu-native 27 passes these two off as validation errors.
  if (message.find("device is lost") != std::string::npos)
    return report(ErrorCode::device_lost, lost_message);
  if (type == WGPUErrorType_OutOfMemory || message.find("Not enough memory") != std::string::npos)
    return report(ErrorCode::out_of_memory, adapter_.name + " is out of memory");
  report(ErrorCode::internal, "WebGPU: " + message);
}

void Context::report(ErrorCode code, const std::string& message) {
  const std::scoped_lock lock(error_mutex_);
  if (!error_ || code == ErrorCode::device_lost) error_.emplace(code, message);
}

void Context::check() {
  pop_scopes();
  push_scopes();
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
  while (true) {
    try {
      Handle<WGPUBuffer> buffer(wgpuDeviceCreateBuffer(device(), &descriptor));
      check();
      return buffer;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory) throw;
      if (!reclaim || !reclaim())
        fail(ErrorCode::out_of_memory, "{} has no room for {} more bytes", adapter_.name, bytes);
      wait();  // Queued work holds on to its buffers.
    }
  }
}

Handle<WGPUCommandEncoder> Context::create_encoder() {
  return Handle<WGPUCommandEncoder>(wgpuDeviceCreateCommandEncoder(device(), nullptr));
}

WGPUSubmissionIndex Context::submit(Handle<WGPUCommandEncoder> encoder) {
  const Handle<WGPUCommandBuffer> commands(wgpuCommandEncoderFinish(encoder.get(), nullptr));
  check();
  WGPUCommandBuffer raw = commands.get();
  WGPUSubmissionIndex submission = 0;
  shielded([&] { submission = wgpuQueueSubmitForIndex(queue(), 1, &raw); });
  return submission;
}

void Context::wait(std::optional<WGPUSubmissionIndex> submission) {
  // Polling a lost device aborts, and the application may have been the only one to hear of it.
  if (adopted_) create_encoder();
  check();
  shielded([&] { wgpuDevicePoll(device(), true, submission ? &*submission : nullptr); });
  check();
}

}  // namespace upsweep::webgpu
