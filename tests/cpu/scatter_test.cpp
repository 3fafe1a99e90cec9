// Scatters whose indices matter: those that leave elements untouched, and those that crowd a few.

#include <cstring>
#include <numeric>
#include <set>

#include "backend/cpu/families.hpp"
#include "core/types.hpp"
#include "cpu/devices.hpp"
#include "support/random_calls.hpp"

namespace upsweep::testing {
namespace {

/// Bit patterns that a conversion or an addition of zero could change, with both signs: signalling
/// and quiet NaNs with payloads, infinity, zero and subnormals.
std::vector<std::uint64_t> fragile_bits(DType type) {
  const int fraction = type == DType::float16    ? 10
                       : type == DType::bfloat16 ? 7
                       : type == DType::float32  ? 23
                                                 : 52;
  const std::uint64_t sign = std::uint64_t{1} << (8 * size_of(type) - 1);
  const std::uint64_t quiet = std::uint64_t{1} << (fraction - 1);
  const std::uint64_t infinity = sign - 2 * quiet;
  std::vector<std::uint64_t> patterns;
  for (const std::uint64_t bits : {infinity + 1, infinity + quiet - 1, infinity + quiet + 5,
                                   infinity, std::uint64_t{0}, std::uint64_t{1}, 2 * quiet - 1}) {
    patterns.insert(patterns.end(), {bits, bits | sign});
  }
  return patterns;
}

constexpr std::int64_t slots = 90;
constexpr std::int64_t row_width = 17;

/// Updates go to the even rows of [slots, row_width] alone, and the odd ones hold fragile patterns.
Trial into_even_rows(Random& random, DType type, std::int64_t rows, const ops::Settings& settings) {
  Trial trial = scatter_trial(random, ops::OperatorId::scatter_elements, type,
                              {{slots, row_width}, {rows, row_width}, Indices::rows}, settings);
  std::vector<std::int32_t> indices;
  for (std::int64_t row = 0; row < rows; ++row) {
    indices.insert(indices.end(), row_width, static_cast<std::int32_t>(2 * row % slots));
  }
  trial.inputs[1] = Device::reference().upload({indices, {rows, row_width}});

  const std::vector<std::uint64_t> patterns = fragile_bits(type);
  std::vector<std::byte> data(trial.inputs[0].byte_size());
  std::memcpy(data.data(), trial.inputs[0].view().data(), data.size());
  for (std::int64_t at = 0; at < slots * row_width; ++at) {
    if (at / row_width % 2 == 0) continue;
    std::memcpy(&data[at * size_of(type)], &patterns[at % patterns.size()], size_of(type));
  }
  trial.inputs[0] = Device::reference().upload({data.data(), type, {slots, row_width}});
  return trial;
}

::testing::AssertionResult keeps_odd_rows(const Device& cpu, const Trial& trial) {
  const std::vector<std::byte> result = outputs_of(cpu, trial)[0];
  const auto* data = static_cast<const std::byte*>(trial.inputs[0].view().data());
  const std::int64_t row_bytes = row_width * bytes_of(trial.inputs[0].dtype());
  for (std::int64_t row = 1; row < slots; row += 2) {
    if (std::memcmp(&result[row * row_bytes], data + row * row_bytes, row_bytes) != 0) {
      return ::testing::AssertionFailure() << "row " << row << " changed: " << trial.describe();
    }
  }
  return ::testing::AssertionSuccess();
}

class Scatters : public OnEachIsa {};

TEST_P(Scatters, TakeBroadcastUpdatesAsTheirRepetition) {
  const Device cpu = device(3);
  shrink(cpu);
  Random random(23);
  std::set<std::string_view> ran;
  struct Case {
    ScatterLayout layout;
    std::int64_t axis;
    std::vector<Shape> updates;
  };
  const Case cases[] = {
      {{{700}, {40'001}}, 0, {{}}},
      // Narrow slices.
      {{{900, 7}, {6001, 1}}, 0, {{}, {7}}},
      {{{900, 3, 2}, {3001, 1}}, 0, {{2}, {3, 1}}},
      // Rows of several strips, with short and long periods.
      {{{20, 2501}, {17, 2501}, Indices::rows}, 0, {{}, {2501}}},
      {{{9, 2, 3, 1101}, {7, 2, 3, 1101}, Indices::rows}, 0, {{3, 1}, {1101}}},
      {{{9, 701, 3}, {7, 701, 3}}, 0, {{701, 1}, {3}}},
      {{{300, 12}, {3001, 12}}, 0, {{}, {12}}},
      // Channels before the axis, for rows, short slabs, and the longest slabs that are counted.
      {{{2, 5, 3, 19}, {2, 5, 131, 19}, Indices::rows}, 2, {{5, 1, 1}, {2, 1, 1, 1}, {19}}},
      {{{2, 5, 61, 19}, {2, 5, 131, 19}, Indices::rows}, 2, {{5, 1, 1}}},
      {{{1501, 11}, {1501, 3}}, 1, {{1501, 1}}},
      {{{2203, 4}, {2203, 1}}, 1, {{2203, 1}}},
      {{{5, 17'000}, {5, 8192}}, 1, {{}, {5, 1}}}};
  for (const auto& [layout, axis, updates] : cases) {
    const bool has_tuples = axis == 0 && layout.indices.rank() == 2 && layout.indices[1] == 1;
    const auto id = has_tuples ? ops::OperatorId::scatter_nd : ops::OperatorId::scatter_elements;
    for (const Shape& given : updates) {
      const DType type = pick(
          random, {DType::float16, DType::float32, DType::float32, DType::float64, DType::int8});
      const Trial drawn =
          scatter_trial(random, id, type, layout, {.axis = axis, .reduction = Reduction::add});
      const auto [small, whole] = with_repeating(drawn, 2, given);
      for (const std::string_view variant : cpu::scatter_variants()) {
        api::tune(cpu, "variant", variant);
        const auto expected = if_supported([&] { return outputs_of(cpu, whole); });
        if (!expected) continue;
        ASSERT_TRUE(outputs_of(cpu, small) == *expected) << small.describe() << " by " << variant;
        ran.insert(variant);
      }
    }
  }
  EXPECT_EQ(ran.size(), cpu::scatter_variants().size());
}

TEST_P(Scatters, BorrowNothingForAScalarUpdate) {
  const Device cpu = device();
  const std::int64_t count = 1 << 20;
  const Tensor data = cpu.empty(DType::int32, {100});
  const Tensor indices = cpu.empty(DType::int32, {count});
  const auto scratch = [&](const Shape& shape) {
    const Tensor updates = cpu.empty(DType::int32, shape);
    const std::array<Input, 3> inputs = {data, indices, updates};
    const ops::Operator& op = ops::get_operator(ops::OperatorId::scatter_elements);
    return api::scratch_bytes(cpu, api::lower({op, inputs, {.reduction = Reduction::add}, cpu}));
  };
  EXPECT_EQ(scratch({}), scratch({count}));
}

TEST_P(Scatters, LeaveUntouchedElementsBitForBit) {
  const Device cpu = device();
  api::tune(cpu, "task_bytes", "2048");
  Random random(21);
  std::set<std::string_view> ran;
  for (const DType type : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    for (const Reduction reduction :
         {Reduction::none, Reduction::add, Reduction::mul, Reduction::max, Reduction::min}) {
      // Few updates go in order, and many fill more than one private table.
      for (const std::int64_t rows : {3, 9 * int{slots}}) {
        Trial trial = into_even_rows(random, type, rows, {.reduction = reduction});
        for (const std::string_view variant : cpu::scatter_variants()) {
          api::tune(cpu, "variant", variant);
          for (const bool in_place : {false, true}) {
            trial.in_place = in_place;
            if (const auto kept = if_supported([&] { return keeps_odd_rows(cpu, trial); })) {
              EXPECT_TRUE(*kept) << " by " << variant;
              ran.insert(variant);
            }
          }
        }
      }
    }
  }
  EXPECT_EQ(ran.size(), cpu::scatter_variants().size());
}

/// Stretches of one hot row, of rising rows and of any rows, in random turns.
std::vector<std::int32_t> stretches(Random& random, std::int64_t count, std::int64_t rows) {
  std::vector<std::int32_t> indices;
  while (std::ssize(indices) < count) {
    const std::int64_t kind = between(random, 0, 3);
    const std::int64_t start = between(random, 0, rows - 1);
    for (std::int64_t i = 0, length = between(random, 1, 2500); i < length; ++i) {
      const std::int64_t row = kind == 0   ? between(random, 0, rows - 1)
                               : kind == 1 ? (start + i / 16) % rows
                                           : rows / 2;
      indices.push_back(static_cast<std::int32_t>(row));
    }
  }
  indices.resize(count);
  return indices;
}

// A hot row or bucket is shared between tasks, and a partition leaves such stretches where they
// lie.
TEST_P(Scatters, HoldWhereStretchesOfIndicesCrowdOneRow) {
  constexpr std::int64_t rows = 1500;
  constexpr std::int64_t count = 30000;
  const std::array devices = {device(1), device(3)};
  for (const Device& cpu : devices) {
    shrink(cpu);
    api::tune(cpu, "wake_bytes", "1");
  }
  Random random(23);
  for (const auto& [type, width, reduction] : {std::tuple{DType::float32, 1, Reduction::add},
                                               {DType::float32, 3, Reduction::none},
                                               {DType::float32, 5, Reduction::max},
                                               {DType::float32, 9, Reduction::add},
                                               {DType::float16, 3, Reduction::add},
                                               {DType::float64, 1, Reduction::mean},
                                               {DType::bfloat16, 9, Reduction::mean},
                                               {DType::int8, 2, Reduction::none},
                                               {DType::int16, 2, Reduction::add}}) {
    Trial trial =
        scatter_trial(random, ops::OperatorId::scatter_nd, type,
                      {{rows, width}, {count, 1}, Indices::uniform}, {.reduction = reduction});
    const std::vector<std::int32_t> indices = stretches(random, count, rows);
    trial.inputs[1] = Device::reference().upload({indices, {count, 1}});
    trial.in_place = between(random, 0, 1) == 1;
    for (const std::string_view variant : {"rows", "partitioned"}) {
      for (const Device& cpu : devices) api::tune(cpu, "variant", variant);
      EXPECT_TRUE(holds(devices[0], trial)) << " by " << variant;
      EXPECT_EQ(outputs_of(devices[0], trial), outputs_of(devices[1], trial)) << variant;
    }
  }
}

// Wide rows make tasks of few moves, so the counts at which a row changes its route lie close.
TEST_P(Scatters, ApplyEachWideRowOnceAtAnyCount) {
  constexpr std::int64_t width = 40;
  const Device cpu = device(2);
  api::tune(cpu, "task_bytes", "256");
  api::tune(cpu, "variant", "rows");
  Random random(29);
  for (std::int32_t crowd = 20; crowd < 200; crowd += 9) {
    std::vector<std::int32_t> indices(crowd + 70, 1);
    std::fill_n(indices.begin(), 70, 2 * (crowd % 2));
    const Shape shape{crowd + 70, 1};
    for (const Reduction reduction : {Reduction::add, Reduction::mean}) {
      Trial trial = scatter_trial(random, ops::OperatorId::scatter_nd, DType::float64,
                                  {{3, width}, shape, Indices::uniform}, {.reduction = reduction});
      trial.inputs[1] = Device::reference().upload({indices, shape});
      trial.in_place = true;  // Else a second pass would start from the data again.
      EXPECT_TRUE(holds(cpu, trial));
    }
  }
}

/// Adds 2^-24 to ones, which the plain loop would lose whole. It breaks a sum's bound if over 64
/// meet.
Trial of_lost_terms(const Shape& data, const Shape& shape,
                    const std::vector<std::int32_t>& indices) {
  const Device& host = Device::reference();
  const std::vector ones(data.element_count(), 1.0F);
  const std::vector terms(indices.size(), 0x1p-24F);
  return {&ops::get_operator(ops::OperatorId::scatter_elements),
          {.axis = -1, .reduction = Reduction::add},
          {host.upload({ones, data}), host.upload({indices, shape}), host.upload({terms, shape})}};
}

TEST_P(Scatters, NoticeACrowdedCellWhoseUpdatesLieApart) {
  constexpr std::int32_t extent = 2000;
  for (const auto& [length, period] : {std::pair{140, 2}, {220, 3}, {380, 5}, {900, 12}}) {
    for (const bool mixes_signs : {false, true}) {
      std::vector<std::int32_t> indices(length);
      std::iota(indices.begin(), indices.end(), 0);
      for (int i = 0; i < length; i += period)
        indices[i] = mixes_signs ? i / period % 2 * -extent : 0;
      EXPECT_TRUE(holds(device(), of_lost_terms({1, extent}, {1, length}, indices)));
    }
  }
}

TEST_P(Scatters, ChooseTheirVariantByTheIndices) {
  const Device cpu = device(2);
  shrink(cpu);
  api::tune(cpu, "wake_bytes", "65536");  // So that updates are counted in two halves.
  Random random(31);
  const auto variant_for = [&](std::int64_t extent, const std::vector<std::int32_t>& indices) {
    std::string ran;
    EXPECT_TRUE(holds(cpu, of_lost_terms({extent}, {std::ssize(indices)}, indices), &ran));
    return ran;
  };
  const auto drawn = [&](std::int64_t extent, std::int64_t count) {
    std::vector<std::int32_t> indices(count);
    for (auto& index : indices) index = static_cast<std::int32_t>(between(random, 0, extent - 1));
    return indices;
  };

  std::vector<std::int32_t> few = drawn(20'000, 10'000);
  EXPECT_EQ(variant_for(20'000, few), "touched_cells");
  for (std::size_t i = 0; i < few.size(); i += 100) few[i] = 7;
  EXPECT_EQ(variant_for(20'000, few), "partitioned");

  std::vector<std::int32_t> many = drawn(4000, 140'001);
  EXPECT_EQ(variant_for(4000, many), "private_tables");
  std::ranges::sort(many);
  EXPECT_EQ(variant_for(4000, many), "partitioned");
  std::fill(many.begin() + 999, many.end() - 3, 3999);
  EXPECT_EQ(variant_for(4000, many), "partitioned");
}

INSTANTIATE_TEST_SUITE_P(Cpu, Scatters, ::testing::ValuesIn(cpu::available_isas()), isa_label);

}  // namespace
}  // namespace upsweep::testing
