// Past 2^32 elements, which takes a real GPU with 24 GiB.

#include "cuda/gpu.hpp"

namespace upsweep::testing {
namespace {

constexpr std::int64_t huge = (std::int64_t{1} << 32) + 4096;

/// The last elements of a tensor.
template <class T>
std::vector<T> tail(const Tensor& tensor, std::int64_t count) {
  T* end = static_cast<T*>(experimental::device_pointer(tensor)) + tensor.shape().element_count();
  return experimental::wrap_pointer(tensor.device(), end - count, dtype_of<T>, {count})
      .template to_vector<T>();
}

class CudaLarge : public ::testing::Test {
 protected:
  using Bytes = std::vector<std::uint8_t>;

  Tensor ones(const Shape& shape) const {
    return experimental::wrap_pointer(gpu_, experimental::device_pointer(ones_), DType::uint8,
                                      shape);
  }

  const Device gpu_ = tuned_cuda();
  const Tensor ones_ = gpu_.upload(TensorView(Bytes(huge, 1)));
};

TEST_F(CudaLarge, ScansReductionsAndScattersReachTheLastElement) {
  EXPECT_EQ(reduce_sum(ones_).to_vector<std::uint64_t>(), std::vector<std::uint64_t>{huge});
  EXPECT_EQ(tail<std::uint64_t>(reduce_sum(ones({huge / 64, 64}), {.axes = {0}}), 1)[0], huge / 64);
  EXPECT_EQ(tail<std::uint32_t>(cumsum(ones_, {.output_dtype = DType::uint32}), 1)[0], 4096);
  EXPECT_EQ(
      tail<std::uint32_t>(cumsum(ones({huge / 64, 64}), {.output_dtype = DType::uint32}), 1)[0],
      huge / 64);

  for (const std::int64_t count : {2, 100}) {
    const std::vector<std::int64_t> last(count, huge - 1);
    const Tensor sums = scatter_elements(ones_, TensorView(last), TensorView(Bytes(count, 2)),
                                         {.reduction = Reduction::add});
    EXPECT_EQ(tail<std::uint8_t>(sums, 2), (Bytes{1, static_cast<std::uint8_t>(1 + 2 * count)}));
  }
  constexpr std::int64_t rows = huge / 4096;
  std::vector<std::int32_t> second_row(rows, 1);
  const Tensor sums = scatter_nd(ones({2, 4096}), TensorView(second_row, {rows, 1}),
                                 ones({rows, 4096}), {.reduction = Reduction::add});
  EXPECT_EQ(tail<std::uint8_t>(sums, 1)[0], static_cast<std::uint8_t>(1 + rows));
}

TEST_F(CudaLarge, AFloat64SumOfManyUpdatesTakesThreeWordsAndIsExact) {
  // The bytes of `ones_` serve as indices and as updates. Data of -0 rules out a common scale.
  constexpr std::int64_t count = 1 << 26;
  constexpr std::int32_t index = 0x01010101;
  const auto as = [&](DType type) {
    return experimental::wrap_pointer(gpu_, experimental::device_pointer(ones_), type, {count});
  };
  const Tensor sums =
      scatter_elements(TensorView(std::vector<double>(index + 1, -0.0)), as(DType::int32),
                       as(DType::float64), {.reduction = Reduction::add});
  EXPECT_EQ(tail<double>(sums, 1)[0], count * tail<double>(as(DType::float64), 1)[0]);
}

}  // namespace
}  // namespace upsweep::testing
