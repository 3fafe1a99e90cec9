// Every variant, forced, against the reference, on random problems near the sizes of tiles and
// thresholds.

#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <optional>

#include "backend/cpu/families.hpp"
#include "core/types.hpp"
#include "cpu/devices.hpp"
#include "support/random_calls.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;

bool chance(Random& random, int one_in) { return between(random, 1, one_in) == 1; }

/// Mostly next to a power of two, where vectors, tiles and thresholds lie.
std::int64_t extent(Random& random, std::int64_t most) {
  if (chance(random, 60)) return 0;
  const auto bits = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(most)));
  const std::int64_t power = std::int64_t{1} << between(random, 0, bits - 1);
  const std::int64_t drawn =
      chance(random, 3) ? between(random, power, 2 * power) : power + between(random, -1, 1);
  return std::clamp<std::int64_t>(drawn, 1, most);
}

std::vector<std::int64_t> extents(Random& random, std::int64_t rank, std::int64_t elements) {
  std::vector<std::int64_t> drawn;
  for (; rank > 0; --rank) {
    const bool takes_the_rest = rank == 1 && !chance(random, 4);
    drawn.push_back(
        takes_the_rest ? between(random, elements / 2, elements)
                       : extent(random, rank > 3 ? std::min<std::int64_t>(elements, 9) : elements));
    elements = std::max<std::int64_t>(1, elements / std::max<std::int64_t>(drawn.back(), 1));
  }
  std::ranges::shuffle(drawn, random);
  return drawn;
}

DType type_for(Random& random, Id id, const ops::Settings& settings = {}) {
  for (;;) {
    const DType type = chance(random, 4) ? DType::float32 : pick(random, all_dtypes);
    if (accepts(id, type, settings)) return type;
  }
}

Values values(Random& random) {
  return pick(random, {Values::plain, Values::full_range, Values::special});
}

ops::Settings common_settings(Random& random, Id id, DType type) {
  const ops::Operator& op = ops::get_operator(id);
  ops::Settings settings{.order = chance(random, 6) ? Order::serial : Order::parallel};
  settings.positions = op.outputs.back().optional && chance(random, 2);
  if (ops::can_give(op, op.rule, type, DType::float32) && chance(random, 3))
    settings.output_dtype = DType::float32;
  return settings;
}

Trial any_scan(Random& random, std::int64_t elements) {
  const Id id = pick(random, operator_ids({ops::Form::cumulative, ops::Form::stateful}));
  const DType type = type_for(random, id);
  ops::Settings settings = common_settings(random, id, type);
  std::vector<std::int64_t> shape = extents(random, 3, elements);
  if (chance(random, 3)) {
    shape[2] = between(random, 1, 9);
    shape[0] = between(random, 1, 3);
    shape[1] = between(random, elements / 2, elements) / shape[0] / shape[2];
  }
  settings.axis = 1;
  settings.exclusive = chance(random, 2);
  settings.reverse = chance(random, 2);
  settings.flip_output = chance(random, 4);
  return fold_trial(random, id, type, Shape(shape), settings, values(random));
}

Trial any_reduction(Random& random, std::int64_t elements) {
  const Id id = pick(random, operator_ids({ops::Form::reduce}));
  const DType type = type_for(random, id);
  ops::Settings settings = common_settings(random, id, type);
  std::vector<std::int64_t> shape =
      extents(random, pick(random, {1, 2, 2, 3, 3, 4, 5, 6}), elements);
  if (chance(random, 4)) std::ranges::sort(shape, std::greater());
  for (std::int64_t axis = between(random, 0, 1); axis < std::ssize(shape); axis += 2) {
    settings.axes.push_back(axis);
  }
  settings.noop_with_empty_axes = true;
  return fold_trial(random, id, type, Shape(shape), settings, values(random));
}

