// Every variant, forced, against the reference, at sizes round each tile and threshold.
// UPSWEEP_TRIALS sets how many combinations of rule and type each gets; UPSWEEP_SEED, which.

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <functional>

#include "api/inspect.hpp"
#include "backend/webgpu/plan/planner.hpp"
#include "core/arithmetic.hpp"
#include "core/types.hpp"
#include "support/random_calls.hpp"
#include "upsweep/scan.hpp"
#include "webgpu/device.hpp"
#include "webgpu/kinds.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;
using ops::Form;

/// An extent that is one of `edges`, or next to it.
std::int64_t near(Random& random, std::initializer_list<std::int64_t> edges) {
  return std::max<std::int64_t>(1, pick(random, edges) + pick(random, {-1, 0, 0, 1}));
}

Kind draw_kind(Random& random, const std::vector<Id>& ids) {
  while (true) {
    const Id id = pick(random, ids);
    const DType type = random() % 2 == 0
                           ? pick(random, {DType::float32, DType::float32, DType::float16})
                           : pick(random, all_dtypes);
    if (type == DType::float64 || !accepts(id, type)) continue;
    Kind kind{id, type};
    kind.settings.order = random() % 4 == 0 ? Order::serial : Order::parallel;
    return kind;
  }
}

void maybe_widen(Random& random, Kind& kind) {
  const ops::Operator& op = ops::get_operator(kind.id);
  kind.settings.positions = op.outputs.back().optional && random() % 2 == 0;
  kind.settings.select_last_index = random() % 2 == 0;
  if (ops::can_give(op, op.rule, kind.type, DType::float32) && random() % 4 == 0)
    kind.settings.output_dtype = DType::float32;
}

Shape draw_sequences(Random& random) {
  return {pick(random, {1, 1, 2, 3, 37, 300}),
          near(random, {2, 4, 9, 33, 64, 72, 256, 1024, 2304, 4096, 8448, 20000, 74000, 150000}),
          random() % 3 == 0 ? 1 : near(random, {3, 3, 6, 8, 12, 32, 64, 128, 260, 1024})};
}

/// Draws a kind once, and then any number of trials of it: a new kind compiles new pipelines.
struct Family {
  std::string name;
  ops::Problem example;
  std::function<Kind(Random&)> kind;
  std::function<std::optional<Trial>(Random&, Kind, std::int64_t most)> trial;
};

const Family scans{
    "scan", ops::ScanProblem{},
    [](Random& random) {
      Kind kind = draw_kind(random, operator_ids({Form::cumulative, Form::stateful}));
      maybe_widen(random, kind);
      return kind;
    },
    [](Random& random, Kind kind, std::int64_t most) -> std::optional<Trial> {
      const Shape shape = draw_sequences(random);
      if (shape.element_count() > most) return std::nullopt;
      kind.settings.axis = 1;
      kind.settings.exclusive = random() % 2 == 0;
      kind.settings.reverse = random() % 2 == 0;
      kind.settings.flip_output = random() % 3 == 0;
      return fold_trial(random, kind.id, kind.type, shape, kind.settings, draw_values(random));
    }};

const Family reductions{
    "reduce", ops::ReduceProblem{},
    [](Random& random) {
      Kind kind = random() % 3 == 0
                      ? draw_kind(random, {Id::reduce_prod})
                      : draw_kind(random, operator_ids({Form::reduce, Form::position}));
      maybe_widen(random, kind);
      return kind;
    },
    [](Random& random, Kind kind, std::int64_t most) -> std::optional<Trial> {
      Shape shape = draw_sequences(random);
      kind.settings.axes = {1};
      if (random() % 3 == 0) {
        std::vector<std::int64_t> extents(between(random, 3, 6));
        kind.settings.axes.clear();
        for (std::int64_t d = 0; d < std::ssize(extents); ++d) {
          extents[d] = pick(random, {2, 2, 3, 4, 5, 16, 37, 300});
          if (random() % 2 == 0) kind.settings.axes.push_back(d);
        }
        shape = Shape(extents);
      }
      if (shape.element_count() > most) return std::nullopt;
      return fold_trial(random, kind.id, kind.type, shape, kind.settings, draw_values(random));
    }};

