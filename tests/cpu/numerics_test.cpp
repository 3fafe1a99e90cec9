// Inputs that random ones do not find: those on which a plain vector loop goes wrong.

#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "cpu/devices.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;

template <class T>
std::vector<T> cycle(std::initializer_list<T> values, std::size_t count) {
  std::vector<T> result(count);
  for (std::size_t i = 0; i < count; ++i) result[i] = std::data(values)[i % values.size()];
  return result;
}

template <class T>
Tensor host(const std::vector<T>& values, const Shape& shape) {
  return Device::reference().upload({values, shape});
}

class Numerics : public OnEachIsa {
 protected:
  template <class T>
  T reduced(Id id, const std::vector<T>& values) const {
    const Trial trial{&ops::get_operator(id), {}, {host(values, {std::ssize(values)})}};
    T result;
    std::memcpy(&result, outputs_of(cpu_, trial)[0].data(), sizeof(T));
    return result;
  }

  /// Along one long lane, and down narrow and wide columns.
  template <class T>
  void expect_holds(Id id, const std::vector<T>& values) const {
    for (const std::int64_t width : {1, 3, 48}) {
      const Tensor x = host(values, {std::ssize(values) / width, width});
      EXPECT_TRUE(holds(cpu_, {&ops::get_operator(id), {.axes = {0}}, {x}}));
    }
  }

  Device cpu_ = device(2);
};

TEST_P(Numerics, LongSumsOfEqualTermsKeepTheirBound) {
  for (const Id id : {Id::cumsum, Id::reduce_sum}) {
    expect_holds(id, std::vector<float>(3 << 18, 0.1F));
    expect_holds(id, std::vector<double>(3 << 18, 0.1));
  }
}

TEST_P(Numerics, ScatteredSumsOnOneCellKeepTheirBound) {
  constexpr std::int64_t count = 1 << 18;
  const Tensor indices = host(std::vector<std::int32_t>(count, 1), {count});
  for (const std::int64_t cells : {2, 1 << 18}) {
    const auto trial = [&]<class T>(T term) {
      return Trial{&ops::get_operator(Id::scatter_elements),
                   {.reduction = Reduction::add},
                   {host(std::vector<T>(cells), {cells}), indices,
                    host(std::vector<T>(count, term), {count})}};
    };
    EXPECT_TRUE(holds(cpu_, trial(0.1F)));
    EXPECT_TRUE(holds(cpu_, trial(0.1)));
  }
}

TEST_P(Numerics, AProductOverflowsOnlyIfItsResultDoes) {
  EXPECT_EQ(reduced(Id::reduce_prod, cycle({1.0F, -1.0F, 0.5F, 2.0F}, 4 * 2049)), -1);
  EXPECT_EQ(reduced(Id::reduce_prod, cycle({0x1p1000, 0x1p74, 0x1p-1074, 1.0}, 8192)), 1);

  std::vector<float> there_and_back(9600, 0x1p100F);
  std::fill(there_and_back.begin() + 4800, there_and_back.end(), 0x1p-100F);
  expect_holds(Id::cumprod, there_and_back);
  EXPECT_EQ(cumprod(TensorView(there_and_back), {.device = cpu_}).to_vector<float>().back(), 1);
}

// Plain multiplication is tried first, and fails in only some tasks, or only where those meet.
TEST_P(Numerics, AProductIsExactWhereverPlainMultiplicationFails) {
  shrink(cpu_);
  constexpr std::int64_t count = 1 << 15;
  for (const std::int64_t start : {0, 5000, 30000}) {
    for (const std::int64_t apart : {1, 16, 1024}) {
      for (const float factor : {0x1p100F, 0x1.8p-100F}) {
        std::vector<float> x(count, -1);
        x[start] = x[start + apart] = factor;
        x[count - 2] = x[count - 1] = factor > 1 ? 0x1p-100F : 0x1p100F;
        EXPECT_EQ(reduced(Id::reduce_prod, x), factor > 1 ? 1 : 2.25);
      }
    }
  }
}

