// What needs no GPU: routing, NVRTC's verdict on each variant, and the cache on disk.

#include "backend/cuda/planner.hpp"

#include <filesystem>
#include <fstream>
#include <future>
#include <set>

#include "api/call.hpp"
#include "backend/cuda/runtime/disk_cache.hpp"
#include "backend/cuda/scan/extrema.hpp"
#include "ops/lower.hpp"
#include "ops/schedule.hpp"
#include "support/trial.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;
constexpr DType f32 = DType::float32;
constexpr std::int64_t million = 1 << 20;

struct Routed {
  std::string_view variant;
  Id id;
  DType type;
  /// Of each input. Indices and offsets are int64.
  std::vector<Shape> shapes;
  ops::Settings settings{};
  cuda::Placement placement{};

  cuda::Program program() const {
    const ops::Operator& op = ops::get_operator(id);
    std::vector<ops::OperandSpec> inputs(shapes.size());
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      inputs[i] = {op.inputs[i].role == ops::Role::indices ? DType::int64 : type, &shapes[i]};
    }
    const cuda::Tuning tuning;
    const ops::Schedule schedule =
        ops::schedule(ops::lower(op, inputs, settings), {}, {.scans_both = cuda::scans_both});
    return cuda::plan(schedule.steps[schedule.main].problem, cuda::Builder(tuning, 132, placement));
  }
};

