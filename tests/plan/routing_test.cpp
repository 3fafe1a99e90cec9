// Which variant a layout gets, and which shaders.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "plan/calls.hpp"
#include "upsweep/error.hpp"

namespace upsweep::testing {
namespace {

constexpr std::int64_t million = 1'000'000;
const ops::Settings adding{.reduction = Reduction::add};
const ops::Settings multiplying{.reduction = Reduction::mul};

/// Also requires that the routes take in the whole family.
void expect_routes(const std::vector<std::pair<ShapeCall, std::string_view>>& routes) {
  std::set<std::string_view> seen;
  for (const auto& [call, variant] : routes) {
    EXPECT_EQ(call.plan({}).variant, variant) << call.describe();
    EXPECT_EQ(call.plan(large_device).variant, variant) << call.describe();
    seen.insert(variant);
  }
  for (const std::string_view variant : plan::variant_names(routes[0].first.problem())) {
    EXPECT_TRUE(seen.contains(variant)) << "no layout is routed to " << variant;
  }
}

TEST(Routing, Scans) {
  expect_routes({{cumsum_of({million, 7}, 1), "short_rows"},
                 {cumsum_of({16, million}, 0), "in_order"},
                 {cumsum_of({5000, 600}, 0, Order::serial), "in_order"},
                 {cumsum_of({100, 300'000}, 0), "columns"},
                 {cumsum_of({20'000, 256}, 1), "rows"},
                 {cumsum_of({20 * million}, 0), "rows"},
                 {cumsum_of({30, 500'001}, 1), "rows"},
                 {cumsum_of({million, 3}, 0), "rows"},
                 {cumsum_of({30'000, 500}, 0), "columns"},
                 {cumsum_of({0, 5}, 1), "empty"}});
}

TEST(Routing, Reductions) {
  expect_routes({{sum_of({million, 7}, {1}), "short_rows"},
                 {{Id::reduce_sum, DType::float16, {{6, 10'001}}, {.axes = {0}}}, "odd_columns"},
                 {sum_of({16, million}, {0}), "in_order"},
                 {sum_of({5000, 600}, {0}, Order::serial), "in_order"},
                 {sum_of({3000, 5000}, {}), "rows"},
                 {sum_of({3000, 5000}, {1}), "rows"},
                 {sum_of({million, 3}, {0}), "rows"},
                 {sum_of({30'000, 500}, {0}), "columns"},
                 {sum_of({60, 100, 50, 50}, {0, 2, 3}), "rows"},
                 {sum_of({2, 0}, {1}), "empty"}});
}

TEST(Routing, Scatters) {
  expect_routes(
      {{{Id::scatter_nd, DType::float32, {{50'000, 96}, {9000, 1}, {9000, 96}}, adding}, "rows"},
       {scatter_of({50'000, 96}, {20'000, 96}, adding), "rows_if_whole"},
       {scatter_of({2 * million, 96}, {20 * million, 96}, adding), "rows_if_whole"},
       {scatter_of({million}, {million}, {.unique_indices = true}), "direct"},
       {scatter_of({300, 100'000}, {300, 100'000}, {.axis = 1, .unique_indices = true}),
        "partition"},
       {{Id::scatter_nd, DType::float32, {{700, 96}, {30'000, 1}, {30'000, 96}}, adding},
        "row_chunks"},
       {{Id::scatter_nd, DType::float32, {{3000, 16}, {9000, 1}, {9000, 16}}, adding}, "slabs"},
       {scatter_of({9000, 50}, {9000, 20}, {.axis = 1, .reduction = Reduction::add}), "slabs"},
       {scatter_of({9000, 500}, {9000, 20}, {.axis = 1}), "slabs"},
       {scatter_of({9000, 500}, {9000, 700}, {.axis = 1, .reduction = Reduction::add}), "slabs"},
       {scatter_of({50, 100'000}, {50, 3000}, {.axis = 1}), "slabs"},
       {scatter_of({50, 900}, {5000, 900}, multiplying), "slabs"},
       {scatter_of({1000}, {million}, adding), "slabs"},
       {scatter_of({90, 50'000}, {90, 20}, {.axis = 1, .reduction = Reduction::add}), "match"},
       {scatter_of({300, 100'000}, {300, 100'000}, {.axis = 1}), "partition"},
       {scatter_of({400'000}, {10 * million}, adding), "partition"},
       {scatter_of({3, 300'000}, {3, 300'000}, {.axis = 1}), "table"},
       {scatter_of({100 * million}, {100 * million}, adding), "bins"},
       {scatter_of({1000}, {million}, multiplying), "sort"},
       {scatter_of({1000}, {million}, {.reduction = Reduction::add, .order = Order::serial}),
        "sort"},
       {scatter_of({20 * million}, {10'000}, adding), "hash_table"},
       {scatter_of({200 * million}, {10 * million}, adding), "sort"},
       {scatter_of({10}, {0}, adding), "empty"}});
}

TEST(Routing, SequencesThatSpanBuffersAreStillScannedAsRows) {
  for (const Shape& x : {Shape{1, 700 * million, 1}, Shape{1, 200 * million, 3},
                         Shape{5000, 150'001, 1}, Shape{30, 20 * million + 1, 1}}) {
    EXPECT_EQ(cumsum_of(x, 1).plan({}).variant, "rows") << x[1];
    EXPECT_EQ(cumsum_of(x, 1).plan(large_device).variant, "rows") << x[1];
  }
}

TEST(Routing, OnlyASequenceThatSpansBuffersIsCutIntoSubtrees) {
  const auto dispatches = [](std::int64_t length) {
    const ShapeCall call{Id::cumsum, DType::int32, {{64, length}}, {.axis = 1}};
    return std::ssize(call.plan({}).dispatches);
  };
  // Four buffers, with up to four dispatches for each piece. A cut makes at most two pieces for
  // each bit of the length.
  constexpr std::int64_t length = 1 << 21;
  EXPECT_LE(dispatches(length), 4 * 4);
  EXPECT_GT(dispatches(length - 1), dispatches(length));
  EXPECT_LE(dispatches(length - 1), 4 * (4 + 3 * 2 * 21));
}

TEST(Routing, AForcedVariantThatCannotSolveTheProblemIsRefused) {
  const plan::Target target{.tuning = {.variant = "rows"}};
  EXPECT_EQ(cumsum_of({20'000, 256}, 1).plan(target).variant, "rows");
  EXPECT_THROW(cumsum_of({20'000, 256}, 1, Order::serial).plan(target), Error);
}

TEST(Tuning, OnlyALargeCacheIsPrefetchedInto) {
  const auto prefetches = [](std::int64_t cache_bytes) {
    const plan::Plan plan = cumsum_of({20 * million}, 0).plan({.cache_bytes = cache_bytes});
    return std::ranges::any_of(plan.dispatches, [](const plan::Dispatch& dispatch) {
      return plan::render(dispatch.shader).find("p.ahead") != std::string::npos;
    });
  };
  EXPECT_TRUE(prefetches(50 * MiB));
  EXPECT_FALSE(prefetches(4 * MiB));
  EXPECT_FALSE(prefetches(plan::known_cache_bytes(0x10de, 0xffff))) << "a GPU not yet made";
}

TEST(Tuning, LimitsAndFeaturesCanOnlyBeLowered) {
  plan::Target target;
  target.set("binding_bytes", "1073741824");
  target.set("workgroup_bytes", "8192");
  target.set("fuses", "1");
  EXPECT_EQ(target.limits.binding_bytes, plan::Limits{}.binding_bytes);
  EXPECT_EQ(target.limits.workgroup_bytes, 8192);
  EXPECT_FALSE(target.arithmetic.fuses);
  EXPECT_THROW(target.set("no_such_key", "1"), Error);
}

TEST(Rules, ThatAKernelLacksAreRefusedAndNeverSummed) {
  ops::Problem problem = ShapeCall{Id::reduce_sum, DType::int32, {{100}}}.problem();
  std::get<ops::ReduceProblem>(problem).rule = ops::Rule::log_sum_exp;
  EXPECT_THROW(plan::make_plan(problem, false, {}), Error);
}

std::set<std::string> shaders_of(const ShapeCall& call) {
  std::set<std::string> keys;
  for (const plan::Dispatch& dispatch : call.plan(large_device).dispatches) {
    keys.insert(dispatch.shader.key());
  }
  return keys;
}

TEST(Shaders, ANewShapeOfOneClassNeedsNoNewOnes) {
  const std::pair<ShapeCall, ShapeCall> alike[] = {
      {cumsum_of({million, 7}, 1), cumsum_of({3 * million + 1, 7}, 1)},
      {cumsum_of({20 * million}, 0), cumsum_of({31 * million + 7}, 0)},
      {cumsum_of({30, 500'001}, 1), cumsum_of({41, 333'333}, 1)},
      {cumsum_of({2 * million, 3}, 0), cumsum_of({3 * million + 9, 3}, 0)},
      {cumsum_of({30'000, 500}, 0), cumsum_of({41'111, 508}, 0)},
      {sum_of({3000, 5000}, {1}), sum_of({3511, 4444}, {1})},
      {sum_of({30'000, 500}, {0}), sum_of({41'111, 508}, {0})},
      {scatter_of({300}, {million}, adding), scatter_of({404}, {2 * million + 1}, adding)},
      {scatter_of({50'000}, {million}, adding), scatter_of({70'004}, {2 * million + 1}, adding)},
      {scatter_of({5000}, {million}, multiplying), scatter_of({90'000}, {77'777}, multiplying)}};
  for (const auto& [first, second] : alike) {
    EXPECT_EQ(shaders_of(first), shaders_of(second)) << second.describe();
  }
}

TEST(Shaders, AnotherRuleOrTypeNeedsOthers) {
  const ShapeCall sum = cumsum_of({20 * million}, 0);
  EXPECT_NE(shaders_of(sum), shaders_of({Id::cumprod, sum.type, sum.shapes}));
  EXPECT_NE(shaders_of(sum), shaders_of({sum.id, DType::int32, sum.shapes}));
}

}  // namespace
}  // namespace upsweep::testing
