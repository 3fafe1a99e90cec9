#include "cli/bench/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "api/backends.hpp"
#include "api/inspect.hpp"
#include "cli/console.hpp"

namespace upsweep::cli {
namespace {

std::string tuning_label(const std::string& tuning) {
  return tuning.empty() ? "" : " [" + tuning + "]";
}

/// Each is a ratio and its workload's name.
using Ratios = std::vector<std::pair<double, std::string_view>>;

void summarise(std::string_view label, Ratios ratios) {
  std::erase_if(ratios, [](const auto& ratio) { return !std::isnormal(ratio.first); });
  if (ratios.empty()) return;
  std::ranges::sort(ratios);
  const std::size_t count = ratios.size();
  double logs = 0;
  for (const auto& [ratio, name] : ratios) logs += std::log(ratio);
  say(fmt::format("{}, {} workload(s): geometric mean {:.2f}, median {:.2f}, worst {:.2f} ({})",
                  label, count, std::exp(logs / static_cast<double>(count)),
                  (ratios[(count - 1) / 2].first + ratios[count / 2].first) / 2,
                  ratios.back().first, ratios.back().second));
}

}  // namespace

Report::Report(const Device& device, double copy_rate, std::span<const formats::Case> workloads)
    : device_(device), copy_rate_(copy_rate) {
  constexpr std::size_t widest = 52;
  for (const formats::Case& c : workloads)
    name_width_ = std::clamp(c.name.size(), name_width_, widest);
  say(fmt::format("{}: {}; a copy moves {:.1f} GB/s", api::name_of(device.backend()), device.name(),
                  copy_rate / 1e9));
  if (api::is_software(device))
    say("These are a software adapter's times: they say nothing of a GPU.");
  say(fmt::format("{:<{}} {:>10} {:>7} {:>7}  variant", "workload", name_width_, "us", "GB/s",
                  "x floor"));
}

double Report::floor_seconds(const Row& row) const {
  return static_cast<double>(row.bytes) / copy_rate_;
}

double Report::ratio_to_floor(const Row& row) const { return row.seconds / floor_seconds(row); }

std::optional<double> Report::ratio_to_baseline(const Row& row) const {
  if (row.workload->baseline.empty()) return std::nullopt;
  for (const Row& other : rows_) {
    if (other.workload->name == row.workload->baseline && other.tuning == row.tuning &&
        other.fault.empty()) {
      return row.seconds / other.seconds;
    }
  }
  return std::nullopt;
}

void Report::add(Row row) {
  const Row& added = rows_.emplace_back(std::move(row));
  std::string line = fmt::format("{:<{}} ", added.workload->name, name_width_);
  if (added.fault.empty()) {
    line +=
        fmt::format("{:>10.1f} {:>7.1f} {:>7.2f}  {}{}", added.seconds * 1e6,
                    static_cast<double>(added.bytes) / added.seconds / 1e9, ratio_to_floor(added),
                    added.variant, api::is_software(device_) ? " (software)" : "");
    if (const auto ratio = ratio_to_baseline(added))
      line += fmt::format(", {:.2f} x uniform", *ratio);
  } else {
    line += fmt::format("{}{}{}: {}", added.declined ? "unsupported" : "FAIL",
                        added.variant.empty() ? "" : " ", added.variant, added.fault);
  }
  say(line + tuning_label(added.tuning));
}

void Report::print_summary() const {
  std::vector<std::string> tunings;
  for (const Row& row : rows_) {
    if (std::ranges::find(tunings, row.tuning) == tunings.end()) tunings.push_back(row.tuning);
  }
  for (const std::string& tuning : tunings) {
    Ratios to_floor;
    Ratios to_uniform;
    for (const Row& row : rows_) {
      if (row.tuning != tuning || !row.fault.empty()) continue;
      to_floor.emplace_back(ratio_to_floor(row), row.workload->name);
      to_uniform.emplace_back(ratio_to_baseline(row).value_or(0), row.workload->name);
    }
    summarise("x floor" + tuning_label(tuning), to_floor);
    summarise("x uniform" + tuning_label(tuning), to_uniform);
  }
  if (any_failed()) say("Some workloads FAILED, and are left out of these figures.");
}

std::string Report::json() const {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const Row& row : rows_) {
    const auto microseconds = [&](double seconds) {
      return row.fault.empty() ? Json(seconds * 1e6) : Json();
    };
    Json& object = list.emplace_back(Json{{"name", row.workload->name},
                                          {"microseconds", microseconds(row.seconds)},
                                          {"floor_microseconds", microseconds(floor_seconds(row))},
                                          {"variant", row.variant},
                                          {"bytes", row.bytes},
                                          {"checked", row.checked},
                                          {"backend", api::name_of(device_.backend())},
                                          {"device", device_.name()},
                                          {"software", api::is_software(device_)}});
    if (!row.tuning.empty()) object["tuning"] = row.tuning;
    if (!row.fault.empty()) object["error"] = row.fault;
  }
  return list.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

bool Report::any_failed() const {
  return std::ranges::any_of(rows_,
                             [](const Row& row) { return !row.fault.empty() && !row.declined; });
}

}  // namespace upsweep::cli
