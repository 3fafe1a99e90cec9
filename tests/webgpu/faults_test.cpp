// What a driver can do wrong, and what long use does to memory.

#include <dlfcn.h>
#include <malloc.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <thread>

#include "core/arithmetic.hpp"
#include "webgpu/application.hpp"
#include "webgpu/faulty_vulkan.hpp"

namespace {

std::atomic<bool> spoils_shaders = false;

}  // namespace

// Takes the place of wgpu's own, to hand it a shader with a mistake.
WGPUShaderModule wgpuDeviceCreateShaderModule(WGPUDevice device,
                                              const WGPUShaderModuleDescriptor* descriptor) {
  const WGPUShaderSourceWGSL nonsense{{nullptr, WGPUSType_ShaderSourceWGSL},
                                      upsweep::webgpu::view_of("fn main( {")};
  const WGPUShaderModuleDescriptor spoilt{&nonsense.chain, descriptor->label};
  return reinterpret_cast<WGPUProcDeviceCreateShaderModule>(dlsym(RTLD_NEXT, __func__))(
      device, spoils_shaders ? &spoilt : descriptor);
}

namespace upsweep::testing {
namespace {

using Ints = std::vector<std::int32_t>;

// Loaded before wgpu looks for a library of its name.
FaultyVulkan& vulkan =
    *static_cast<FaultyVulkan*>(dlsym(dlopen(UPSWEEP_FAULTY_VULKAN, RTLD_NOW), "faulty_vulkan"));

void expect_to_work(const Device& gpu) {
  EXPECT_EQ(cumsum(gpu.upload(TensorView(Ints{1, 2, 3}))).to_vector<std::int32_t>(),
            (Ints{1, 3, 6}));
}

void expect_error(ErrorCode code, std::string_view words, const std::function<void()>& work) {
  const std::string message = message_of(code, work);
  EXPECT_NE(message.find(words), std::string::npos) << message;
}

TEST(Adapters, MayBeMissing) {
  vulkan.hides_adapters = true;
  EXPECT_TRUE(Device::adapters().empty());
  expect_error(ErrorCode::unsupported, "no adapter", [] { Device::webgpu(); });
  vulkan.hides_adapters = false;
  expect_to_work(Device::webgpu());
}

TEST(Adapters, MayHaveNoMemoryLeft) {
  vulkan.most_bytes = 0;
  EXPECT_THROW(Device::webgpu(), Error);
  vulkan.most_bytes = INT64_MAX;
  expect_to_work(Device::webgpu());
}

void expect_every_loss_to_be_thrown(const std::function<Device()>& open) {
#ifdef __SANITIZE_ADDRESS__
  const __lsan::ScopedDisabler leaks;  // A lost device is never released.
#endif
  const Device bystander = Device::webgpu();
  const Ints ones(100'000, 1);  // Enough to go through a staging buffer.
  std::int64_t losses = 0;
  for (bool lost = true; lost; losses += lost) {
    vulkan.queue_calls_left = losses;
    std::optional<Device> gpu;
    try {
      gpu = open();
      EXPECT_TRUE(gpu->upload(TensorView(ones)).to_vector<std::int32_t>() == ones);
      gpu->synchronize();
      EXPECT_FALSE(vulkan.lost) << "the loss at call " << losses << " was not reported";
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::device_lost) << error.what();
      if (gpu) expect_error(ErrorCode::device_lost, "lost", [&] { expect_to_work(*gpu); });
    }
    gpu.reset();  // The last few losses show here.
    vulkan.queue_calls_left = INT64_MAX;
    lost = vulkan.lost.exchange(false);
    expect_to_work(bystander);
  }
  EXPECT_GT(losses, 10);
}

TEST(Loss, MayFirstShowInAnySubmissionOrWait) {
  expect_every_loss_to_be_thrown([] { return Device::webgpu(); });
}

TEST(Loss, IsThrownOnAnApplicationsDeviceToo) {
  expect_every_loss_to_be_thrown([] {
    return experimental::adopt_device(Application(nullptr, experimental::create_instance).device());
  });
}

TEST(Loss, IsNotHiddenFromTheApplicationsOwnCalls) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto submit_after_loss = [] {
    const Application app(nullptr, experimental::create_instance);
    expect_to_work(experimental::adopt_device(app.device()));
    vulkan.queue_calls_left = 0;
    app.submit(app.encoder().get());
  };
  EXPECT_DEATH(submit_after_loss(), "wgpuQueueSubmit");
}

/// On Upsweep's own device, and on an application's.
class Faults : public ::testing::TestWithParam<bool> {
 protected:
  ~Faults() override {
    vulkan.lost = false;
    vulkan.most_bytes = INT64_MAX;
  }

