#include <cmath>
#include <cstring>

#include "cli/calls.hpp"
#include "cli/case_set.hpp"
#include "cli/console.hpp"
#include "cli/devices.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "formats/machine.hpp"
#include "formats/text.hpp"

namespace upsweep::cli {
namespace {

using formats::Array;
using formats::Tolerance;

bool close_enough(double got, double expected, const Tolerance& tolerance) {
  if (got == expected || (std::isnan(got) && std::isnan(expected))) return true;
  return std::isfinite(expected) &&
         std::abs(got - expected) <= tolerance.absolute + tolerance.relative * std::abs(expected);
}

std::optional<std::int64_t> first_difference(const Array& got, const Array& expected,
                                             const Tolerance& tolerance) {
  if (std::memcmp(got.bytes(), expected.bytes(), got.view().byte_size()) == 0) return std::nullopt;
  const DType type = got.dtype();
  const std::int64_t width = bytes_of(type);
  for (std::int64_t i = 0; i < got.size(); ++i) {
    const bool same =
        is_float(type)
            ? close_enough(element_as_double(type, got.bytes(), i),
                           element_as_double(type, expected.bytes(), i), tolerance)
            : std::memcmp(got.bytes() + i * width, expected.bytes() + i * width, width) == 0;
    if (!same) return i;
  }
  return std::nullopt;
}

/// A case with its tensors made, to be run on each device.
class Trial {
 public:
  /// Throws if the case is broken.
  explicit Trial(const formats::Case& c) : case_(c) {
    if (!c.fault.empty()) fail_argument("{}", c.fault);
    const ops::Lowered lowered = c.lower();
    formats::check_memory(bytes_to_check(lowered.problem), "the case");
    for (std::size_t i = 0; i < c.inputs.size(); ++i) {
      inputs_.push_back(
          formats::within(c.op->inputs[i].name, [&] { return generate(c.inputs[i]); }));
    }
    for (std::size_t i = 0; i < c.outputs.size(); ++i) {
      const ops::Port& port = c.op->outputs[i];
      stated_.push_back(formats::within(port.name, [&] {
        return stated_values(c.outputs[i], lowered.output_type, lowered.shape_of(port));
      }));
    }
  }

  /// What is wrong with `device`'s answer, or "".
  std::string fault_on(const Device& device, std::string& variant) {
    const Arrays outputs = empty_outputs(case_);
    poison(outputs);
    run_into(device, case_, inputs_, outputs, &variant);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      std::string fault = fault_in(i, outputs[i]);
      if (!fault.empty()) return fault;
    }
    return "";
  }

 private:
  static std::optional<Array> stated_values(const std::optional<formats::Expectation>& expected,
                                            DType type, const Shape& shape) {
    if (!expected) return std::nullopt;
    const formats::TensorSpec& spec = expected->tensor;
    if (spec.dtype != type || spec.shape != shape) {
      fail_argument("the case expects {} {}, but the result is {} {}", name_of(spec.dtype),
                    to_string(spec.shape), name_of(type), to_string(shape));
    }
    return expected->has_data ? std::optional(generate(spec)) : std::nullopt;
  }

  const Array& reference(std::size_t output) {
    if (reference_.empty()) {
      Arrays outputs = empty_outputs(case_);
      run_into(Device::reference(), case_, inputs_, outputs);
      reference_ = std::move(outputs);
    }
    return reference_[output];
  }

  std::string fault_in(std::size_t output, const Array& got) {
    const double usual = is_half(got.dtype()) ? 1e-3 : 1e-6;
    const auto& expectation = case_.outputs[output];
    const Tolerance tolerance =
        (expectation ? expectation->tolerance : std::nullopt).value_or(Tolerance{usual, usual});
    const std::optional<Array>& stated = stated_[output];
    const Array& expected = stated ? *stated : reference(output);
    const std::optional<std::int64_t> at = first_difference(got, expected, tolerance);
    if (!at) return "";

    const auto element = [&](std::int64_t position) {
      return fmt::format("{}{}", case_.op->outputs[output].name,
                         position_text(got.shape(), position));
    };
    std::string fault =
        fmt::format("{} is {}, but {} {}", element(*at), formats::element_text(got.view(), *at),
                    stated ? "the case states" : "the reference gives",
                    formats::element_text(expected.view(), *at));
    if (is_float(got.dtype())) {
      fault += fmt::format(" (tolerance {}, relative {})", tolerance.absolute, tolerance.relative);
    }
    if (const auto other =
            stated ? first_difference(reference(output), *stated, tolerance) : std::nullopt) {
      fault +=
          fmt::format("; the reference disagrees with the stated values too: its {} is {}",
                      element(*other), formats::element_text(reference(output).view(), *other));
    }
    return fault;
  }

  const formats::Case& case_;
  Arrays inputs_;
  std::vector<std::optional<Array>> stated_;
  Arrays reference_;
};

struct Tally {
  std::size_t passed = 0;
  std::size_t failed = 0;
};

/// A case counts once for each device.
void run_case(const formats::Case& c, const std::vector<Device>& devices, Tally& tally) {
  const auto report = [&](std::string_view where, std::string_view fault, std::size_t count) {
    say(fmt::format("FAIL {} ({}; {})", c.name, where, c.file));
    say(fmt::format("     {}", fault));
    tally.failed += count;
  };
  std::optional<Trial> trial;
  try {
    trial.emplace(c);
  } catch (const Error& error) {
    return report("cannot be run", error.what(), devices.size());
  }
  for (const Device& device : devices) {
    std::string variant;
    std::string fault;
    try {
      fault = trial->fault_on(device, variant);
    } catch (const Error& error) {
      fault = error.what();
    }
    if (fault.empty()) {
      ++tally.passed;
    } else {
      report(fmt::format("{}{}{}", backend_name(device.backend()),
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
    say(fmt::format("{}: {} case(s) on {}", backend_name(device.backend()), set.cases.size(),
                    device.name()));
  }

  Tally tally;
  for (std::size_t i = 0; i < set.cases.size(); ++i) {
    progress(fmt::format("[{}/{}] {}", i + 1, set.cases.size(), set.cases[i].name));
    run_case(set.cases[i], devices, tally);
  }
  say(fmt::format("{} passed, {} failed", tally.passed, tally.failed));
  if (set.incomplete || set.cases.empty()) return Status::bad_input;
  return tally.failed == 0 ? Status::success : Status::failure;
}

}  // namespace upsweep::cli
