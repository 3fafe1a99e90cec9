#include "cli/calls.hpp"
#include "cli/case_set.hpp"
#include "cli/console.hpp"
#include "cli/devices.hpp"
#include "core/fail.hpp"

namespace upsweep::cli {
namespace {

/// What is wrong with `device`'s answer, or "".
std::string fault_on(const Device& device, const formats::Case& c, formats::Trial& trial,
                     std::string& variant) {
  const Arrays outputs = empty_outputs(c);
  poison(outputs);
  run_into(device, c, trial.inputs(), outputs, &variant);
  return trial.fault_in(outputs);
}

struct Counts {
  std::size_t passed = 0;
  std::size_t failed = 0;
};

/// A case counts once for each device.
void run_case(const formats::Case& c, const std::vector<Device>& devices, Counts& counts) {
  const auto report = [&](std::string_view where, std::string_view fault, std::size_t count) {
    say(fmt::format("FAIL {} ({}; {})", c.name, where, c.file));
    say(fmt::format("     {}", fault));
    counts.failed += count;
  };
  std::optional<formats::Trial> trial;
  try {
    trial.emplace(c);
  } catch (const Error& error) {
    return report("cannot be run", error.what(), devices.size());
  }
  for (const Device& device : devices) {
    std::string variant;
    std::string fault;
    try {
      fault = fault_on(device, c, *trial, variant);
    } catch (const Error& error) {
      fault = error.what();
    }
    if (fault.empty()) {
      ++counts.passed;
    } else {
      report(fmt::format("{}{}{}", api::name_of(device.backend()),
                         variant.empty() ? "" : ", variant ", variant),
             fault, 1);
    }
  }
}

std::vector<Backend> backends_to_test(const DeviceArguments& where) {
  if (const std::optional<Backend> chosen = chosen_backend(where)) return {*chosen};
  return UPSWEEP_WEBGPU ? std::vector{Backend::cpu, Backend::webgpu} : std::vector{Backend::cpu};
}

}  // namespace

Status test(const CaseArguments& arguments, const DeviceArguments& where) {
  const std::vector<Backend> backends = backends_to_test(where);
  const CaseSet set = load_cases(arguments, formats::Purpose::test);
  std::vector<Device> devices;
  if (!set.cases.empty()) {
    for (const Backend backend : backends) devices.push_back(open_device(backend, where));
  } else if (!set.incomplete) {
    note_no_cases(arguments);
  }
  for (const Device& device : devices) {
    say(fmt::format("{}: {} case(s) on {}", api::name_of(device.backend()), set.cases.size(),
                    device.name()));
  }

  Counts counts;
  for (std::size_t i = 0; i < set.cases.size(); ++i) {
    progress(fmt::format("[{}/{}] {}", i + 1, set.cases.size(), set.cases[i].name));
    run_case(set.cases[i], devices, counts);
  }
  say(fmt::format("{} passed, {} failed", counts.passed, counts.failed));
  if (set.incomplete || set.cases.empty()) return Status::bad_input;
  return counts.failed == 0 ? Status::success : Status::failure;
}

}  // namespace upsweep::cli
