// Turns the lengths of rows into their offsets, on a GPU if there is one.

#include <iostream>
#include <upsweep/upsweep.hpp>
#include <vector>

int main() try {
  using upsweep::Device;
  const Device device = Device::adapters().empty() ? Device::cpu() : Device::webgpu();
  const std::vector<int> lengths = {3, 0, 4, 1};
  const upsweep::Tensor offsets =
      upsweep::cumsum(upsweep::TensorView(lengths), {.exclusive = true, .device = device});

  std::cout << "on " << device.name() << "\noffsets:";
  for (const int offset : offsets.to_vector<int>()) std::cout << ' ' << offset;
  std::cout << '\n';

  try {
    upsweep::cumsum(offsets, {.axis = 1});
  } catch (const upsweep::Error& error) {
    std::cout << "refused: " << error.what() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
