// The aggregations of ops/aggregation.hpp on each of their routes, held to plain loops.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "api/call.hpp"
#include "cuda/gpu.hpp"

namespace upsweep::testing {
namespace {

using Doubles = std::vector<double>;
using Integers = std::vector<std::int64_t>;
using ops::Aggregation;

constexpr double epsilon = 0x1p-10;

/// Updates of shape [outer, length, inner], which go to `slots` along the middle axis.
struct Layout {
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
  std::int64_t slots;
  bool has_index_vector;

  Shape updates() const { return {outer, length, inner}; }
  Shape results() const { return {outer, slots, inner}; }
};

template <class T>
struct Groups {
  /// `draw()` gives each update, and `slot(step)` each index.
  Groups(const Layout& of, auto draw, auto slot)
      : layout(of), places(of.results().element_count()), starts(places.size(), T(77)) {
    const std::int64_t count = layout.updates().element_count();
    for (std::int64_t at = 0; at < (layout.has_index_vector ? layout.length : count); ++at)
      indices.push_back(slot(at));
    for (std::int64_t at = 0; at < count; ++at) {
      updates.push_back(T(draw()));
      const std::int64_t index = indices[layout.has_index_vector ? step_of(at) : at];
      const std::int64_t slab = at / (layout.length * layout.inner);
      places[(slab * layout.slots + index) * layout.inner + at % layout.inner].push_back(at);
    }
  }

  std::int64_t step_of(std::int64_t place) const { return place / layout.inner % layout.length; }

  Doubles values(std::size_t group) const {
    Doubles own;
    for (const std::int64_t at : places[group]) own.push_back(static_cast<double>(updates[at]));
    return own;
  }

  std::vector<Tensor> scatter(const Device& gpu, Reduction reduction, Aggregation aggregation,
                              const backend::CallContext& context = {}) const {
    const TensorView index(indices.data(), DType::int64, layout.updates(),
                           layout.has_index_vector ? Strides{0, 1, 0} : Strides{});
    const TensorView data(starts, layout.results());
    const TensorView values(updates, layout.updates());
    const Input inputs[] = {data, index, values};
    return api::run({ops::get_operator(ops::OperatorId::scatter_elements),
                     inputs,
                     {.axis = 1, .reduction = reduction, .aggregation = aggregation},
                     gpu,
                     &context});
  }

