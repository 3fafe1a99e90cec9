// What the command's own tests cannot see: generated values, and the fuzzers' kept inputs.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iterator>
#include <numeric>

#include "core/types.hpp"
#include "formats/fill.hpp"
#include "formats/text.hpp"
#include "fuzz/targets.hpp"

namespace upsweep::formats {
namespace {

using Kind = Fill::Kind;
using Values = std::vector<double>;

Values values_of(const TensorSpec& spec) {
  const Array array = generate(spec);
  Values values(array.size());
  for (std::int64_t i = 0; i < array.size(); ++i)
    values[i] = element_as_double(spec.dtype, array.bytes(), i);
  return values;
}

double mean(const Values& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

TEST(Fill, DistributionsHaveTheirRangeAndMean) {
  const Shape shape{100000};
  const Values uniform =
      values_of({DType::float64, shape, {.kind = Kind::uniform, .offset = 3, .scale = 2}});
  EXPECT_GE(std::ranges::min(uniform), 3);
  EXPECT_LT(std::ranges::max(uniform), 5);
  EXPECT_NEAR(mean(uniform), 4, 0.01);

  const Values whole =
      values_of({DType::int8, shape, {.kind = Kind::randint, .min = -3, .max = 5}});
  EXPECT_EQ(std::ranges::min(whole), -3);
  EXPECT_EQ(std::ranges::max(whole), 4);
  EXPECT_NEAR(mean(whole), 0.5, 0.03);

  const Values signs = values_of({DType::float16, shape, {.kind = Kind::sign}});
  EXPECT_EQ(std::ranges::count(signs, 1) + std::ranges::count(signs, -1), 100000);
  EXPECT_NEAR(mean(signs), 0, 0.02);

  Values normal = values_of({DType::float32, shape, {.kind = Kind::normal, .scale = 2}});
  EXPECT_NEAR(mean(normal), 0, 0.03);
  for (double& value : normal) value *= value;
  EXPECT_NEAR(mean(normal), 4, 0.1);
}

TEST(Fill, APermutationShufflesEachSequenceOnItsOwn) {
  for (const int length : {1, 2, 3, 64, 1025}) {
    const Values all =
        values_of({DType::int32, {2, length, 2}, {.kind = Kind::permutation, .axis = -2}});
    std::vector<Values> sequences(4);
    for (int i = 0; i < 4 * length; ++i) sequences[i / (2 * length) * 2 + i % 2].push_back(all[i]);
    Values ramp(length);
    std::iota(ramp.begin(), ramp.end(), 0);
    for (const Values& sequence : sequences)
      EXPECT_TRUE(std::ranges::is_permutation(sequence, ramp));
    if (length < 1000) continue;
    EXPECT_NE(sequences[0], sequences[1]);
    EXPECT_NE(sequences[0], sequences[2]);
    // In a fair shuffle, neighbours land a third of the length apart.
    Values steps;
    for (int i = 1; i < length; ++i)
      steps.push_back(std::abs(sequences[0][i] - sequences[0][i - 1]));
    EXPECT_NEAR(mean(steps) / length, 1.0 / 3, 0.04);
  }
}

TEST(Fill, RowsRepeatOneNumberWhateverTheirWidth) {
  for (const Kind kind : {Kind::randint_rows, Kind::zipf_rows}) {
    const Values narrow = values_of({DType::int64, {20000, 1}, {.kind = kind, .max = 3}});
    const Values wide = values_of({DType::int32, {20000, 7}, {.kind = kind, .max = 3}});
    for (std::size_t i = 0; i < wide.size(); ++i) ASSERT_EQ(wide[i], narrow[i / 7]);
    // Zipf's weights are 6, 3 and 2 in 11.
    EXPECT_NEAR(mean(narrow), kind == Kind::zipf_rows ? 7.0 / 11 : 1, 0.02);
  }
}

TEST(Fill, SortedAndHotRowsRearrangeTheRandomOnes) {
  const auto rows = [](Kind kind) {
    return values_of({DType::int32, {500, 1}, {.kind = kind, .min = 2, .max = 90}});
  };
  Values expected = rows(Kind::randint_rows);
  std::ranges::sort(expected);
  EXPECT_EQ(rows(Kind::sorted_rows), expected);
  expected = rows(Kind::randint_rows);
  for (std::size_t row = 0; row < expected.size(); row += 2) expected[row] = 2;
  EXPECT_EQ(rows(Kind::hot_rows), expected);
}

TEST(Fill, ValuesFollowTheSeedAndNotTheThreads) {
  const Fill fill{.kind = Kind::randint, .max = 100, .seed = 5};
  const Values threaded = values_of({DType::int8, {3, 1000001}, fill});
  const Values alone = values_of({DType::int8, {2000000}, fill});
  EXPECT_TRUE(std::equal(alone.begin(), alone.end(), threaded.begin()));
  EXPECT_NE(values_of({DType::int8, {20}, fill}),
            values_of({DType::int8, {20}, {.kind = Kind::randint, .max = 100, .seed = 6}}));
}

TEST(Corpus, GoodInputsAreReadAndBadOnesRefused) {
  const std::filesystem::path corpus = UPSWEEP_CORPUS;
  for (const auto& [name, target] :
       {std::pair{"npy", &fuzz::npy}, {"literal", &fuzz::literal}, {"cases", &fuzz::cases}}) {
    int count = 0;
    for (const auto& entry : std::filesystem::directory_iterator(corpus / name)) {
      std::ifstream file = open_input(entry);
      const std::string bytes(std::istreambuf_iterator<char>(file), {});
      EXPECT_EQ(target(bytes), entry.path().filename().string().starts_with("good-")) << entry;
      ++count;
    }
    EXPECT_GT(count, 0) << name;
  }
}

}  // namespace
}  // namespace upsweep::formats
