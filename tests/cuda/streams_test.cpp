// The application's streams, graphs, memory and allocator, and the errors that reach it.

#include <future>

#include "api/cuda.hpp"
#include "cuda/application.hpp"
#include "cuda/gpu.hpp"

namespace upsweep::testing {
namespace {

using experimental::StreamScope;
using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;

/// Long enough for look-back.
constexpr std::int64_t length = 20'000;

Floats multiples_of(float step) {
  Floats values(length);
  for (std::int64_t i = 0; i < length; ++i) values[i] = step * static_cast<float>(i + 1);
  return values;
}

Tensor filled(const Device& gpu, float value, std::int64_t count = length) {
  return gpu.upload(TensorView(Floats(count, value)));
}

Tensor cycle(const Device& gpu, std::int64_t slots) {
  Integers indices(length);
  for (std::int64_t i = 0; i < length; ++i) indices[i] = i % slots;
  return gpu.upload(TensorView(indices));
}

template <class Work>
std::string error_of(ErrorCode code, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    return error.what();
  }
  return "nothing was thrown";
}

#define EXPECT_REFUSES(code, text, ...) \
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, text, error_of(ErrorCode::code, [&] { __VA_ARGS__; }))

TEST(CudaStreams, ATensorsUsesFollowOneAnotherOnStreamsThatComeAndGo) {
  const Device gpu = tuned_cuda();
  const Tensor ones = filled(gpu, 1);
  Tensor sums = gpu.empty(DType::float32, {length});
  std::optional<Tensor> last;
  {
    const ApplicationStream first;
    const StreamScope scope(gpu, first.get());
    cumsum(filled(gpu, 2), sums);  // Its input is freed while the scan is still queued.
  }
  {
    const ApplicationStream second;
    const StreamScope scope(gpu, second.get());
    last = reduce_max(sums);
    cumsum(ones, sums);
  }
  EXPECT_EQ(last->to_vector<float>(), Floats{2 * length});
  EXPECT_EQ(sums.to_vector<float>(), multiples_of(1));
}

TEST(CudaStreams, ThreadsWorkAtOnceOnTheirOwnStreamsAndOnAShared) {
  const Device gpu = tuned_cuda();
  const ApplicationStream shared;
  const Tensor indices = cycle(gpu, 4);
  const auto work = [&](float value, bool shares) {
    const ApplicationStream own;
    const StreamScope scope(gpu, shares ? shared.get() : own.get());
    const Tensor x = filled(gpu, value);
    const Tensor zeros = filled(gpu, 0, 4);
    std::vector<std::pair<Tensor, Tensor>> results;
    for (int i = is_emulated() ? 3 : 200; i > 0; --i) {
      results.emplace_back(cumsum(x),
                           scatter_elements(zeros, indices, x, {.reduction = Reduction::add}));
    }
    for (const auto& [sums, bins] : results) {
      ASSERT_EQ(sums.to_vector<float>(), multiples_of(value));
      ASSERT_EQ(bins.to_vector<float>(), Floats(4, value * length / 4));
    }
  };
  std::vector<std::future<void>> threads(4);
  for (int i = 0; i < 4; ++i) threads[i] = std::async(std::launch::async, work, i + 1, i < 2);
  for (auto& thread : threads) thread.get();
}

TEST(CudaStreams, AGraphReplaysScansScattersAndTheirIndexChecks) {
  const Device gpu = tuned_cuda();
  Tensor x = filled(gpu, 1);
  Tensor indices = cycle(gpu, 4);
  const Tensor ones = filled(gpu, 1, 4);
  Tensor bins = gpu.empty(DType::float32, {4});
  Tensor products = gpu.empty(DType::float32, {4});
  std::optional<Tensor> sums;
  gpu.synchronize();
  ApplicationStream stream;
  stream.capture([&] {
    const StreamScope scope(gpu, stream.get());
    sums = cumsum(x);
    scatter_elements(ones, indices, x, bins, {.reduction = Reduction::add});
    scatter_elements(ones, indices, x, products, {.reduction = Reduction::mul});
    EXPECT_REFUSES(invalid_argument, "during a graph capture", x.to_vector<float>());
  });
  for (const float value : {1.F, -1.F, 0.F}) {
    x.write(TensorView(Floats(length, value)));
    stream.replay();
    stream.wait();
    EXPECT_EQ(sums.value_or(x).to_vector<float>(), multiples_of(value));
    EXPECT_EQ(bins.to_vector<float>(), Floats(4, 1 + value * length / 4));
    EXPECT_EQ(products.to_vector<float>(), Floats(4, value * value));
  }
  Integers bad(length);
  bad[77] = 4;
  indices.write(TensorView(bad));
  stream.replay();
  EXPECT_REFUSES(index_out_of_range, "indices[77] is 4", gpu.synchronize());
}

