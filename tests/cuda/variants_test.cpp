// Every variant, forced, against the reference, on seeded calls. UPSWEEP_TRIALS sets how many.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "api/call.hpp"
#include "backend/cuda/planner.hpp"
#include "core/types.hpp"
#include "cuda/gpu.hpp"
#include "support/random_calls.hpp"

namespace upsweep::testing {
namespace {

using Bytes = std::vector<std::byte>;

/// Device memory between two guard regions, aligned to its elements and to nothing more.
class Misaligned {
 public:
  Misaligned(const Device& gpu, DType type, const Shape& shape, const void* values)
      : margin_(256 + size_of(type)),
        whole_(gpu.upload(
            {with_margins(values, shape.element_count() * size_of(type)).data(),
             DType::uint8,
             {static_cast<std::int64_t>(2 * margin_) + shape.element_count() * bytes_of(type)}})),
        tensor_(experimental::wrap_pointer(
            gpu, static_cast<std::byte*>(experimental::device_pointer(whole_)) + margin_, type,
            shape)) {}

  Tensor& tensor() { return tensor_; }

  Bytes contents() const {
    Bytes all(whole_.byte_size());
    whole_.read({all.data(), DType::uint8, whole_.shape()});
    const Bytes inside(all.data() + margin_, all.data() + all.size() - margin_);
    EXPECT_TRUE(all == with_margins(inside.data(), inside.size())) << "a guard was overwritten";
    return inside;
  }

 private:
  Bytes with_margins(const void* values, std::size_t size) const {
    Bytes all(size + 2 * margin_, std::byte{0x5a});
    if (values != nullptr) {
      std::copy_n(static_cast<const std::byte*>(values), size, all.data() + margin_);
    }
    return all;
  }

  std::size_t margin_;
  Tensor whole_;
  Tensor tensor_;
};

/// `outputs_of`, with every operand in the application's own memory.
std::vector<Bytes> misaligned_outputs(const Device& gpu, const Trial& trial) {
  std::vector<Misaligned> memory;
  memory.reserve(ops::role_count);
  std::vector<Input> inputs;
  inputs.reserve(trial.inputs.size());
  for (const Tensor& input : trial.inputs) {
    inputs.emplace_back(
        memory.emplace_back(gpu, input.dtype(), input.shape(), input.view().data()).tensor());
  }
  const std::optional<Device> where = gpu;
  const api::Call call{*trial.op, inputs, trial.settings, where};
  const ops::Lowered lowered = api::lower(call);
  std::vector<Misaligned*> written;
  std::vector<Output> outputs;
  for (const ops::Port& port : lowered.outputs) {
    const std::optional<std::size_t> replaced = replaced_input(trial, port);
    written.push_back(replaced ? &memory[*replaced]
                               : &memory.emplace_back(gpu, lowered.type_of(port),
                                                      lowered.shape_of(port), nullptr));
    outputs.emplace_back(written.back()->tensor());
  }
  api::run(call, outputs);
  std::vector<Bytes> results(written.size());
  std::ranges::transform(written, results.begin(), &Misaligned::contents);
  return results;
}

struct Forced {
  std::string_view family;
  std::string_view variant;

