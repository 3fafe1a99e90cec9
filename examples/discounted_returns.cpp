// The discounted return of each step of an episode: return[t] = reward[t] + discount * return[t+1].

#include <cstdio>
#include <upsweep/upsweep.hpp>
#include <vector>

int main() {
  const std::vector<float> rewards{1, 0, 8, 0};
  const std::vector<float> discounts(rewards.size(), 0.5F);
  const std::vector<float> after_the_end{0};

  const upsweep::ScanResult result =
      upsweep::linear_scan(upsweep::TensorView(after_the_end, {}), upsweep::TensorView(discounts),
                           upsweep::TensorView(rewards), {.reverse = true});

  std::printf("returns:");
  for (const float value : result.scan_output.to_vector<float>()) std::printf(" %g", value);
  std::printf("\n");
}