  Layout layout;
  std::vector<T> updates;
  Integers indices;
  std::vector<Integers> places;  ///< Of each group's updates.
  std::vector<T> starts;         ///< The data, which most aggregations do not read.
};

/// The last slot gets no update, and the first ones get the most.
template <class T>
Groups<T> skewed_groups(Random& random, const Layout& layout, auto draw) {
  return {layout, draw,
          [&](std::int64_t) { return between(random, 0, between(random, 0, layout.slots - 2)); }};
}

double sum_of(const Doubles& terms, auto term) {
  return std::transform_reduce(terms.begin(), terms.end(), 0.0, std::plus{}, term);
}

TEST(CudaAggregation, AReductionNeedsNoDataOnAnyRoute) {
  using enum Reduction;
  struct Case {
    std::string_view variant;
    Reduction reduction;
    Layout layout;
  };
  const Case cases[] = {
      {"unique", mul, {2, 1, 3, 9, false}},     {"matching", mean, {2, 30, 3, 40, true}},
      {"gather", mul, {2, 100, 3, 90, true}},   {"gather", mean, {2, 100, 3, 90, false}},
      {"private", add, {2, 400, 4, 3, true}},   {"local", mean, {2, 100, 3, 90, true}},
      {"binned", add, {1, 600, 4, 1500, true}}, {"atomic", add, {2, 100, 3, 90, false}},
      {"atomic", mean, {2, 100, 3, 90, true}},  {"sorted", mul, {2, 300, 3, 200, true}},
      {"rows", mean, {2, 300, 4, 200, true}},   {"rows", add, {1, 300, 4, 200, false}}};
  Random random(1);
  for (const auto& [variant, reduction, layout] : cases) {
    const Device gpu =
        tuned_cuda({{"variant", variant}, {"range_updates", "1"}, {"least_bins", "1"}});
    // These sums and products are exact.
    const auto groups =
        skewed_groups<float>(random, layout, [&] { return pick(random, {-1.F, 1.F, 2.F}); });
    std::vector<float> expected;
    for (std::size_t group = 0; group < groups.places.size(); ++group) {
      const Doubles own = groups.values(group);
      const double count = reduction == mean && !own.empty() ? static_cast<double>(own.size()) : 1;
      expected.push_back(static_cast<float>(
          reduction == mul ? std::reduce(own.begin(), own.end(), 1.0, std::multiplies{})
                           : std::reduce(own.begin(), own.end()) / count));
    }
    EXPECT_EQ(groups.scatter(gpu, reduction, Aggregation::reduction)[0].to_vector<float>(),
              expected)
        << variant << ", " << ops::name_of(reduction);
  }
}

/// What a group gives if no update wins. A segment keeps the limit, unless it is empty.
enum class Otherwise : std::uint8_t { zero, limit, data };

template <class T>
void expect_extrema(const Groups<T>& groups, Reduction reduction, Otherwise otherwise,
                    const std::vector<Tensor>& results) {
  const bool is_least = reduction == Reduction::min;
  const T limit = is_least ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
  std::vector<T> values;
  Integers positions;
  for (const Integers& places : groups.places) {
    T best = otherwise == Otherwise::data ? groups.starts[values.size()] : limit;
    std::int64_t position = groups.layout.length;
    for (const std::int64_t at : places) {
      if (!(is_least ? groups.updates[at] < best : groups.updates[at] > best)) continue;
      best = groups.updates[at];
      position = groups.step_of(at);
    }
    const bool has_value =
        otherwise == Otherwise::data ||
        (otherwise == Otherwise::limit ? !places.empty() : position < groups.layout.length);
    values.push_back(has_value ? best : T{});
    positions.push_back(position);
  }
  EXPECT_EQ(results[0].to_vector<T>(), values);
  EXPECT_EQ(results[1].to_vector<std::int64_t>(), positions);
}

/// With many ties, and with everything that does not count.
template <class T>
T candidate(Random& random) {
  using Limits = std::numeric_limits<T>;
  if (between(random, 0, 9) > 0) return T(between(random, -20, 20));
  return pick(random, {Limits::max(), Limits::lowest(), Limits::quiet_NaN(), Limits::infinity(),
                       T(-Limits::infinity()), T(-0.0)});
}

template <class T>
void check_scattered_extrema(Reduction reduction, std::string_view wide_offsets) {
  Random random(2);
  for (const std::string_view variant : {"local", "rows", "atomic"}) {
    SCOPED_TRACE(variant);
    const Device gpu = tuned_cuda({{"variant", variant}, {"wide_offsets", wide_offsets}});
    const bool has_index_vector = variant == "rows" || reduction == Reduction::max;
    auto groups = skewed_groups<T>(random, {3, 400, 2, 120, has_index_vector},
                                   [&] { return candidate<T>(random); });
    expect_extrema(groups, reduction, Otherwise::zero,
                   groups.scatter(gpu, reduction, Aggregation::extremum));
    using Limits = std::numeric_limits<T>;
    const T worst = reduction == Reduction::min ? Limits::infinity() : T(-Limits::infinity());
    for (T& start : groups.starts) start = pick(random, {worst, T(3), T(-3), Limits::max()});
    // Limits and NaNs then decide many groups.
    for (std::size_t at = 0; at < groups.updates.size(); at += 2)
      groups.updates[at] =
          pick(random, {worst, Limits::max(), Limits::lowest(), Limits::quiet_NaN()});
    expect_extrema(groups, reduction, Otherwise::data,
                   groups.scatter(gpu, reduction, Aggregation::extremum_with_data));
  }
}

TEST(CudaAggregation, AnExtremumIsTheFirstThatBeatsTheLimitOrTheData) {
  check_scattered_extrema<float>(Reduction::max, "2147483648");
  check_scattered_extrema<double>(Reduction::min, "2147483648");
  check_scattered_extrema<std::int8_t>(Reduction::min, "0");
}

template <class T>
void check_segment_extrema(Reduction reduction, std::int64_t inner, const Integers& offsets) {
  Random random(3);
  const Layout layout{2, offsets.back(), inner, std::ssize(offsets) - 1, true};
  const Groups<T> groups(
      layout, [&] { return candidate<T>(random); },
      [&](std::int64_t step) {
        return std::ranges::upper_bound(offsets, step) - offsets.begin() - 1;
      });
  const TensorView x(groups.updates, layout.updates());
  const TensorView bounds(offsets);
  const Input inputs[] = {x, bounds};
  expect_extrema(
      groups, reduction, Otherwise::limit,
      api::run({ops::get_operator(ops::OperatorId::segment_reduce),
                inputs,
                {.axis = 1, .reduction = reduction, .aggregation = Aggregation::extremum},
                tuned_cuda()}));
}

TEST(CudaAggregation, SoIsThatOfASegmentOfAnyLength) {
  Integers offsets(200);
  std::iota(offsets.begin() + 1, offsets.end(), 0);
  offsets.insert(offsets.end(), {230, 230, 400, 3000});
  check_segment_extrema<float>(Reduction::max, 1, offsets);
  check_segment_extrema<std::int32_t>(Reduction::min, 9, offsets);
}

/// What torch_scatter gives for a group, or for its update `own`.
double statistic(Aggregation aggregation, const Doubles& group, double own) {
  const auto count = static_cast<double>(group.size());
  if (aggregation == Aggregation::deviation || aggregation == Aggregation::sample_deviation) {
    const double mean = sum_of(group, std::identity{}) / count;
    const double divisor = count - (aggregation == Aggregation::deviation ? 0 : 1);
    return std::sqrt(sum_of(group, [&](double x) { return (x - mean) * (x - mean); }) /
                     (std::max(divisor, 1.0) + 1e-6));
  }
  if (group.empty()) return 0;
  const double greatest = std::ranges::max(group);
  const double sum = sum_of(group, [&](double x) { return std::exp(x - greatest); });
  if (aggregation == Aggregation::softmax) return std::exp(own - greatest) / sum;
  const double logarithm = std::log(sum + epsilon);
  return aggregation == Aggregation::log_softmax ? own - greatest - logarithm
                                                 : greatest + logarithm;
}

template <class T>
void check_statistics(Aggregation aggregation, const Layout& layout, double tolerance) {
  Random random(4);
  // A deviation from one pass over these would have no correct digit in float32.
  const auto groups = skewed_groups<T>(
      random, layout, [&] { return 5000 + static_cast<double>(between(random, -999, 999)) / 128; });
  const auto results = [&](std::string_view variant) {
    return groups
        .scatter(tuned_cuda({{"variant", variant}}), Reduction::add, aggregation,
                 {.initial = epsilon})[0]
        .template to_vector<T>();
  };
  const std::vector<T> got = results("local");
  if (layout.has_index_vector) {
    EXPECT_EQ(results("rows"), got);
  }
  EXPECT_EQ(results("atomic"), got);
  for (std::size_t group = 0; group < groups.places.size(); ++group) {
    const Doubles own = groups.values(group);
    const bool for_each = ops::has_result_for_each_update(aggregation);
    for (const std::int64_t at :
         for_each ? groups.places[group] : Integers{static_cast<std::int64_t>(group)}) {
      const double expected = statistic(aggregation, own, for_each ? groups.updates[at] : 0);
      const double scale = aggregation == Aggregation::log_softmax ? 1 : 0;
      ASSERT_NEAR(got[at], expected, tolerance * (std::abs(expected) + scale)) << at;
    }
  }
}

TEST(CudaAggregation, StatisticsAreRightAndHaveTheSameBitsOnAllRoutes) {
  using enum Aggregation;
  check_statistics<float>(softmax, {3, 300, 2, 50, true}, 1e-6);
  check_statistics<double>(log_softmax, {1, 2000, 1, 9, false}, 1e-14);
  check_statistics<float>(log_sum_exp, {3, 300, 2, 50, false}, 1e-7);
  check_statistics<float>(sample_deviation, {3, 300, 2, 50, true}, 1e-6);
  check_statistics<double>(deviation, {1, 333, 5, 50, true}, 1e-13);
  check_statistics<double>(deviation, {1, 2000, 1, 9, false}, 1e-13);
}

TEST(CudaAggregation, WhatIsNotFiniteStaysInItsGroup) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr double x = std::numeric_limits<double>::quiet_NaN();
  const Doubles updates{x, 1, infinity, 1, -infinity, 1, -infinity, -infinity, 3, 3};
  std::size_t next = 0;
  const Groups<float> groups(
      {1, 10, 1, 5, true}, [&] { return updates[next++]; },
      [](std::int64_t step) { return step / 2; });
  const std::pair<Aggregation, Doubles> cases[] = {
      {Aggregation::softmax, {x, x, x, x, 0, 1, x, x, 0.5, 0.5}},
      {Aggregation::log_sum_exp, {0, 0, 1, 0, 3 + std::log(2)}},
      {Aggregation::sample_deviation, {x, x, x, x, 0}}};
  for (const auto& [aggregation, expected] : cases) {
    const auto got = groups.scatter(tuned_cuda(), Reduction::add, aggregation, {.initial = 0})[0]
                         .to_vector<float>();
    for (std::size_t at = 0; at < expected.size(); ++at) {
      EXPECT_TRUE(std::isnan(expected[at]) ? std::isnan(got[at])
                                           : std::abs(got[at] - expected[at]) < 1e-6)
          << got[at] << " at " << at << " of " << static_cast<int>(aggregation);
    }
  }
}

TEST(CudaAggregation, ABadIndexIsNamedOnAllRoutes) {
  Random random(5);
  auto groups = skewed_groups<float>(random, {3, 300, 2, 50, true}, [] { return 1; });
  groups.indices[123] = 4567;
  for (const std::string_view variant : {"local", "rows", "atomic"}) {
    try {
      groups.scatter(tuned_cuda({{"variant", variant}}), Reduction::add, Aggregation::softmax)[0]
          .to_vector<float>();
      ADD_FAILURE() << variant << " took the index";
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::index_out_of_range);
      EXPECT_NE(std::string_view(error.what()).find("4567"), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace upsweep::testing
