#pragma once

#include "api/inspect.hpp"
#include "backend/cpu/isa.hpp"
#include "support/trial.hpp"

namespace upsweep::testing {

/// Brings every threshold down to sizes that the reference checks quickly.
inline void shrink(const Device& device) {
  api::tune(device, "task_bytes", "2048");
  api::tune(device, "stream_bytes", "4096");
  api::tune(device, "tile", "96");
  api::tune(device, "strip", "64");
  api::tune(device, "table_bytes", "8192");
}

/// Nothing, if the forced variant cannot solve the trial.
template <class Run>
auto if_supported(Run run) -> std::optional<decltype(run())> {
  try {
    return run();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return std::nullopt;
  }
}

/// Runs once for each instruction set of this machine.
class OnEachIsa : public ::testing::TestWithParam<cpu::Isa> {
 protected:
  Device device(int threads = 1) const {
    Device made = Device::cpu({.threads = threads});
    api::tune(made, "isa", cpu::name_of(GetParam()));
    return made;
  }
};

inline std::string isa_label(const ::testing::TestParamInfo<cpu::Isa>& info) {
  std::string label(cpu::name_of(info.param));
  std::erase(label, '-');
  return label;
}

}  // namespace upsweep::testing
