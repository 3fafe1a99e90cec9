#include "backend/webgpu/backend.hpp"

#include <algorithm>
#include <mutex>

#include "backend/webgpu/plan/planner.hpp"
#include "backend/webgpu/runtime/launcher.hpp"
#include "backend/webgpu/runtime/memory.hpp"
#include "backend/webgpu/runtime/timer.hpp"
#include "core/fail.hpp"

namespace upsweep::webgpu {
namespace {

using backend::CallContext;
using ops::Role;

Storage& storage_of(backend::Buffer& buffer) { return static_cast<Storage&>(buffer); }

const Encoder* encoder_of(const CallContext& call) {
  return static_cast<const Encoder*>(call.stream);
}

Operands storages_of(const backend::Operands& given) {
  Operands operands;
  std::ranges::transform(given.items, operands.items.begin(), [](const backend::Operand& operand) {
    return static_cast<Storage*>(operand.buffer);
  });
  return operands;
}

Operands copy_operands(backend::Buffer& to, backend::Buffer& from) {
  Operands operands;
  operands[Role::input] = &storage_of(from);
  operands[Role::output] = &storage_of(to);
  return operands;
}

/// Locks the device for each call, and hands the work to the part whose job it is.
class NativeBackend final : public Backend {
 public:
  /// From `WebGpuOptions` or a `WGPUDevice`.
  template <class Source>
  explicit NativeBackend(const Source& source)
      : context_(source), probed_(context_.target()), target_(probed_) {
    const std::scoped_lock lock(context_);
    const std::shared_ptr<Storage> faults = memory_.allocate(4, target_.chunk_bytes());
    Program probe = launcher_.compile(plan::plan_probe(target_));
    launcher_.launch(probe, copy_operands(*faults, *faults), nullptr);
    std::uint32_t word = 0;
    memory_.read(&word, *faults);
    target_.arithmetic = probed_.arithmetic = plan::read_probe(word);
  }

  std::string name() const override {
    return context_.adapter().name + (is_software() ? " (software)" : "");
  }
  bool uses_host_memory() const override { return false; }
  bool is_software() const override { return context_.adapter().software; }
  bool is_adopted() const override { return context_.is_adopted(); }
  ops::Abilities abilities() const override { return plan::abilities_of(target_); }

  std::shared_ptr<backend::Buffer> allocate(std::int64_t bytes,
                                            const CallContext& /*call*/) override {
    const std::scoped_lock lock(context_);
    return memory_.allocate(bytes, target_.chunk_bytes());
  }

  std::shared_ptr<backend::Buffer> wrap(WGPUBuffer buffer, std::uint64_t offset,
                                        std::int64_t bytes) override {
    const std::scoped_lock lock(context_);
    auto storage = borrow(context_, buffer, offset, bytes, target_.chunk_bytes());
    // WebGPU has no empty binding.
    return bytes > 0 ? storage : memory_.allocate(0, target_.chunk_bytes());
  }

  void write(backend::Buffer& to, const void* from, const CallContext& /*call*/) override {
    const std::scoped_lock lock(context_);
    memory_.write(storage_of(to), from);
  }

  void read(void* to, backend::Buffer& from, const CallContext& call) override {
    if (encoder_of(call) != nullptr) {
      fail_argument(
          "nothing can be read while recording: keep outputs on the device, and read them "
          "after submitting the encoder");
    }
    const std::scoped_lock lock(context_);
    memory_.read(to, storage_of(from));
  }

  void copy(backend::Buffer& to, const backend::Operand& from, const CallContext& call) override {
    const std::scoped_lock lock(context_);
    const Operands operands = copy_operands(to, *from.buffer);
    Program program = launcher_.compile(plan::plan_copy(to.bytes(), target_));
    launcher_.launch(program, operands, encoder_of(call));
    pass_on_checks(operands, nullptr, transfers_);
  }

