#include "backend/cpu/engine.hpp"

#include <fmt/ranges.h>

#include <charconv>

#include "backend/cpu/families.hpp"
#include "backend/cpu/float_mode.hpp"
#include "backend/cpu/staging.hpp"

namespace upsweep::cpu {
namespace {

struct Knob {
  std::string_view name;
  std::int64_t Tuning::* field;
  std::int64_t most;  ///< What the workspace has room for.
};

constexpr std::int64_t unlimited = 1024 * GiB;
constexpr Knob knobs[] = {
    {"task_bytes", &Tuning::task_bytes, GiB},
    {"wake_bytes", &Tuning::wake_bytes, unlimited},
    {"stream_bytes", &Tuning::stream_bytes, unlimited},
    {"tile", &Tuning::tile, Workspace::buffer_elements / 4},
    {"strip", &Tuning::strip, Workspace::buffer_elements / 4},
    {"table_bytes", &Tuning::table_bytes, Workspace::table_bytes},
};

std::int64_t parse(const Knob& knob, std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < 1 || value > knob.most) {
    fail_argument("{} is '{}', but must be from 1 to {}", knob.name, text, knob.most);
  }
  return value;
}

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

}  // namespace

struct Engine::State : Context {};

Engine::Engine(int threads) : state_(new State{{parse_isa(""), {}, Pool(threads)}}) {}

Engine::~Engine() = default;

std::string Engine::name() const {
  const int threads = state_->pool.threads();
  return fmt::format("CPU ({}, {} thread{})", name_of(state_->isa), threads,
                     threads == 1 ? "" : "s");
}

std::string_view Engine::run(const ops::Problem& problem, const ops::HostOperands& operands) {
  const StandardFloatMode mode;
  return std::visit([&](const auto& p) { return cpu::run(*state_, p, operands); }, problem);
}

void Engine::copy(void* to, const void* from, std::int64_t bytes) {
  copy_on_threads(*state_, to, from, bytes);
}

std::string Engine::explain(const ops::Problem& problem) const {
  const Summary summary = std::visit([&](const auto& p) { return summarize(*state_, p); }, problem);
  const std::string proviso =
      summary.proviso.empty() ? "" : fmt::format("or: {}\n", summary.proviso);
  return fmt::format(
      "variant: {}\nwhy: {}\n{}tasks: {}\nscratch: {} bytes, and up to {} a thread\n",
      summary.variant, summary.why, proviso, summary.tasks, summary.scratch_bytes,
      Workspace::bytes);
}

std::int64_t Engine::scratch_bytes(const ops::Problem& problem) const {
  const Summary summary = std::visit([&](const auto& p) { return summarize(*state_, p); }, problem);
  return summary.scratch_bytes + state_->pool.threads() * Workspace::bytes;
}

void Engine::tune(std::string_view key, std::string_view value) {
  if (key == "variant") {
    state_->tuning.variant = parse_variant(value);
  } else if (key == "isa") {
    state_->isa = parse_isa(value);
  } else if (const Knob* knob = std::ranges::find(knobs, key, &Knob::name);
             knob != std::end(knobs)) {
    state_->tuning.*knob->field = parse(*knob, value);
  } else {
    fail_argument("the CPU has no tuning key '{}'; it has variant, isa, {}", key,
                  fmt::join(names_in(knobs), ", "));
  }
}

}  // namespace upsweep::cpu
