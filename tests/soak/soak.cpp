// Long seeded runs: random calls against the reference, and repeats of each float variant.

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <future>
#include <map>
#include <mutex>

#include "api/backends.hpp"
#include "api/inspect.hpp"
#include "backend/webgpu/plan/planner.hpp"
#include "core/fail.hpp"
#include "support/random_calls.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;
using Clock = std::chrono::steady_clock;

constexpr const char* usage = R"(Usage: soak cpu|webgpu|cuda [KEY=NUMBER...]
  calls=10000       random calls, each run twice and held against the reference
  shapes=25         calls that share one operator, type and setting, and so their pipelines
  elements=1000000  the size of the largest input
  repeats=0         runs of each WebGPU variant in each float type, which must give equal bits
  jobs=1            threads, each with a device of its own, or on CUDA a share of the one
  seed=0
  seconds=86400     start no more work after this; the run then fails
)";

using Numbers = std::map<std::string, std::int64_t>;

Numbers parse(std::span<char*> arguments) {
  Numbers numbers{{"calls", 10'000}, {"shapes", 25}, {"elements", 1'000'000}, {"repeats", 0},
                  {"jobs", 1},       {"seed", 0},    {"seconds", 86'400}};
  for (const std::string argument : arguments) {
    const std::size_t equals = argument.find('=');
    const auto found = numbers.find(argument.substr(0, equals));
    if (found == numbers.end() || equals == std::string::npos) fail_argument("{}", usage);
    found->second = std::stoll(argument.substr(equals + 1));
    const bool may_be_zero =
        found->first == "calls" || found->first == "repeats" || found->first == "seed";
    if (found->second < (may_be_zero ? 0 : 1)) fail_argument("{} is too small", argument);
  }
  return numbers;
}

class Soak {
 public:
  Soak(Backend backend, Numbers numbers) : backend_(backend), numbers_(std::move(numbers)) {
    if (numbers_.at("repeats") > 0) {
      if (backend != Backend::webgpu) fail_argument("repeats are for webgpu");
      add_repeats(ops::ScanProblem{}, {Id::cumsum, Id::cumprod, Id::scan, Id::linear_scan});
      add_repeats(ops::ReduceProblem{}, {Id::reduce_sum, Id::reduce_prod, Id::reduce_log_sum_exp});
      add_repeats(ops::ScatterProblem{}, {Id::scatter_elements, Id::scatter_nd});
    }
    for (std::int64_t left = numbers_.at("calls"); left > 0; left -= numbers_.at("shapes")) {
      tasks_.emplace_back([this, left](const Device& device, Random& random) {
        call(device, random, std::min(left, numbers_.at("shapes")));
      });
    }
  }

  bool run() {
    std::vector<std::future<void>> jobs(numbers_.at("jobs"));
    for (auto& job : jobs) job = std::async(std::launch::async, [this] { work(); });
    for (auto& job : jobs) job.get();
    for (const auto& [what, count] : counts_) fmt::print("{:>8} {}\n", count, what);
    if (late_) fmt::print("ran out of time\n");
    fmt::print("{} failed, in {:.0f} s\n", failures_, seconds());
    return failures_ == 0 && !late_;
  }

 private:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  bool has_time() {
    if (seconds() > static_cast<double>(numbers_.at("seconds"))) late_ = true;
    return !late_;
  }

  void count(const std::string& what, std::int64_t times = 1) {
    const std::scoped_lock lock(mutex_);
    counts_[what] += times;
  }

  void report(std::string_view failure) {
    const std::scoped_lock lock(mutex_);
    ++failures_;
    fmt::print("FAILED: {}\n", failure);
    std::fflush(stdout);
  }

  /// A task's calls depend on its number and the seed, whichever job takes it.
  void work() {
    const Device device = api::backends()[static_cast<std::size_t>(backend_)].open();
    count("jobs on " + device.name());
    for (std::size_t task = next_++; task < tasks_.size() && has_time(); task = next_++) {
      if (backend_ == Backend::webgpu) api::tune(device, "reset", "");
      api::guard_buffers(device);
      std::seed_seq seeds{numbers_.at("seed"), static_cast<std::int64_t>(task)};
      Random random(seeds);
      tasks_[task](device, random);
    }
  }

  void call(const Device& device, Random& random, std::int64_t calls) {
    const CallKind kind = random_kind(random, backend_);
    for (; calls > 0 && has_time(); --calls) {
      // Two draws favour the sizes at which the parallel order is not simply serial.
      const auto scale = std::max(between(random, 0, 1000), between(random, 0, 1000));
      const auto elements = std::llround(std::pow(numbers_.at("elements"), double(scale) / 1000));
      const Values values = pick(random, {Values::plain, Values::full_range, Values::special});
      const Trial trial = random_call(random, kind, elements, values);
      try {
        const auto held = holds(device, trial);
        if (!held) report(held.message());
      } catch (const Error& error) {
        report(fmt::format("{}: {}", trial.describe(), error.what()));
      }
      constexpr const char* names[] = {"plain", "wide-ranging", "special"};
      count("calls");
      count(fmt::format("calls of {}", trial.op->name));
      count(fmt::format("calls with {} values", names[static_cast<int>(values)]));
    }
  }

  void add_repeats(const ops::Problem& family, const std::vector<Id>& ids) {
    for (const std::string_view variant : plan::variant_names(family)) {
      for (const DType type : {DType::float32, DType::float16, DType::bfloat16}) {
        if (variant == "odd_columns" && type == DType::float32)
          continue;  // It is for small elements.
        tasks_.emplace_back([=, this](const Device& device, Random& random) {
          repeat(device, random, ids, type, variant);
        });
      }
    }
  }

  void repeat(const Device& device, Random& random, const std::vector<Id>& ids, DType type,
              std::string_view variant) {
    api::tune(device, "variant", variant);
    // Tiles that wait for one another are the likeliest to race.
    api::tune(device, "two_pass_bytes", "0");
    const std::string name =
        fmt::format("{} {} for {}", ops::get_operator(ids[0]).name, variant, name_of(type));
    for (int attempt = 0; attempt < 1000; ++attempt) {
      const Trial trial = random_call(
          random, {pick(random, ids), type, {.reduction = Reduction::add}},
          between(random, numbers_.at("elements") / 2 + 1, numbers_.at("elements")), Values::plain);
      try {
        std::string ran;
        const auto first = outputs_of(device, trial, &ran);
        if (ran != variant) continue;
        if (const auto held = holds(device, trial); !held) return report(held.message());
        for (std::int64_t run = 0; run < numbers_.at("repeats"); ++run) {
          if (outputs_of(device, trial) != first)
            return report(fmt::format("{}: {} gave other bits", name, trial.describe()));
        }
        count("pairs of a variant and a float type repeated");
        return count("repeats with equal bits", numbers_.at("repeats"));
      } catch (const Error& error) {
        if (std::string_view(error.what()).find("cannot solve") == std::string_view::npos)
          return report(fmt::format("{}: {}", trial.describe(), error.what()));
      }
    }
    report(name + " never ran");
  }

  Backend backend_;
  Numbers numbers_;
  Clock::time_point start_ = Clock::now();
  std::vector<std::function<void(const Device&, Random&)>> tasks_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<bool> late_ = false;
  std::mutex mutex_;
  Numbers counts_;
  std::int64_t failures_ = 0;
};

}  // namespace
}  // namespace upsweep::testing

int main(int argc, char** argv) {
  using namespace upsweep;
  try {
    const std::string_view name = argc > 1 ? argv[1] : "";
    const auto backend = std::ranges::find(api::backends(), name, &api::BackendEntry::name);
    if (backend == api::backends().end()) fail_argument("{}", upsweep::testing::usage);
    upsweep::testing::Soak soak(backend->kind,
                                upsweep::testing::parse(std::span(argv, argc).subspan(2)));
    return soak.run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
