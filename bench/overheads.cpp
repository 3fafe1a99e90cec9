// What a GPU call costs round its kernels: first use, a repeated call, and transfers.
//
//     overheads webgpu|cuda [WORD...] [KEY=VALUE...]
//
// times the lines that hold any WORD, or all, with any tuning. Start with the driver's shader cache
// off, or for CUDA with an empty UPSWEEP_CACHE_DIR; a second run then times kernels from the cache.

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>
#include <vector>

#include "api/inspect.hpp"
#include "backend/cuda/planner.hpp"
#include "backend/webgpu/plan/planner.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"

namespace upsweep {
namespace {

using Id = ops::OperatorId;

double seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median_seconds(int runs, const std::function<void()>& work) {
  std::vector<double> samples(runs);
  std::ranges::generate(samples, [&] { return seconds(work); });
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

struct Case {
  std::string rule;
  Id id;
  DType type;
  std::vector<Shape> shapes;  ///< In port order.
  ops::Settings settings;
};

constexpr DType types[] = {DType::float32, DType::float16, DType::int64};
constexpr std::int64_t K = 1024;

/// Between them these reach every variant, and both ways in which tiles share their totals.
std::vector<Case> scans() {
  std::vector<Case> cases;
  for (const Shape& x : std::vector<Shape>{{K * K, 7, 1},
                                           {K, 33, 64},
                                           {1, 65, 512 * K},
                                           {4 * K, 2 * K, 1},
                                           {1, K * K, 1},
                                           {1, 8 * K * K, 1},
                                           {1, 2 * K * K, 3},
                                           {1, K * K, 7},
                                           {64 * K, 67, 3},
                                           {1, 8 * K, K},
                                           {1, 64 * K, 129}}) {
    for (const DType type : types) {
      cases.push_back({"CumSum", Id::cumsum, type, {x}, {.axis = 1}});
      cases.push_back({"CumProd", Id::cumprod, type, {x}, {.axis = 1}});
      if (is_float(type))
        cases.push_back({"LinearScan", Id::linear_scan, type, {{x[0], x[2]}, x, x}, {.axis = 1}});
    }
  }
  return cases;
}

std::vector<Case> reductions() {
  std::vector<Case> cases;
  for (const Shape& x : std::vector<Shape>{{K * K, 7, 1},
                                           {64 * K, 5, 33},
                                           {K, 33, 64},
                                           {1, 8 * K * K, 1},
                                           {2 * K, 2 * K, 1},
                                           {1, K * K, 3},
                                           {1, 2 * K, 2 * K},
                                           {16, 64, 64, 64}}) {
    ops::Settings settings{.axes = {1}};
    if (x.rank() == 4) settings.axes.push_back(3);
    for (const DType type : types) {
      cases.push_back({"ReduceSum", Id::reduce_sum, type, {x}, settings});
      cases.push_back({"ReduceProd", Id::reduce_prod, type, {x}, settings});
      if (is_float(type))
        cases.push_back({"ReduceLogSumExp", Id::reduce_log_sum_exp, type, {x}, settings});
    }
  }
  return cases;
}

std::vector<Case> scatters() {
  std::vector<Case> cases;
  const Shape square{2 * K, 2 * K};
  for (const auto& [name, reduction] :
       {std::pair{"none", Reduction::none}, {"add", Reduction::add}, {"mul", Reduction::mul}}) {
    const std::string rule = fmt::format("Scatter {}", name);
    const ops::Settings settings{.reduction = reduction};
    for (const DType type : types) {
      for (const Shape& x : {Shape{64, 64}, Shape{K}, Shape{4 * K * K}, square})
        cases.push_back({rule, Id::scatter_elements, type, {x, x, x}, settings});
      for (const Shape& x : {Shape{4 * K, 256}, Shape{128, 32 * K}}) {
        cases.push_back(
            {rule, Id::scatter_elements, type, {x, x, x}, {.axis = 1, .reduction = reduction}});
      }
      const Shape wide{20 * K * K};
      cases.push_back(
          {rule, Id::scatter_elements, type, {wide, {3 * K * K}, {3 * K * K}}, settings});
      for (const Shape& few : {Shape{K}, Shape{64 * K}})
        cases.push_back({rule, Id::scatter_elements, type, {wide, few, few}, settings});
      cases.push_back({rule, Id::scatter_nd, type, {square, {2 * K, 1}, square}, settings});
      cases.push_back({rule,
                       Id::scatter_elements,
                       type,
                       {wide, {1}, {1}},
                       {.reduction = reduction, .unique_indices = true}});
    }
  }
  return cases;
}

class Bench {
 public:
  Bench(Device gpu, const std::vector<std::string>& arguments) : gpu_(std::move(gpu)) {
    for (const std::string& argument : arguments) {
      if (const std::size_t at = argument.find('='); at != argument.npos) {
        api::tune(gpu_, argument.substr(0, at), argument.substr(at + 1));
      } else {
        words_.push_back(argument);
      }
    }
    fmt::println("{}", gpu_.name());
  }

  void time_family(const std::vector<Case>& cases, const std::vector<std::string_view>& names) {
    std::set<std::string_view> missed(names.begin(), names.end());
    for (const Case& c : cases) {
      const std::string name =
          fmt::format("{} {} {}", c.rule, name_of(c.type), fmt::join(c.shapes.back(), "x"));
      if (is_wanted(name)) missed.erase(time_case(name, c));
    }
    if (words_.empty() && !missed.empty())
      fmt::println("no case reaches {}", fmt::join(missed, ", "));
  }

  void time_transfers() const {
    if (!is_wanted("transfers")) return;
    std::vector<float> host(std::size_t{1} << 27, 1);
    Tensor large = gpu_.upload(TensorView(host));
    const double gigabytes = static_cast<double>(large.byte_size()) / 1e9;
    const double up = median_seconds(5, [&] {
      large.write(TensorView(host));
      gpu_.synchronize();
    });
    const double down = median_seconds(5, [&] { large.read(MutableTensorView(host)); });
    fmt::println("transfers of 512 MiB: upload {:.1f} GB/s, download {:.1f} GB/s", gigabytes / up,
                 gigabytes / down);
  }

 private:
  bool is_wanted(std::string_view name) const {
    return words_.empty() || std::ranges::any_of(words_, [&](const auto& word) {
             return name.find(word) != name.npos;
           });
  }

  /// Returns the variant that ran.
  std::string time_case(const std::string& name, const Case& c) {
    const ops::Operator& op = ops::get_operator(c.id);
    std::vector<Tensor> tensors;
    for (const Shape& shape : c.shapes) {
      const bool indices = op.inputs[tensors.size()].role == ops::Role::indices;
      zeros_.resize(std::max<std::size_t>(zeros_.size(), shape.element_count()));
      tensors.push_back(gpu_.upload({zeros_.data(), indices ? DType::int32 : c.type, shape}));
    }
    const std::vector<Input> inputs(tensors.begin(), tensors.end());
    api::forget_kernels(gpu_);
    gpu_.synchronize();

    std::string variant;
    std::vector<Tensor> results;
    const double first = seconds([&] {
      results = api::run({op, inputs, c.settings, std::nullopt}, &variant);
      gpu_.synchronize();
    });
    const std::vector<Output> outputs(results.begin(), results.end());
    const auto host_time = [&](const std::function<void()>& call) {
      median_seconds(201, call);  // Until the driver has enough command buffers to reuse.
      gpu_.synchronize();
      return median_seconds(41, call);  // So few that they do not fill the driver's queue.
    };
    const double repeated = host_time([&] { api::run({op, inputs, c.settings, std::nullopt}); });
    const double into =
        host_time([&] { api::run({op, inputs, c.settings, std::nullopt}, outputs); });
    fmt::println("{:<40} {:<15} first use {:6.1f} ms, repeated {:5.1f} us, into outputs {:5.1f} us",
                 name, variant, first * 1e3, repeated * 1e6, into * 1e6);
    std::fflush(stdout);
    return variant;
  }

  Device gpu_;
  std::vector<std::string> words_;
  std::vector<std::int64_t> zeros_;
};

}  // namespace
}  // namespace upsweep

int main(int argc, char** argv) {
  using namespace upsweep;
  try {
    const std::string_view backend = argc > 1 ? argv[1] : "";
    if (backend != "webgpu" && backend != "cuda") fail_argument("name a back end: webgpu or cuda");
    const bool on_cuda = backend == "cuda";
    Bench bench(on_cuda ? Device::cuda() : Device::webgpu(), {argv + 2, argv + argc});
    bench.time_family(scans(),
                      on_cuda ? cuda::scan_variants() : plan::variant_names(ops::ScanProblem{}));
    bench.time_family(reductions(), on_cuda ? cuda::reduce_variants()
                                            : plan::variant_names(ops::ReduceProblem{}));
    bench.time_family(scatters(), on_cuda ? cuda::scatter_variants()
                                          : plan::variant_names(ops::ScatterProblem{}));
    bench.time_transfers();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
