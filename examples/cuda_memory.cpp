// A graph network's neighbour sum, on memory and a stream that the application owns.

#include <cstdint>
#include <cstdio>
#include <upsweep/cuda.hpp>
#include <upsweep/upsweep.hpp>
#include <vector>

namespace {

namespace experimental = upsweep::experimental;
using upsweep::DType;

constexpr std::int64_t nodes = 3;
constexpr std::int64_t edges = 4;
constexpr std::int64_t width = 2;

/// Queues sums[targets[e]] += messages[e] for each edge, and returns at once. The pointers are to
/// device memory, and `stream` is a cudaStream_t.
void add_messages(void* sums, void* targets, void* messages, CUstream_st* stream) {
  const upsweep::Device gpu = upsweep::Device::cuda();
  upsweep::Tensor rows = experimental::wrap_pointer(gpu, sums, DType::float32, {nodes, width});
  const experimental::StreamScope scope(gpu, stream);
  upsweep::scatter_nd(rows, experimental::wrap_pointer(gpu, targets, DType::int64, {edges, 1}),
                      experimental::wrap_pointer(gpu, messages, DType::float32, {edges, width}),
                      rows, {.reduction = upsweep::Reduction::add});
}

}  // namespace

int main() try {
  // Tensors stand in for cudaMalloc here, so that the example builds without CUDA's toolkit.
  const upsweep::Device gpu = upsweep::Device::cuda();
  const upsweep::Tensor sums = gpu.upload(upsweep::TensorView(std::vector<float>(nodes * width)));
  const upsweep::Tensor targets =
      gpu.upload(upsweep::TensorView(std::vector<std::int64_t>{2, 0, 2, 2}));
  const upsweep::Tensor messages =
      gpu.upload(upsweep::TensorView(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8}));

  add_messages(experimental::device_pointer(sums), experimental::device_pointer(targets),
               experimental::device_pointer(messages), nullptr);

  std::printf("on %s, sums:", gpu.name().c_str());
  for (const float sum : sums.to_vector<float>()) std::printf(" %g", sum);
  std::printf("\n");
} catch (const upsweep::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
