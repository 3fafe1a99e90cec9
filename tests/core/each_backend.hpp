#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "api/backends.hpp"
#include "upsweep/error.hpp"

namespace upsweep::testing {

/// The base of a suite that runs on every back end of the table.
class EachBackend : public ::testing::TestWithParam<Backend> {
 public:
  /// The CPU and the reference are always there, and WebGPU is if it was built. Any other back end
  /// needs hardware, and is tested where it finds some.
  static std::vector<Backend> present() {
    std::vector<Backend> kinds;
    for (const api::BackendEntry& entry : api::backends()) {
      try {
        device_of(entry.kind);
      } catch (const Error& error) {
        const bool required = entry.kind == Backend::webgpu && UPSWEEP_WEBGPU;
        if (error.code() == ErrorCode::unsupported && !required) continue;
      }
      kinds.push_back(entry.kind);
    }
    return kinds;
  }

  static std::string name(const ::testing::TestParamInfo<Backend>& test) {
    return std::string(api::name_of(test.param));
  }

 protected:
  /// lavapipe compiles on a thread of its own, which crashes if the process exits meanwhile.
  void TearDown() override { device().synchronize(); }

  static const Device& device() { return device_of(GetParam()); }

 private:
  /// One for all tests, so that they share its compiled kernels.
  static const Device& device_of(Backend kind) {
    static auto& devices = *new std::map<Backend, Device>;  // Drivers unload before statics.
    if (!devices.contains(kind))
      devices.emplace(kind, api::backends()[static_cast<std::size_t>(kind)].open());
    return devices.at(kind);
  }
};

}  // namespace upsweep::testing
