// Three operators chained on the GPU. Nothing waits, and nothing comes back, until to_vector.

#include <cstdio>
#include <upsweep/upsweep.hpp>
#include <vector>

int main() try {
  // Payments into four accounts, each on one of 1000 days: 1 + account, on every other day.
  constexpr int accounts = 4;
  constexpr int days = 1000;
  std::vector<int> places;
  std::vector<float> amounts;
  for (int day = 0; day < days; day += 2) {
    for (int account = 0; account < accounts; ++account) {
      places.insert(places.end(), {account, day});
      amounts.push_back(static_cast<float>(1 + account));
    }
  }
  const std::vector<float> zeros(std::size_t{accounts} * days, 0);

  const upsweep::Device gpu = upsweep::Device::webgpu();
  const upsweep::Tensor empty_ledger = gpu.upload(upsweep::TensorView(zeros, {accounts, days}));
  const upsweep::Tensor where = gpu.upload(upsweep::TensorView(places, {std::ssize(amounts), 2}));
  const upsweep::Tensor paid = gpu.upload(upsweep::TensorView(amounts));

  const upsweep::Tensor ledger =
      upsweep::scatter_nd(empty_ledger, where, paid, {.reduction = upsweep::Reduction::add});
  const upsweep::Tensor totals = upsweep::cumsum(ledger, {.axis = 1});
  const upsweep::Tensor peaks = upsweep::reduce_max(totals, {.axes = {1}, .keepdims = false});

  std::printf("on %s, largest running totals:", gpu.name().c_str());
  for (const float peak : peaks.to_vector<float>()) std::printf(" %g", peak);
  std::printf("\n");
} catch (const upsweep::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
