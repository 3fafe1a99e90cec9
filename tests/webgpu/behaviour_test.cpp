// The promises that seeded trials of each variant seldom or never reach.

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>

#include "api/call.hpp"
#include "backend/webgpu/plan/planner.hpp"
#include "webgpu/device.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;

/// The serial result for `values`, and for a scatter of them all onto the first, against the
/// loop's.
void expect_serial_bits(const std::vector<float>& values, Id scan, Id reduce, Reduction scatter) {
  const Device host = Device::reference();
  const Tensor x = host.upload(TensorView(values));
  const std::vector<std::int32_t> zeros(values.size(), 0);
  const Tensor first = host.upload(TensorView(values.data(), DType::float32, {1}));
  const ops::Settings serial{.reduction = scatter, .order = Order::serial};
  const Device& gpu = tuned_gpu();
  for (const Trial& trial : {Trial{&ops::get_operator(scan), serial, {x}},
                             Trial{&ops::get_operator(reduce), serial, {x}},
                             Trial{&ops::get_operator(Id::scatter_elements),
                                   serial,
                                   {first, host.upload(TensorView(zeros)), x}}}) {
    EXPECT_TRUE(outputs_of(gpu, trial) == outputs_of(host, trial)) << trial.describe();
  }
}

TEST(SerialOrder, AddsSubnormals) {
  Random random(1);
  std::vector<float> terms(5003);
  for (float& term : terms) {
    term = std::ldexp(static_cast<float>(between(random, -(1 << 20), 1 << 20)), -149);
  }
  expect_serial_bits(terms, Id::cumsum, Id::reduce_sum, Reduction::add);
}

TEST(SerialOrder, MultipliesSubnormals) {
  Random random(2);
  // The product dips below the normal range and rises again, losing bits each time.
  std::vector<float> factors{0x1p-60F, 0x1p-10F};
  while (factors.size() < 5000) {
    const float noise = 1 + static_cast<float>(between(random, -999, 999)) * 0x1p-16F;
    factors.insert(factors.end(), {0x1p-62F * noise, noise, 0x1p62F});
  }
  ASSERT_EQ(std::fpclassify(factors[0] * factors[1] * factors[2]), FP_SUBNORMAL);
  expect_serial_bits(factors, Id::cumprod, Id::reduce_prod, Reduction::mul);
}