/// Between them they reach every variant, kernel and rule.
std::vector<Routed> routed_calls() {
  const ops::Settings add{.reduction = Reduction::add};
  const ops::Settings serial{.order = Order::serial};
  using enum ops::Aggregation;
  const auto of_sums = [](ops::Aggregation aggregation) {
    return ops::Settings{.reduction = Reduction::add, .aggregation = aggregation};
  };
  const ops::Settings sums = of_sums(reduction);
  const ops::Settings greatest{.reduction = Reduction::max, .aggregation = extremum};
  const Shape many{million};
  const Shape more{16 * million};
  const Shape huge{8192 * million};
  const Shape edges{million, 64};
  return {
      {"tree", Id::cumsum, f32, {{64 * million}}},
      {"tree", Id::cumprod, DType::bfloat16, {{million, 6}}},
      {"tree", Id::linear_scan, DType::float64, {{96}, {4096, 96}, {4096, 96}}},
      {"in_order", Id::scan, DType::float16, {{96}, {2048, 96}}},
      {"in_order", Id::cumprod, f32, {{5000}}, serial},
      {"slabs", Id::cumsum, DType::int8, {{million, 33}}, {.axis = 1}},
      {"columns", Id::cumsum, f32, {{2, million}}},
      {"tree", Id::reduce_mean, f32, {{128, 256, 784}}, {.axes = {0, 2}}},
      {"tree", Id::reduce_l2, DType::float16, {{4096, 3073}}, {.axes = {0}}},
      {"tree", Id::reduce_log_sum_exp, f32, {{65}}, serial},
      {"tree", Id::reduce_prod, DType::int64, {{64}}},
      {"tree", Id::reduce_sum_square, DType::int8, {{64}}},
      {"tree", Id::reduce_min, DType::boolean, {{5, 4337}}, {.axes = {1}}},
      {"tree", Id::cummax, DType::boolean, {{4337, 5}}},
      {"slabs", Id::reduce_prod, f32, {{million, 15}}, {.axes = {1}}},
      {"columns", Id::reduce_max, f32, {{3, million}}, {.axes = {0}}},
      {"in_order", Id::reduce_sum, f32, {{million, 64}}, {.axes = {1}}},
      {"strided", Id::reduce_sum, f32, {{4, 1000, 4}}, {.axes = {0, 2}}},
      {"tree", Id::logcumsumexp, f32, {{4096, 4096}}, {.axis = 1}},
      {"tree", Id::argmax, DType::bfloat16, {{4096, 4096}}, {.axis = 1}},
      {"windows", Id::segment_reduce, f32, {more, many}, {.reduction = Reduction::sum}},
      {"windows", Id::cumsum, DType::float16, {more, many}},
      {"windows", Id::cummax, f32, {{1000}, {10}}},
      {"columns", Id::linear_scan, f32, {{99, 64}, edges, edges, {100}}},
      {"rows",
       Id::scatter_nd,
       DType::int32,
       {{1000, 64}, {million, 1}, edges},
       {.reduction = Reduction::mean}},
      {"empty", Id::scatter_nd, f32, {{5, 0}, {3, 1}, {3, 0}}},
      {"unique", Id::scatter_elements, f32, {many, many, many}, {.unique_indices = true}},
      {"gather",
       Id::scatter_elements,
       f32,
       {{500}, {1000}, {1000}},
       {.reduction = Reduction::mean}},
      {"atomic", Id::scatter_elements, f32, {{500}, many, many}, {.reduction = Reduction::mean}},
      {"matching", Id::scatter_nd, DType::float16, {{9}, {8, 1}, {8}}, add, {.has_factor = true}},
      {"windows",
       Id::segment_reduce,
       f32,
       {{90}, {10}},
       {.reduction = Reduction::mean},
       {.has_initial = true}},
      {"matching", Id::scatter_elements, f32, {{128, 9}, {8, 9}, {8, 9}}, add},
      {"rows", Id::scatter_elements, f32, {{1000, 64}, edges, edges}, add},
      {"rows",
       Id::scatter_nd,
       DType::bfloat16,
       {{1000, 64}, {million, 1}, edges},
       sums,
       {.has_factor = true}},
      {"unique", Id::scatter_elements, DType::int8, {{3, 5}, {1, 5}, {1, 5}}, sums},
      {"local", Id::scatter_elements, DType::float16, {{9}, {90}, {90}}, greatest},
      {"atomic", Id::scatter_elements, DType::int64, {many, many, many}, greatest},
      {"columns", Id::segment_reduce, DType::bfloat16, {edges, {100}}, greatest},
      {"local", Id::scatter_elements, f32, {{9}, {90}, {90}}, of_sums(softmax)},
      {"atomic", Id::scatter_elements, f32, {many, more, more}, of_sums(log_softmax)},
      {"atomic", Id::scatter_elements, DType::bfloat16, {many, many, many}, of_sums(log_sum_exp)},
      {"local", Id::scatter_elements, DType::float64, {{9}, {900}, {900}}, of_sums(deviation)},
      {"atomic", Id::scatter_elements, f32, {many, many, many}, of_sums(sample_deviation)},
      {"rows", Id::scatter_nd, f32, {{1000, 64}, {million, 1}, edges}, of_sums(deviation)},
      {"warps", Id::cummin, DType::float16, {{30, 7}}, {.positions = true}},
      {"warps", Id::cummax, DType::boolean, {{30, 7}, {4}}, {.positions = true}},
      {"local",
       Id::scatter_elements,
       f32,
       {{1024, 768}, {1024, 128}, {1024, 128}},
       {.axis = 1, .reduction = Reduction::add}},
      {"private", Id::scatter_elements, f32, {{100}, many, many}, add},
      {"private",
       Id::scatter_elements,
       f32,
       {{64, 64}, edges, edges},
       {.reduction = Reduction::mul}},
      {"binned", Id::scatter_elements, DType::int32, {more, more, more}},
      {"atomic", Id::scatter_elements, DType::int32, {{64 * million}, {100}, {100}}, add},
      {"atomic", Id::scatter_elements, f32, {many, many, many}, {.reduction = Reduction::max}},
      {"atomic", Id::scatter_elements, f32, {many, many, many}},
      {"atomic", Id::scatter_elements, DType::float64, {many, huge, huge}, add},
      {"sorted", Id::scatter_elements, f32, {{8192 * million}, {100}, {100}}, add},
  };
}

TEST(CudaPlanner, EachKindOfCallGetsItsVariant) {
  std::set<std::string_view> reached;
  for (const Routed& call : routed_calls()) {
    EXPECT_EQ(call.program().variant, call.variant) << ops::get_operator(call.id).name;
    reached.insert(call.variant);
  }
  for (const auto& names :
       {cuda::scan_variants(), cuda::reduce_variants(), cuda::scatter_variants()}) {
    for (const std::string_view name : names) EXPECT_TRUE(reached.contains(name)) << name;
  }
}

