#include <algorithm>
#include <deque>
#include <future>

#include "cli/bench/harness.hpp"
#include "cli/bench/input_pool.hpp"
#include "cli/bench/sweep.hpp"
#include "cli/case_set.hpp"
#include "cli/console.hpp"
#include "cli/devices.hpp"
#include "core/fail.hpp"
#include "core/platform/platform.hpp"
#include "formats/output_file.hpp"

namespace upsweep::cli {
namespace {

/// Checks results, and reports their rows in order. With `overlap`, the checks run on spare cores
/// while the next workloads are timed. That suits only a GPU, whose times they cannot disturb.
class Checker {
 public:
  Checker(Report& report, bool overlap)
      : report_(report), most_pending_(overlap ? std::max(platform::usable_cores() - 2, 1) : 0) {}

  /// With no `outputs`, there is nothing to check.
  void add(Row row, const Arrays& inputs, Arrays outputs) {
    Pending& added = pending_.emplace_back(Pending{std::move(row)});
    if (!outputs.empty()) {
      const formats::Case& c = *added.row.workload;
      bytes_ += added.bytes = bytes_to_check(c.lower());
      added.fault = std::async(std::launch::async, [&c, inputs, kept = std::move(outputs)] {
        return workload_fault(c, inputs, kept);
      });
    }
    while (!pending_.empty() &&
           (pending_.size() > most_pending_ || bytes_ > platform::memory_limit() / 3 || ready())) {
      report_first();
    }
  }

  void finish() {
    while (!pending_.empty()) report_first();
  }

 private:
  struct Pending {
    Row row;
    std::future<std::string> fault{};
    double bytes = 0;
  };

  bool ready() const {
    const auto& fault = pending_.front().fault;
    return !fault.valid() || fault.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  void report_first() {
    Pending first = std::move(pending_.front());
    pending_.pop_front();
    bytes_ -= first.bytes;
    try {
      first.row.checked = first.fault.valid();
      if (first.row.checked) first.row.fault = first.fault.get();
    } catch (const std::exception& error) {
      first.row.fault = fmt::format("the check could not run: {}", error.what());
    }
    report_.add(std::move(first.row));
  }

  Report& report_;
  std::size_t most_pending_;
  std::deque<Pending> pending_;
  double bytes_ = 0;
};

void measure(const formats::Case& c, std::future<Arrays> generated, bool check, Harness& harness,
             Checker& checker) {
  Arrays inputs;
  try {
    inputs = generated.get();
    harness.load(inputs);
  } catch (const Error& error) {
    return checker.add({.workload = &c, .fault = error.what()}, {}, {});
  }
  for (std::size_t tuning = 0; tuning < harness.tunings().size(); ++tuning) {
    Row row{.workload = &c, .tuning = harness.tunings()[tuning]};
    Arrays outputs;
    try {
      outputs = harness.measure(tuning, check, row);
    } catch (const Error& error) {
      row.fault = error.what();
      row.declined = error.code() == ErrorCode::unsupported && !row.tuning.empty();
    }
    checker.add(std::move(row), inputs, std::move(outputs));
  }
}

void measure_all(std::span<const formats::Case> workloads, bool check, Harness& harness,
                 Report& report) {
  const bool overlap = harness.on_real_gpu();
  InputPool pool(workloads);
  Checker checker(report, overlap);
  const auto prepare = [&](std::size_t i) {
    return std::async(overlap ? std::launch::async : std::launch::deferred,
                      [&, i] { return pool.take(workloads[i]); });
  };
  std::future<Arrays> next = prepare(0);
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    progress(fmt::format("[{}/{}] {}", i + 1, workloads.size(), workloads[i].name));
    next.wait();  // The pool serves one thread at a time.
    auto current =
        std::exchange(next, i + 1 < workloads.size() ? prepare(i + 1) : std::future<Arrays>());
    measure(workloads[i], std::move(current), check, harness, checker);
  }
  checker.finish();
}

CaseSet load_workloads(const BenchArguments& arguments) {
  if (arguments.sweep.empty() == arguments.cases.paths.empty()) {
    fail_argument("bench takes either workload files or --sweep");
  }
  if (arguments.sweep.empty()) return load_cases(arguments.cases, formats::Purpose::bench);
  CaseSet set{sweep(arguments.sweep, arguments.count, arguments.seed)};
  select_cases(arguments.cases, set.cases);
  return set;
}

}  // namespace

Status bench(const BenchArguments& arguments, const DeviceArguments& where) {
  const std::optional<Backend> chosen = chosen_backend(where);
  if (!arguments.json.empty()) {
    formats::check_writable(arguments.json);
    if (formats::is_standard_output(arguments.json)) reserve_standard_output();
  }
  CaseSet set = load_workloads(arguments);
  for (formats::Case& c : set.cases) c.keeps_layout = true;
  if (set.cases.empty()) {
    if (!set.incomplete) note_no_cases(arguments.cases);
    return Status::bad_input;
  }

  Harness harness(chosen ? *chosen : fastest_backend(), where);
  Report report(harness.device(), harness.copy_rate(), set.cases);
  measure_all(set.cases, !arguments.no_check, harness, report);
  report.print_summary();
  if (!arguments.json.empty()) {
    const std::string json = report.json();
    formats::write_whole(std::array{formats::OutputFile{arguments.json, {json}}});
  }
  if (set.incomplete) return Status::bad_input;
  return report.any_failed() ? Status::failure : Status::success;
}

}  // namespace upsweep::cli
