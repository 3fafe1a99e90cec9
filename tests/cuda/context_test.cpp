// What a call's context can ask of CUDA's kernels for PyTorch's sake, held to plain loops.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "api/call.hpp"
#include "cuda/gpu.hpp"

namespace upsweep::testing {
namespace {

using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;
using Id = ops::OperatorId;

Floats drawn(Random& random, std::int64_t count, std::initializer_list<float> choices) {
  Floats values(count);
  for (float& value : values) value = pick(random, choices);
  return values;
}

float combined(Reduction reduction, float a, float b) {
  if (reduction == Reduction::max) return std::max(a, b);
  if (reduction == Reduction::min) return std::min(a, b);
  return reduction == Reduction::mul || reduction == Reduction::prod ? a * b : a + b;
}

std::vector<Tensor> run(Id id, std::initializer_list<Input> inputs, const ops::Settings& settings,
                        const Device& gpu, const backend::CallContext& context) {
  return api::run({ops::get_operator(id), inputs, settings, gpu, &context});
}

struct ScatterCase {
  std::string_view variant;
  Reduction reduction;
  std::int64_t rows;
  std::int64_t length;
  bool excludes_data = true;
};

TEST(CudaContext, AScatterScalesItsUpdatesAndLeavesOutTheDataThatTheyReach) {
  using enum Reduction;
  const ScatterCase cases[] = {
      {"unique", mean, 9, 1},    {"matching", mean, 40, 30},     {"matching", min, 40, 30},
      {"gather", mean, 90, 100}, {"gather", mul, 90, 100},       {"local", add, 90, 100},
      {"local", max, 90, 100},   {"atomic", add, 90, 100},       {"binned", max, 1500, 600},
      {"atomic", mean, 90, 100}, {"local", mean, 90, 100},       {"sorted", mean, 200, 300},
      {"rows", max, 200, 300},   {"private", add, 3, 400, false}};
  constexpr std::int64_t width = 4;
  Random random(5);
  for (const auto& [variant, reduction, rows, length, excludes_data] : cases) {
    const Device gpu =
        tuned_cuda({{"variant", variant}, {"range_updates", "1"}, {"least_bins", "1"}});
    // An update that equals the identity must count too. These sums and products are exact.
    const Floats updates = reduction == max ? drawn(random, length * width, {INFINITY, 1, 4})
                                            : drawn(random, length * width, {0, -1, 1, 4});
    const Floats data = drawn(random, rows * width, {-100, 100});
    Integers indices(length);
    for (std::int64_t& index : indices) index = between(random, 0, rows - 1);

    Floats expected = data;
    Integers counts(data.size(), excludes_data ? 0 : 1);
    for (std::int64_t at = 0; at < length * width; ++at) {
      const std::int64_t to = indices[at / width] * width + at % width;
      const float update = -0.5F * updates[at];
      expected[to] = counts[to]++ == 0 ? update : combined(reduction, expected[to], update);
    }
    for (std::size_t at = 0; reduction == mean && at < data.size(); ++at)
      expected[at] /= static_cast<float>(std::max<std::int64_t>(counts[at], 1));

    const Tensor result =
        run(Id::scatter_nd,
            {TensorView(data, {rows, width}), TensorView(indices, {length, 1}),
             TensorView(updates, {length, width})},
            {.reduction = reduction}, gpu, {.excludes_data = excludes_data, .factor = -0.5})[0];
    EXPECT_EQ(result.to_vector<float>(), expected) << variant << ", " << ops::name_of(reduction);
  }
}

TEST(CudaContext, EachSegmentStartsFromTheInitialValue) {
  Random random(6);
  const Integers offsets{0, 0, 1, 5, 5, 37};
  const Floats x = drawn(random, offsets.back(), {-1, 1, 2});
  constexpr float initial = 1.5F;
  using enum Reduction;
  for (const Reduction reduction : {sum, prod, mean, min, max}) {
    Floats expected;
    for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
      const float total =
          std::accumulate(x.data() + offsets[i], x.data() + offsets[i + 1], initial,
                          [&](float a, float b) { return combined(reduction, a, b); });
      const auto length = std::max<std::int64_t>(offsets[i + 1] - offsets[i], 1);
      expected.push_back(reduction == mean ? total / static_cast<float>(length) : total);
    }
    const Tensor result = run(Id::segment_reduce, {TensorView(x), TensorView(offsets)},
                              {.reduction = reduction}, tuned_cuda(), {.initial = initial})[0];
    EXPECT_EQ(result.to_vector<float>(), expected) << ops::name_of(reduction);
  }
}

TEST(CudaContext, TheNumbersOfALinearScanAreNotRoundedTo16Bits) {
  const Device gpu = tuned_cuda();
  Random random(7);
  const float a = 0.999F;
  const float initial = 1001;
  const BFloat16 rounded[] = {BFloat16(initial), BFloat16(a)};
  const auto scalar = [](const void* value, DType type) { return TensorView(value, type, {}); };
  const Floats b = drawn(random, 700, {-1, 1, 2});
  const std::vector<BFloat16> narrow_b(b.begin(), b.end());
  const Integers offsets{0, 30, 700};
  for (const std::size_t count : {3, 4}) {
    const TensorView wide[] = {scalar(&initial, DType::float32), scalar(&a, DType::float32),
                               TensorView(b), TensorView(offsets)};
    const TensorView narrow[] = {scalar(&rounded[0], DType::bfloat16),
                                 scalar(&rounded[1], DType::bfloat16), TensorView(narrow_b),
                                 TensorView(offsets)};
    const auto scan = [&](const TensorView* views, const backend::CallContext& context) {
      const std::vector<Input> inputs(views, views + count);
      return api::run({ops::get_operator(Id::linear_scan), inputs, {}, gpu, &context})[1];
    };
    const Floats expected = scan(wide, {}).to_vector<float>();
    const auto got = scan(narrow, {.factor = a, .initial = initial}).to_vector<BFloat16>();
    for (std::size_t at = 0; at < b.size(); ++at)
      ASSERT_EQ(got[at].bits, BFloat16(expected[at]).bits) << at << " with " << count << " inputs";
  }
}

}  // namespace
}  // namespace upsweep::testing