TEST(CudaPlanner, AScanIsOneLaunchAndFewUpdatesNeedLittleScratch) {
  EXPECT_EQ(routed_calls().front().program().launches.size(), 1);
  const Routed recurrence{"", Id::linear_scan, f32, {{8}, {8, 1000}, {8, 1000}}, {.axis = 1}};
  EXPECT_EQ(recurrence.program().launches.size(), 1);
  EXPECT_LT(routed_calls().back().program().scratch_bytes, 8192);
}

TEST(CudaPlanner, ASmallCallWithOffsetsIsOneLaunch) {
  for (const Shape& x : {Shape{1000}, Shape{200, 64}}) {
    const Routed call{"", Id::cumsum, f32, {x, {11}}};
    EXPECT_EQ(call.program().launches.size(), 1);
  }
}

class CudaCompiler : public ::testing::TestWithParam<int> {};

TEST_P(CudaCompiler, CompilesEveryVariant) {
  const cuda::Compiler compiler(13, GetParam());
  std::set<cuda::Kernel> kernels;
  for (const Routed& call : routed_calls()) {
    for (const cuda::Launch& launch : call.program().launches) kernels.insert(launch.kernel);
  }
  for (const cuda::Kernel& kernel : kernels) {
    const cuda::Cubin cubin = compiler.compile(kernel);
    EXPECT_NE(cubin.code.find(cubin.symbol), std::string::npos) << kernel.name;
  }
}

INSTANTIATE_TEST_SUITE_P(sm, CudaCompiler, ::testing::Values(80, 90),
                         ::testing::PrintToStringParamName());

class CudaDiskCache : public ::testing::Test {
 protected:
  ~CudaDiskCache() override { std::filesystem::remove_all(root_); }

  const std::filesystem::path root_ = std::filesystem::path(::testing::TempDir()) /
                                      ("upsweep-" + std::to_string(std::random_device{}()));
  const cuda::DiskCache cache_{root_ / "kernels"};
  const cuda::Cubin cubin_{"symbol", std::string("a\n\0b", 4) + std::string(100'000, 'c')};
};

TEST_F(CudaDiskCache, ADamagedFileIsMissingUntilItIsKeptAgain) {
  EXPECT_FALSE(cache_.find("kernel"));
  cache_.keep("kernel", cubin_);
  const std::filesystem::path file = *std::filesystem::directory_iterator(root_ / "kernels");
  const std::function<void()> damages[] = {
      [&] { std::filesystem::resize_file(file, 0); },
      [&] { std::filesystem::resize_file(file, 5000); },
      [&] { std::fstream(file, std::ios::in | std::ios::out).seekp(9000).put('d'); }};
  for (const auto& damage : damages) {
    damage();
    EXPECT_FALSE(cache_.find("kernel"));
    cache_.keep("kernel", cubin_);
    const cuda::Cubin found = cache_.find("kernel").value_or(cuda::Cubin{});
    EXPECT_TRUE(found.symbol == cubin_.symbol && found.code == cubin_.code);
  }
  EXPECT_FALSE(cache_.find("another"));
}

TEST_F(CudaDiskCache, ReadersSeeWholeFilesWhileOthersWrite) {
  cache_.keep("kernel", cubin_);
  const auto work = [&] {
    for (int i = 0; i < 50; ++i) {
      cache_.keep("kernel", cubin_);
      EXPECT_TRUE(cache_.find("kernel"));
    }
  };
  std::future<void> other = std::async(std::launch::async, work);
  work();
  other.get();
}

TEST_F(CudaDiskCache, AFolderThatCannotBeMadeKeepsNothing) {
  std::filesystem::create_directories(root_);
  std::ofstream(root_ / "kernels") << "a file";
  cache_.keep("kernel", cubin_);
  EXPECT_FALSE(cache_.find("kernel"));
}

}  // namespace
}  // namespace upsweep::testing