std::optional<Trial> draw_scatter(Random& random, Kind kind, std::int64_t most) {
  const std::int64_t slots = near(random, {2, 7, 256, 1024, 3000, 70000});
  const std::int64_t length = near(random, {2, 8, 64, 128, 1024, 2048, 4096, 33000, 70000});
  const std::int64_t inner = pick(random, {1, 1, 3, 8, 12, 35, 1030});
  const std::int64_t outer = kind.id == Id::scatter_nd ? 1 : pick(random, {1, 1, 3, 20});
  if (outer * std::max(slots, length) * inner > most / 2) return std::nullopt;

  ScatterLayout layout;
  layout.pattern = pick(random, {Indices::uniform, Indices::one_slot, Indices::skewed,
                                 Indices::rows, Indices::unique});
  if (layout.pattern == Indices::unique && length > slots) return std::nullopt;
  kind.settings.unique_indices = layout.pattern == Indices::unique;
  layout.index_type =
      kind.type == DType::float32 && random() % 2 == 0 ? DType::int64 : DType::int32;
  if (kind.id == Id::scatter_nd) {
    const bool triples = random() % 2 == 0;
    layout.data = triples ? Shape{2, slots, 3, inner} : Shape{slots, inner};
    layout.indices = {length, triples ? 3 : 1};
  } else {
    const std::int64_t spare = pick(random, {0, 0, 1, 4});
    kind.settings.axis = 1;
    layout.data = {outer + spare, slots, inner + spare};
    layout.indices = {outer, length, inner};
  }
  return scatter_trial(random, kind.id, kind.type, layout, kind.settings, draw_values(random));
}

const Family scatters{
    "scatter", ops::ScatterProblem{},
    [](Random& random) {
      Kind kind = draw_kind(random, operator_ids({Form::scatter_elements, Form::scatter_nd}));
      kind.settings.reduction = random() % 6 == 0 ? Reduction::add : any_scatter_reduction(random);
      if (!accepts(kind.id, kind.type, kind.settings)) kind.type = DType::uint8;
      return kind;
    },
    draw_scatter};

struct Scenario {
  const Family* family;
  std::string name;
  std::vector<std::pair<std::string, std::string>> tuning;
  std::int64_t most_elements = 400'000;
  bool portable = false;
  /// Of the usual number of kinds, where each compiles many pipelines.
  std::int64_t percent = 100;
};