  bool takes(const CallKind& kind) const {
    if (kind.has_offsets) return false;  // Segments have no variants; see CudaSegments.
    switch (ops::get_operator(kind.id).form) {
      case ops::Form::cumulative:
      case ops::Form::stateful: return family == "scan";
      case ops::Form::segment: break;
      case ops::Form::position:
      case ops::Form::reduce: return family == "reduce";
      case ops::Form::scatter_elements:
      case ops::Form::scatter_nd: return family == "scatter";
    }
    return false;
  }
  friend void PrintTo(const Forced& forced, std::ostream* out) {
    *out << forced.family << '_' << forced.variant;
  }
};

std::vector<Forced> all_variants() {
  std::vector<Forced> all;
  for (const auto name : cuda::scan_variants()) all.push_back({"scan", name});
  for (const auto name : cuda::reduce_variants()) all.push_back({"reduce", name});
  for (const auto name : cuda::scatter_variants()) all.push_back({"scatter", name});
  return all;
}

/// Numbers with which small inputs take the paths of large ones.
CudaTuning shrunk(Random& random, std::string_view variant) {
  return {{"variant", variant},
          {"scan_threads", "32"},
          {"scan_thread_bytes", "16"},
          {"reduce_threads", "32"},
          {"reduce_thread_bytes", "16"},
          {"scan_column_threads", "64"},
          {"reduce_column_threads", "64"},
          {"lead_bytes", pick<std::string_view>(random, {"3000", "1000000000"})},
          {"scan_small_bytes", pick<std::string_view>(random, {"0", "1000000000"})},
          {"reduce_node_bytes", pick<std::string_view>(random, {"0", "1000000"})},
          {"blocks", "1"},
          {"small_updates", pick<std::string_view>(random, {"0", "1000000"})},
          {"bin_items", "2"},
          {"least_bins", pick<std::string_view>(random, {"1", "16"})},
          {"small_table", "1"},
          {"window_bytes", "20000"},
          {"range_updates", pick<std::string_view>(random, {"1", "1", "1000000000"})},
          {"sparse_factor", pick<std::string_view>(random, {"1", "16"})},
          {"wide_offsets", pick<std::string_view>(random, {"0", "2147483648"})}};
}

class CudaVariant : public ::testing::TestWithParam<Forced> {
 protected:
  /// A call that the variant can solve.
  Trial draw(std::int64_t most_elements, Values values) {
    const Device gpu = tuned_cuda({{"variant", GetParam().variant}});
    for (;;) {
      const CallKind kind = random_kind(random_, Backend::cuda);
      if (!GetParam().takes(kind)) continue;
      const std::int64_t elements =
          GetParam().variant == "empty" ? 8 : most_elements >> between(random_, 0, 6);
      Trial trial = random_call(random_, kind, elements, values);
      try {
        api::explain(gpu, trial.lower(), false);
        return trial;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::unsupported) throw;
      }
    }
  }

