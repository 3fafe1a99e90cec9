#include "backend/cuda/runtime/launcher.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace upsweep::cuda {
namespace {

using ops::Role;

/// The value of each `Base` in one call.
class Bases {
 public:
  void set(Base base, std::uint64_t value) { values_[static_cast<std::size_t>(base)] = value; }
  void set(Base base, const void* address) { set(base, reinterpret_cast<std::uintptr_t>(address)); }
  std::uint64_t resolve(const Word& word) const {
    return values_[static_cast<std::size_t>(word.base)] + static_cast<std::uint64_t>(word.offset);
  }

 private:
  std::array<std::uint64_t, base_count> values_{};
};

/// Whether its coefficients or updates are broadcast, and so read one element at a time.
bool reads_singly(const ops::Problem& problem) {
  if (const auto* p = std::get_if<ops::ScatterProblem>(&problem))
    return !p->update_broadcast.dense();
  if (const auto* p = std::get_if<ops::SegmentProblem>(&problem))
    return p->whole.constant_coefficient;
  const auto* p = std::get_if<ops::ScanProblem>(&problem);
  return p != nullptr && p->constant_coefficient;
}

Placement placement_of(const ops::Problem& problem, const backend::Operands& operands,
                       const backend::CallContext& call = {}) {
  const auto alignment = [&](std::initializer_list<Role> roles) {
    std::uintptr_t bits = 16;
    for (const Role role : roles) bits |= reinterpret_cast<std::uintptr_t>(operands[role].address);
    return std::int64_t{1} << std::countr_zero(bits);
  };
  return {reads_singly(problem)
              ? alignment({Role::input, Role::output})
              : alignment({Role::input, Role::coefficient, Role::updates, Role::output}),
          alignment({Role::indices}),
          operands.in_place(),
          call.excludes_data,
          call.factor.has_value(),
          call.initial.has_value()};
}

/// A scalar of that `type` as kernels take it: `exact` if there is one, or else that at `address`.
std::uint64_t scalar_bits(DType type, const void* address, std::optional<double> exact) {
  std::uint64_t bits = 0;
  visit_dtype(type, [&]<class T>(T) {
    using Wide = Widened<T>;
    Wide value = address != nullptr ? static_cast<Wide>(*static_cast<const T*>(address)) : Wide{};
    if (Floating<T> && exact) value = static_cast<Wide>(*exact);
    std::memcpy(&bits, &value, sizeof value);
  });
  return bits;
}

void launch_kernel(const Launch& launch, FunctionHandle function, const Bases& bases, Stream stream,
                   bool overlaps) {
  constexpr std::size_t most_words = 512;  // CUDA allows 4 KiB of parameters.
  std::array<std::uint64_t, most_words> words;
  std::ranges::transform(launch.arguments.words, words.begin(),
                         [&](const Word& word) { return bases.resolve(word); });
  const std::size_t size = launch.arguments.words.size() * sizeof(words[0]);
  const LaunchParameters parameters{.bytes = words.data(), .size = &size};
  const LaunchAttribute overlap;
  const LaunchConfig config{{static_cast<unsigned>(launch.blocks), 1, 1},
                            {static_cast<unsigned>(launch.threads), 1, 1},
                            static_cast<unsigned>(launch.kernel.shared_bytes),
                            stream,
                            &overlap,
                            overlaps ? 1U : 0U};
  driver().launch(&config, function, nullptr, &parameters);
}

}  // namespace

Program Launcher::plan(const ops::Problem& problem, const Placement& placement) const {
  return cuda::plan(problem, Builder(tuning_, gpu_.multiprocessors, placement));
}

LoadedProgram Launcher::load(Program program) {
  std::vector<FunctionHandle> functions = kernels_.functions_of(program.launches);
  return {std::move(program), std::move(functions)};
}

std::shared_ptr<const LoadedProgram> Launcher::load(const ops::Problem& problem,
                                                    const backend::Operands& operands,
                                                    const backend::CallContext& call) {
  const Key key{problem, placement_of(problem, operands, call)};
  std::unique_lock lock(mutex_);
  if (const auto* found = programs_.find(key)) return *found;
  lock.unlock();
  auto loaded = std::make_shared<LoadedProgram>(load(plan(problem, key.placement)));
  loaded->type = ops::operand_sizes(problem)[Role::input].type;
  lock.lock();
  return programs_.get(key, [&] { return loaded; });
}

LoadedProgram Launcher::load_flip(const ops::ScanProblem& problem,
                                  const backend::Operands& operands) {
  return load(
      plan_flip(problem, Builder(tuning_, gpu_.multiprocessors, placement_of(problem, operands))));
}

void Launcher::launch(const LoadedProgram& loaded, const backend::Operands& operands,
                      const Queue& queue, const backend::CallContext& call) {
  const Program& program = loaded.program;
  Workspace* workspace =
      program.node_bytes + program.scratch_bytes > 0 ? workspaces_.of(queue) : nullptr;
  const bool keeps_nodes = workspace != nullptr && program.node_bytes <= Workspace::node_bytes;
  const bool keeps_scratch =
      workspace != nullptr && program.scratch_bytes <= Workspace::scratch_bytes;
  const std::int64_t node_bytes = keeps_nodes ? 0 : program.node_bytes;
  const Scratch more(node_bytes + (keeps_scratch ? 0 : program.scratch_bytes), pool_, queue,
                     call.scratch);
  std::unique_lock<std::mutex> turn;
  if (workspace != nullptr) turn = std::unique_lock(workspace->mutex);

  Bases bases;
  for (std::size_t role = 0; role < ops::role_count; ++role) {
    bases.set(static_cast<Base>(role), operands.items[role].address);
  }
  const auto set_number = [&](Base base, Role role, std::optional<double> exact) {
    const backend::Operand& operand = operands[role];
    if (operand.is_on_device() || (operand.address == nullptr && !exact)) return;
    bases.set(base, scalar_bits(loaded.type, operand.address, exact));
    bases.set(static_cast<Base>(role), nullptr);
  };
  set_number(Base::coefficient_number, Role::coefficient, call.factor);
  set_number(Base::state_number, Role::initial_state, call.initial);
  const std::byte* scratch = keeps_scratch ? workspace->scratch : more.address() + node_bytes;
  bases.set(Base::cleared, scratch);
  bases.set(Base::scratch, scratch + program.cleared_bytes);
  bases.set(Base::nodes, keeps_nodes ? workspace->nodes : more.address());
  bases.set(Base::epoch, keeps_nodes ? workspace->take_epochs(program.epochs, queue.stream) : 1);
  if (node_bytes > 0) driver().fill(more.address(), 0, node_bytes, queue.stream);
  if (operands[Role::indices].is_on_device()) {
    bases.set(Base::reports, reports_.address());
    bases.set(Base::call, reports_.next_call() | (call.stops_at_bad_index ? stop_flag : 0) |
                              (call.refuses_negative_indices ? no_negatives_flag : 0) |
                              (call.allows_margins ? margins_flag : 0));
  }

  // Early drivers cannot capture such launches, and a graph's launches cost little anyway.
  const bool overlaps = tuning_.overlap != 0 && gpu_.architecture >= 90 && !queue.capturing;
  for (std::size_t i = 0; i < program.launches.size(); ++i) {
    launch_kernel(program.launches[i], loaded.functions[i], bases, queue.stream, overlaps);
  }
}

void Launcher::tune(std::string_view key, std::string_view value) {
  tuning_.set(key, value);
  programs_.clear();
}

void Launcher::forget_kernels() {
  programs_.clear();
  kernels_.forget();
}

}  // namespace upsweep::cuda
