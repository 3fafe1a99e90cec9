// What docs/numerics.md promises of the default order, held against values worked out here. The
// trials elsewhere hold each kernel to the reference, so these also check that definition.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "api/call.hpp"
#include "core/each_backend.hpp"
#include "core/types.hpp"
#include "support/random_calls.hpp"
#include "verify/verify.hpp"

namespace upsweep::testing {
namespace {

using Floats = std::vector<float>;

constexpr float infinity = std::numeric_limits<float>::infinity();

class DefaultOrder : public EachBackend {
 protected:
  static Tensor upload(const Floats& values, const Shape& shape) {
    return device().upload({values, shape});
  }
  static Tensor upload(const Floats& values) { return upload(values, {std::ssize(values)}); }
  static Floats recurrence(float state, const Floats& a, const Floats& b) {
    return linear_scan(upload({state}, {}), upload(a), upload(b)).scan_output.to_vector<float>();
  }
};

std::vector<std::uint32_t> bits_of(const Floats& values) {
  std::vector<std::uint32_t> bits;
  for (const float value : values)
    bits.push_back(std::isnan(value) ? ~0U : std::bit_cast<std::uint32_t>(value));
  return bits;
}

std::vector<std::uint32_t> bits_of(const Tensor& tensor) {
  return bits_of(tensor.to_vector<float>());
}

/// Like a softmax's output: a third are masked to 0, and the rest reach down to subnormals.
Floats probabilities(std::int64_t count) {
  Random random(count);
  Floats values(count);
  for (float& value : values) {
    const auto significand = static_cast<float>(between(random, 1, 1 << 24));
    const std::int64_t exponent = between(random, 0, 9) == 0 ? between(random, 30, 170) : 30;
    value = between(random, 0, 2) == 0 ? 0 : std::ldexp(significand, -static_cast<int>(exponent));
  }
  return values;
}

float pairwise_sum(std::span<const float> x) {
  if (x.size() == 1) return x[0];
  const std::size_t half = std::bit_floor(x.size() - 1);
  return pairwise_sum(x.first(half)) + pairwise_sum(x.subspan(half));
}

/// An element gets one addition for each set bit of its position: the total of the aligned block
/// to its left, the smallest block first. The reference states the same order in another way.
Floats sklansky_prefixes(const Floats& x) {
  Floats prefixes = x;
  for (std::size_t block = 1; block < x.size(); block *= 2) {
    for (std::size_t start = block; start < x.size(); start += 2 * block) {
      const float left = pairwise_sum(std::span(x).subspan(start - block, block));
      for (std::size_t p = start; p < std::min(start + block, x.size()); ++p) prefixes[p] += left;
    }
  }
  return prefixes;
}

Floats plain_loop(float state, const Floats& a, const Floats& b) {
  Floats states;
  for (std::size_t t = 0; t < b.size(); ++t) states.push_back(state = a[t] * state + b[t]);
  return states;
}

TEST_P(DefaultOrder, SumsFollowSklanskysTreeAndNeverFall) {
  for (const std::int64_t length : {65, 1000, 50257}) {
    const Floats x = probabilities(length);
    const Floats expected = sklansky_prefixes(x);
    const Floats sums = cumsum(upload(x)).to_vector<float>();
    EXPECT_TRUE(bits_of(sums) == bits_of(expected)) << length;
    EXPECT_EQ(reduce_sum(upload(x)).to_vector<float>(), Floats{expected.back()});
    for (std::int64_t i = 1; i < length; ++i)
      ASSERT_TRUE(x[i] == 0 ? sums[i] == sums[i - 1] : sums[i] >= sums[i - 1]) << i;
  }
}

TEST_P(DefaultOrder, ReverseCountsFromTheEndAndExclusiveShifts) {
  Floats x = probabilities(1000);
  Floats expected = sklansky_prefixes(x);
  expected.insert(expected.begin(), 0);
  expected.pop_back();
  std::ranges::reverse(x);
  std::ranges::reverse(expected);
  EXPECT_TRUE(bits_of(cumsum(upload(x), {.exclusive = true, .reverse = true})) ==
              bits_of(expected));
}

TEST_P(DefaultOrder, ShortSequencesAndShortScansAreThePlainLoop) {
  const Floats x = probabilities(64);
  EXPECT_EQ(cumsum(upload(x)).to_vector<float>(), plain_loop(0, Floats(64, 1), x));

  Floats steps = probabilities(2048);
  const auto scanned = [&] {
    return scan(upload({0.3F}, {}), upload(steps)).scan_output.to_vector<float>();
  };
  EXPECT_TRUE(scanned() == plain_loop(0.3F, Floats(2048, 1), steps));
  steps.push_back(1);
  Floats expected = sklansky_prefixes(steps);
  for (float& prefix : expected) prefix += 0.3F;
  EXPECT_TRUE(scanned() == expected);
}

TEST_P(DefaultOrder, EachRunOfReducedAxesHasATreeWhateverTheBatch) {
  constexpr std::int64_t outer = 21;
  constexpr std::int64_t inner = 37;
  const Floats x = probabilities(outer * inner);
  Floats partial_sums;
  Floats twice;
  for (std::int64_t o = 0; o < outer; ++o) {
    const auto row = std::span(x).subspan(o * inner, inner);
    partial_sums.push_back(pairwise_sum(row));
    for (int copy = 0; copy < 2; ++copy) twice.insert(twice.end(), row.begin(), row.end());
  }
  const float expected = pairwise_sum(partial_sums);
  ASSERT_NE(expected, pairwise_sum(x));
  EXPECT_EQ(reduce_sum(upload(x, {outer, 1, inner}), {.axes = {0, 2}}).to_vector<float>(),
            Floats(1, expected));
  EXPECT_EQ(reduce_sum(upload(twice, {outer, 2, inner}), {.axes = {0, 2}}).to_vector<float>(),
            Floats(2, expected));
}

TEST_P(DefaultOrder, ASequencesBitsDependOnNothingElse) {
  using enum ops::OperatorId;
  constexpr std::int64_t length = 5003;
  Random random(2);
  Floats near_one(length);
  for (float& x : near_one) x = static_cast<float>(between(random, 950'000, 1'000'000)) / 1e6F;
  // Every sequence of [outer, length, inner] is the same, and the last one's results are returned.
  const auto results_in = [&](ops::OperatorId id, std::int64_t outer, std::int64_t inner) {
    Floats x;
    for (std::int64_t i = 0; i < outer * length; ++i)
      x.insert(x.end(), inner, near_one[i % length]);
    const ops::Operator& op = ops::get_operator(id);
    Trial trial{&op, {.axis = 1, .axes = {1}}, {upload(x, {outer, length, inner})}};
    if (id == linear_scan) {
      trial.inputs = {upload(Floats(outer * inner, 1), {outer, inner}), trial.inputs[0],
                      trial.inputs[0]};
    }
    const std::vector<Input> inputs(trial.inputs.begin(), trial.inputs.end());
    const Floats all = api::run({op, inputs, trial.settings, device()}).back().to_vector<float>();
    Floats last;
    for (std::int64_t i = std::ssize(all) / outer * (outer - 1) + inner - 1; i < std::ssize(all);
         i += inner) {
      last.push_back(all[i]);
    }
    return bits_of(last);
  };
  int turn = 0;
  for (const auto id : {cumprod, linear_scan, reduce_prod, reduce_l2, reduce_log_sum_exp}) {
    const auto alone = results_in(id, 1, 1);
    for (const auto& [outer, inner] : {std::pair{130, 1}, {2, 3}, {1, 70}}) {
      if (passed_over(turn++)) continue;
      EXPECT_TRUE(results_in(id, outer, inner) == alone)
          << ops::get_operator(id).name << " in " << outer << " slabs of " << inner << " columns";
    }
  }
}

TEST_P(DefaultOrder, KeepsNegativeZero) {
  const Floats zeros(9001, -0.0F);
  EXPECT_TRUE(bits_of(cumsum(upload(zeros))) == bits_of(zeros));
  EXPECT_EQ(bits_of(reduce_sum(upload(zeros))), bits_of(Floats{-0.0F}));
}

TEST_P(DefaultOrder, AProductWithAZeroIsZero) {
  Floats factors(4096, 2);
  factors.back() = 0;
  EXPECT_EQ(reduce_prod(upload(factors)).to_vector<float>(), Floats{0});
}

TEST_P(DefaultOrder, LinearScanThatAmplifiesIsThePlainLoop) {
  const Floats a(300000, 1.01F);
  Floats b(a.size(), 0);
  std::fill(b.end() - 10, b.end(), 1);
  EXPECT_TRUE(recurrence(0, a, b) == plain_loop(0, a, b));
}

TEST_P(DefaultOrder, LinearScanIsThePlainLoopFromItsFirstStepOutOfRange) {
  constexpr std::ptrdiff_t first = 5003;
  for (const auto& [odd_a, odd_b] : {std::pair(0.9F, infinity), {-1.5F, 1}, {0.9F, 3e38F}}) {
    Floats a(20000, 0.9F);
    Floats b = probabilities(std::ssize(a));
    a[first] = odd_a;
    b[first] = odd_b;
    const Floats states = recurrence(1, a, b);
    EXPECT_NEAR(states[first - 1], plain_loop(1, a, b)[first - 1], 1e-5);
    const auto rest = [&](const Floats& values) {
      return Floats(values.begin() + first, values.end());
    };
    EXPECT_TRUE(rest(states) == plain_loop(states[first - 1], rest(a), rest(b))) << odd_b;
  }
}

TEST_P(DefaultOrder, SmallIntegersWidenUnlessAnOutputSaysOtherwise) {
  const Tensor ones = device().upload(TensorView(std::vector<std::uint8_t>(300, 1)));
  EXPECT_EQ(reduce_sum(ones).to_vector<std::uint64_t>(), std::vector<std::uint64_t>{300});
  EXPECT_EQ(cumsum(ones).to_vector<std::uint64_t>().back(), 300);
  Tensor narrow = device().empty(DType::uint8, {300});
  cumsum(ones, narrow);
  EXPECT_EQ(narrow.to_vector<std::uint8_t>().back(), 44);
  EXPECT_EQ(reduce_sum(ones, {.output_dtype = DType::uint8}).to_vector<std::uint8_t>().back(), 255);
  EXPECT_THROW(cumsum(ones, {.output_dtype = DType::int8}), Error);
  EXPECT_EQ(reduce_max(ones).dtype(), DType::uint8);
  EXPECT_EQ(reduce_mean(ones).dtype(), DType::uint8);
}

TEST_P(DefaultOrder, AnyByteButZeroIsTrue) {
  using Bytes = std::vector<std::uint8_t>;
  using Counts = std::vector<std::int64_t>;
  for (const std::int64_t count : {4, 3000}) {
    Bytes bytes(count, 255);
    bytes[0] = 0;
    bytes[1] = 2;
    const Tensor x = device().upload({bytes.data(), DType::boolean, {count}});
    const Tensor offsets = device().upload(TensorView(Counts{0, 2, count}));
    EXPECT_EQ(reduce_sum(x).to_vector<std::int64_t>(), Counts{count - 1});
    EXPECT_EQ(cumsum(x).to_vector<std::int64_t>().back(), count - 1);
    EXPECT_EQ(segment_reduce(x, offsets).to_vector<std::int64_t>(), (Counts{1, count - 2}));
    EXPECT_EQ(argmax(x).to_vector<std::int64_t>(), Counts{1});
    cummax(x).read({bytes.data(), DType::boolean, {count}});
    EXPECT_EQ(std::ranges::count(bytes, 1), count - 1);
  }
}

INSTANTIATE_TEST_SUITE_P(Api, DefaultOrder, ::testing::ValuesIn(EachBackend::present()),
                         EachBackend::name);

TEST(DefaultOrderOnTheHost, Float64MeansAndNormsAreRightWheneverTheyFit) {
  for (const Device& device : {Device::cpu(), Device::reference()}) {
    for (const std::int64_t count : {4, 4096}) {
      for (const double value : {0x1p1000, 0x1p-1060}) {
        const std::vector<double> x(count, value);
        EXPECT_EQ(reduce_l2(TensorView(x), {.device = device}).to_vector<double>()[0],
                  std::sqrt(count) * value);
      }
      const std::vector<double> x(count, 1.5e308);
      EXPECT_EQ(reduce_mean(TensorView(x), {.device = device}).to_vector<double>()[0], 1.5e308);
    }
  }
}

/// Where bits are promised, `verify::check` trusts the reference. This is what earns that trust.
TEST(Reference, KeepsEveryErrorBound) {
  Random random(1);
  int checked = 0;
  while (checked < 600) {
    CallKind kind = random_kind(random, Backend::reference);
    kind.settings.order = Order::parallel;
    kind.in_place = false;
    const Trial trial =
        random_call(random, kind, pick(random, {50, 3000}),
                    pick(random, {Values::plain, Values::full_range, Values::special}));
    const ops::Problem problem = trial.lower().problem;
    if (!is_float(kind.type) || !ops::traits_of(ops::rule_of(problem)).rounds()) continue;
    auto outputs = outputs_of(Device::reference(), trial);
    const auto wrong = verify::check_bounds(problem, host_operands(trial, outputs));
    if (wrong) FAIL() << trial.describe() << ": " << wrong->got << " for " << wrong->expected;
    ++checked;
  }
}

}  // namespace
}  // namespace upsweep::testing