Trial any_scatter(Random& random, std::int64_t elements) {
  const Id id = chance(random, 4) ? Id::scatter_nd : Id::scatter_elements;
  ops::Settings settings{.reduction = any_scatter_reduction(random),
                         .order = chance(random, 6) ? Order::serial : Order::parallel};
  const std::int64_t rank = between(random, 1, 4);
  std::vector<std::int64_t> indices = extents(random, rank, elements);
  std::vector<std::int64_t> data = indices;
  if (id == Id::scatter_nd) {
    for (std::int64_t& size : data) size = std::max<std::int64_t>(size, 1);
    const std::int64_t tuple = between(random, 0, rank);
    const std::int64_t slice = extent_product(Shape(data), tuple, rank);
    indices = {extent(random, std::max<std::int64_t>(1, elements / slice)), tuple};
  } else {
    settings.axis = between(random, 0, rank - 1);
    const bool irregular = chance(random, 4);
    for (std::int64_t& size : data) size += irregular ? between(random, 0, 2) : 0;
    data[settings.axis] = 1 + extent(random, 3 * indices[settings.axis] + 1);
  }
  ScatterLayout layout{
      Shape(data), Shape(indices),
      pick(random, {Indices::uniform, Indices::one_slot, Indices::skewed, Indices::rows}),
      pick(random, {DType::int32, DType::int64})};
  if (id == Id::scatter_elements && indices[settings.axis] <= data[settings.axis] &&
      chance(random, 3)) {
    layout.pattern = Indices::unique;
    settings.unique_indices = true;
  }
  return scatter_trial(random, id, type_for(random, id, settings), layout, settings,
                       values(random));
}

struct Family {
  Trial (*draw)(Random&, std::int64_t elements);
  std::vector<std::string_view> variants;
};

void expect_each_ran(const Family& family, std::map<std::string, int>& runs) {
  for (const std::string_view name : family.variants) {
    EXPECT_GT(runs[std::string(name)], 0) << name << " never ran";
  }
}

class Variants : public OnEachIsa {
 protected:
  void hold_forced(const Family& family, bool shrunk, int trials, std::int64_t elements) const {
    const Device cpu = device();
    if (shrunk) shrink(cpu);
    Random random(::testing::UnitTest::GetInstance()->random_seed() * GTEST_FLAG_GET(shuffle) +
                  elements);
    std::map<std::string, int> runs;
    for (int i = 0; i < trials; ++i) {
      Trial trial = family.draw(random, elements);
      trial.in_place = chance(random, 3);
      // Outputs that bypass the cache get larger tiles.
      if (!shrunk) api::tune(cpu, "stream_bytes", i % 2 == 0 ? "4096" : "16777216");
      for (const std::string_view name : family.variants) {
        api::tune(cpu, "variant", name);
        std::string ran;
        if (const auto held = if_supported([&] { return holds(cpu, trial, &ran); })) {
          ASSERT_TRUE(*held);
          runs[ran] += trial.inputs.back().shape().element_count() > 0 ? 1 : 0;
        }
      }
    }
    expect_each_ran(family, runs);
  }

  void hold(const Family& family) const {
    const auto scale = static_cast<int>(environment_number("UPSWEEP_TRIALS", 3));
    hold_forced(family, true, 125 * scale, 200);
    hold_forced(family, true, 100 * scale, 10000);
    hold_forced(family, false, std::max(40, 15 * scale), 80000);
  }

  void agree_across_threads(const Family& family) const {
    const std::array devices = {device(1), device(2), device(3), device(16)};
    for (const Device& cpu : devices) {
      shrink(cpu);
      api::tune(cpu, "wake_bytes", "1");
    }
    Random random(7);
    for (const std::string_view name : family.variants) {
      for (const Device& cpu : devices) api::tune(cpu, "variant", name);
      int compared = 0;
      for (int tries = 0; tries < 200 && compared < 4; ++tries) {
        Trial trial = family.draw(random, 20000);
        trial.in_place = compared % 2 == 0;
        const auto alone = if_supported([&] { return outputs_of(devices[0], trial); });
        if (!alone || trial.inputs.back().shape().element_count() < 5000) continue;
        ++compared;
        for (const Device& cpu : std::span(devices).subspan(1)) {
          ASSERT_TRUE(outputs_of(cpu, trial) == *alone) << trial.describe() << " on " << cpu.name();
        }
      }
      EXPECT_GT(compared, 0) << name << " never ran";
    }
  }

