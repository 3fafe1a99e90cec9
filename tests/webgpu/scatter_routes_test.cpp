// What a scatter's routes learn from the indices, across buffers and windows.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "webgpu/device.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;

template <class T>
Tensor host_tensor(const std::vector<T>& values, const Shape& shape) {
  return Device::reference().upload({values, shape});
}

template <class Index>
class RowsInBuffers : public ::testing::Test {
 protected:
  static constexpr std::int64_t slots = 150;
  static constexpr std::int64_t rows = 1100;  // Even their first indices fill several buffers.
  static constexpr std::int64_t row = 9;
  static constexpr std::int64_t buffer = 4096 / sizeof(Index);

  RowsInBuffers() {
    for (std::int64_t r = 0; r < rows; ++r) {
      heads.push_back(static_cast<Index>(between(random, -slots, slots - 1)));
      indices.insert(indices.end(), row, heads.back());
    }
  }

  Trial trial_of(DType type) {
    Trial trial = scatter_trial(random, Id::scatter_elements, type, {{slots, row}, {rows, row}},
                                {.reduction = Reduction::add});
    trial.inputs[1] = host_tensor(indices, {rows, row});
    return trial;
  }

  Random random{1};
  std::vector<Index> heads;
  std::vector<Index> indices;
};

using IndexTypes = ::testing::Types<std::int32_t, std::int64_t>;
TYPED_TEST_SUITE(RowsInBuffers, IndexTypes);

// The other route adds in fixed point, and so gives other bits.
TYPED_TEST(RowsInBuffers, MoveWholeAsScatterNDMovesThem) {
  const Trial elements = this->trial_of(DType::float32);
  Trial tuples = elements;
  tuples.op = &ops::get_operator(Id::scatter_nd);
  tuples.inputs[1] = host_tensor(this->heads, {this->rows, 1});
  const auto bits_by = [](const char* variant, const Trial& trial) {
    return outputs_of(tuned_gpu({{"binding_bytes", "4096"}, {"variant", variant}}), trial);
  };
  const auto whole = bits_by("rows_if_whole", elements);
  EXPECT_TRUE(whole == bits_by("rows", tuples));
  EXPECT_FALSE(whole == bits_by("table", elements));
}

TYPED_TEST(RowsInBuffers, AreNotWholeIfAnyOneIndexDiffers) {
  const Device& gpu = tuned_gpu({{"binding_bytes", "4096"}, {"variant", "rows_if_whole"}});
  const std::vector whole = this->indices;
  const std::int64_t last = std::ssize(whole) - 1;
  for (const std::int64_t from : {std::int64_t{1}, std::int64_t{16}, this->buffer - 1, this->buffer,
                                  8 * this->buffer, 9 * this->buffer + 1, last}) {
    // To the end of its row, so that only one pair of neighbours shows it.
    this->indices = whole;
    std::fill_n(&this->indices[from], this->row - from % this->row,
                (whole[from] + this->slots + 1) % this->slots);
    EXPECT_TRUE(holds(gpu, this->trial_of(DType::int32))) << "from " << from;
  }
}

TEST(Windows, TakeSortedIndicesUpToTheirEdges) {
  const Device& gpu = tuned_gpu({{"variant", "table"}, {"table_window", "1024"}});
  constexpr std::int32_t slots = 4096;
  constexpr std::int32_t count = 8 * slots;
  Random random(2);
  // Shifted, a workgroup's updates have one index in the window before or after its own.
  for (const std::int32_t shift : {0, 1, count - 1}) {
    std::vector<std::int32_t> indices(2 * std::size_t{count});
    for (std::int32_t i = 0; i < count; ++i) {
      indices[i] = (i + shift) % count / 8;
      indices[count + i] = -1 - indices[i];
    }
    for (const Reduction reduction : {Reduction::none, Reduction::add}) {
      Trial trial = scatter_trial(random, Id::scatter_elements, DType::float32,
                                  {{2, slots}, {2, count}}, {.axis = 1, .reduction = reduction});
      trial.inputs[1] = host_tensor(indices, {2, count});
      EXPECT_TRUE(holds(gpu, trial)) << "shifted by " << shift;
    }
  }
}

TEST(SumsInManyParts, KeepWhatEachPartAloneWouldRoundAway) {
  constexpr std::int64_t parts = 128;
  constexpr std::int64_t count = parts * 1024;
  const std::vector<float> one{1};
  const std::vector<std::int32_t> zeros(count, 0);
  const std::vector<float> updates(count, 0x1p-34F);
  const Device& gpu = tuned_gpu({{"binding_bytes", "4096"}});
  const Tensor sum = scatter_elements(gpu.upload(TensorView(one)), TensorView(zeros),
                                      TensorView(updates), {.reduction = Reduction::add});
  EXPECT_EQ(sum.to_vector<float>()[0], 1 + parts * 0x1p-24F);
}

std::vector<float> sums_by(const Device& gpu, std::int64_t slots,
                           const std::vector<std::int32_t>& indices,
                           const std::vector<float>& updates) {
  const std::vector<float> zeros(slots);
  return scatter_elements(gpu.upload(TensorView(zeros)), TensorView(indices), TensorView(updates),
                          {.reduction = Reduction::add})
      .to_vector<float>();
}

TEST(SumsInWorkgroupMemory, HaveRoomForAFullBatchOfTheLargestTerms) {
  // So many slots get the most threads, and so the largest batch.
  const Device& gpu = tuned_gpu({{"variant", "slabs"}});
  const std::vector<std::int32_t> indices(8192, 0);
  for (const float term : {0x1.fffffep0F, -0x1.fffffep0F, 0x1.00004p0F})
    EXPECT_FLOAT_EQ(sums_by(gpu, 2500, indices, std::vector(8192, term))[0], 8192 * term);
}

