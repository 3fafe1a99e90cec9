// What a GPU call costs round its kernels: first use, a repeated call, and transfers.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <upsweep/upsweep.hpp>
#include <vector>

namespace {

using upsweep::DType;
using upsweep::Tensor;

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

void report(const upsweep::Device& gpu, const char* name, const std::function<void()>& call) {
  const double first = seconds([&] {
    call();
    gpu.synchronize();
  });
  const double repeated = median_seconds(201, call);
  gpu.synchronize();
  std::printf("%-24s first use %6.1f ms, repeated call %6.1f us\n", name, first * 1e3,
              repeated * 1e6);
}

void measure() {
  const auto gpu = upsweep::Device::webgpu();
  std::printf("%s\n", gpu.name().c_str());
  const auto zeros = [&](DType type, const upsweep::Shape& shape) {
    const std::vector<float> values(shape.element_count());
    return gpu.upload({values.data(), type, shape});
  };
  const Tensor lane = zeros(DType::float32, {1 << 22});
  const Tensor square = zeros(DType::float32, {2048, 2048});
  const Tensor triples = zeros(DType::float32, {1 << 20, 3});
  const Tensor lane_indices = zeros(DType::int32, lane.shape());
  const Tensor square_indices = zeros(DType::int32, square.shape());
  const Tensor few = zeros(DType::float32, {64, 64});
  const Tensor few_indices = zeros(DType::int32, few.shape());
  const auto add = upsweep::Reduction::add;

  report(gpu, "CumSum, short rows", [&] { upsweep::cumsum(triples, {.axis = 1}); });
  report(gpu, "CumSum, rows", [&] { upsweep::cumsum(square, {.axis = 1}); });
  report(gpu, "CumSum, one long row", [&] { upsweep::cumsum(lane); });
  report(gpu, "CumSum, wide columns", [&] { upsweep::cumsum(square); });
  report(gpu, "CumSum, narrow columns", [&] { upsweep::cumsum(triples); });
  report(gpu, "ReduceProd, rows", [&] { upsweep::reduce_prod(square, {.axes = {1}}); });
  report(gpu, "ReduceProd, columns", [&] { upsweep::reduce_prod(square, {.axes = {0}}); });
  report(gpu, "ScatterElements, match",
         [&] { upsweep::scatter_elements(few, few_indices, few, {.reduction = add}); });
  report(gpu, "ScatterElements, table",
         [&] { upsweep::scatter_elements(lane, lane_indices, lane, {.reduction = add}); });
  report(gpu, "ScatterElements, rows",
         [&] { upsweep::scatter_elements(square, square_indices, square, {.reduction = add}); });

  std::vector<float> host(std::size_t{1} << 27, 1);
  Tensor large = gpu.upload(upsweep::TensorView(host));
  const double gigabytes = static_cast<double>(large.byte_size()) / 1e9;
  const double up = median_seconds(5, [&] {
    large.write(upsweep::TensorView(host));
    gpu.synchronize();
  });
  const double down = median_seconds(5, [&] { large.read(upsweep::MutableTensorView(host)); });
  std::printf("512 MiB: upload %.1f GB/s, download %.1f GB/s\n", gigabytes / up, gigabytes / down);
}

}  // namespace

int main() {
  try {
    measure();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
