// The 16-bit conversions, and the check that every property test and benchmark relies on.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <vector>

#include "core/types.hpp"
#include "ops/lower.hpp"
#include "verify/verify.hpp"

namespace upsweep {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// Every finite value against the format's definition, and every tie between two neighbours.
template <class T>
void check_format(int fraction_bits, int bias) {
  const auto value_of = [&](int bits) {
    const int exponent = bits >> fraction_bits;
    const int significand = bits % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
    return std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
  };
  const int infinity_bits = (2 * bias + 1) << fraction_bits;
  for (int bits = 0; bits < infinity_bits; ++bits) {
    const auto exact = static_cast<float>(value_of(bits));
    ASSERT_EQ(T(exact).bits, bits);
    ASSERT_EQ(T(-exact).bits, bits | 0x8000);
    ASSERT_EQ(float(T(exact)), exact);

    const double tie = (value_of(bits) + value_of(bits + 1)) / 2;
    const auto narrow_tie = static_cast<float>(tie);
    ASSERT_EQ(T(narrow_tie).bits, bits + bits % 2);
    ASSERT_EQ(T(std::nextafter(narrow_tie, 0.0F)).bits, bits);
    ASSERT_EQ(T(std::nextafter(narrow_tie, infinity)).bits, bits + 1);
    // By way of float32, these two would both land on the tie.
    ASSERT_EQ(round_to<T>(std::nextafter(tie, 0.0)).bits, bits);
    ASSERT_EQ(round_to<T>(std::nextafter(tie, 1e300)).bits, bits + 1);
  }
  EXPECT_EQ(float(T(-infinity)), -infinity);
  EXPECT_EQ(float(round_to<T>(1e300)), infinity);
  EXPECT_TRUE(std::isnan(float(T(not_a_number))));
}

TEST(Conversion, Float16RoundsToNearestEven) { check_format<Float16>(10, 15); }
TEST(Conversion, BFloat16RoundsToNearestEven) { check_format<BFloat16>(7, 127); }

using Id = ops::OperatorId;

template <class T>
std::optional<verify::Mismatch> verify(Id id, std::vector<T> x, std::vector<T> y,
                                       Order order = Order::parallel) {
  const Shape shape{std::ssize(x)};
  const ops::OperandSpec input{dtype_of<T>, &shape};
  ops::HostOperands operands;
  operands[ops::Role::input] = x.data();
  operands[ops::Role::output] = y.data();
  return verify::check(ops::lower(ops::get_operator(id), {&input, 1}, {.order = order}).problem,
                       operands);
}

const std::vector<float> ones(8192, 1);

TEST(Verify, AParallelSumNeedsEveryBit) {
  EXPECT_FALSE(verify<float>(Id::reduce_sum, ones, {8192}));
  for (const float wrong : {std::nextafter(8192.0F, 0.0F), infinity, not_a_number}) {
    EXPECT_TRUE(verify<float>(Id::reduce_sum, ones, {wrong})) << wrong;
  }
}

TEST(Verify, ANormMayNotOverflowOrUnderflowOnTheWay) {
  EXPECT_FALSE(verify<float>(Id::reduce_l2, {3e19F, 4e19F}, {5e19F}));
  EXPECT_TRUE(verify<float>(Id::reduce_l2, {3e19F, 4e19F}, {infinity}));
  EXPECT_FALSE(verify<double>(Id::reduce_l2, {3e-300, 4e-300}, {5e-300}));
  EXPECT_TRUE(verify<double>(Id::reduce_l2, {3e-300, 4e-300}, {0}));
}

TEST(Verify, ALinearScanThatAmplifiesIsHeldToThePlainLoop) {
  const Shape scalar;
  const Shape steps{100};
  const ops::OperandSpec inputs[] = {
      {DType::float32, &scalar}, {DType::float32, &steps}, {DType::float32, &steps}};
  const ops::Problem problem = ops::lower(ops::get_operator(Id::linear_scan), inputs, {}).problem;
  std::vector<float> state{1600}, a(100, 1.0625F), b(100, -100), output(100, 1600);
  ops::HostOperands operands;
  operands[ops::Role::initial_state] = operands[ops::Role::final_state] = state.data();
  operands[ops::Role::coefficient] = a.data();
  operands[ops::Role::input] = b.data();
  operands[ops::Role::output] = output.data();
  EXPECT_FALSE(verify::check(problem, operands));
  for (const float wrong : {std::nextafter(1600.0F, 0.0F), not_a_number}) {
    output.back() = wrong;
    EXPECT_TRUE(verify::check(problem, operands)) << wrong;
  }
}

TEST(Verify, ASerialResultNeedsEveryBit) {
  EXPECT_FALSE(verify<float>(Id::reduce_sum, ones, {8192}, Order::serial));
  EXPECT_TRUE(verify<float>(Id::reduce_sum, ones, {std::nextafter(8192.0F, 0.0F)}, Order::serial));
  EXPECT_TRUE(verify<float>(Id::reduce_sum, {1, 2}, {std::nextafter(3.0F, 0.0F)}));
  EXPECT_TRUE(verify<float>(Id::reduce_min, {0.0F, -0.0F}, {0.0F}));
  EXPECT_TRUE(verify<float>(Id::reduce_max, {1, not_a_number}, {1}));
}

TEST(Verify, IntegersAreExactInAll64Bits) {
  const std::vector<std::int64_t> threes(39, 3);
  EXPECT_FALSE(verify<std::int64_t>(Id::reduce_prod, threes, {4052555153018976267}));
  EXPECT_TRUE(verify<std::int64_t>(Id::reduce_prod, threes, {4052555153018976256}));
}

TEST(Verify, AProductMayNotOverflowOnTheWay) {
  std::vector<float> factors(8192, 0x1p100F);
  std::fill(factors.begin() + 4096, factors.end(), 0x1p-100F);
  EXPECT_FALSE(verify<float>(Id::reduce_prod, factors, {1}));
  for (const float wrong : {infinity, not_a_number, 0.0F, -1.0F, 1.001F}) {
    EXPECT_TRUE(verify<float>(Id::reduce_prod, factors, {wrong})) << wrong;
  }
}

TEST(Verify, TheOtherReductionsHaveTightBounds) {
  for (const auto& [id, right] : {std::pair{Id::reduce_mean, 1.0},
                                  {Id::reduce_l1, 8192.0},
                                  {Id::reduce_sum_square, 8192.0},
                                  {Id::reduce_l2, std::sqrt(8192.0)},
                                  {Id::reduce_log_sum, std::log(8192.0)},
                                  {Id::reduce_log_sum_exp, 1 + std::log(8192.0)}}) {
    EXPECT_FALSE(verify<float>(id, ones, {static_cast<float>(right)})) << right;
    EXPECT_TRUE(verify<float>(id, ones, {static_cast<float>(right * 1.00001)})) << right;
  }
}

TEST(Verify, TheFirstWrongElementIsNamed) {
  std::vector<float> sums(ones.size());
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = static_cast<float>(i + 1);
  EXPECT_FALSE(verify(Id::cumsum, ones, sums));
  sums[5000] = sums[7000] = 5000;
  const verify::Mismatch wrong = verify(Id::cumsum, ones, sums).value_or(verify::Mismatch{});
  EXPECT_EQ(wrong.position, 5000);
  EXPECT_EQ(wrong.got, "5000");
  EXPECT_EQ(wrong.expected, "5001");
}

TEST(Verify, AScatterMayNotLoseAnUpdate) {
  const Shape slots{2};
  const Shape count{8192};
  const ops::OperandSpec inputs[] = {
      {DType::float32, &slots}, {DType::int32, &count}, {DType::float32, &count}};
  const ops::Problem problem =
      ops::lower(ops::get_operator(Id::scatter_elements), inputs, {.reduction = Reduction::add})
          .problem;
  std::vector<float> data{0.5F, 7}, updates = ones, output{8192.5F, 7};
  std::vector<std::int32_t> indices(8192, 0);
  ops::HostOperands operands;
  operands[ops::Role::input] = data.data();
  operands[ops::Role::indices] = indices.data();
  operands[ops::Role::updates] = updates.data();
  operands[ops::Role::output] = output.data();
  EXPECT_FALSE(verify::check(problem, operands));
  output[0] -= 1;
  EXPECT_TRUE(verify::check(problem, operands));
}

}  // namespace
}  // namespace upsweep