TEST(SerialOrder, ReducesManyShortRuns) {
  Random random(4);
  EXPECT_TRUE(holds(tuned_gpu(), fold_trial(random, Id::reduce_sum, DType::float32, {32'768, 2, 2},
                                            {.axes = {0, 2}, .order = Order::serial})));
}

TEST(SerialOrder, ScansAndScattersPastOneDispatch) {
  Random random(5);
  const ops::Settings serial{.reduction = Reduction::add, .order = Order::serial};
  const Device& gpu = tuned_gpu();
  EXPECT_TRUE(holds(gpu, fold_trial(random, Id::cumsum, DType::float32, {140'000}, serial)));
  EXPECT_TRUE(holds(gpu, scatter_trial(random, Id::scatter_elements, DType::float32,
                                       {{3}, {140'000}, Indices::one_slot}, serial)));
}

TEST(SerialOrder, NeverRunsLongEnoughForAWatchdog) {
  constexpr std::int64_t length = 1 << 24;
  const Shape sequence{length};
  const Shape one{1};
  const ops::OperandSpec values{DType::float32, &sequence};
  const ops::Settings serial{.reduction = Reduction::add, .order = Order::serial};
  const auto dispatches = [&](Id id, const std::vector<ops::OperandSpec>& inputs,
                              std::string_view kernel) {
    const plan::Plan plan =
        plan::make_plan(ops::lower(ops::get_operator(id), inputs, serial).problem, false, {});
    return std::ranges::count_if(plan.dispatches, [&](const plan::Dispatch& dispatch) {
      return dispatch.shader.files[0].starts_with(kernel);
    });
  };
  EXPECT_GE(dispatches(Id::cumsum, {values}, "scan/"), length >> 16);
  EXPECT_GE(dispatches(Id::reduce_prod, {values}, "reduce/"), length >> 16);
  EXPECT_GE(
      dispatches(Id::scatter_elements, {{DType::float32, &one}, {DType::int32, &sequence}, values},
                 "scatter/runs_fold"),
      length >> 16);
}

TEST(Products, OfPowersOfTwoAreExact) {
  std::vector<float> factors;
  for (int i = 0; i < 2049; ++i) factors.insert(factors.end(), {1, -1, 0.5, 2});
  std::vector<float> prefixes(factors.size());
  std::partial_sum(factors.begin(), factors.end(), prefixes.begin(), std::multiplies());
  const Tensor x = tuned_gpu().upload(TensorView(factors));
  EXPECT_EQ(reduce_prod(x).to_vector<float>(), std::vector<float>{-1});
  EXPECT_EQ(cumprod(x).to_vector<float>(), prefixes);
}

TEST(Grids, ReachPast65535Workgroups) {
  // A workgroup of this variant takes 128 sequences.
  constexpr std::int64_t sequences = 128 * 65'537 + 1;
  std::vector<std::uint8_t> values(2 * sequences);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::uint8_t>(i % 251);
  const Device& gpu = tuned_gpu({{"variant", "in_order"}});
  const Trial trial{&ops::get_operator(Id::reduce_max),
                    {.axes = {1}},
                    {Device::reference().upload({values, {sequences, 2}})}};
  ASSERT_NE(plan_of(gpu, trial).find("32769 x 2"), std::string::npos) << plan_of(gpu, trial);
  const auto greatest = outputs_of(gpu, trial)[0];
  for (std::int64_t sequence = 0; sequence < sequences; ++sequence) {
    if (greatest[sequence] != std::byte{std::max(values[2 * sequence], values[2 * sequence + 1])})
      FAIL() << "sequence " << sequence;
  }
}

TEST(Float64, IsMovedButNeverComputed) {
  const std::vector<double> values{0.1, 1e300};
  const std::vector<std::int32_t> swap{1, 0};
  const Tensor x = tuned_gpu().upload(TensorView(values));
  const auto expect_refused = [](const auto& work) {
    EXPECT_NE(message_of(ErrorCode::unsupported, work).find("float64"), std::string::npos);
  };
  expect_refused([&] { cumsum(x); });
  expect_refused([&] { reduce_prod(x); });
  expect_refused([&] { scatter_elements(x, TensorView(swap), x, {.reduction = Reduction::add}); });
  EXPECT_EQ(scatter_elements(x, TensorView(swap), x).to_vector<double>(),
            (std::vector{1e300, 0.1}));
}

TEST(Ranks, ReachThirtyTwo) {
  // Sixteen axes of extent 2 that are kept and reduced by turns, so that none merge.
  std::vector<std::int64_t> data(32, 1);
  std::vector<std::int64_t> updates(32, 1);
  ops::Settings settings{.axis = 15, .reduction = Reduction::add};
  for (std::int64_t d = 1; d < 32; d += 2) {
    data[d] = 2;
    if (d % 4 == 3) {
      updates[d] = 2;
      settings.axes.push_back(d);
    }
  }
  Random random(3);
  const Device& gpu = tuned_gpu();
  for (const Id id : {Id::cumsum, Id::reduce_sum}) {
    EXPECT_TRUE(holds(gpu, fold_trial(random, id, DType::float32, Shape(data), settings)));
  }
  EXPECT_TRUE(holds(gpu, scatter_trial(random, Id::scatter_elements, DType::float32,
                                       {Shape(data), Shape(updates)}, settings)));
  EXPECT_TRUE(holds(gpu, scatter_trial(random, Id::scatter_nd, DType::float32,
                                       {Shape(data), {50, 32}}, settings)));
}

TEST(Devices, ServeSeveralThreadsAtOnce) {
  const Device& gpu = tuned_gpu();
  const auto work = [&](std::int32_t step) {
    for (std::size_t count = 5000; count < 5030; ++count) {
      const std::vector<std::int32_t> steps(count, step);
      std::vector<std::int32_t> expected(count);
      std::partial_sum(steps.begin(), steps.end(), expected.begin());
      const Tensor sums = cumsum(gpu.upload(TensorView(steps)));
      EXPECT_EQ(reduce_max(sums).to_vector<std::int32_t>(), std::vector{expected.back()});
      EXPECT_EQ(sums.to_vector<std::int32_t>(), expected);
    }
  };
  std::vector<std::future<void>> threads;
  for (const std::int32_t step : {1, 2, 3, 4}) {
    threads.push_back(std::async(std::launch::async, work, step));
  }
  for (std::future<void>& thread : threads) thread.get();
}

TEST(Devices, LiveAsLongAsTheirTensors) {
  const std::vector<float> values{1, 2, 3};
  const std::vector<std::int32_t> indices{2, 1, 0};
  const Tensor x = Device::webgpu().upload(TensorView(values));
  EXPECT_EQ(cumsum(x).to_vector<float>(), (std::vector<float>{1, 3, 6}));
  // The last tensors go with work still queued, and a status unread.
  const Tensor unread = scatter_elements(x, TensorView(indices), x);
}

}  // namespace
}  // namespace upsweep::testing