TEST_P(Numerics, AProductLeavesTheCallersFlagsRaised) {
  std::feraiseexcept(FE_UNDERFLOW);
  EXPECT_EQ(reduced(Id::reduce_prod, std::vector<float>(100, 2)), 0x1p100F);
  EXPECT_NE(std::fetestexcept(FE_UNDERFLOW), 0);
}

TEST_P(Numerics, LongProductsOfFactorsNearOneDoNotDrift) {
  const std::vector<float> factors = cycle({1.0007F, 1 / 1.0007F, 0.9999F, 1 / 0.9999F}, 3 << 18);
  const double exact = std::accumulate(factors.begin(), factors.end(), 1.0, std::multiplies());
  EXPECT_NEAR(reduced(Id::reduce_prod, factors), exact, 1e-6);
  EXPECT_NEAR(cumprod(TensorView(factors), {.device = cpu_}).to_vector<float>().back(), exact,
              1e-6);
}

TEST_P(Numerics, LongProductsHoldInEachDirection) {
  Random random(5);
  int turn = 0;
  for (const DType type : {DType::float32, DType::float16}) {
    for (const Values values : {Values::plain, Values::full_range, Values::special}) {
      for (int flags = 0; flags < 6; ++flags) {
        if (passed_over(turn++)) continue;
        const ops::Settings settings{.exclusive = flags % 3 != 0, .reverse = flags % 2 == 1};
        const Shape shape{between(random, 65537, 140000), flags >= 4 ? 2 : 1};
        EXPECT_TRUE(holds(cpu_, fold_trial(random, Id::cumprod, type, shape, settings, values)));
      }
    }
  }
}

TEST_P(Numerics, OneLongRecurrenceHoldsInEachDirection) {
  Random random(6);
  for (const std::int64_t length : {100, 5003, 300007}) {
    for (int flags = 0; flags < 4; ++flags) {
      const ops::Settings settings{.reverse = flags % 2 == 1, .flip_output = flags >= 2};
      Trial trial = fold_trial(random, Id::linear_scan, DType::float32, {length}, settings);
      EXPECT_TRUE(holds(cpu_, trial));
      trial.in_place = true;
      EXPECT_TRUE(holds(cpu_, trial));
    }
  }
}

TEST_P(Numerics, AFewLongRecurrencesHoldInEachDirection) {
  Random random(8);
  for (const std::int64_t width : {2, 3, 4}) {
    for (const bool reverse : {false, true}) {
      Trial trial = fold_trial(random, Id::linear_scan, DType::float32, {300007 / width, width},
                               {.reverse = reverse});
      // Slow decay, so that each carry shows far into the next block.
      std::vector<float> a(trial.inputs[1].shape().element_count());
      for (float& each : a) each = 1 - static_cast<float>(between(random, 0, 1000)) * 1e-6F;
      trial.inputs[1] = host(a, trial.inputs[1].shape());
      std::string variant;
      EXPECT_TRUE(holds(cpu_, trial, &variant));
      EXPECT_TRUE(variant.starts_with("chained")) << variant;
    }
  }
}

// Strips follow the thread count, and a product that strays takes its group of columns along.
TEST_P(Numerics, WideScansKeepTheirBitsHoweverTheColumnsAreShared) {
  Random random(9);
  int turn = 0;
  for (const std::int64_t width : {300, 2051, 9001}) {
    const Shape shape{180000 / width, width};
    for (const bool reverse : {false, true}) {
      for (const Id id : {Id::cumsum, Id::cumprod, Id::linear_scan}) {
        if (passed_over(turn++)) continue;
        Trial trial = fold_trial(random, id, DType::float32, shape, {.reverse = reverse});
        std::vector<float> x = trial.inputs.back().to_vector<float>();
        for (float& each : x) each *= 1 + static_cast<float>(between(random, -999, 999)) * 1e-4F;
        for (std::size_t i = 0; i < x.size(); i += 997) x[i] *= i % 2 == 0 ? 0x1p70F : 0x1p-70F;
        trial.inputs.back() = host(x, shape);
        for (const char* stream_bytes : {"4096", "16777216"}) {
          const auto on = [&](int threads) {
            const Device cpu = device(threads);
            api::tune(cpu, "stream_bytes", stream_bytes);
            return cpu;
          };
          EXPECT_TRUE(holds(on(2), trial));
          const auto alone = outputs_of(on(1), trial);
          for (const int threads : {2, 5, 16}) {
            EXPECT_TRUE(outputs_of(on(threads), trial) == alone) << trial.describe();
          }
        }
      }
    }
  }
}