  void synchronize(const CallContext& /*call*/) override {
    const std::scoped_lock lock(context_);
    context_.wait();
    check_log_.raise();
  }

  std::string run(const ops::Problem& problem, const backend::Operands& given,
                  const CallContext& call) override {
    const std::scoped_lock lock(context_);
    const Operands operands = storages_of(given);
    const Encoder* encoder = encoder_of(call);
    Program& program = launcher_.program_for(problem, operands, target_);
    std::shared_ptr<IndexCheck> check;
    if (program.plan().has_status) {
      check = check_log_.prepare(problem, target_.chunk_bytes(),
                                 encoder ? encoder->recorded.shared_from_this() : nullptr);
    }
    launcher_.launch(program, operands, encoder, check ? check->slot() : Slice{});
    if (check) check_log_.add(check);
    if (check && encoder) encoder->recorded.checks.add(check, true);
    pass_on_checks(operands, std::move(check), transfers_);
    return program.plan().variant;
  }

  std::int64_t scratch_bytes(const ops::Problem& problem) override {
    const std::scoped_lock lock(context_);
    // Only a scatter's route depends on whether it is in place.
    const bool scatters = std::holds_alternative<ops::ScatterProblem>(problem);
    return std::max(plan::make_plan(problem, false, target_).scratch_bytes(),
                    plan::make_plan(problem, scatters, target_).scratch_bytes());
  }

  std::shared_ptr<Recorded> new_recording() override { return std::make_shared<Recorded>(pool_); }

  void check_indices(Recorded& recorded) override {
    const std::scoped_lock lock(context_);
    recorded.checks.raise(transfers_);
  }

  std::string explain(const ops::Problem& problem, bool with_source) override {
    const std::scoped_lock lock(context_);
    return plan::describe(plan::make_plan(problem, false, target_), with_source);
  }

  void tune(std::string_view key, std::string_view value) override {
    const std::scoped_lock lock(context_);
    launcher_.forget_programs();
    if (key == "reset") {
      target_ = probed_;
    } else {
      target_.set(key, value);
    }
  }

  std::optional<double> time(const ops::Problem& problem, const backend::Operands& given,
                             int repeats) override {
    const std::scoped_lock lock(context_);
    const Operands operands = storages_of(given);
    return time_runs(context_, pool_, transfers_, launcher_.program_for(problem, operands, target_),
                     operands, repeats);
  }

  std::optional<double> time_copy(backend::Buffer& to, backend::Buffer& from,
                                  int repeats) override {
    const std::scoped_lock lock(context_);
    Program program = launcher_.compile(plan::plan_copy(from.bytes(), target_));
    return time_runs(context_, pool_, transfers_, program, copy_operands(to, from), repeats);
  }

  void guard_buffers() override {
    const std::scoped_lock lock(context_);
    if (memory_.is_guarded()) return;
    memory_.guard();
    launcher_.forget_programs();
    // A chunk of the largest size would leave no room in its binding for the guard after it.
    probed_.limits.binding_bytes = probed_.chunk_bytes() / 2;
    target_.limits.binding_bytes =
        std::min(target_.limits.binding_bytes, probed_.limits.binding_bytes);
  }

  void forget_kernels() override {
    const std::scoped_lock lock(context_);
    launcher_.forget_programs();
    launcher_.forget_pipelines();
  }

 private:
  Context context_;
  BufferPool pool_{context_};
  Transfers transfers_{context_};
  Memory memory_{context_, pool_, transfers_};
  Launcher launcher_{context_, pool_};
  IndexCheckLog check_log_{pool_, transfers_};
  plan::Target probed_;
  plan::Target target_;  // As tuned.
};

}  // namespace

std::unique_ptr<Backend> open(const WebGpuOptions& options) {
  return std::make_unique<NativeBackend>(options);
}

std::unique_ptr<Backend> adopt(WGPUDevice device) {
  return std::make_unique<NativeBackend>(device);
}

}  // namespace upsweep::webgpu
