// Tensors of 200 MiB, where WebGPU's default limits let a shader bind 128, and long sorts.

#include "core/arithmetic.hpp"
#include "webgpu/device.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;

// Three axes, of which none has a row that ends with the first buffer.
const Shape large_shape{6, 87'383, 50};

class Large : public ::testing::TestWithParam<std::int64_t> {
 protected:
  static const Tensor& values() {
    static const Tensor made = [] {
      std::vector<std::int64_t> elements(large_shape.element_count());
      std::uint32_t state = 1;
      for (std::int64_t& element : elements) element = state = state * 1664525 + 1013904223;
      return Device::reference().upload({elements, large_shape});
    }();
    return made;
  }

  /// The CPU's results are exact for integers, and much sooner had than the reference's.
  static void expect_as_on_the_cpu(const Trial& trial) {
    ASSERT_GE(trial.inputs[0].byte_size(), 200 * MiB);
    const std::vector<Input> inputs(trial.inputs.begin(), trial.inputs.end());
    const auto run_on = [&](const Device& device) {
      return api::run({*trial.op, inputs, trial.settings, device})[0].to_vector<std::int64_t>();
    };
    EXPECT_TRUE(run_on(Device::webgpu({.default_limits = true})) == run_on(Device::cpu()));
  }
};

TEST_P(Large, Scans) {
  expect_as_on_the_cpu({&ops::get_operator(Id::cumsum),
                        {.axis = GetParam(), .reverse = GetParam() == 1},
                        {values()}});
}

TEST_P(Large, Reduces) {
  expect_as_on_the_cpu({&ops::get_operator(Id::reduce_sum), {.axes = {GetParam()}}, {values()}});
}

TEST_P(Large, Scatters) {
  std::vector<std::int64_t> extents(large_shape.begin(), large_shape.end());
  extents[1] = GetParam() == 1 ? 300 : extents[1];
  if (GetParam() != 1) extents[GetParam()] = 1;
  Random random(1);
  std::vector<std::int32_t> indices(Shape(extents).element_count());
  for (std::int32_t& index : indices)
    index = static_cast<std::int32_t>(
        between(random, -large_shape[GetParam()], large_shape[GetParam()] - 1));
  const Device host = Device::reference();
  expect_as_on_the_cpu({&ops::get_operator(Id::scatter_elements),
                        {.axis = GetParam(), .reduction = Reduction::add},
                        {values(), host.upload({indices, Shape(extents)}),
                         host.upload({values().view().data(), DType::int64, Shape(extents)})}});
}

INSTANTIATE_TEST_SUITE_P(Axis, Large, ::testing::Values(0, 1, 2));

TEST(WideRows, KeepTheirUpdatesWhereABinReachesPast32Bits) {
  const Device gpu = Device::webgpu();
  if (api::is_software(gpu)) GTEST_SKIP() << "a million workgroups need a real GPU";
  api::tune(gpu, "variant", "slabs");
  // A bin is a strip of columns with room for 128 rows, and 127 of these rows exceed 2^32.
  constexpr std::int64_t rows = 65;
  constexpr std::int64_t width = 34'000'000;
  std::vector<std::uint8_t> expected(rows * width);
  const Tensor data = gpu.upload({expected, {rows, width}});
  const std::vector<std::int32_t> indices(width);
  const std::vector<std::uint8_t> ones(width, 1);
  std::ranges::copy(ones, expected.begin());
  const Tensor result =
      scatter_elements(data, gpu.upload({indices, {1, width}}), gpu.upload({ones, {1, width}}));
  EXPECT_TRUE(result.to_vector<std::uint8_t>() == expected);
}

TEST(ManyUpdates, KeepTheirOrderThroughASort) {
  // Enough tiles that their counts are summed in two rounds.
  constexpr std::int32_t updates = 4'500'001;
  constexpr std::int32_t cells = 60'000;
  std::vector<std::int32_t> indices(updates);
  std::vector<std::int32_t> values(updates);
  const std::vector<std::int32_t> data(cells, -1);
  std::vector<std::int32_t> expected = data;
  Random random(1);
  for (std::int32_t i = 0; i < updates; ++i) {
    // The range narrows, so that cells get their last updates from all over the input.
    indices[i] =
        static_cast<std::int32_t>(between(random, 0, (updates - i) / (updates / cells + 1)));
    expected[indices[i]] = values[i] = i;
  }
  const Device gpu = Device::webgpu();
  api::tune(gpu, "variant", "sort");
  const Tensor result =
      scatter_elements(gpu.upload(TensorView(data)), TensorView(indices), TensorView(values));
  EXPECT_TRUE(result.to_vector<std::int32_t>() == expected);
}

}  // namespace
}  // namespace upsweep::testing