  void agree_across_variants(const Family& family) const {
    const Device cpu = device();
    const Device shrunk = device();
    shrink(shrunk);
    Random random(5);
    for (int i = 0; i < 50 * environment_number("UPSWEEP_TRIALS", 3); ++i) {
      const Trial trial = family.draw(random, 10000);
      const auto expected = without_nan_payloads(trial, outputs_of(cpu, trial));
      for (const std::string_view name : family.variants) {
        api::tune(shrunk, "variant", name);
        if (const auto got = if_supported([&] { return outputs_of(shrunk, trial); })) {
          ASSERT_TRUE(without_nan_payloads(trial, *got) == expected)
              << trial.describe() << " by " << name;
        }
      }
    }
  }

  const Family scans{any_scan, cpu::scan_variants()};
  const Family reductions{any_reduction, cpu::reduce_variants()};
  const Family scatters{any_scatter, cpu::scatter_variants()};
};

TEST_P(Variants, PositionsHold) {
  const Device cpu = device(3);
  Random random(3);
  for (std::int64_t left = 200 * environment_number("UPSWEEP_TRIALS", 3); left > 0; --left) {
    if (left == 100) shrink(cpu);
    const Id id = pick(random, operator_ids({ops::Form::position}));
    std::vector<std::int64_t> shape = extents(random, 2, pick(random, {100, 3000, 20000}));
    std::ranges::replace(shape, 0, 1);
    const ops::Settings settings{.axis = between(random, 0, 1),
                                 .select_last_index = chance(random, 2)};
    ASSERT_TRUE(holds(
        cpu, fold_trial(random, id, type_for(random, id), Shape(shape), settings, values(random))));
  }
}

TEST_P(Variants, SegmentsHold) {
  const Device cpu = device(3);
  Random random(environment_number("UPSWEEP_SEED", 4));
  for (std::int64_t left = 100 * environment_number("UPSWEEP_TRIALS", 3); left > 0; --left) {
    if (left == 50) shrink(cpu);
    api::tune(cpu, "stream_bytes", left % 2 == 0 ? "4096" : "16777216");
    CallKind kind = random_kind(random, Backend::cpu);
    while (!kind.has_offsets) kind = random_kind(random, Backend::cpu);
    ASSERT_TRUE(
        holds(cpu, random_call(random, kind, pick(random, {100, 3000, 30000}), values(random))));
  }
}

TEST_P(Variants, SlicesAreReducedWhereTheyLieWithTheBitsOfDenseInputs) {
  const Device cpu = device(3);
  Random random(environment_number("UPSWEEP_SEED", 6));
  const std::int64_t trials = 200 * environment_number("UPSWEEP_TRIALS", 3);
  for (std::int64_t left = trials; left > 0; --left) {
    if (left == trials / 2) shrink(cpu);
    Trial dense = any_reduction(random, pick(random, {300, 30000}));
    if (left % 4 == 0) {
      const CallKind kind{.id = Id::segment_reduce,
                          .type = pick(random, {DType::float16, DType::float64, DType::int8}),
                          .settings = {.reduction = pick(random, {Reduction::add, Reduction::max})},
                          .has_offsets = true};
      dense = random_call(random, kind, pick(random, {300, 100000}), Values::plain);
    }
    ASSERT_TRUE(without_nan_payloads(dense, outputs_of(cpu, with_sliced_input(random, dense))) ==
                without_nan_payloads(dense, outputs_of(cpu, dense)))
        << dense.describe();
  }

  const std::vector<float> x(2000, 1);
  const TensorView view(x.data(), DType::float32, {10, 100}, {200, 1});
  const std::array<Input, 1> slice{view};
  const ops::Lowered sum = api::lower({ops::get_operator(Id::reduce_sum), slice, {}, cpu});
  EXPECT_EQ(api::explain(cpu, sum, false).find("before that"), std::string::npos);
}