std::vector<Scenario> scenarios() {
  std::vector<Scenario> all;
  for (const Family* family : {&scans, &reductions, &scatters}) {
    for (const std::string_view variant : plan::variant_names(family->example)) {
      all.push_back({family, std::string(variant), {{"variant", std::string(variant)}}});
      // Each kind also compiles the table that it may fall back on, and it has scenarios below.
      if (variant == "partition") all.back().percent = 30;
    }
    all.push_back(
        {family, "in_pieces", {{"binding_bytes", "8192"}, {"serial_steps", "1000"}}, 40'000});
    all.push_back({family,
                   "on_the_least_device",
                   {{"grid_width", "7"},
                    {"rounds_to_even", "0"},
                    {"fuses", "0"},
                    {"converts_halves", "0"},
                    {"small_elements", "0"}},
                   400'000,
                   true});
    all.push_back({family,
                   "as_if_large",
                   {{"small_elements", "0"},
                    {"two_pass_bytes", "0"},
                    {"cache_bytes", "32768"},
                    {"prefetch_bytes", "4096"},
                    {"walk_threads", "64"},
                    {"reduce_rounds_from", "0"},
                    {"table_window", "2000"},
                    {"row_updates", "1000"},
                    {"resident_groups", "5"}}});
  }
  // Slabs of many windows.
  for (const char* variant : {"slabs", "bins", "hash_table", "sort", "rows", "rows_if_whole"}) {
    all.push_back({&scatters,
                   fmt::format("{}_in_pieces", variant),
                   {{"variant", variant},
                    {"binding_bytes", "32768"},
                    {"grid_width", "3"},
                    {"bin_size", "512"},
                    {"serial_steps", "1000"}},
                   100'000,
                   false,
                   25});
  }
  // With no sample, skewed indices are partitioned too.
  for (const char* binding_bytes : {"32768", "134217728"}) {
    all.push_back(
        {&scatters,
         fmt::format("partition_of_any_indices_in_buffers_of_{}", binding_bytes),
         {{"variant", "partition"}, {"binding_bytes", binding_bytes}, {"partition_slabs", "0"}},
         100'000,
         false,
         30});
  }
  all.push_back({&scatters,
                 "slabs_in_chunks",
                 {{"variant", "slabs"},
                  {"unchunked_updates", "1"},
                  {"filtered_updates", "3000"},
                  {"resident_groups", "12"}},
                 100'000,
                 false,
                 50});
  for (const char* variant : {"rows", "columns"}) {
    all.push_back({&scans,
                   fmt::format("{}_in_one_pass", variant),
                   {{"variant", variant}, {"two_pass_bytes", "0"}, {"radix_bits", "2"}}});
  }
  all.push_back({&scans,
                 "rows_in_pieces",
                 {{"variant", "rows"}, {"binding_bytes", "65536"}, {"two_pass_bytes", "0"}},
                 100'000,
                 false,
                 50});
  return all;
}

class Variants : public ::testing::TestWithParam<Scenario> {};

TEST_P(Variants, HoldAgainstTheReference) {
  const Scenario& scenario = GetParam();
  const Device device = Device::webgpu(
      {.optional_features = !scenario.portable, .default_limits = scenario.portable});
  api::guard_buffers(device);
  for (const auto& [key, value] : scenario.tuning) api::tune(device, key, value);

  std::seed_seq name(scenario.name.begin(), scenario.name.end());
  Random random(Random(name)() + environment_number("UPSWEEP_SEED", 0));
  const std::int64_t wanted =
      ceil_div(environment_number("UPSWEEP_TRIALS", 3) * scenario.percent, 100);
  const std::int64_t shapes = environment_number("UPSWEEP_SHAPES", 4);
  std::int64_t kinds_run = 0;
  for (std::int64_t attempt = 0; kinds_run < wanted && attempt < 20 * wanted; ++attempt) {
    const Kind kind = scenario.family->kind(random);
    const bool in_place = random() % 3 == 0;
    std::int64_t ran = 0;
    for (std::int64_t draw = 0; ran < shapes && draw < 100 + 50 * ran; ++draw) {
      std::optional<Trial> trial = scenario.family->trial(random, kind, scenario.most_elements);
      if (!trial) continue;
      trial->in_place = in_place;
      try {
        std::string variant;
        EXPECT_TRUE(holds(device, *trial, &variant));
        ran += scenario.tuning[0].first != "variant" || variant == scenario.tuning[0].second;
      } catch (const Error& error) {
        ASSERT_NE(std::string_view(error.what()).find("cannot solve"), std::string_view::npos)
            << trial->describe() << ": " << error.what();
      }
    }
    kinds_run += ran > 0;
  }
  EXPECT_EQ(kinds_run, wanted) << "the variant ran too seldom";
}

/// A device that treats small problems as it would large ones.
Device eager_gpu() {
  Device device = Device::webgpu();
  api::guard_buffers(device);
  api::tune(device, "small_elements", "0");
  return device;
}

void expect_holds(const Device& device, const Trial& trial, std::string_view expected_variant) {
  std::string variant;
  EXPECT_TRUE(holds(device, trial, &variant));
  EXPECT_EQ(variant, expected_variant) << trial.describe();
}

TEST(Rows, ReadStatesOfEveryVectorSize) {
  const Device device = Device::webgpu();
  Random random(1);
  for (const DType type : {DType::int8, DType::float16}) {
    for (const std::int64_t inner : {1, 2}) {
      expect_holds(device, fold_trial(random, Id::scan, type, {30, 2729, inner}, {.axis = 1}),
                   "rows");
    }
  }
}

TEST(Rows, CarrySequencesFromBufferToBufferWhereverTheyStart) {
  const Device device = Device::webgpu();
  api::guard_buffers(device);
  api::tune(device, "binding_bytes", "32768");
  Random random(6);
  int turn = 0;
  for (const auto& [id, type] : {std::pair{Id::cumprod, DType::float32},
                                 {Id::linear_scan, DType::float16},
                                 {Id::cumsum, DType::int8}}) {
    for (const bool reverse : {false, true}) {
      if (passed_over(turn++)) continue;
      const std::int64_t columns = reverse && id != Id::cumprod ? 3 : 1;
      Trial trial = fold_trial(random, id, type, {3, 70'001 / columns, columns},
                               {.axis = 1, .reverse = reverse}, Values::plain);
      trial.in_place = id == Id::cumsum;
      expect_holds(device, trial, "rows");
    }
  }
}

TEST(Rows, KeepWhatEachBufferAloneWouldRoundAway) {
  constexpr std::int64_t buffers = 256;
  constexpr std::int64_t count = buffers * 1024;
  const Device device = Device::webgpu();
  api::tune(device, "binding_bytes", "4096");
  api::tune(device, "variant", "rows");
  std::vector<float> terms(count, 0x1p-35F);
  terms[0] = 1;
  const std::vector<float> sums = cumsum(device.upload(TensorView(terms))).to_vector<float>();
  EXPECT_NEAR(sums.back(), 1 + buffers * 0x1p-25, 0x1p-22);
}

TEST(ExclusiveSums, StartFromPositiveZeroInEveryKindOfTile) {
  constexpr std::int64_t length = 5001;
  constexpr std::int64_t columns = 4;
  const std::vector<float> ones(length * columns, 1);
  const Device device = Device::webgpu();
  for (const char* variant : {"rows", "columns"}) {
    api::tune(device, "variant", variant);
    const std::vector<float> sums =
        cumsum(device.upload(TensorView(ones, {length, columns})), {.exclusive = true})
            .to_vector<float>();
    for (std::int64_t column = 0; column < columns; ++column)
      EXPECT_EQ(std::bit_cast<std::uint32_t>(sums[column]), 0U) << variant;
  }
}

TEST(SumsOfNegativeZeros, StayNegativeUnlessTheyAreEmpty) {
  const Device device = Device::webgpu();
  for (const DType type : {DType::float32, DType::float16}) {
    for (const std::int64_t length : {40, 256, 5001}) {
      const std::int64_t bytes = bytes_of(type);
      std::vector<std::uint8_t> zeros(2 * length * bytes);
      for (std::int64_t i = 1; i <= 2 * length; ++i) zeros[i * bytes - 1] = 0x80;
      std::vector<std::uint8_t> expected = zeros;
      expected[bytes - 1] = expected[(length + 1) * bytes - 1] = 0;
      std::vector<std::uint8_t> sums(zeros.size(), 1);
      cumsum(device.upload({zeros.data(), type, {2, length}}), {.axis = 1, .exclusive = true})
          .read({sums.data(), type, {2, length}});
      EXPECT_EQ(sums, expected) << name_of(type) << ", " << length;
    }
  }
}

TEST(Rows, StoreEveryOutputWhateverTheLimitOnThreads) {
  const Device device = eager_gpu();
  api::tune(device, "two_pass_bytes", "0");
  api::tune(device, "row_threads", "300");
  Random random(5);
  expect_holds(device, fold_trial(random, Id::cumsum, DType::int32, {1, 30'001, 1}, {.axis = 1}),
               "rows");
}

TEST(Scans, KeepTheirBitsInTheTilesOfLargeInputs) {
  Random random(6);
  for (const Shape& shape : {Shape{3, 30'001, 1}, Shape{2, 1101, 259}}) {
    const Trial trial = fold_trial(random, Id::cumsum, DType::float32, shape, {.axis = 1});
    const Device gpu = eager_gpu();
    api::tune(gpu, "two_pass_bytes", "0");
    const std::string usual_plan = api::explain(gpu, trial.lower(), false);
    const auto expected = outputs_of(gpu, trial);
    api::tune(gpu, "many_sequences", "1");
    api::tune(gpu, "unaligned_bytes", "0");
    ASSERT_NE(api::explain(gpu, trial.lower(), false), usual_plan);
    EXPECT_TRUE(holds(gpu, trial));
    EXPECT_TRUE(outputs_of(gpu, trial) == expected) << trial.describe();
  }
}

TEST(Rows, KeepProductsOfPowersOfTwoExactThroughEveryRange) {
  // Each sequence falls through the subnormals to zero, climbs to infinity and comes back.
  constexpr std::int64_t sequences = 9;
  constexpr std::int64_t length = 1501;
  const Device device = eager_gpu();
  for (const int stride : {1, 40}) {
    std::vector<float> factors;
    std::vector<float> expected;
    for (std::int64_t sequence = 0; sequence < sequences; ++sequence) {
      int exponent = 0;
      for (std::int64_t t = 0; t < length; ++t) {
        const int change = t < 300 || t >= 900 ? -stride : stride;
        exponent += change;
        factors.push_back(std::ldexp(-1.0F, change));
        expected.push_back(std::ldexp(t % 2 == 0 ? -1.0F : 1.0F, exponent));
      }
    }
    const Tensor x = device.upload(TensorView(factors, {sequences, length}));
    EXPECT_EQ(cumprod(x, {.axis = 1}).to_vector<float>(), expected) << stride;
  }
}

TEST(Rows, MeetAgainAfterSomeThreadsTakeTheLongWay) {
  const Device device = Device::webgpu();
  Random random(4);
  for (const std::int64_t columns : {4, 9}) {
    EXPECT_TRUE(holds(device, fold_trial(random, Id::cumprod, DType::bfloat16, {300, 65, columns},
                                         {.axis = 1}, Values::special)));
  }
}

TEST(Products, HoldInTheTallestTilesOfEachKind) {
  const Device device = eager_gpu();
  api::tune(device, "two_pass_bytes", "0");
  Random random(5);
  for (const DType type : {DType::float32, DType::float16}) {
    for (const auto& [columns, variant] : {std::pair{1, "rows"}, {64, "columns"}}) {
      expect_holds(device,
                   fold_trial(random, Id::cumprod, type, {100'001 / columns, columns}, {.axis = 0},
                              Values::plain),
                   variant);
    }
  }
}

TEST(Arithmetic, InfinitiesAndNaNsAreRightOnADeviceThatLacksThem) {
  const Device device = Device::webgpu();
  api::tune(device, "keeps_specials", "0");
  Random random(7);
  for (const Id id : {Id::reduce_sum, Id::reduce_prod, Id::reduce_l2, Id::reduce_log_sum_exp}) {
    EXPECT_TRUE(holds(
        device, fold_trial(random, id, DType::float32, {90, 70}, {.axes = {1}}, Values::special)));
  }
}

TEST(OddHalfColumns, AreScannedInPairsInEitherDirectionAndInPlace) {
  const Device device = eager_gpu();
  Random random(2);
  for (const bool reverse : {false, true}) {
    const ops::Settings settings{.axis = 1, .reverse = reverse, .flip_output = reverse};
    Trial strips = fold_trial(random, Id::scan, DType::float16, {1, 2102, 135}, settings);
    Trial walk = fold_trial(random, Id::cumsum, DType::float16, {3, 21, 1035},
                            {.axis = 1, .reverse = reverse});
    strips.in_place = walk.in_place = reverse;
    expect_holds(device, strips, "columns");
    expect_holds(device, walk, "in_order");
  }
}

TEST(OddColumns, AreReducedInVectorsThatStartAnywhere) {
  const Device device = eager_gpu();
  Random random(3);
  for (const DType type : {DType::int8, DType::float16, DType::float32}) {
    for (const Id id : {Id::reduce_sum, Id::reduce_prod}) {
      expect_holds(device, fold_trial(random, id, type, {5, 2051, 7}, {.axes = {1}}),
                   type == DType::float32 ? "columns" : "rows");
    }
  }
}

INSTANTIATE_TEST_SUITE_P(WebGpu, Variants, ::testing::ValuesIn(scenarios()), [](const auto& test) {
  return test.param.family->name + "_" + test.param.name;
});

}  // namespace
}  // namespace upsweep::testing