// A lane that leaves the range of a short cut takes its neighbours along to the careful rule.
TEST_P(Numerics, AReducedLaneKeepsItsBitsWhateverItsNeighboursHold) {
  constexpr std::int64_t rows = 700;
  constexpr std::int64_t width = 37;
  std::vector<float> calm(rows * width);
  for (std::size_t i = 0; i < calm.size(); ++i) calm[i] = 1 + std::sin(static_cast<float>(i)) / 8;
  std::vector<float> stormy = calm;
  for (std::int64_t row = 0; row < rows; ++row) {
    stormy[row * width + 1] = row % 2 == 0 ? 0x1p-100F : 0x1p90F * static_cast<float>(row);
  }
  for (const Id id : {Id::reduce_prod, Id::reduce_log_sum_exp}) {
    for (const std::int64_t slabs : {1, 10}) {
      const auto trial = [&](const std::vector<float>& x) {
        return Trial{
            &ops::get_operator(id), {.axes = {1}}, {host(x, {slabs, rows / slabs, width})}};
      };
      EXPECT_TRUE(holds(cpu_, trial(stormy)));
      auto expected = outputs_of(cpu_, trial(calm));
      const auto got = outputs_of(cpu_, trial(stormy));
      for (std::int64_t slab = 0; slab < slabs; ++slab) {
        const std::size_t at = (slab * width + 1) * sizeof(float);
        std::memcpy(&expected[0][at], &got[0][at], sizeof(float));
      }
      EXPECT_TRUE(got == expected);
    }
  }
}

// The plain loop loses every one of these updates, which are half a unit of the cell.
TEST_P(Numerics, AFewScatteredSumsKeepTheirBoundWhereTheyCrowd) {
  constexpr std::int64_t rows = 64;
  constexpr std::int64_t updates = 200;
  std::vector<std::int32_t> indices(rows * updates);
  for (std::int64_t i = 0; i < rows * updates; ++i) {
    const bool crowded = i % updates < 3 * (i / updates);
    indices[i] = crowded ? 0 : static_cast<std::int32_t>(i % updates);
  }
  EXPECT_TRUE(holds(
      cpu_, {&ops::get_operator(Id::scatter_elements),
             {.axis = 1, .reduction = Reduction::add},
             {host(std::vector(rows * 2000, 1.0F), {rows, 2000}), host(indices, {rows, updates}),
              host(std::vector(rows * updates, 0x1p-24F), {rows, updates})}}));
}

TEST_P(Numerics, ScatteredRowsKeepTheirBoundHoweverManyMeet) {
  constexpr std::int64_t width = 260;
  std::vector<std::int64_t> rows;
  for (const std::int64_t count : {1, 62, 63, 64, 65, 200}) rows.insert(rows.end(), count, count);
  const std::int64_t count = std::ssize(rows);
  EXPECT_TRUE(
      holds(cpu_, {&ops::get_operator(Id::scatter_nd),
                   {.reduction = Reduction::add},
                   {host(std::vector(201 * width, 1.0F), {201, width}), host(rows, {count, 1}),
                    host(std::vector(count * width, 0x1p-24F), {count, width})}}));
}

TEST_P(Numerics, TuplesOfEveryLengthFindTheirPlace) {
  Random random(10);
  for (std::int64_t rank = 0; rank <= 6; ++rank) {
    for (const DType index_type : {DType::int32, DType::int64}) {
      const ScatterLayout layout{{3, 5, 2, 7, 3, 2}, {1003, rank}, Indices::uniform, index_type};
      EXPECT_TRUE(holds(cpu_, scatter_trial(random, Id::scatter_nd, DType::int32, layout,
                                            {.reduction = Reduction::add})));
    }
  }
}

