// Offsets, and the operators that give positions, on every back end.

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "api/call.hpp"
#include "core/each_backend.hpp"
#include "core/types.hpp"
#include "support/random_calls.hpp"

namespace upsweep::testing {
namespace {

using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;
using Limits = std::numeric_limits<float>;

constexpr float not_a_number = Limits::quiet_NaN();

class Segments : public EachBackend {
 protected:
  template <class T>
  static Tensor upload(const std::vector<T>& values) {
    return device().upload(TensorView(values));
  }
  /// A GPU compiles for each kind of call, which takes far longer than the call.
  static std::int64_t kinds() {
    const bool compiles = GetParam() == Backend::webgpu || GetParam() == Backend::cuda;
    return environment_number("UPSWEEP_TRIALS", 3) * (compiles ? 3 : 30);
  }
  static CallKind ragged_kind(Random& random) {
    for (;;) {
      CallKind kind = random_kind(random, GetParam());
      if (kind.has_offsets) return kind;
    }
  }
};

TEST_P(Segments, KeepEveryPromiseForAnyMixOfLengths) {
  Random random(environment_number("UPSWEEP_SEED", 1));
  for (std::int64_t left = kinds(); left > 0; --left) {
    const CallKind kind = ragged_kind(random);
    for (const std::int64_t elements : {40, 3000, 60'000}) {
      const Values values = pick(random, {Values::plain, Values::full_range, Values::special});
      ASSERT_TRUE(holds(device(), random_call(random, kind, elements, values)));
    }
  }
}

/// Sums are held to the reference's bits above. These rules have bits of each device's own.
TEST_P(Segments, HaveTheBitsThatTheyWouldHaveAlone) {
  using enum ops::OperatorId;
  Random random(2);
  const Integers offsets{0, 3, 3, 70, 1100, 1101, 9000, 9040};
  const std::pair<ops::OperatorId, ops::OperatorId> pairs[] = {
      {cumprod, cumprod}, {logcumsumexp, logcumsumexp}, {segment_reduce, reduce_prod}};
  for (const auto& [ragged, whole] : pairs) {
    const ops::Settings settings{.reduction = Reduction::prod};
    const Trial packed = fold_trial(random, ragged, DType::float32, {offsets.back()}, settings,
                                    Values::plain, Device::reference().upload(TensorView(offsets)));
    const Floats x = packed.inputs[0].to_vector<float>();
    std::vector<std::byte> expected;
    for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
      const Floats part(x.begin() + offsets[i], x.begin() + offsets[i + 1]);
      const Trial alone{
          &ops::get_operator(whole), {}, {Device::reference().upload(TensorView(part))}};
      const std::vector<std::byte> bytes = outputs_of(device(), alone).front();
      expected.insert(expected.end(), bytes.begin(), bytes.end());
    }
    EXPECT_TRUE(outputs_of(device(), packed).front() == expected) << packed.describe();
  }
}

TEST_P(Segments, ShortOnesFollowALongOne) {
  const Floats sums = segment_reduce(upload(Floats(5000, 1)), upload(Integers{0, 2100, 2110, 5000}))
                          .to_vector<float>();
  EXPECT_EQ(sums, (Floats{2100, 10, 2890}));
}

TEST_P(Segments, AnInfinityStaysInItsOwn) {
  Floats x(5000, 1);
  x[10] = Limits::infinity();
  x[20] = -Limits::infinity();
  const Floats y =
      cumsum(upload(x), {.offsets = upload(Integers{0, 2001, 5000})}).to_vector<float>();
  EXPECT_TRUE(std::isnan(y[2000]));
  EXPECT_EQ(y[2001], 1);
  EXPECT_EQ(y.back(), 2999);
}

TEST_P(Segments, BadOffsetsAreNamedWithTheirPositionAndValue) {
  const Floats x(300, 1);
  // CUDA checks the offsets of the one in the kernel that uses them, and of the other before that.
  const Floats rows(x.size() * 64, 1);
  const Tensor inputs[] = {upload(x), device().upload({rows.data(), DType::float32, {300, 64}})};
  const std::pair<Integers, const char*> cases[] = {
      {{1, 300}, "offsets[0] is 1,"},        {{0, 200, 100, 300}, "offsets[2] is 100,"},
      {{0, -5, 300}, "offsets[1] is -5,"},   {{0, 1LL << 40, 300}, "offsets[1] is 1099511627776,"},
      {{0, 100, 299}, "offsets[2] is 299,"}, {{0}, "offsets[0] is 0,"}};
  for (const auto& [offsets, named] : cases) {
    for (const int call : {0, 1, 2, 3}) {
      try {
        const Tensor given = upload(offsets);
        const Tensor& input = inputs[call % 2];
        (call < 2 ? segment_reduce(input, given) : cumsum(input, {.offsets = given}))
            .to_vector<float>();
        ADD_FAILURE() << "no error where " << named;
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::index_out_of_range);
        EXPECT_NE(std::string(error.what()).find(named), std::string::npos) << error.what();
      }
    }
  }
  EXPECT_EQ(segment_reduce(upload(x), upload(Integers{0, 1, 300})).to_vector<float>(),
            (Floats{1, 299}));
}

TEST_P(Segments, LengthsStandForTheirOffsets) {
  const auto by_lengths = [](const Tensor& x, const Tensor& lengths) {
    return api::run({ops::get_operator(ops::OperatorId::segment_reduce),
                     std::array<Input, 2>{x, lengths},
                     {.reduction = Reduction::sum, .by_lengths = true},
                     std::nullopt})[0]
        .to_vector<float>();
  };
  Random random(4);
  // CUDA sums each of these counts in another place.
  for (const std::size_t count : {0, 200, 700, 2000, 5000}) {
    Integers lengths(count);
    for (std::int64_t& length : lengths) length = between(random, 0, 6);
    const Tensor x = upload(Floats(std::reduce(lengths.begin(), lengths.end()), 1));
    const Floats expected(lengths.begin(), lengths.end());
    EXPECT_EQ(by_lengths(x, upload(lengths)), expected);
    EXPECT_EQ(by_lengths(x, upload(std::vector<std::int32_t>(lengths.begin(), lengths.end()))),
              expected);
    if (count == 0) continue;
    lengths.back() += 1;
    EXPECT_THROW(by_lengths(x, upload(lengths)), Error) << "too many rows in " << count;
    lengths.back() += std::exchange(lengths[1], -1);
    EXPECT_THROW(by_lengths(x, upload(lengths)), Error) << "a negative length in " << count;
  }
}

TEST_P(Segments, PositionsCountAlongTheWholeAxis) {
  const Tensor x = upload(Floats{2, 5, 5, -0.F, 0, 1, not_a_number, 9});
  const Tensor offsets = upload(std::vector<std::int32_t>{0, 3, 3, 5, 8});
  const Extrema reduced = segment_reduce_with_positions(x, offsets, {.reduction = Reduction::max});
  EXPECT_EQ(reduced.positions.to_vector<std::int64_t>(), (Integers{1, -1, 3, 6}));
  EXPECT_EQ(reduced.values.to_vector<float>()[1], -Limits::infinity());
  EXPECT_EQ(cummax_with_positions(x, {.offsets = offsets}).positions.to_vector<std::int64_t>(),
            (Integers{0, 1, 2, 3, 4, 5, 6, 6}));
  EXPECT_EQ(cummin_with_positions(x, {.exclusive = true, .reverse = true, .offsets = offsets})
                .positions.to_vector<std::int64_t>(),
            (Integers{1, 2, -1, 4, -1, 6, 7, -1}));
}

TEST_P(Segments, ArgMaxTakesTheFirstOrLastOfEqualElementsAndAnyNaN) {
  Floats x(70'000, 1);
  x[300] = x[69'000] = 2;
  const auto found = [&](bool last) {
    return argmax(upload(x), {.select_last_index = last}).to_vector<std::int64_t>().front();
  };
  EXPECT_EQ(found(false), 300);
  EXPECT_EQ(found(true), 69'000);
  x[40'000] = x[50'000] = not_a_number;
  EXPECT_EQ(found(false), 40'000);
  EXPECT_EQ(found(true), 50'000);
  EXPECT_EQ(argmin(upload(x)).to_vector<std::int64_t>().front(), 40'000);
  EXPECT_THROW(argmin(upload(Floats{})), Error);
}

INSTANTIATE_TEST_SUITE_P(Api, Segments, ::testing::ValuesIn(EachBackend::present()),
                         EachBackend::name);

}  // namespace
}  // namespace upsweep::testing
