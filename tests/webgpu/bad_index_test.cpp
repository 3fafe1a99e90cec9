// How a bad index comes to light, on each route of a scatter.

#include <numeric>

#include "backend/webgpu/plan/planner.hpp"
#include "webgpu/device.hpp"

namespace upsweep::testing {
namespace {

constexpr std::int64_t data_rows = 320;
constexpr std::int64_t length = 310;
constexpr std::int64_t row = 8;

std::string read_error(const Tensor& tensor) {
  return message_of(ErrorCode::index_out_of_range, [&] { tensor.to_vector<float>(); });
}

/// Rows of ones, added to distinct rows of data. Each route can solve that.
class BadIndex : public ::testing::TestWithParam<std::string_view> {
 protected:
  BadIndex() { std::iota(values_.begin(), values_.end(), 0.5F); }

  void scatter(const Tensor& data, Tensor& output, bool bad) const {
    const std::int64_t width = tuples_ ? 1 : row;
    std::vector<std::int64_t> indices(length * width);
    for (std::int64_t at = 0; at < length * width; ++at) indices[at] = at / width;
    if (bad) {
      // The low word of the first is a good index.
      std::fill_n(indices.begin() + 301 * width, width, (std::int64_t{1} << 32) + 301);
      std::fill_n(indices.begin() + 302 * width, width, data_rows);
      std::fill_n(indices.begin() + 309 * width, width, -data_rows - 1);
    }
    const std::vector<float> ones(length * row, 1);
    const TensorView index_view(indices, {length, width});
    const TensorView updates(ones, {length, row});
    if (tuples_) {
      scatter_nd(data, index_view, updates, output, {.reduction = Reduction::add});
    } else {
      scatter_elements(data, index_view, updates, output,
                       {.reduction = Reduction::add, .unique_indices = GetParam() == "direct"});
    }
  }

  std::string message() const {
    return std::string(tuples_ ? "ScatterND" : "ScatterElements") +
           ": indices[301, 0] is 4294967597, but an axis of extent 320 allows -320 to 319";
  }

  std::vector<float> scattered() const {
    std::vector<float> result = values_;
    for (std::int64_t at = 0; at < length * row; ++at) result[at] += 1;
    return result;
  }

  Tensor upload_data() const { return gpu_.upload({values_, {data_rows, row}}); }
  const std::vector<float>& values() const { return values_; }