TEST(SumsInWorkgroupMemory, MakeANaNOnlyOfInfinitiesThatMeet) {
  constexpr float inf = std::numeric_limits<float>::infinity();
  std::vector<std::int32_t> indices{0, 0, 1, 1, 2, 2, 3, 3};
  std::vector<float> updates{inf, -inf, inf, inf, -inf, 5, inf, -5};
  indices.resize(8192, 4);
  updates.resize(8192, 1);
  const std::vector sums = sums_by(tuned_gpu({{"variant", "slabs"}}), 2500, indices, updates);
  EXPECT_TRUE(std::isnan(sums[0]));
  EXPECT_EQ(std::vector(&sums[1], &sums[6]), (std::vector<float>{inf, -inf, inf, 8184, 0}));
}

// The table keeps 61 bits of each sum and a bin only 35, so what is left of 1 shows the route.
TEST(Partition, LeavesCrowdedAndClusteredIndicesToTheTable) {
  constexpr std::int32_t slots = 1 << 15;
  const Device& gpu = tuned_gpu({{"variant", "partition"}});
  const auto takes_table = [&](const auto& index_at) {
    std::vector<std::int32_t> indices{0, 0, 0};
    std::vector<float> updates{0x1p40F, 1, -0x1p40F};
    for (std::int32_t i = 3; i < slots; ++i) indices.push_back(index_at(i));
    updates.resize(slots);
    return sums_by(gpu, slots, indices, updates)[0] == 1;
  };
  const auto spread = [](std::int32_t i) { return i * 7919 % slots; };
  EXPECT_FALSE(takes_table(spread));
  EXPECT_TRUE(takes_table([&](std::int32_t i) { return i % 8 == 0 ? 999 : spread(i); }));
  EXPECT_TRUE(takes_table([](std::int32_t i) { return i; }));
}

TEST(RowChunks, TotalShortAndLongRunsWithTwoRowsToAWarp) {
  const Device& gpu = tuned_gpu({{"variant", "row_chunks"}, {"resident_groups", "1"}});
  Random random(5);
  for (const Reduction reduction : {Reduction::add, Reduction::none}) {
    for (const Indices pattern : {Indices::uniform, Indices::skewed, Indices::one_slot}) {
      EXPECT_TRUE(
          holds(gpu, scatter_trial(random, Id::scatter_nd, DType::float32,
                                   {{37, 132}, {2500, 1}, pattern}, {.reduction = reduction})));
    }
  }
}

TEST(Partition, TakesUniqueIndicesOrLeavesClusteredOnesToBeAppliedDirectly) {
  constexpr std::int32_t slots = 1 << 15;
  const Device& gpu = tuned_gpu({{"variant", "partition"}});
  Random random(6);
  Trial trial = scatter_trial(random, Id::scatter_elements, DType::float32,
                              {{slots}, {slots}, Indices::unique}, {.unique_indices = true});
  EXPECT_TRUE(holds(gpu, trial));
  std::vector<std::int32_t> rising(slots);
  std::iota(rising.begin(), rising.end(), 0);
  trial.inputs[1] = host_tensor(rising, {slots});
  EXPECT_TRUE(holds(gpu, trial));
}

/// `holds` compares every bit of the elements that no update touches.
void expect_untouched_kept(const Device& gpu, DType type, Reduction reduction, bool in_place) {
  Random random(3);
  Trial trial = scatter_trial(random, Id::scatter_elements, type, {{1500}, {5000}, Indices::skewed},
                              {.reduction = reduction}, Values::special);
  trial.in_place = in_place;
  EXPECT_TRUE(holds(gpu, trial));
}

TEST(UntouchedElements, KeepTheirBitsInRoutesThatWriteWholeWindows) {
  expect_untouched_kept(tuned_gpu({{"variant", "table"}}), DType::float32, Reduction::max, false);
  expect_untouched_kept(tuned_gpu({{"variant", "bins"}}), DType::bfloat16, Reduction::min, true);
  expect_untouched_kept(tuned_gpu({{"variant", "slabs"}}), DType::float16, Reduction::add, true);
}

TEST(UntouchedElements, KeepTheirBitsWhereAWindowWaitsInCarries) {
  const Device& gpu = tuned_gpu({{"variant", "sort"}, {"binding_bytes", "4096"}});
  expect_untouched_kept(gpu, DType::float32, Reduction::mul, false);
  expect_untouched_kept(gpu, DType::float16, Reduction::add, true);
}

TEST(BadIndices, TheFirstIsNamedWhereTheRouteChecksSeveralBuffers) {
  std::vector<std::int32_t> indices(4096, -700);
  indices[2500] = -701;
  indices[2501] = indices[4000] = 700;
  const std::vector<std::int32_t> data(700);
  for (const char* variant : {"slabs", "partition", "match", "table", "bins", "sort"}) {
    const Device& gpu =
        tuned_gpu({{"binding_bytes", "4096"}, {"variant", variant}, {"partition_slabs", "0"}});
    const Tensor result =
        scatter_elements(gpu.upload(TensorView(data)), TensorView(indices), TensorView(indices));
    EXPECT_EQ(
        message_of(ErrorCode::index_out_of_range, [&] { result.to_vector<std::int32_t>(); }),
        "ScatterElements: indices[2500] is -701, but an axis of extent 700 allows -700 to 699")
        << variant;
  }
}

}  // namespace
}  // namespace upsweep::testing
