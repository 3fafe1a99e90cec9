#include "backend/cpu/backend.hpp"

#include <fmt/ranges.h>

#include "backend/common/host_backend.hpp"
#include "backend/common/tuning.hpp"
#include "backend/cpu/families.hpp"
#include "backend/cpu/float_mode.hpp"
#include "backend/cpu/scan/flip.hpp"
#include "backend/cpu/segment/tile.hpp"
#include "backend/cpu/staging.hpp"

namespace upsweep::cpu {
namespace {

using backend::CallContext;

/// The upper limits are what a workspace has room for.
constexpr backend::TuningKey<Tuning> tuning_keys[] = {
    {"task_bytes", &Tuning::task_bytes, 1, GiB},
    {"wake_bytes", &Tuning::wake_bytes, 1, 1024 * GiB},
    {"stream_bytes", &Tuning::stream_bytes, 1, 1024 * GiB},
    {"tile", &Tuning::tile, 1, Workspace::buffer_elements / 4},
    {"strip", &Tuning::strip, 1, Workspace::buffer_elements / 4},
    {"table_bytes", &Tuning::table_bytes, 1, Workspace::table_bytes},
};

Isa parse_isa(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Isa isa : available_isas()) {
    if (name.empty() || name == name_of(isa)) return isa;
    names.push_back(name_of(isa));
  }
  fail_argument("isa is '{}', but this machine has {}", name, fmt::join(names, ", "));
}

std::string parse_variant(std::string_view name) {
  const std::array families = {scan_variants(), reduce_variants(), scatter_variants()};
  const auto has = [&](const auto& names) { return std::ranges::count(names, name) > 0; };
  if (!name.empty() && std::ranges::none_of(families, has)) {
    fail_argument("the CPU has no variant '{}'; scans have {}; reductions {}; scatters {}", name,
                  fmt::join(families[0], ", "), fmt::join(families[1], ", "),
                  fmt::join(families[2], ", "));
  }
  return std::string(name);
}

/// Positions, scans and batches of segments read their input without a `Source` that knows of gaps.
bool reads_strided(const ops::Problem& problem, const ops::StridedLayout& layout) {
  if (!StridedView::suits(layout)) return false;
  if (const auto* ragged = std::get_if<ops::SegmentProblem>(&problem))
    return ragged->reduces && suits_tiles(*ragged);
  const auto* reduction = std::get_if<ops::ReduceProblem>(&problem);
  return reduction != nullptr && !ops::traits_of(reduction->rule).gives_positions();
}

class CpuBackend final : public backend::HostBackend {
 public:
  explicit CpuBackend(int threads) : pool_(threads) {}

  std::string name() const override {
    const int threads = pool_.threads();
    return fmt::format("CPU ({}, {} thread{})", name_of(isa_), threads, threads == 1 ? "" : "s");
  }

  /// On the threads that kernels use, since this is the floor that benchmarks compare them with.
  void copy(backend::Buffer& to, const backend::Operand& from, const CallContext& call) override {
    copy_on_threads(context(call), to.address(), from.address, to.bytes());
  }

  std::string run(const ops::Problem& problem, const backend::Operands& operands,
                  const CallContext& call) override {
    const StandardFloatMode mode;
    return std::string(std::visit(
        [&](const auto& p) { return cpu::run(context(call), p, addresses_of(operands)); },
        problem));
  }

  std::int64_t scratch_bytes(const ops::Problem& problem) override {
    const Summary summary = summary_of(problem);
    return summary.scratch_bytes + pool_.threads() * summary.workspaces * Workspace::bytes;
  }

  ops::Abilities abilities() const override {
    return {.flips_in_place = true, .most_channels = INT64_MAX, .reads_strided = reads_strided};
  }

  void flip_rows(const ops::ScanProblem& problem, const backend::Operand& output,
                 const CallContext& call) override {
    cpu::flip_rows(context(call), problem, output.address);
  }

  std::string explain(const ops::Problem& problem, bool /*with_source*/) override {
    const Summary summary = summary_of(problem);
    const std::string fallback =
        summary.fallback.empty() ? "" : fmt::format("or: {}\n", summary.fallback);
    return fmt::format(
        "variant: {}\nwhy: {}\n{}tasks: {}\nscratch: {} bytes, and up to {} a thread\n",
        summary.variant, summary.why, fallback, summary.tasks, summary.scratch_bytes,
        summary.workspaces * Workspace::bytes);
  }

  void tune(std::string_view key, std::string_view value) override {
    if (key == "variant") {
      tuning_.variant = parse_variant(value);
    } else if (key == "isa") {
      isa_ = parse_isa(value);
    } else if (!backend::set_tuning(tuning_, tuning_keys, key, value)) {
      fail_argument("the CPU has no tuning key '{}'; it has variant, isa, {}", key,
                    fmt::join(names_in(tuning_keys), ", "));
    }
  }

 private:
  Context context(const CallContext& call) { return {isa_, tuning_, pool_, call}; }

  Summary summary_of(const ops::Problem& problem) {
    return std::visit([&](const auto& p) { return summarize(context({}), p); }, problem);
  }

  Isa isa_ = parse_isa("");
  Tuning tuning_;
  Pool pool_;
};

}  // namespace

std::unique_ptr<backend::Backend> open(const CpuOptions& options) {
  constexpr int most_threads = 1024;
  if (options.threads < 0 || options.threads > most_threads) {
    fail_argument("threads is {}, but must be from 1 to {}, or 0 for one a core", options.threads,
                  most_threads);
  }
  return std::make_unique<CpuBackend>(options.threads);
}

}  // namespace upsweep::cpu