TEST_P(Numerics, IntegerReductionsClampOnlyPastTheLimit) {
  using Signed = std::numeric_limits<std::int64_t>;
  using Unsigned = std::numeric_limits<std::uint64_t>;
  constexpr std::int64_t root = std::int64_t{1} << 31;
  EXPECT_EQ(reduced(Id::reduce_prod, std::vector<std::int64_t>(39, 3)), 4052555153018976267);
  EXPECT_EQ(reduced<std::int64_t>(Id::reduce_prod, {root, root, 2}), Signed::max());
  EXPECT_EQ(reduced<std::int64_t>(Id::reduce_prod, {root, root, 2, -1}), Signed::min());
  EXPECT_EQ(reduced<std::int64_t>(Id::reduce_prod, {Signed::max(), -1}), -Signed::max());
  EXPECT_EQ(reduced<std::uint64_t>(Id::reduce_prod, {root, root, 4}), Unsigned::max());
  EXPECT_EQ(reduced<std::uint64_t>(Id::reduce_prod, {Unsigned::max() / 2, 2}), Unsigned::max() - 1);
  EXPECT_EQ(reduced(Id::reduce_sum, cycle({Signed::max(), -Signed::max()}, 10001)), Signed::max());
  EXPECT_EQ(reduced(Id::reduce_mean, std::vector(999, Signed::min())), Signed::min());

  std::vector<std::int32_t> factors(5000, 100000);
  EXPECT_EQ(reduced(Id::reduce_prod, factors), 2147483647);
  factors.back() = 0;
  EXPECT_EQ(reduced(Id::reduce_prod, factors), 0);
}

TEST_P(Numerics, LogSumExpFollowsARisingMaximum) {
  for (const float step : {1e-6F, 1e-3F, 1.0F}) {
    std::vector<float> ramp(3 << 16);
    for (std::size_t i = 0; i < ramp.size(); ++i) ramp[i] = static_cast<float>(i) * step;
    expect_holds(Id::reduce_log_sum_exp, ramp);
  }
  constexpr float infinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(reduced(Id::reduce_log_sum_exp, std::vector(5000, -infinity)), -infinity);
  EXPECT_EQ(reduced(Id::reduce_log_sum_exp, cycle({infinity, 0.0F, 3e38F}, 5000)), infinity);
  EXPECT_NEAR(reduced<float>(Id::reduce_log_sum_exp, {1000, 1000}), 1000.693, 1e-3);
}

// Terms from about -37 to 56 are taken unshifted. Lanes enter and leave that range here.
TEST_P(Numerics, LogSumExpHoldsFromAnyLevelToAnyOther) {
  constexpr float masked = -std::numeric_limits<float>::infinity();
  constexpr std::array<float, 13> levels = {masked, -1e4, -100, -84, -38, -36, -30,
                                            0,      53,   57,   84,  95,  1e4};
  constexpr std::int64_t length = 3 << 13;
  int turn = 0;
  for (const float early : levels) {
    for (const float late : levels) {
      for (const std::int64_t step : {std::int64_t{50}, length - 50}) {
        if (passed_over(turn++)) continue;
        std::vector<float> x(length, late);
        std::fill_n(x.begin(), step, early);
        expect_holds(Id::reduce_log_sum_exp, x);
        // The middle slab, away from the input's ends, is read in place.
        std::rotate(x.begin(), x.begin() + (step == 50 ? 2 : 1) * length / 3, x.end());
        EXPECT_TRUE(holds(
            cpu_,
            {&ops::get_operator(Id::reduce_log_sum_exp), {.axes = {1}}, {host(x, {3, 256, 32})}}));
      }
    }
  }
}

TEST_P(Numerics, EverySixteenBitFloatConvertsAsTheReferenceDoes) {
  std::vector<std::uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  Random random(3);
  for (const DType type : {DType::float16, DType::bfloat16}) {
    for (int round = 0; round < 2; ++round) {
      const Tensor pairs = Device::reference().upload({bits.data(), type, {2, 1 << 15}});
      for (const Id id : {Id::cumsum, Id::cumprod}) {
        EXPECT_TRUE(holds(cpu_, {&ops::get_operator(id), {}, {pairs}}));
      }
      std::ranges::shuffle(bits, random);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, Numerics, ::testing::ValuesIn(cpu::available_isas()), isa_label);

}  // namespace
}  // namespace upsweep::testing
