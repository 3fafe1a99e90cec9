// Operators on the caller's own memory. With no device named, they run on the CPU and copy nothing.

#include <cstdio>
#include <upsweep/upsweep.hpp>
#include <vector>

using upsweep::MutableTensorView;
using upsweep::TensorView;

namespace {

void print(const char* label, const std::vector<int>& values) {
  std::printf("%s:", label);
  for (const int value : values) std::printf(" %d", value);
  std::printf("\n");
}

}  // namespace

int main() {
  // Where each of some packed rows starts.
  const std::vector<int> lengths{3, 0, 4, 2};
  std::vector<int> offsets(lengths.size());
  upsweep::cumsum(TensorView(lengths), MutableTensorView(offsets), {.exclusive = true});
  print("offsets", offsets);

  // A histogram, updated in place.
  std::vector<int> counts(4, 0);
  const auto count = [&](const std::vector<int>& bins) {
    const std::vector<int> ones(bins.size(), 1);
    upsweep::scatter_elements(TensorView(counts), TensorView(bins), TensorView(ones),
                              MutableTensorView(counts), {.reduction = upsweep::Reduction::add});
  };
  count({2, 0, 2, 3, 2});
  print("counts", counts);

  try {
    count({0, 1, 4});
  } catch (const upsweep::Error& error) {
    std::printf("refused: %s\n", error.what());
  }
}
