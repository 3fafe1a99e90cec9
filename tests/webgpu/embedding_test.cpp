// An application's own device, buffers and encoders.

#include <algorithm>
#include <future>

#include "core/arithmetic.hpp"
#include "support/random_calls.hpp"
#include "webgpu/application.hpp"

namespace upsweep::testing {
namespace {

using experimental::adopt_device;
using experimental::Recording;
using experimental::wrap_buffer;
using Ints = std::vector<std::int32_t>;

class Embedding : public ::testing::Test {
 protected:
  Tensor wrap(std::uint64_t offset, const Ints& values) const {
    app.write(arena.get(), offset, TensorView(values));
    return wrap_buffer(gpu, arena.get(), offset, DType::int32, {std::ssize(values)});
  }

  /// Places every operand of the trial side by side in the arena, and records it there.
  void expect_as_on_own_tensors(const Trial& trial) const {
    const std::vector<std::uint8_t> blank(MiB, 0xa5);
    app.write(arena.get(), 0, TensorView(blank));
    std::int64_t end = 256;
    std::vector<Tensor> tensors;
    std::vector<std::int64_t> offsets;
    const auto place = [&](DType type, const Shape& shape) {
      tensors.push_back(wrap_buffer(gpu, arena.get(), offsets.emplace_back(end), type, shape));
      end = round_up(end + static_cast<std::int64_t>(tensors.back().byte_size()), 256);
    };
    for (const Tensor& input : trial.inputs) {
      place(input.dtype(), input.shape());
      app.write(arena.get(), offsets.back(), input.view());
    }
    const std::vector<Input> host(trial.inputs.begin(), trial.inputs.end());
    const ops::Lowered lowered = api::lower({*trial.op, host, trial.settings, gpu});
    std::vector<std::size_t> written;
    for (const ops::Port& port : lowered.outputs) {
      const std::size_t i = replaced_input(trial, port).value_or(tensors.size());
      if (i == tensors.size()) place(lowered.type_of(port), lowered.shape_of(port));
      written.push_back(i);
    }
    const std::vector<Input> inputs(tensors.begin(), tensors.begin() + std::ssize(host));
    std::vector<Output> outputs;
    outputs.reserve(written.size());
    for (const std::size_t i : written) outputs.emplace_back(tensors[i]);

    std::vector<std::byte> expected = app.read(arena.get());
    Recording recording(gpu);
    const auto encoder = app.encoder();
    recording.record(encoder.get(),
                     [&] { api::run({*trial.op, inputs, trial.settings, gpu}, outputs); });
    ASSERT_TRUE(app.read(arena.get()) == expected) << "it ran before it was submitted";
    app.submit(encoder.get());
    recording.check_indices();
    const std::vector<std::byte> found = app.read(arena.get());

    ASSERT_TRUE(holds(gpu, trial));
    const auto results = outputs_of(gpu, trial);
    for (std::size_t k = 0; k < results.size(); ++k) {
      const std::int64_t at = offsets[written[k]];
      // The padding is unspecified.
      std::copy_n(found.begin() + at, round_up(std::ssize(results[k]), 16), expected.begin() + at);
      std::ranges::copy(results[k], expected.begin() + at);
    }
    EXPECT_TRUE(found == expected) << trial.describe();
  }

  void expect_random_calls_hold(std::int64_t kinds, std::int64_t elements) const {
    Random random(elements + environment_number("UPSWEEP_SEED", 0));
    for (std::int64_t i = 0; i < kinds; ++i) {
      expect_as_on_own_tensors(
          random_call(random, random_kind(random, Backend::webgpu), elements, Values::plain));
    }
  }