// Random calls seldom have a given type and rule along a step, or short slabs of wide rows.
TEST_P(Variants, EveryReductionOfEveryTypeReadsSlices) {
  const Device cpu = device();
  Random random(8);
  for (const Id id : operator_ids({ops::Form::reduce})) {
    for (const DType type : all_dtypes) {
      if (!accepts(id, type)) continue;
      for (const Shape& shape : {Shape{1, 20, 333}, Shape{40, 3, 2, 32}}) {
        const Trial dense = fold_trial(random, id, type, shape, {.axes = {0, 2}});
        const auto expected = outputs_of(cpu, dense);
        for (int i = 0; i < 8; ++i)
          ASSERT_TRUE(outputs_of(cpu, with_sliced_input(random, dense)) == expected)
              << dense.describe();
      }
    }
  }
}

// Random values seldom keep a lead for long, or lose it in every place of a group.
TEST_P(Variants, PositionsOfLongLeadsHold) {
  const Device cpu = device(2);
  std::vector<float> x(40000);
  for (std::size_t at = 0; at < x.size(); at += 97)
    x[at] = std::floor(static_cast<float>(at % 5 * at) / 9000);
  for (int flags = 0; flags < 8; ++flags) {
    api::tune(cpu, "stream_bytes", flags >= 4 ? "4096" : "16777216");
    const ops::Settings settings{
        .axis = 1, .exclusive = flags % 2 == 1, .reverse = flags % 4 >= 2, .positions = true};
    for (const Shape& shape : {Shape{1, 40000}, Shape{80, 500}, Shape{1, 20, 2000}}) {
      EXPECT_TRUE(holds(
          cpu,
          {&ops::get_operator(Id::cummax), settings, {Device::reference().upload({x, shape})}}));
    }
  }
}

TEST_P(Variants, ShortSegmentsOfEachLengthAreSummedInOrder) {
  Random random(21);
  std::vector<std::int64_t> offsets(2100);
  std::iota(offsets.begin(), offsets.end(), 0);
  std::erase_if(offsets, [](std::int64_t length) { return length > 300 && length % 128 > 1; });
  std::ranges::shuffle(offsets, random);
  offsets.insert(offsets.begin(), 0);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  for (const DType type : {DType::float32, DType::float64}) {
    const Tensor x = fold_trial(random, Id::cumsum, type, {offsets.back()}, {}).inputs[0];
    EXPECT_TRUE(holds(device(), {&ops::get_operator(Id::segment_reduce),
                                 {.reduction = Reduction::add},
                                 {x, Device::reference().upload(TensorView(offsets))}}));
  }
}

// Random values seldom overflow a sum, and never in just one column of one segment.
TEST_P(Variants, AMeanOfSegmentsOverflowsOnlyIfItsResultDoes) {
  const std::vector<float> x{1, 2, 3, 4, 5, 3e38F, 7, 3e38F, 8, 9};
  const std::vector<std::int64_t> offsets{0, 2, 4, 5};
  const Tensor rows = device().upload(TensorView(x.data(), DType::float32, {5, 2}));
  const Tensor means = segment_reduce(rows, TensorView(offsets), {.reduction = Reduction::mean});
  EXPECT_EQ(means.to_vector<float>(), (std::vector<float>{2, 3, 6, 3e38F, 8, 9}));
}

TEST_P(Variants, ScansHold) { hold(scans); }
TEST_P(Variants, ReductionsHold) { hold(reductions); }
TEST_P(Variants, ScattersHold) { hold(scatters); }
TEST_P(Variants, ScansAgreeAcrossVariants) { agree_across_variants(scans); }
TEST_P(Variants, ReductionsAgreeAcrossVariants) { agree_across_variants(reductions); }
TEST_P(Variants, ScansAgreeAcrossThreads) { agree_across_threads(scans); }
TEST_P(Variants, ReductionsAgreeAcrossThreads) { agree_across_threads(reductions); }
TEST_P(Variants, ScattersAgreeAcrossThreads) { agree_across_threads(scatters); }

