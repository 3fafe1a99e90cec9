// The public API as a caller meets it, on every back end.

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "core/each_backend.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep {
namespace {

using Floats = std::vector<float>;
using Indices = std::vector<std::int64_t>;

::testing::AssertionResult refuses(const std::function<void()>& call, std::string_view words,
                                   ErrorCode code = ErrorCode::invalid_argument) {
  try {
    call();
  } catch (const Error& error) {
    if (error.code() == code && std::string_view(error.what()).find(words) != words.npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure()
           << "code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return ::testing::AssertionFailure() << "it was accepted";
}

class OnEachBackend : public testing::EachBackend {
 protected:
  static Tensor floats(const Floats& values) { return device().upload(TensorView(values)); }
  static Tensor indices(const Indices& values) { return device().upload(TensorView(values)); }
};

TEST_P(OnEachBackend, ChainedResultsStayOnTheDevice) {
  const Floats values{1, 2, 3, 4, 5, 6};
  const Tensor x = device().upload(TensorView(values, {2, 3}));
  const Tensor y = cumsum(x, {.axis = 1, .reverse = true});
  const Tensor p = reduce_prod(y, {.axes = {0}, .keepdims = false});
  EXPECT_EQ(p.device(), device());
  EXPECT_EQ(p.shape(), Shape{3});
  EXPECT_EQ(p.to_vector<float>(), (Floats{90, 55, 18}));
}

TEST_P(OnEachBackend, EachReductionHasItsOwnRuleInBothForms) {
  struct Reduce {
    Tensor (*returning)(const Input&, const ReduceOptions&);
    void (*writing)(const Input&, const Output&, const ReduceOptions&);
    double expected;
  };
  const Tensor x = floats({-5, 12});
  for (const Reduce& reduce :
       std::initializer_list<Reduce>{{reduce_sum, reduce_sum, 7},
                                     {reduce_prod, reduce_prod, -60},
                                     {reduce_min, reduce_min, -5},
                                     {reduce_max, reduce_max, 12},
                                     {reduce_mean, reduce_mean, 3.5},
                                     {reduce_l1, reduce_l1, 17},
                                     {reduce_l2, reduce_l2, 13},
                                     {reduce_sum_square, reduce_sum_square, 169},
                                     {reduce_log_sum, reduce_log_sum, std::log(7.0)}}) {
    EXPECT_NEAR(reduce.returning(x, {}).to_vector<float>()[0], reduce.expected, 1e-5);
    Floats y(1);
    reduce.writing(x, MutableTensorView(y), {});
    EXPECT_NEAR(y[0], reduce.expected, 1e-5);
  }
  Floats y(1);
  reduce_log_sum_exp(floats({3, 3}), MutableTensorView(y));
  EXPECT_NEAR(y[0], 3 + std::log(2.0), 1e-5);
  EXPECT_NEAR(reduce_log_sum_exp(floats({3, 3})).to_vector<float>()[0], y[0], 1e-5);
}

TEST_P(OnEachBackend, ScansAndScattersPassOnTheirOptions) {
  const Tensor x = floats({2, 3, 4});
  const Tensor state = device().upload(TensorView(Floats{1}, {}));
  EXPECT_EQ(cumprod(x, {.exclusive = true}).to_vector<float>(), (Floats{1, 2, 6}));
  EXPECT_EQ(scan(state, x, {.flip_output = true}).scan_output.to_vector<float>(),
            (Floats{10, 6, 3}));
  const ScanResult linear = linear_scan(state, x, floats({1, 0, -1}), {.reverse = true});
  EXPECT_EQ(linear.scan_output.to_vector<float>(), (Floats{19, 9, 3}));
  EXPECT_EQ(linear.final_state.to_vector<float>(), Floats{19});
  EXPECT_EQ(scatter_elements(x, indices({-1, 2}), floats({5, 2}), {.reduction = Reduction::mul})
                .to_vector<float>(),
            (Floats{2, 3, 40}));
  EXPECT_EQ(scatter_nd(x, TensorView(Indices{1, 1}, {2, 1}), floats({5, 2}),
                       {.reduction = Reduction::add})
                .to_vector<float>(),
            (Floats{2, 10, 4}));
}

TEST_P(OnEachBackend, NegativeZeroIsBelowPositiveZero) {
  for (const Floats& zeros : {Floats{0.0F, -0.0F}, Floats{-0.0F, 0.0F}}) {
    EXPECT_TRUE(std::signbit(reduce_min(floats(zeros)).to_vector<float>()[0]));
    EXPECT_FALSE(std::signbit(reduce_max(floats(zeros)).to_vector<float>()[0]));
  }
}

TEST_P(OnEachBackend, AnOutputMayBeTheInputThatItReplaces) {
  Tensor x = floats({1, 2, 3});
  cumsum(x, x);
  EXPECT_EQ(x.to_vector<float>(), (Floats{1, 3, 6}));
  Tensor state = device().upload(TensorView(Floats{10}, {}));
  scan(state, x, state, x, {.flip_output = true});
  EXPECT_EQ(x.to_vector<float>(), (Floats{20, 14, 11}));
  linear_scan(state, floats({0.5, 0, 1}), x, state, x);
  EXPECT_EQ(x.to_vector<float>(), (Floats{30, 14, 25}));
  EXPECT_EQ(state.to_vector<float>(), Floats{25});
  scatter_elements(x, indices({1}), floats({7}), x);
  scatter_nd(x, indices({0}), state, x);
  EXPECT_EQ(x.to_vector<float>(), (Floats{25, 7, 25}));

  Floats host{1, 2, 3};
  cumprod(TensorView(host), MutableTensorView(host), {.device = device()});
  EXPECT_EQ(host, (Floats{1, 2, 6}));
}

TEST_P(OnEachBackend, AnyOtherOverlapIsRefused) {
  Floats memory{1, 2, 3, 4};
  const std::span all(memory);
  const auto shifted = [&](std::size_t from, std::size_t to) {
    cumsum(TensorView(all.subspan(from, 2)), MutableTensorView(all.subspan(to, 2)),
           {.device = device()});
  };
  EXPECT_TRUE(refuses([&] { shifted(0, 1); }, "y overlaps x"));
  EXPECT_TRUE(refuses([&] { shifted(1, 0); }, "y overlaps x"));
  shifted(0, 2);
  EXPECT_EQ(memory, (Floats{1, 2, 1, 3}));

  Tensor x = floats({1, 2});
  Tensor state = device().upload(TensorView(Floats{0}, {}));
  EXPECT_TRUE(refuses([&] { scatter_elements(floats({0, 0}), indices({1, 0}), x, x); },
                      "output overlaps updates"));
  EXPECT_TRUE(
      refuses([&] { linear_scan(state, x, floats({0, 0}), state, x); }, "scan_output overlaps a"));
  EXPECT_EQ(x.to_vector<float>(), (Floats{1, 2}));
}

TEST_P(OnEachBackend, ABadIndexIsNamedAlsoThroughALaterResult) {
  const auto call = [] {
    cumsum(scatter_elements(floats({1, 2, 3}), indices({0, -4, 3}), floats({7, 8, 9})))
        .to_vector<float>();
  };
  EXPECT_TRUE(refuses(call, "indices[1] is -4, but an axis of extent 3 allows -3 to 2",
                      ErrorCode::index_out_of_range));
}

TEST_P(OnEachBackend, ABadIndexInPlaceIsReportedOnceAndChangesNothing) {
  Tensor data = floats({1, 2, 3});
  const auto call = [&] {
    scatter_elements(data, indices({0, std::int64_t{1} << 32}), floats({7, 8}), data);
    data.to_vector<float>();
  };
  EXPECT_TRUE(refuses(call, "indices[1] is 4294967296", ErrorCode::index_out_of_range));
  EXPECT_EQ(data.to_vector<float>(), (Floats{1, 2, 3}));
}

TEST_P(OnEachBackend, ATensorIsReadAndWrittenOnlyAsItsOwnTypeAndSize) {
  Tensor x = floats({1, 2});
  EXPECT_TRUE(refuses([&] { x.to_vector<std::int32_t>(); }, "the tensor is float32 [2]"));
  EXPECT_TRUE(refuses([&] { x.write(TensorView(Floats{1})); }, "the host memory is float32 [1]"));
  const Tensor copy = x;
  x.write(TensorView(Floats{3, 4}));
  EXPECT_EQ(copy.to_vector<float>(), (Floats{3, 4}));
  EXPECT_EQ(device().upload(TensorView(std::array{true, false, true})).to_vector<bool>(),
            (std::vector{true, false, true}));
}

INSTANTIATE_TEST_SUITE_P(Api, OnEachBackend, ::testing::ValuesIn(OnEachBackend::present()),
                         OnEachBackend::name);

TEST(Api, ViewsAloneRunOnTheCpu) {
  const Tensor y = cumsum(TensorView(Floats{1, 2}));
  EXPECT_EQ(y.device().backend(), Backend::cpu);
  EXPECT_EQ(static_cast<const float*>(y.view().data())[1], 3);
}

TEST(Api, ATensorKeepsItsDeviceAlive) {
  const std::vector<float> values{1, 2, 3};
  const Tensor x = Device::cpu({.threads = 2}).upload(TensorView(values));
  EXPECT_EQ(cumsum(x).to_vector<float>(), (std::vector<float>{1, 3, 6}));
}

TEST(Api, ShapesAndViewsRefuseWhatCannotBe) {
  EXPECT_TRUE(refuses([] { Shape{2, -1}; }, "negative extent"));
  EXPECT_TRUE(refuses([] { Shape(Indices(33, 1)); }, "rank 33 is above the limit of 32"));
  EXPECT_TRUE(refuses([] { Shape{1LL << 32, 0, 1LL << 32}; }, "overflows"));
  EXPECT_TRUE(refuses([] { TensorView(Floats(5), {2, 3}); }, "needs 6 elements, but 5 were given"));
  EXPECT_TRUE(refuses([] { TensorView(nullptr, DType::int8, {1}); }, "has no data"));
  alignas(4) const std::array<char, 8> bytes{};
  EXPECT_TRUE(refuses([&] { TensorView(&bytes[1], DType::float32, {1}); }, "aligned to 4 bytes"));
  EXPECT_TRUE(refuses([] { Device::cpu({.threads = -1}); }, "threads is -1"));
}

TEST(Api, ScratchCanBeAskedForBeforehand) {
  const Device cpu = Device::cpu({.threads = 2});
  const Shape shape{4096, 4096};
  const auto ask = [&](std::string_view op, const ScanOptions& options) {
    return experimental::scratch_bytes(cpu, op, {{DType::float32, {4096}}, {DType::float32, shape}},
                                       options);
  };
  const std::size_t input_bytes = 4 * shape.element_count();
  EXPECT_LT(ask("Scan", {}), (2 << 20) + input_bytes / 20);
  // The CPU flips rows where they lie, so it needs no copy even in place.
  EXPECT_LT(ask("Scan", {.flip_output = true}), (2 << 20) + input_bytes / 20);
  EXPECT_TRUE(refuses([&] { ask("Scant", {}); }, "'Scant' is not"));
  EXPECT_TRUE(refuses([&] { ask("Scan", {.axis = 2}); }, "axis 2 is out of range"));
}

TEST(Api, AnErrorNamesTheOperatorTheValueAndWhatIsAllowed) {
  const Floats six(6);
  const TensorView x(six, {2, 3});
  const Indices zeros(6);
  const std::array truths{true};
  Floats y(6);
  const std::pair<std::function<void()>, std::string_view> calls[] = {
      {[&] { cumsum(x, {.axis = 2}); },
       "CumSum: axis 2 is out of range: x has rank 2, which allows -2 to 1"},
      {[&] { cumsum(TensorView(Floats{1}, {})); }, "CumSum: x is a scalar"},
      {[&] { reduce_mean(TensorView(truths)); }, "ReduceMean: x is bool"},
      {[&] { cumsum(x, {.output_dtype = DType::float64}); }, "output_dtype is float64"},
      {[&] { cumsum(x, MutableTensorView(y)); },
       "y is float32 [6], but the result is float32 [2, 3]"},
      {[&] { reduce_sum(x, {.axes = {1, -1}}); }, "ReduceSum: axes [1, -1] names axis 1 twice"},
      {[&] { reduce_l2(TensorView(zeros)); }, "ReduceL2: x is int64, but must be of a float type"},
      {[&] { scan(x, x); }, "Scan: initial_state has shape [2, 3], but must have [3]"},
      {[&] { linear_scan(TensorView(Floats(3)), TensorView(six), x); }, "a has shape [6]"},
      {[&] { scatter_elements(x, x, x); }, "indices is float32, but must be of an integer type"},
      {[&] { scatter_elements(x, TensorView(zeros), x); }, "indices has rank 1"},
      {[&] { scatter_elements(x, TensorView(zeros, {1, 6}), TensorView(six, {1, 6})); },
       "only axis 0 may be longer"},
      {[&] { scatter_elements(x, TensorView(zeros, {2, 3}), TensorView(zeros, {2, 3})); },
       "updates is int64, but must have the type of data"},
      {[&] { scatter_nd(x, TensorView(zeros, {2, 3}), x); }, "holds tuples of 3"},
      {[&] { scatter_nd(x, TensorView(zeros, {6, 1}), x); }, "must have [6, 3]"},
  };
  for (const auto& [call, words] : calls) EXPECT_TRUE(refuses(call, words)) << words;
}

}  // namespace
}  // namespace upsweep