  Application app;
  Device gpu = adopt_device(app.device());
  webgpu::Handle<WGPUBuffer> arena = app.buffer(MiB);
};

void expect_refusal(std::string_view words, const std::function<void()>& work) {
  const std::string message = message_of(ErrorCode::invalid_argument, work);
  EXPECT_NE(message.find(words), std::string::npos) << message;
}

TEST_F(Embedding, OperatorsWorkWithinOneBufferAndTouchNothingElse) {
  expect_random_calls_hold(3 * environment_number("UPSWEEP_TRIALS", 3), 9001);
}

TEST_F(Embedding, ATensorMayBeLargerThanABinding) {
  api::tune(gpu, "binding_bytes", "4096");
  expect_random_calls_hold(2 * environment_number("UPSWEEP_TRIALS", 3), 5003);
}

TEST_F(Embedding, OperatorsKeepTheirPlaceAmongTheApplicationsCommands) {
  Tensor x = wrap(0, {0, 0, 0, 0});
  const Tensor source = wrap(256, {1, 2, 3, 4});
  const auto other = app.buffer(16);
  app.write(other.get(), 0, TensorView(Ints{1, 2, 3, 4}));
  const auto encoder = app.encoder();
  Recording recording(gpu);
  wgpuCommandEncoderCopyBufferToBuffer(encoder.get(), other.get(), 0, arena.get(), 0, 16);
  // The tensor in between is gone by the time that it is used.
  recording.record(encoder.get(), [&] { cumsum(cumsum(x), x); });
  wgpuCommandEncoderCopyBufferToBuffer(encoder.get(), arena.get(), 0, other.get(), 0, 16);
  recording.record(encoder.get(), [&] { cumsum(x, x); });
  const Tensor bystander = cumsum(source, {.reverse = true});
  app.submit(encoder.get());
  EXPECT_EQ(wrap_buffer(gpu, other.get(), 0, DType::int32, {4}).to_vector<std::int32_t>(),
            (Ints{1, 4, 10, 20}));
  EXPECT_EQ(x.to_vector<std::int32_t>(), (Ints{1, 5, 15, 35}));
  EXPECT_EQ(bystander.to_vector<std::int32_t>(), (Ints{10, 9, 7, 4}));
}

TEST_F(Embedding, OtherThreadsAreNotRecorded) {
  const Tensor x = wrap(0, {1, 2, 3});
  Recording(gpu).record(app.encoder().get(), [&] {
    auto sums = std::async(std::launch::async, [&] { return cumsum(x).to_vector<std::int32_t>(); });
    EXPECT_EQ(sums.get(), (Ints{1, 3, 6}));
  });
}

TEST_F(Embedding, ABadIndexIsReportedOnceAfterSubmission) {
  Tensor data = wrap(0, {1, 2, 3});
  const Tensor indices = wrap(256, {0, 3});
  const Tensor updates = wrap(512, {7, 8});
  const auto encoder = app.encoder();
  Recording recording(gpu);
  recording.record(encoder.get(), [&] { scatter_elements(data, indices, updates, data); });
  expect_refusal("not been submitted", [&] { recording.check_indices(); });
  expect_refusal("not been submitted", [&] { data.to_vector<std::int32_t>(); });
  app.submit(encoder.get());
  EXPECT_EQ(message_of(ErrorCode::index_out_of_range, [&] { recording.check_indices(); }),
            "ScatterElements: indices[1] is 3, but an axis of extent 3 allows -3 to 2");
  recording.check_indices();
  EXPECT_EQ(data.to_vector<std::int32_t>(), (Ints{1, 2, 3}));
}

TEST_F(Embedding, ADiscardedRecordingLeavesNoTrace) {
  Tensor data = wrap(0, {1, 2, 3});
  Recording(gpu).record(app.encoder().get(), [&] {
    scatter_nd(data, TensorView(Ints{9}), TensorView(Ints{0}, {}), data);
  });
  EXPECT_EQ(data.to_vector<std::int32_t>(), (Ints{1, 2, 3}));
}

TEST_F(Embedding, AFailedCallLeavesTheEncoderUsable) {
  Tensor x = wrap(0, {1, 2, 3});
  const auto destroyed = app.buffer(16);
  const Tensor gone = wrap_buffer(gpu, destroyed.get(), 0, DType::int32, {3});
  wgpuBufferDestroy(destroyed.get());
  const auto encoder = app.encoder();
  Recording recording(gpu);
  expect_refusal("while recording", [&] {
    recording.record(encoder.get(), [&] {
      cumsum(x, x);
      x.to_vector<std::int32_t>();
    });
  });
  expect_refusal("destroyed", [&] { recording.record(encoder.get(), [&] { cumsum(gone, x); }); });
  app.submit(encoder.get());
  EXPECT_EQ(cumsum(x).to_vector<std::int32_t>(), (Ints{1, 4, 10}));
}

TEST_F(Embedding, RefusesWhatCannotBeBound) {
  const auto wrap_in = [&](WGPUBuffer buffer, std::uint64_t offset, std::int64_t count) {
    return wrap_buffer(gpu, buffer, offset, DType::int32, {count});
  };
  expect_refusal("offset 4 is not a multiple", [&] { wrap_in(arena.get(), 4, 1); });
  expect_refusal("the buffer has 1048576", [&] { wrap_in(arena.get(), MiB - 256, 65); });
  expect_refusal("the buffer has 1048576", [&] { wrap_in(arena.get(), ~std::uint64_t{255}, 64); });
  expect_refusal("takes 16 bytes", [&] { wrap_in(app.buffer(12).get(), 0, 3); });
  expect_refusal("null", [&] { wrap_in(nullptr, 0, 1); });
  expect_refusal("Storage", [&] { wrap_in(app.buffer(16, WGPUBufferUsage_Uniform).get(), 0, 4); });
  Tensor sealed = wrap_in(app.buffer(16, WGPUBufferUsage_Storage).get(), 0, 4);
  expect_refusal("CopySrc", [&] { sealed.to_vector<std::int32_t>(); });
  expect_refusal("CopyDst", [&] { sealed.write(TensorView(Ints(4))); });
  EXPECT_EQ(cumsum(sealed).to_vector<std::int32_t>(), Ints(4));

  Tensor shifted = wrap_in(arena.get(), 256, 100);
  expect_refusal("overlaps", [&] { cumsum(wrap_in(arena.get(), 0, 100), shifted); });
  expect_refusal("adopt_device", [&] { const Recording recording(Device::cpu()); });
  expect_refusal("null", [&] { adopt_device(nullptr); });
}

TEST_F(Embedding, TwoTensorsOfOneRangeWorkInPlace) {
  Tensor x = wrap_buffer(gpu, arena.get(), 256, DType::int32, {4});
  Tensor y = wrap_buffer(gpu, arena.get(), 256, DType::int32, {4});
  x.write(TensorView(Ints{1, 2, 3, 4}));
  cumsum(x, y);
  EXPECT_EQ(x.to_vector<std::int32_t>(), (Ints{1, 3, 6, 10}));
}

TEST(AdoptedDevices, NeedTheDefaultLimits) {
  const Application app([](WGPULimits& limits) { limits.maxStorageBuffersPerShaderStage = 4; });
  EXPECT_EQ(message_of(ErrorCode::unsupported, [&] { adopt_device(app.device()); }),
            "the device's maxStorageBuffersPerShaderStage is 4, but Upsweep needs 8");
}

TEST(AdoptedDevices, OutliveTheApplicationsHandlesAndTheOtherWayRound) {
  const Tensor x = [] {
    const Application app;
    const auto buffer = app.buffer(16);
    wrap_buffer(adopt_device(app.device()), buffer.get(), 0, DType::int32, {4})
        .write(TensorView(Ints{1, 2, 3, 4}));
    return wrap_buffer(adopt_device(app.device()), buffer.get(), 0, DType::int32, {4});
  }();
  EXPECT_EQ(cumsum(x).to_vector<std::int32_t>(), (Ints{1, 3, 6, 10}));
}

}  // namespace
}  // namespace upsweep::testing