  static Device open(const Application& host) {
    return GetParam() ? experimental::adopt_device(host.device()) : Device::webgpu();
  }

  Application app;
  Device gpu = open(app);
};

TEST_P(Faults, OutOfMemoryPasses) {
  const Tensor kept = gpu.upload(TensorView(Ints{4, 5}));
  const std::int64_t before = vulkan.bytes;
  vulkan.most_bytes = before + GiB;
  expect_error(ErrorCode::out_of_memory, "no room", [&] { gpu.empty(DType::int8, {2 * GiB}); });
  expect_to_work(gpu);

  // Each of these fits only once the one before has been given back to the driver.
  for (const std::int64_t bytes : {700 * MiB, 600 * MiB, 800 * MiB})
    gpu.empty(DType::int8, {bytes});

  const Shape many{16 * MiB};
  Tensor data = gpu.empty(DType::float32, many);
  const Tensor indices = gpu.empty(DType::int32, many);
  const Tensor updates = gpu.empty(DType::float32, many);
  std::vector<Tensor> ballast;
  expect_error(ErrorCode::out_of_memory, "no room", [&] {
    while (true) ballast.push_back(gpu.empty(DType::int8, {16 * MiB}));
  });
  expect_error(ErrorCode::out_of_memory, "ScatterElements", [&] {
    scatter_elements(data, indices, updates, data, {.reduction = Reduction::mul});
  });
  ballast.clear();
  expect_to_work(gpu);
  EXPECT_EQ(kept.to_vector<std::int32_t>(), (Ints{4, 5}));
}

TEST_P(Faults, IdleBuffersMakeWayForATransfer) {
  const Ints ones(4 * MiB, 1);
  const Tensor x = gpu.upload(TensorView(ones));
  gpu.empty(DType::int8, {200 * MiB});
  vulkan.most_bytes = vulkan.bytes.load();
  EXPECT_TRUE(x.to_vector<std::int32_t>() == ones);
}

TEST_P(Faults, ATensorThatNoDeviceCouldHoldIsRefused) {
  expect_error(ErrorCode::out_of_memory, "above the limit",
               [&] { gpu.empty(DType::int64, {std::int64_t{1} << 57}); });
  expect_to_work(gpu);
}

TEST_P(Faults, AShaderThatDoesNotCompileIsNotKept) {
  const Ints ones(5000, 1);
  const Ints zeros(ones.size(), 0);
  // Its plan has several shaders, which compile on as many threads.
  const auto count = [&] {
    return scatter_elements(gpu.upload(TensorView(Ints{0})), TensorView(zeros), TensorView(ones),
                            {.reduction = Reduction::add});
  };
  spoils_shaders = true;
  expect_error(ErrorCode::internal, "fn main( {", count);
  spoils_shaders = false;
  EXPECT_EQ(count().to_vector<std::int32_t>(), Ints{5000});
}

TEST_P(Faults, OfOneThreadNeverReachAnother) {
  vulkan.most_bytes = vulkan.bytes + 64 * MiB;
  const std::function<void()> chores[] = {
      [&] { expect_to_work(gpu); },
      [&] { message_of(ErrorCode::out_of_memory, [&] { gpu.empty(DType::int8, {100 * MiB}); }); },
      [&] {
        const Tensor x = gpu.upload(TensorView(Ints{7}));
        const Tensor spoilt = scatter_elements(x, x, x);
        expect_error(ErrorCode::index_out_of_range, "is 7",
                     [&] { spoilt.to_vector<std::int32_t>(); });
      }};
  std::vector<std::jthread> threads(12);
  for (std::size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::jthread([&, i] {
      for (std::size_t turn = i; turn < i + 30; ++turn) chores[turn % 3]();
    });
  }
}

TEST_P(Faults, ALostDeviceFailsEveryCallAndCanBeReplaced) {
#ifdef __SANITIZE_ADDRESS__
  const __lsan::ScopedDisabler leaks;  // A lost device is never released.
#endif
  const Application doomed;
  {
    const Device lost = open(doomed);
    Tensor x = lost.upload(TensorView(Ints{1, 2, 3}));
    cumsum(x, x);
    vulkan.lost = true;
    const auto expect_lost = [](const std::function<void()>& work) {
      expect_error(ErrorCode::device_lost, "lost", work);
    };
    expect_lost([&] { lost.empty(DType::int8, {MiB}); });
    expect_lost([&] { cumsum(x, x); });
    expect_lost([&] { reduce_sum(x); });
    expect_lost([&] { x.write(TensorView(Ints(3))); });
    expect_lost([&] { x.to_vector<std::int32_t>(); });
    expect_lost([&] { lost.synchronize(); });
  }
  vulkan.lost = false;
  expect_to_work(Device::webgpu());
}

INSTANTIATE_TEST_SUITE_P(WebGpu, Faults, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "adopted" : "own"; });

