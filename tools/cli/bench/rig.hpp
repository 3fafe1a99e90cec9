#pragma once

#include <string>
#include <vector>

#include "cli/bench/heater.hpp"
#include "cli/bench/report.hpp"
#include "cli/bench/stopwatch.hpp"
#include "cli/calls.hpp"

namespace upsweep::cli {

/// A device that times one workload after another, under each of some tunings.
class Rig {
 public:
  Rig(Backend backend, const DeviceArguments& where);

  const Device& device() const { return devices_.front(); }
  /// At least one; "" is the defaults.
  const std::vector<std::string>& tunings() const { return tunings_; }

  /// Bytes read and written per second by a plain copy.
  double copy_rate();

  /// Puts a workload's inputs on the device, in place of the last one's.
  void load(const Arrays& inputs);

  /// Times the loaded workload into `row`. With `keep`, returns its outputs, to be checked.
  Arrays measure(std::size_t tuning, bool keep, Row& row);

 private:
  bool on_gpu() const { return device().backend() == Backend::webgpu; }
  const Device& tuned(std::size_t tuning);
  double median_seconds(const std::function<double(int)>& batch);

  std::vector<std::string> tunings_;
  /// A GPU is retuned, so that its inputs stay in place. The host has a device for each tuning.
  std::vector<Device> devices_;
  Stopwatch stopwatch_;
  std::optional<Heater> heater_;
  Arrays inputs_;
  std::vector<std::optional<Tensor>> uploads_;
};

}  // namespace upsweep::cli