/// Hands out one tensor's memory.
class OneBlock final : public std::pmr::memory_resource {
 public:
  explicit OneBlock(Tensor memory) : memory_(std::move(memory)) {}

  int taken = 0;
  int returned = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    if (bytes > memory_.byte_size()) throw std::bad_alloc();
    ++taken;
    return experimental::device_pointer(memory_);
  }
  void do_deallocate(void* /*address*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    ++returned;
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Tensor memory_;
};

TEST(CudaStreams, ACaptureSurvivesAFlipInPlaceAndTensorsThatAreFreedDuringIt) {
  const Device gpu = tuned_cuda();
  Tensor state = filled(gpu, 0, 2);
  Tensor x = gpu.upload({Floats{1, 2, 3, 4, 5, 6}, {3, 2}});
  ApplicationStream stream;
  std::optional<Tensor> exported = filled(gpu, 0, 2);
  api::share_cuda(*exported, stream.get());
  gpu.synchronize();
  stream.capture([&] {
    const StreamScope scope(gpu, stream.get());
    scan(state, x, state, x, {.flip_output = true});
    exported.reset();
  });
  stream.replay();
  stream.wait();
  EXPECT_EQ(x.to_vector<float>(), (Floats{9, 12, 4, 6, 1, 2}));
}

TEST(CudaStreams, ScratchComesFromTheCallersAllocatorAndFitsTheStatedSize) {
  const Device gpu = tuned_cuda();
  constexpr std::int64_t slots = 200'000;
  const ScatterElementsOptions add{.reduction = Reduction::add};
  const auto bytes = static_cast<std::int64_t>(experimental::scratch_bytes(
      gpu, "ScatterElements",
      {{DType::float32, {slots}}, {DType::int64, {length}}, {DType::float32, {length}}}, add));
  const auto scatter = [&](OneBlock& allocator) {
    const StreamScope scope(gpu, nullptr, &allocator);
    return scatter_elements(filled(gpu, 0, slots), cycle(gpu, 1), filled(gpu, 1), add)
        .to_vector<float>()[0];
  };
  OneBlock small(gpu.empty(DType::uint8, {bytes / 2}));
  EXPECT_REFUSES(out_of_memory, "scratch", scatter(small));
  OneBlock enough(gpu.empty(DType::uint8, {bytes}));
  EXPECT_EQ(scatter(enough), length);
  EXPECT_EQ(enough.taken, 1);
  EXPECT_EQ(enough.returned, 1);
}

TEST(CudaErrors, TheCallAfterRunningOutOfMemoryWorks) {
  const Device gpu = tuned_cuda();
  EXPECT_REFUSES(out_of_memory, "no room", gpu.empty(DType::float32, {std::int64_t{1} << 40}));
  if (!is_emulated()) {
    std::vector<Tensor> hoard;
    EXPECT_REFUSES(out_of_memory, "no room",
                   for (;;) hoard.push_back(gpu.empty(DType::uint8, {std::int64_t{1} << 32})));
  }
  EXPECT_EQ(cumsum(filled(gpu, 1)).to_vector<float>(), multiples_of(1));
}

TEST(CudaErrors, OnlyDeviceMemoryCanBeWrapped) {
  const Device gpu = tuned_cuda();
  Floats host(4);
  const Tensor owned = filled(gpu, 1);
  auto* address = static_cast<std::byte*>(experimental::device_pointer(owned));
  const auto wrap = [](const Device& device, void* at) {
    experimental::wrap_pointer(device, at, DType::float32, {4});
  };
  EXPECT_REFUSES(invalid_argument, "not memory that", wrap(gpu, host.data()));
  EXPECT_REFUSES(invalid_argument, "aligned to 4", wrap(gpu, address + 2));
  EXPECT_REFUSES(invalid_argument, "Device::cuda", wrap(Device::cpu(), address));
  EXPECT_REFUSES(unsupported, "no CUDA device 99", Device::cuda({.index = 99}));
}

TEST(CudaErrors, EveryRouteNamesTheFirstBadIndexAndLeavesDataInPlaceAlone) {
  const std::pair<std::string_view, std::int64_t> routes[] = {
      {"unique", 50},  {"matching", 50}, {"gather", 100},  {"rows", 100},  {"local", 100},
      {"atomic", 100}, {"sorted", 100},  {"private", 100}, {"binned", 100}};
  for (const auto& [variant, rows] : routes) {
    for (const DType type : {DType::float32, DType::int32}) {
      SCOPED_TRACE(variant);
      const Device gpu = tuned_cuda({{"variant", variant}});
      Integers indices(2 * rows);
      for (std::int64_t i = 0; i < 2 * rows; ++i) indices[i] = i / 2;
      indices[14] = indices[15] = -101;
      indices[60] = indices[61] = std::int64_t{1} << 32;
      const Floats ones(200, 1);
      Tensor data = gpu.upload({ones.data(), type, {100, 2}});
      scatter_elements(data, gpu.upload({indices, {rows, 2}}),
                       gpu.upload({ones.data(), type, {rows, 2}}), data,
                       {.reduction = Reduction::add, .unique_indices = variant == "unique"});
      EXPECT_REFUSES(index_out_of_range, "indices[7, 0] is -101, but an axis of extent 100",
                     gpu.synchronize());
      Floats after(200);
      data.read({after.data(), type, {200}});
      EXPECT_EQ(after, ones);
    }
  }
}

void scatter_out_of_range(const Device& gpu) {
  scatter_nd(filled(gpu, 0, 3), gpu.upload({Integers{1, 3}, {2, 1}}), filled(gpu, 1, 2));
}

TEST(CudaErrors, ABadIndexIsThrownByTheNextCallThoughNoResultIsRead) {
  const Device gpu = tuned_cuda();
  const Tensor ones = filled(gpu, 1);
  const ApplicationStream stream;
  const StreamScope scope(gpu, stream.get());
  scatter_out_of_range(gpu);
  stream.wait();
  EXPECT_REFUSES(index_out_of_range, "ScatterND: indices[1, 0] is 3", cumsum(ones));
  EXPECT_EQ(cumsum(ones).to_vector<float>(), multiples_of(1));
}

void scatter_at(std::int64_t index, const backend::CallContext& context) {
  const Device gpu = tuned_cuda();
  const Tensor tensors[] = {filled(gpu, 0, 3), gpu.upload({Integers{index}, {1, 1}}),
                            filled(gpu, 1, 1)};
  const std::vector<Input> inputs(std::begin(tensors), std::end(tensors));
  api::run({ops::get_operator(ops::OperatorId::scatter_nd), inputs, {}, gpu, &context});
  gpu.synchronize();
}

TEST(CudaErrors, ACallerMayRefuseNegativeIndices) {
  const backend::CallContext strict{.refuses_negative_indices = true};
  scatter_at(-1, {});
  scatter_at(2, strict);
  EXPECT_REFUSES(index_out_of_range, "is -1, but an axis of extent 3 allows 0 to 2",
                 scatter_at(-1, strict));
}

TEST(CudaErrors, ACallerMayHaveABadIndexStopTheGpu) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto goes_on_after = [](std::int64_t index) {
    try {
      scatter_at(index, {.stops_at_bad_index = true});
    } catch (const Error&) {
      try {
        scatter_at(0, {});
      } catch (const Error&) {
        std::abort();
      }
    }
  };
  goes_on_after(2);
  EXPECT_DEATH(goes_on_after(3), "");
}

TEST(CudaErrors, ABadIndexWithNoCallAfterItIsPrintedAtExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((scatter_out_of_range(tuned_cuda()), std::exit(0)), ::testing::ExitedWithCode(0),
              "a call failed.*indices.1, 0. is 3");
}

}  // namespace
}  // namespace upsweep::testing