/// One step is five operator calls, on more shapes than the cache of plans holds.
void use(const Device& device, std::int64_t steps) {
  Tensor total = device.upload(TensorView(Ints{0}));
  std::int32_t expected = 0;
  for (std::int64_t step = 0; step < steps; ++step) {
    const auto count = static_cast<std::int32_t>(1 + step / 8 % 100);
    Tensor x = device.upload(TensorView(Ints(count, 1)));
    cumsum(x, x, {.exclusive = true});
    const Tensor mirrored =
        scatter_elements(x, cumsum(TensorView(Ints(count, -1)), {.device = device}), x);
    // A chain of scatters whose statuses are seldom read.
    scatter_elements(total, TensorView(Ints{0}), reduce_max(mirrored), total,
                     {.reduction = Reduction::add});
    expected += count - 1;
    if (step % 50 != 0) continue;
    EXPECT_THROW(scatter_elements(x, TensorView(Ints(count, count)), x).to_vector<std::int32_t>(),
                 Error);
  }
  EXPECT_EQ(total.to_vector<std::int32_t>(), Ints{expected});
}

class LongUse : public ::testing::TestWithParam<Backend> {};

// Under AddressSanitizer, which has a heap of its own, leaks are LeakSanitizer's to find.
TEST_P(LongUse, GrowsNeitherHostNorDeviceMemory) {
  const auto heap = [] {
#if __GLIBC_PREREQ(2, 33)
    const auto info = mallinfo2();
#else
    const auto info = mallinfo();
#endif
    return static_cast<std::int64_t>(info.uordblks) + static_cast<std::int64_t>(info.hblkhd);
  };
  const Device device = GetParam() == Backend::cpu ? Device::cpu() : Device::webgpu();
  const std::int64_t steps = environment_number("UPSWEEP_CALLS", 30'000) / 5;
  use(device, std::max<std::int64_t>(steps / 10, 800));  // At least once round all its shapes.
  const std::int64_t host = heap();
  const std::int64_t bytes = vulkan.bytes;
  const std::int64_t buffers = vulkan.buffers;
  use(device, steps);
  std::printf("growth: %+td bytes of heap, %+td bytes and %+td buffers on the device\n",
              heap() - host, vulkan.bytes - bytes, vulkan.buffers - buffers);
  EXPECT_LT(heap() - host, MiB);
  EXPECT_LE(vulkan.bytes, bytes);
  EXPECT_LT(vulkan.buffers - buffers, 16);
}

INSTANTIATE_TEST_SUITE_P(Each, LongUse, ::testing::Values(Backend::cpu, Backend::webgpu),
                         [](const auto& test) {
                           return test.param == Backend::cpu ? "cpu" : "webgpu";
                         });

}  // namespace
}  // namespace upsweep::testing