// Shrunk tiles are far from filling the buffers. One thread gets the widest strips.
TEST_P(Variants, AStripsLastRowOverrunsNothing) {
  Random random(18);
  for (const Shape& shape : {Shape{1, 9, 1100}, Shape{1, 17, 3000}, Shape{40, 9, 1100}}) {
    for (int flags = 0; flags < 4; ++flags) {
      const ops::Settings settings{.axis = 1, .exclusive = flags % 2 == 1, .reverse = flags >= 2};
      EXPECT_TRUE(
          holds(device(2), fold_trial(random, Id::cumsum, DType::float32, shape, settings)));
    }
  }
}

TEST_P(Variants, TheLargestScanTilesFitTheirBuffers) {
  const Device cpu = device();
  api::tune(cpu, "stream_bytes", "4096");
  Random random(17);
  for (const DType type :
       {DType::int16, DType::float16, DType::bfloat16, DType::float32, DType::int64}) {
    for (const std::int64_t width : {1024, 2048, 4096, 8192}) {
      for (int flags = 0; flags < 4; ++flags) {
        const Id id = chance(random, 2) ? Id::cumsum : Id::cumprod;
        const ops::Settings settings{.exclusive = flags % 2 == 1, .reverse = flags >= 2};
        EXPECT_TRUE(holds(cpu, fold_trial(random, id, type, {9, width}, settings)));
      }
    }
  }
}

TEST_P(Variants, EachIsChosenForSomeProblem) {
  const Device cpu = device(2);  // One thread has no use for a chain.
  shrink(cpu);
  api::tune(cpu, "wake_bytes", "4096");
  for (const Family* family : {&scans, &reductions, &scatters}) {
    Random random(11);
    std::map<std::string, int> runs;
    for (int i = 0; i < 200; ++i) {
      std::string ran;
      ASSERT_TRUE(holds(cpu, family->draw(random, 30000), &ran));
      ++runs[ran];
    }
    expect_each_ran(*family, runs);
  }
}

TEST_P(Variants, ABadIndexIsNamedAndLeavesDataAsItWas) {
  const Device cpu = device(3);
  shrink(cpu);
  api::tune(cpu, "wake_bytes", "16384");
  Random random(13);
  std::map<std::string, int> runs;
  for (int i = 0; i < 40; ++i) {
    const Trial trial = any_scatter(random, 10000);
    Tensor indices = trial.inputs[1];
    const std::int64_t count = indices.shape().element_count();
    if (count == 0) continue;
    const std::int64_t size = bytes_of(indices.dtype());
    std::vector<std::byte> bytes(count * size);
    const MutableTensorView view(bytes.data(), indices.dtype(), indices.shape());
    indices.read(view);
    for (int bad = 0; bad < 3; ++bad) {
      const int top = pick(random, {0x80, 0x7f, 0x01});
      bytes[between(random, 1, count) * size - 1] = static_cast<std::byte>(top);
    }
    indices.write(view);

    const auto error_of = [&](const Device& on, bool in_place) {
      const Tensor& original = trial.inputs[0];
      Tensor data = on.upload(original.view());
      Tensor other = on.upload(original.view());
      const std::array<Input, 3> inputs = {data, indices, trial.inputs[2]};
      const std::array<Output, 1> outputs = {in_place ? data : other};
      try {
        api::run({*trial.op, inputs, trial.settings, on}, outputs);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::index_out_of_range) throw;
        EXPECT_EQ(std::memcmp(data.view().data(), original.view().data(), data.byte_size()), 0);
        return std::string(error.what());
      }
      return std::string("no error");
    };
    const std::string expected = error_of(Device::reference(), true);
    ASSERT_NE(expected, "no error");
    for (const std::string_view name : scatters.variants) {
      api::tune(cpu, "variant", name);
      if (const auto got = if_supported([&] { return error_of(cpu, i % 4 != 0); })) {
        ASSERT_EQ(*got, expected) << trial.describe() << " by " << name;
        ++runs[std::string(name)];
      }
    }
  }
  expect_each_ran(scatters, runs);
}

INSTANTIATE_TEST_SUITE_P(Cpu, Variants, ::testing::ValuesIn(cpu::available_isas()), isa_label);

}  // namespace
}  // namespace upsweep::testing
