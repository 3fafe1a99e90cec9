#pragma once

#include <string>
#include <vector>

#include "api/inspect.hpp"
#include "cli/bench/clock_warmer.hpp"
#include "cli/bench/report.hpp"
#include "cli/bench/stopwatch.hpp"
#include "cli/calls.hpp"

namespace upsweep::cli {

/// The benchmark harness: times one workload after another on a device, once for each --tune.
class Harness {
 public:
  Harness(Backend backend, const DeviceArguments& where);

  const Device& device() const { return devices_.front(); }
  bool on_real_gpu() const { return on_gpu() && !api::is_software(device()); }
  /// At least one; "" is the defaults.
  const std::vector<std::string>& tunings() const { return tunings_; }

  /// Bytes read and written per second by a plain copy.
  double copy_rate();

  /// Puts a workload's inputs on the device, in place of the last one's.
  void load(const Arrays& inputs);

  /// Times the loaded workload into `row`. With `keep`, returns its outputs, to be checked.
  Arrays measure(std::size_t tuning, bool keep, Row& row);

 private:
  bool on_gpu() const { return !api::uses_host_memory(device()); }
  const Device& tuned(std::size_t tuning);
  double median_seconds(const std::function<double(int)>& batch);

  std::vector<std::string> tunings_;
  /// A GPU is retuned, so that its inputs stay in place. The host has a device for each tuning.
  std::vector<Device> devices_;
  Stopwatch stopwatch_;
  std::optional<ClockWarmer> warmer_;
  Arrays inputs_;
  std::vector<std::optional<Tensor>> uploads_;
};

}  // namespace upsweep::cli
