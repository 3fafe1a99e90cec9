#pragma once

// A scatter that meets a bad index writes a report to host memory. Every later call looks there, at
// no cost to the device, so the error is noticed however the scatter's result is read.

#include <atomic>
#include <mutex>
#include <optional>

#include "backend/cuda/common/params.hpp"
#include "backend/cuda/runtime/gpu.hpp"

namespace upsweep::cuda {

class IndexReports {
 public:
  explicit IndexReports(const Gpu& gpu);

  /// What a scatter's kernels are given.
  IndexReport* address() const { return reports_; }
  std::uint64_t next_call() { return ++calls_; }

  /// Throws the earliest report, if one has arrived. It first waits for the device, and forgets the
  /// others, so that the next call works.
  void raise();

  /// For the end of the process: waits for any scatter, and returns the message of a report.
  std::optional<std::string> unreported();

 private:
  bool any() const;
  std::optional<Error> take();

  const Gpu& gpu_;
  IndexReport* reports_ = nullptr;
  std::atomic<std::uint64_t> calls_ = 0;
  std::mutex mutex_;
};

}  // namespace upsweep::cuda
