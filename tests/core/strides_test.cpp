// Strided and broadcast operands, on every back end.

#include <numeric>
#include <vector>

#include "api/inspect.hpp"
#include "core/each_backend.hpp"
#include "support/random_calls.hpp"

namespace upsweep::testing {
namespace {

using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;

class Strided : public EachBackend {
 protected:
  static Tensor upload(const Floats& values, const Shape& shape) {
    return device().upload({values, shape});
  }
  /// The operands that a call would copy before or after its kernel.
  static std::size_t copies(ops::OperatorId id, const std::vector<Input>& inputs,
                            const ops::Settings& settings) {
    return api::lower({ops::get_operator(id), inputs, settings, device()}).staged.size();
  }
  /// Whether the back end runs the call with no copy before it.
  static bool reads_in_place(const Trial& trial) {
    return api::explain(device(), trial.lower(), false).find("before that") == std::string::npos;
  }
};

TEST_P(Strided, InputsGiveTheBitsOfDenseOnes) {
  Random random(environment_number("UPSWEEP_SEED", 1));
  const bool compiles = GetParam() == Backend::webgpu || GetParam() == Backend::cuda;
  const std::int64_t trials = environment_number("UPSWEEP_TRIALS", 3) * (compiles ? 3 : 200);
  for (std::int64_t left = trials; left > 0; --left) {
    const CallKind kind = random_kind(random, GetParam());
    const Trial dense = random_call(random, kind, pick(random, {60, 9000}), Values::plain);
    const Trial strided = (left % 3 == 0 ? with_sliced_input : with_other_strides)(random, dense);
    ASSERT_TRUE(without_nan_payloads(dense, outputs_of(device(), strided)) ==
                without_nan_payloads(dense, outputs_of(device(), dense)))
        << strided.describe();
  }
}

TEST_P(Strided, ATransposeIsUsedWhereItLiesAndItsResultLiesAlike) {
  const Tensor x = upload({1, 2, 3, 4, 5, 6}, {2, 3}).transposed();
  EXPECT_EQ(copies(ops::OperatorId::cumsum, {x}, {}), 0);
  EXPECT_EQ(copies(ops::OperatorId::reduce_sum, {x}, {.axes = {1}}), 0);
  const Tensor y = cumsum(x);
  EXPECT_EQ(y.strides(), x.strides());
  EXPECT_EQ(y.to_vector<float>(), (Floats{1, 4, 3, 9, 6, 15}));
}

TEST_P(Strided, AnOutputMayLieAcrossItsTransposedInput) {
  Tensor x = upload({1, 2, 3, 4}, {2, 2});
  cumsum(x.transposed(), x);
  EXPECT_EQ(x.to_vector<float>(), (Floats{1, 3, 3, 7}));
  Tensor flipped = x.transposed();
  cumsum(flipped, flipped, {.axis = 1});
  EXPECT_EQ(x.to_vector<float>(), (Floats{1, 3, 4, 10}));
}

TEST_P(Strided, AScatterOfItsOwnTransposeIsInPlaceAndSoSurvivesABadIndex) {
  constexpr std::int64_t side = 40;
  Floats values(side * side);
  std::iota(values.begin(), values.end(), 1.F);
  Tensor x = upload(values, {side, side});
  Integers columns(values.size());
  const auto scatter = [&] {
    scatter_elements(x, device().upload({columns, x.shape()}), x.transposed(), x,
                     {.axis = 1, .reduction = Reduction::add});
    return x.to_vector<float>();
  };
  columns.back() = side;
  EXPECT_THROW(scatter(), Error);
  EXPECT_EQ(x.to_vector<float>(), values);

  columns.back() = 0;
  Floats expected = values;
  for (std::size_t at = 0; at < values.size(); ++at) expected[at % side * side] += values[at];
  EXPECT_EQ(scatter(), expected);
}

TEST_P(Strided, AnOutputWithGapsKeepsWhatLiesInThem) {
  Floats memory(6, -1);
  cumsum(upload({1, 2, 3}, {3}), MutableTensorView(memory.data(), DType::float32, {3}, {2}));
  EXPECT_EQ(memory, (Floats{1, -1, 3, -1, 6, -1}));
  EXPECT_THROW(
      cumsum(upload({1, 2, 3}, {3}), MutableTensorView(memory.data(), DType::float32, {3}, {0})),
      Error);
}

TEST_P(Strided, AnEmptyInputThatStartsAtTheOutputIsNotReplaced) {
  Floats memory(6, -1);
  reduce_sum(TensorView(memory.data(), DType::float32, {0, 3}),
             MutableTensorView(memory.data(), DType::float32, {1, 3}, {6, 2}),
             {.axes = {0}, .device = device()});
  EXPECT_EQ(memory, (Floats{0, -1, 0, -1, 0, -1}));
}

TEST_P(Strided, AnInputWithGapsMayBeBroadcastToNothing) {
  const Floats updates(6, 1);
  const Tensor result =
      scatter_elements(upload({1, 2, 3}, {1, 3}), TensorView(nullptr, DType::int32, {0, 3}),
                       TensorView(updates.data(), DType::float32, {3}, {2}));
  EXPECT_EQ(result.to_vector<float>(), (Floats{1, 2, 3}));
}

TEST_P(Strided, AScalarOrPerChannelCoefficientIsItsRepetition) {
  const Shape shape{3000, 3};
  Floats b(shape.element_count());
  std::iota(b.begin(), b.end(), 0.F);
  const Tensor state = upload({1}, {});
  for (const Floats& a : {Floats{0.9F}, Floats{0.5F, 0.9F, -1}}) {
    const Tensor small = upload(a, {std::ssize(a)});
    const Tensor whole = upload(small.broadcast_to(shape).to_vector<float>(), shape);
    EXPECT_EQ(linear_scan(state, small, upload(b, shape)).scan_output.to_vector<float>(),
              linear_scan(state, whole, upload(b, shape)).scan_output.to_vector<float>());
  }
  const Tensor each = upload({1, 1, 1}, {3});
  EXPECT_EQ(copies(ops::OperatorId::linear_scan, {each, each, upload(b, shape)}, {}), 0);
}

TEST_P(Strided, StatesAndCoefficientsOfAnyChannelsAreUsedWhereTheyLie) {
  Random random(environment_number("UPSWEEP_SEED", 1));
  const bool compiles = GetParam() == Backend::webgpu || GetParam() == Backend::cuda;
  // Some adjacent axes keep their extents.
  const auto channels_of = [&](const Shape& whole, std::size_t constant_axis) {
    std::vector<std::int64_t> extents(whole.rank(), 1);
    const std::int64_t first = between(random, 0, std::ssize(extents));
    std::copy(whole.begin() + first, whole.begin() + between(random, first, std::ssize(extents)),
              extents.begin() + first);
    if (constant_axis < extents.size()) extents[constant_axis] = 1;
    return Shape(extents);
  };
  for (std::int64_t left = environment_number("UPSWEEP_TRIALS", 3) * (compiles ? 2 : 100); left > 0;
       --left) {
    const std::int64_t axis = between(random, 0, 3);
    std::vector<std::int64_t> extents(4);
    for (std::int64_t& extent : extents) extent = pick(random, {1, 2, 3, 5});
    extents[axis] = pick(random, {2, 30, 300, 1500});
    const bool is_linear = left % 3 != 0;
    const DType type =
        pick(random, {DType::float32, DType::float16, is_linear ? DType::float32 : DType::int32});
    std::optional<Tensor> offsets;
    if (left % 2 == 0)
      offsets = Device::reference().upload(TensorView(random_offsets(random, extents[axis])));
    const Trial drawn =
        fold_trial(random, is_linear ? ops::OperatorId::linear_scan : ops::OperatorId::scan, type,
                   Shape(extents), {.axis = axis, .reverse = pick(random, {false, true})},
                   Values::plain, offsets);
    Trial broadcast = drawn;
    Trial repeated = drawn;
    for (std::size_t input = 0; input < (is_linear ? 2U : 1U); ++input) {
      const Shape given =
          channels_of(drawn.inputs[input].shape(), input == 1 ? axis : Shape::max_rank);
      const auto [few, all] = with_repeating(drawn, input, given);
      broadcast.inputs[input] = few.inputs[input];
      repeated.inputs[input] = all.inputs[input];
    }
    ASSERT_TRUE(outputs_of(device(), broadcast) == outputs_of(device(), repeated))
        << broadcast.describe();
    ASSERT_TRUE(GetParam() == Backend::reference || reads_in_place(broadcast))
        << broadcast.describe();
  }
}

TEST_P(Strided, AnIndexBroadcastAcrossRowsIsUsedWhereItLies) {
  const Tensor data = upload({0, 0, 0, 0}, {2, 2});
  const Tensor updates = upload({1, 2, 3, 4, 5, 6}, {3, 2});
  const Tensor index = device().upload({Integers{1, 0, -1}, {3, 1}}).broadcast_to({3, 2});
  EXPECT_EQ(copies(ops::OperatorId::scatter_elements, {data, index, updates}, {}), 0);
  EXPECT_EQ(
      scatter_elements(data, index, updates, {.reduction = Reduction::add}).to_vector<float>(),
      (Floats{3, 4, 6, 8}));
  EXPECT_EQ(scatter_elements(data, index, upload({1}, {}), {.reduction = Reduction::add})
                .to_vector<float>(),
            (Floats{1, 1, 2, 2}));
}

TEST_P(Strided, IndicesMayBeOfAnyIntegerType) {
  const Tensor data = upload({0, 0, 0}, {3});
  const auto put = [&](auto index) {
    const std::vector indices{index};
    return scatter_elements(data, device().upload(TensorView(indices)), upload({7}, {1}))
        .template to_vector<float>();
  };
  EXPECT_EQ(put(std::int8_t{-1}), (Floats{0, 0, 7}));
  EXPECT_EQ(put(std::uint16_t{1}), (Floats{0, 7, 0}));
  EXPECT_EQ(put(std::uint64_t{0}), (Floats{7, 0, 0}));
  // Read as signed, each of these would be -1.
  EXPECT_THROW(put(std::uint8_t{255}), Error);
  EXPECT_THROW(put(~std::uint32_t{0}), Error);
  EXPECT_THROW(put(~std::uint64_t{0}), Error);
}

INSTANTIATE_TEST_SUITE_P(Api, Strided, ::testing::ValuesIn(EachBackend::present()),
                         EachBackend::name);

}  // namespace
}  // namespace upsweep::testing
