#pragma once

// What `bench` prints and saves.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/cases.hpp"
#include "upsweep/device.hpp"

namespace upsweep::cli {

/// One workload under one tuning.
struct Row {
  const formats::Case* workload;
  std::string tuning{};
  std::string variant{};
  std::int64_t bytes = 0;  ///< The least that the workload must read and write.
  double seconds = 0;
  bool checked = false;
  /// If set, there is no time worth reporting.
  std::string fault{};
  /// A forced tuning cannot solve this workload. `fault` says so, but it is not a failure.
  bool declined = false;
};

class Report {
 public:
  /// Prints the heading. `copy_rate` is in bytes read and written per second.
  Report(const Device& device, double copy_rate, std::span<const formats::Case> workloads);

  /// Prints the row.
  void add(Row row);
  void print_summary() const;
  std::string json() const;
  bool any_failed() const;

 private:
  double floor_seconds(const Row& row) const;
  double ratio_to_floor(const Row& row) const;
  std::optional<double> ratio_to_baseline(const Row& row) const;

  Device device_;
  double copy_rate_;
  std::size_t name_width_ = 8;
  std::vector<Row> rows_;
};

}  // namespace upsweep::cli
