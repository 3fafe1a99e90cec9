// Calls with offsets: in tiles of any size, across buffers, and with no elements.

#include "api/inspect.hpp"
#include "support/random_calls.hpp"
#include "webgpu/device.hpp"
#include "webgpu/kinds.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;

TEST(Segments, KeepEveryPromiseInTilesOfAnySize) {
  const Device device = Device::webgpu();
  api::guard_buffers(device);
  api::tune(device, "walk_threads", "64");
  api::tune(device, "up_sweep_blocks", "4");
  Random random(environment_number("UPSWEEP_SEED", 0));
  for (std::int64_t left = environment_number("UPSWEEP_TRIALS", 3); left > 0; --left) {
    CallKind kind = random_kind(random, Backend::webgpu);
    while (!kind.has_offsets) kind = random_kind(random, Backend::webgpu);
    api::tune(device, "chunk_rows", pick<std::string_view>(random, {"8", "32"}));
    api::tune(device, "tile_chunks", pick<std::string_view>(random, {"2", "16"}));
    for (int i = 0; i < 2; ++i)
      EXPECT_TRUE(holds(device, random_call(random, kind, 40'000, draw_values(random))));
  }
}

TEST(Segments, StoreHalvesThatShareWordsWithTheirNeighbours) {
  const Device device = Device::webgpu();
  api::guard_buffers(device);
  Random random(1);
  // Each length starts once at an even place and once at an odd one.
  std::vector<std::int32_t> offsets{0};
  for (const int length : {1, 2, 15, 16, 17, 64, 65, 96, 511, 512, 513, 1100}) {
    for (const int next : {length, 1 + length % 2, length})
      offsets.push_back(offsets.back() + next);
  }
  for (const bool reverse : {false, true}) {
    Trial trial =
        fold_trial(random, Id::cumsum, DType::float16, {offsets.back()}, {.reverse = reverse},
                   Values::plain, Device::reference().upload(TensorView(offsets)));
    trial.in_place = reverse;
    EXPECT_TRUE(holds(device, trial));
  }
}

TEST(Segments, CrossBuffersUnlessTheyHaveStates) {
  const Device device = Device::webgpu();
  api::guard_buffers(device);
  api::tune(device, "binding_bytes", "8192");
  Random random(environment_number("UPSWEEP_SEED", 0));
  const auto trial_of = [&](const Kind& kind, const Shape& shape) {
    // Empty segments lie at both ends, and the third is longer than a buffer.
    std::vector<std::int64_t> offsets{0, 0, 3};
    for (std::int64_t at = shape[1] / 2; at < shape[1]; at += pick(random, {0, 1, 37, 64, 65, 600}))
      offsets.push_back(at);
    offsets.insert(offsets.end(), 2, shape[1]);
    return fold_trial(random, kind.id, kind.type, shape, kind.settings, Values::plain,
                      Device::reference().upload(TensorView(offsets)));
  };
  const Kind halves{Id::cumsum, DType::float16, {.axis = 1, .reverse = true}};
  EXPECT_TRUE(holds(device, trial_of(halves, {2, 9001, 1})));
  Trial serial =
      trial_of({Id::cumsum, DType::float32, {.axis = 1, .order = Order::serial}}, {2, 701, 9});
  serial.in_place = true;
  EXPECT_TRUE(holds(device, serial));
  EXPECT_TRUE(holds(device, trial_of({Id::cumsum, DType::int8, {.axis = 1}}, {1, 4001, 3})));
  const Kind sums{Id::segment_reduce, DType::float32, {.axis = 1, .reduction = Reduction::add}};
  EXPECT_TRUE(holds(device, trial_of(sums, {1, 9001, 1})));
  EXPECT_TRUE(holds(device, trial_of(sums, {3, 9001, 1})));
  for (const bool reverse : {false, true}) {
    const Kind walks{
        Id::cumsum, DType::float32, {.axis = 1, .reverse = reverse, .order = Order::serial}};
    EXPECT_TRUE(holds(device, trial_of(walks, {2, 9001, 1})));
  }

  const auto refusal = [&](const Kind& kind, const Shape& shape) {
    return message_of(ErrorCode::unsupported, [&] { outputs_of(device, trial_of(kind, shape)); });
  };
  EXPECT_EQ(refusal({Id::scan, DType::int32, {.axis = 1}}, {1, 3000, 1}),
            "Scan: with offsets, this call's input must fit one WebGPU buffer, 8192 bytes on this "
            "device, but would take 12000");
  EXPECT_EQ(
      refusal(halves, {1, 70, 65}),
      "CumSum: with offsets, an input or output of several WebGPU buffers may have 2147483648 "
      "elements in rows of 64, not 4550 in rows of 65");
}

TEST(Segments, CheckTheirOffsetsWhereThereAreNoElements) {
  const Device device = Device::webgpu();
  Random random(1);
  for (const Shape& shape : {Shape{1, 5, 0}, Shape{0, 5, 1}, Shape{0, 5, 0}, Shape{2, 0, 0}}) {
    for (const Id id : {Id::cumsum, Id::segment_reduce}) {
      const auto trial_of = [&](std::int64_t middle) {
        const std::vector<std::int64_t> offsets{0, middle, shape[1]};
        return fold_trial(random, id, DType::float32, shape,
                          {.axis = 1, .reduction = Reduction::add}, Values::plain,
                          Device::reference().upload(TensorView(offsets)));
      };
      EXPECT_TRUE(holds(device, trial_of(shape[1] / 2)));
      const std::string message =
          message_of(ErrorCode::index_out_of_range, [&] { outputs_of(device, trial_of(-1)); });
      EXPECT_NE(message.find("offsets[1] is -1,"), std::string::npos) << message;
    }
  }
}

}  // namespace
}  // namespace upsweep::testing