  Random random_{std::hash<std::string>{}(::testing::PrintToString(GetParam())) +
                 environment_number("UPSWEEP_SEED", 0)};
};

TEST_P(CudaVariant, KeepsEveryPromiseAtAnyAlignmentAndTileSize) {
  const std::string_view variant = GetParam().variant;
  for (std::int64_t left = environment_number("UPSWEEP_TRIALS", 4); left > 0; --left) {
    const Trial trial = draw(is_emulated() ? 40'000 : 1'000'000,
                             pick(random_, {Values::plain, Values::full_range, Values::special}));
    SCOPED_TRACE(trial.describe());
    const Device gpu = tuned_cuda(shrunk(random_, variant));
    std::string ran;
    ASSERT_TRUE(holds(gpu, trial, &ran));
    ASSERT_EQ(ran, variant);
    const auto expected = without_nan_payloads(trial, outputs_of(gpu, trial));

    // A long scatter's bits may depend on its route, and so on the tuning. No others may.
    if (GetParam().family != "scatter") tuned_cuda({{"variant", variant}});
    ASSERT_TRUE(without_nan_payloads(trial, misaligned_outputs(gpu, trial)) == expected);
  }
}

TEST_P(CudaVariant, GivesEqualBitsEachTime) {
  const std::int64_t repeats = environment_number("UPSWEEP_REPEATS", is_emulated() ? 1 : 200);
  Trial trial = draw(is_emulated() ? 4'000 : 4'000'000, Values::plain);
  while (!is_float(trial.inputs[0].dtype()))
    trial = draw(is_emulated() ? 4'000 : 4'000'000, Values::plain);
  const Device gpu = tuned_cuda({{"variant", GetParam().variant}});
  const auto first = outputs_of(gpu, trial);
  for (std::int64_t i = 0; i < repeats; ++i) {
    ASSERT_TRUE(outputs_of(gpu, trial) == first) << trial.describe() << ", run " << i;
  }
}

// PyTorch's empty tensors have no address.
TEST(CudaSegments, NoLengthsNeedNoAddressAndNoCleanScratch) {
  const Device gpu = tuned_cuda();
  std::vector<std::int64_t> indices(10'000);
  std::iota(indices.begin(), indices.end(), 0);
  const std::vector<float> ones(indices.size(), 1);
  scatter_elements(TensorView(ones), TensorView(indices), TensorView(ones),
                   {.reduction = Reduction::max, .device = gpu});

  const Tensor x = experimental::wrap_pointer(gpu, nullptr, DType::float32, {0});
  const Tensor lengths = experimental::wrap_pointer(gpu, nullptr, DType::int64, {0});
  const std::vector<Tensor> results = api::run({ops::get_operator(ops::OperatorId::segment_reduce),
                                                std::array<Input, 2>{x, lengths},
                                                {.reduction = Reduction::sum, .by_lengths = true},
                                                gpu});
  EXPECT_TRUE(results[0].to_vector<float>().empty());
}

TEST(CudaSegments, KeepEveryPromiseAtAnyAlignmentAndTileSize) {
  Random random(environment_number("UPSWEEP_SEED", 0));
  for (std::int64_t left = 2 * environment_number("UPSWEEP_TRIALS", 4); left > 0; --left) {
    CallKind kind = random_kind(random, Backend::cuda);
    while (!kind.has_offsets) kind = random_kind(random, Backend::cuda);
    const Device gpu =
        tuned_cuda({{"segment_walk_rows", pick<std::string_view>(random, {"64", "2048"})},
                    {"segment_one_block_offsets", pick<std::string_view>(random, {"0", "1024"})},
                    {"segment_window_elements", pick<std::string_view>(random, {"64", "2048"})},
                    {"segment_narrow_bytes", pick<std::string_view>(random, {"0", "64"})},
                    {"segment_window_bytes", pick<std::string_view>(random, {"256", "16384"})},
                    {"segment_threads", "32"},
                    {"segment_thread_bytes", "16"},
                    {"segment_column_threads", "64"}});
    for (int i = 0; i < 3; ++i) {
      const Trial trial =
          random_call(random, kind, (is_emulated() ? 40'000 : 1'000'000) >> between(random, 0, 6),
                      pick(random, {Values::plain, Values::full_range, Values::special}));
      ASSERT_TRUE(holds(gpu, trial));
      ASSERT_TRUE(without_nan_payloads(trial, misaligned_outputs(gpu, trial)) ==
                  without_nan_payloads(trial, outputs_of(gpu, trial)))
          << trial.describe();
    }
  }
}

TEST(CudaScan, OneLaunchFindsSmallRunningExtremaWithTheirPositions) {
  const Device gpu = tuned_cuda();
  Random random(2);
  const std::vector<std::int32_t> offsets{0, 0, 1, 34, 34, 700};
  for (const bool has_offsets : {false, true}) {
    const auto id = has_offsets ? ops::OperatorId::cummin : ops::OperatorId::cummax;
    const auto bounds =
        has_offsets ? std::optional(Device::cpu().upload(TensorView(offsets))) : std::nullopt;
    for (const DType type : {DType::float32, DType::int8}) {
      Trial trial = fold_trial(random, id, type, {2, 700, 3}, {.axis = 1, .positions = true},
                               Values::special, bounds);
      for (const bool in_place : {false, true}) {
        trial.in_place = in_place;
        std::string ran;
        EXPECT_TRUE(holds(gpu, trial, &ran));
        EXPECT_EQ(ran, "warps");
      }
    }
  }
}

TEST(CudaScatter, TakesBroadcastUpdatesAsTheirRepetition) {
  struct Case {
    std::string_view variant;
    ScatterLayout layout;
    ops::Settings settings{.axis = 1, .reduction = Reduction::add};
    DType type = DType::float32;
  };
  // The scatter's axis is the second, but for ScatterND.
  const Case cases[] = {
      {"unique", {{2, 50, 3, 4}, {2, 1, 3, 4}}},
      {"matching", {{2, 9, 3, 4}, {2, 10, 3, 4}}},
      {"gather", {{2, 5, 3, 4}, {2, 100, 3, 4}}},
      {"private", {{2, 2, 3, 4}, {2, 400, 3, 4}}},
      {"local", {{2, 40, 3, 4}, {2, 100, 3, 4}}},
      {"binned", {{2, 1500, 3, 4}, {2, 300, 3, 4}}, {.axis = 1}, DType::float64},
      {"atomic", {{2, 40, 3, 4}, {2, 100, 3, 4}}},
      {"sorted", {{2, 9, 3, 4}, {2, 300, 3, 4}}},
      {"rows", {{9, 2, 3, 4}, {600, 1}}},
  };
  Random random(3);
  for (const Case& c : cases) {
    const Device gpu =
        tuned_cuda({{"variant", c.variant}, {"range_updates", "1"}, {"least_bins", "1"}});
    const auto id =
        c.variant == "rows" ? ops::OperatorId::scatter_nd : ops::OperatorId::scatter_elements;
    const Trial drawn = scatter_trial(random, id, c.type, c.layout, c.settings);
    const Shape leading = c.variant == "rows" ? Shape{2, 1, 1} : Shape{2, 1, 1, 1};
    for (const Shape& given : {Shape{}, Shape{4}, Shape{3, 1}, leading}) {
      const auto [broadcast, repeated] = with_repeating(drawn, 2, given);
      ASSERT_TRUE(outputs_of(gpu, broadcast) == outputs_of(gpu, repeated))
          << broadcast.describe() << " by " << c.variant;
      EXPECT_EQ(api::explain(gpu, broadcast.lower(), false).find("before that"), std::string::npos);
    }
  }
}

TEST(CudaScatter, LongRunsOfRowsHaveTheSameBitsAtAnyAlignment) {
  const Device gpu = tuned_cuda({{"variant", "rows"}});
  Random random(1);
  const Trial trial = scatter_trial(random, ops::OperatorId::scatter_nd, DType::float64,
                                    {{8, 8}, {8000, 1}}, {.reduction = Reduction::mul});
  EXPECT_TRUE(misaligned_outputs(gpu, trial) == outputs_of(gpu, trial));
}

TEST(CudaScatter, ASumOfZeroTurnsNegativeZeroPositiveOnlyWhereItLands) {
  const Device gpu = tuned_cuda({{"variant", "atomic"}, {"range_updates", "1"}});
  const std::vector<float> data(3, -0.F);
  std::vector<std::int64_t> indices(100, 0);
  std::vector<float> updates(100, 0);
  indices[0] = indices[1] = 1;
  updates[0] = 1;
  updates[1] = -1;
  const auto result = scatter_elements(TensorView(data), TensorView(indices), TensorView(updates),
                                       {.reduction = Reduction::add, .device = gpu})
                          .to_vector<float>();
  for (const int i : {0, 1, 2})
    EXPECT_TRUE(result[i] == 0 && std::signbit(result[i]) == (i == 2)) << i;
}

TEST(CudaScatter, AMeanInFixedPointIsRightWheneverItFits) {
  constexpr double greatest = std::numeric_limits<double>::max();
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::vector<double> data{greatest, 1, 0x1p-1070, 7};
  std::vector<std::int64_t> indices;
  std::vector<double> updates;
  for (std::int64_t at = 0; at < 300; ++at) {
    indices.push_back(at % 3);
    updates.push_back(at == 1 ? -infinity : data[at % 3]);
  }
  const Device gpu = tuned_cuda({{"variant", "atomic"}});
  EXPECT_EQ(scatter_elements(TensorView(data), TensorView(indices), TensorView(updates),
                             {.reduction = Reduction::mean, .device = gpu})
                .to_vector<double>(),
            (std::vector<double>{greatest, -infinity, 0x1p-1070, 7}));
}

TEST(CudaScatter, UpdatesThatOverflowABinTakeTheAtomicRouteAndKeepEveryUpdate) {
  constexpr std::int64_t size = 4096;
  constexpr std::int64_t count = 5 * size;
  const Device gpu = tuned_cuda({{"variant", "binned"}, {"least_bins", "8"}, {"bin_items", "2"}});
  // All spread evenly; then with the last quarter on one destination, which overflows late.
  for (const std::int64_t spread : {count, count * 3 / 4}) {
    std::vector<std::int64_t> indices(count, 7);
    for (std::int64_t i = 0; i < spread; ++i) indices[i] = i * 37 % size;
    std::vector<float> updates(count);
    std::iota(updates.begin(), updates.end(), -0.875F * count);
    const std::vector<float> data(size, 3);
    for (const Reduction reduction : {Reduction::none, Reduction::add}) {
      const auto result = [&](const Device& device) {
        return scatter_elements(TensorView(data), TensorView(indices), TensorView(updates),
                                {.reduction = reduction, .device = device})
            .to_vector<float>();
      };
      EXPECT_TRUE(result(gpu) == result(Device::reference())) << spread;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, CudaVariant, ::testing::ValuesIn(all_variants()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace upsweep::testing