 private:
  Device gpu_ = tuned_gpu({{"variant", GetParam()}});
  bool tuples_ = GetParam() == "rows" || GetParam() == "row_chunks";
  std::vector<float> values_ = std::vector<float>(data_rows * row);
};

TEST_P(BadIndex, SpoilsTheResultAndWhatIsMadeFromIt) {
  const Tensor data = upload_data();
  Tensor output = upload_data();
  scatter(data, output, true);
  api::tune(data.device(), "variant", "");
  const Tensor derived = reduce_sum(cumsum(output, {.axis = 1}), {.axes = {1}});
  EXPECT_EQ(read_error(derived), message());
  EXPECT_EQ(read_error(output), message());
  EXPECT_EQ(read_error(output), message());
  EXPECT_EQ(data.to_vector<float>(), values());

  api::tune(data.device(), "variant", GetParam());
  scatter(data, output, false);
  EXPECT_EQ(output.to_vector<float>(), scattered());
  EXPECT_EQ(read_error(derived), message());
}

TEST_P(BadIndex, InPlaceIsReportedOnceAndLeavesTheData) {
  Tensor data = upload_data();
  scatter(data, data, true);
  EXPECT_EQ(read_error(data), message());
  EXPECT_EQ(data.to_vector<float>(), values());
  scatter(data, data, false);
  EXPECT_EQ(data.to_vector<float>(), scattered());
}

INSTANTIATE_TEST_SUITE_P(WebGpu, BadIndex,
                         ::testing::ValuesIn(plan::variant_names(ops::ScatterProblem{})),
                         [](const auto& test) { return std::string(test.param); });

TEST(BadIndices, TheFirstIsNamedAcrossBuffersAndInsideATuple) {
  const Device& gpu = tuned_gpu({{"binding_bytes", "4096"}});
  std::vector<std::int32_t> indices(3000, -2);
  indices[1024] = 3;  // The second of a tuple that two buffers share.
  indices[2900] = 99;
  const std::vector<float> ones(1000, 1);
  const std::vector<float> zeros(60, 0);
  Tensor data = gpu.upload({zeros, {4, 3, 5}});
  scatter_nd(data, TensorView(indices, {1000, 3}), TensorView(ones), data);
  EXPECT_EQ(read_error(data),
            "ScatterND: indices[341, 1] is 3, but an axis of extent 3 allows -3 to 2");
  EXPECT_EQ(data.to_vector<float>(), zeros);
}

TEST(BadIndices, AreFoundByTheBinThatTheirLowWordPicks) {
  std::vector<std::int64_t> indices(3000);
  std::iota(indices.begin(), indices.end(), 0);
  indices[2900] = -20'001;
  indices[1700] += std::int64_t{1} << 32;
  const Tensor data =
      tuned_gpu({{"variant", "slabs"}}).upload(TensorView(std::vector<float>(20'000)));
  EXPECT_EQ(
      read_error(scatter_elements(data, TensorView(indices), TensorView(std::vector<float>(3000)))),
      "ScatterElements: indices[1700] is 4294968996, but an axis of extent 20000 allows "
      "-20000 to 19999");
}

TEST(BadIndices, InPlaceLeaveEvenTheBitsOfNaNs) {
  const std::vector<std::uint16_t> nans(3000, 0x7e12);
  const std::vector<std::uint16_t> ones(6000, 0x3c00);
  std::vector<std::int32_t> indices(ones.size());
  indices[7] = 3000;
  for (const char* variant : {"slabs", "partition", "table", "bins", "sort"}) {
    // Updates in several buffers are folded into carries.
    for (const char* binding_bytes : {"1048576", "4096"}) {
      const Device& gpu = tuned_gpu(
          {{"variant", variant}, {"binding_bytes", binding_bytes}, {"partition_slabs", "0"}});
      Tensor data = gpu.upload({nans.data(), DType::float16, {3000}});
      scatter_elements(data, TensorView(indices), TensorView(ones.data(), DType::float16, {6000}),
                       data, {.reduction = Reduction::add});
      std::vector<std::uint16_t> found(nans.size());
      const MutableTensorView view(found.data(), DType::float16, {3000});
      EXPECT_EQ(
          message_of(ErrorCode::index_out_of_range, [&] { data.read(view); }),
          "ScatterElements: indices[7] is 3000, but an axis of extent 3000 allows -3000 to 2999");
      data.read(view);
      EXPECT_TRUE(found == nans) << variant << " in buffers of " << binding_bytes;
    }
  }
}

TEST(BadIndices, OneIsNotLostInALongChainOfUnreadScatters) {
  const std::vector<float> one{1};
  Tensor count = tuned_gpu().upload(TensorView(one));
  for (int step = 0; step < 600; ++step) {
    const std::vector<std::int32_t> index{step == 3 ? 1 : 0};
    scatter_elements(count, TensorView(index), TensorView(one), count,
                     {.reduction = Reduction::add});
  }
  EXPECT_EQ(read_error(count),
            "ScatterElements: indices[0] is 1, but an axis of extent 1 allows -1 to 0");
  EXPECT_EQ(count.to_vector<float>(), std::vector<float>{600});
}

/// A device of its own, since the shared one holds the bad indices of other tests.
class Synchronize : public ::testing::Test {
 protected:
  Tensor scatter_at(std::int32_t index) const {
    const std::vector<std::int32_t> indices{index};
    return scatter_elements(one, TensorView(indices), one);
  }
  std::string error() const {
    return message_of(ErrorCode::index_out_of_range, [&] { gpu.synchronize(); });
  }
  static std::string message(int index) {
    return "ScatterElements: indices[0] is " + std::to_string(index) +
           ", but an axis of extent 1 allows -1 to 0";
  }

  Device gpu = Device::webgpu();
  Tensor one = gpu.upload(TensorView(std::vector<float>{1}));
};

TEST_F(Synchronize, ReportsTheFirstBadIndexOfResultsThatAreGone) {
  // Enough calls to use every slot for a status twice over.
  for (int step = 0; step < 2500; ++step) scatter_at(step == 3 || step > 1000 ? step : 0);
  EXPECT_EQ(error(), message(3));
  EXPECT_NO_THROW(gpu.synchronize());
  scatter_at(7);
  EXPECT_EQ(error(), message(7));
}

TEST_F(Synchronize, SkipsWhatAReadHasReported) {
  const Tensor first = scatter_at(5);
  const Tensor second = scatter_at(6);
  EXPECT_EQ(read_error(first), message(5));
  EXPECT_EQ(error(), message(6));
  EXPECT_NO_THROW(gpu.synchronize());
  EXPECT_EQ(read_error(second), message(6));
}

TEST_F(Synchronize, LeavesDataReadableAfterAFailureInPlace) {
  scatter_elements(one, TensorView(std::vector<std::int32_t>{4}), TensorView(std::vector<float>{9}),
                   one);
  EXPECT_EQ(error(), message(4));
  EXPECT_EQ(one.to_vector<float>(), std::vector<float>{1});
}

}  // namespace
}  // namespace upsweep::testing
