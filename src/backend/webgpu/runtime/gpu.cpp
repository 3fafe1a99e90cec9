#include "backend/webgpu/runtime/gpu.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <tuple>

#include "backend/webgpu/plan/planner.hpp"
#include "backend/webgpu/runtime/borrowed.hpp"
#include "backend/webgpu/runtime/program.hpp"
#include "backend/webgpu/runtime/timer.hpp"
#include "core/fail.hpp"
#include "core/host_memory.hpp"
#include "core/types.hpp"

namespace upsweep::webgpu {

/// What commands in an application's encoder depend on, until it submits them.
struct Recorded : std::enable_shared_from_this<Recorded> {
  explicit Recorded(BufferPool& pool) : workspace(pool) {}

  Workspace workspace;
  std::set<std::shared_ptr<Storage>> tensors;
  IndexChecks checks;
};

namespace {

using ops::Role;

constexpr std::byte guard_byte{0x5a};

/// A chain of this many unread scatters waits once for their verdicts, to bound what it holds.
constexpr std::size_t most_unread_checks = 256;
/// Calls do not wait for one another, but the host never gets more than twice this many ahead.
constexpr std::uint64_t most_queued = 1024;

/// Sends one thread's calls on one device to an application's encoder, for as long as it lives.
class Diversion {
 public:
  Diversion(const Gpu& gpu, Recorded& into, WGPUCommandEncoder to)
      : recorded(into), encoder(to), gpu_(gpu), outer_(std::exchange(innermost, this)) {}
  Diversion(const Diversion&) = delete;
  Diversion& operator=(const Diversion&) = delete;
  ~Diversion() { innermost = outer_; }

  static const Diversion* of(const Gpu& gpu) {
    const Diversion* found = innermost;
    while (found != nullptr && &found->gpu_ != &gpu) found = found->outer_;
    return found;
  }

  Recorded& recorded;
  WGPUCommandEncoder encoder;

 private:
  static inline thread_local const Diversion* innermost = nullptr;

  const Gpu& gpu_;
  const Diversion* outer_;
};

class NativeGpu final : public Gpu {
 public:
  /// From `WebGpuOptions` or a `WGPUDevice`.
  template <class Source>
  explicit NativeGpu(const Source& source)
      : context_(source), probed_(context_.target()), target_(probed_) {
    const std::shared_ptr<Storage> faults = NativeGpu::allocate(4);
    {
      const std::scoped_lock lock(context_);
      Program probe(context_, pipelines_, plan::plan_probe(target_));
      launch(probe, copy_operands(*faults, *faults));
    }
    std::uint32_t word = 0;
    NativeGpu::read(&word, *faults);
    target_.arithmetic = probed_.arithmetic = plan::read_probe(word);
  }

  const AdapterInfo& adapter() const override { return context_.adapter(); }

  std::shared_ptr<Storage> allocate(std::int64_t bytes) override {
    const std::scoped_lock lock(context_);
    context_.check();
    // A software driver grants each chunk, however many, and the process dies on using them.
    const auto most = adapter().software ? static_cast<std::int64_t>(memory_limit()) : 1024 * GiB;
    if (bytes > most) {
      fail(ErrorCode::out_of_memory, "a tensor of {} bytes is above the limit of {} on {}", bytes,
           most, adapter().name);
    }
    auto storage = std::make_shared<Storage>(bytes, target_.chunk_bytes(), guard_);
    for (std::size_t chunk = 0; chunk < storage->chunk_count(); ++chunk) {
      storage->chunks.emplace_back();
      storage->chunks.back() = pool_.lease(guard_ + storage->binding(chunk).bytes);
    }
    if (guard_ > 0) transfers_.upload(storage->guards(), guard_pattern(*storage).data());
    return storage;
  }

  void write(Storage& to, const void* from) override {
    const std::scoped_lock lock(context_);
    require_usage(to, WGPUBufferUsage_CopyDst, "CopyDst");
    transfers_.upload(to.data(), static_cast<const std::byte*>(from));
    to.checks = {};
  }

  void read(void* to, Storage& from) override {
    const std::scoped_lock lock(context_);
    if (Diversion::of(*this) != nullptr) {
      fail_argument(
          "nothing can be read while recording: keep outputs on the device, and read them "
          "after submitting the encoder");
    }
    require_usage(from, WGPUBufferUsage_CopySrc, "CopySrc");
    from.checks.raise(transfers_);
    if (from.guard > 0) {
      std::vector<std::byte> found(guard_pattern(from).size());
      transfers_.download(found.data(), from.guards());
      if (found != guard_pattern(from))
        fail(ErrorCode::internal, "a kernel wrote outside a tensor");
    }
    transfers_.download(static_cast<std::byte*>(to), from.data());
  }

  void copy(Storage& to, Storage& from) override {
    const std::scoped_lock lock(context_);
    Program program(context_, pipelines_, plan::plan_copy(from.bytes, target_));
    launch(program, copy_operands(to, from));
    to.checks = {};
    to.checks.inherit(from.checks);
  }

  std::string run(const ops::Problem& problem, const Operands& operands) override {
    const std::scoped_lock lock(context_);
    Program& program = program_for(problem, operands);
    // Leased before the scratch and returned after it, so that each buffer keeps its role.
    std::shared_ptr<IndexCheck> check = program.plan().has_status ? new_check(problem) : nullptr;
    launch(program, operands, check ? check->pending.get() : nullptr);
    pass_on_checks(operands, std::move(check));
    return program.plan().variant;
  }

  void synchronize() override {
    const std::scoped_lock lock(context_);
    context_.wait();
  }

  bool is_adopted() const override { return context_.is_adopted(); }

  std::shared_ptr<Storage> wrap(WGPUBuffer buffer, std::uint64_t offset,
                                std::int64_t bytes) override {
    {
      const std::scoped_lock lock(context_);
      auto storage = borrow(context_, buffer, offset, bytes, target_.chunk_bytes());
      if (bytes > 0) return storage;
    }
    return allocate(0);  // WebGPU has no empty binding.
  }

  std::shared_ptr<Recorded> new_recording() override { return std::make_shared<Recorded>(pool_); }

  void record(Recorded& recorded, WGPUCommandEncoder encoder,
              const std::function<void()>& calls) override {
    const Diversion diversion(*this, recorded, encoder);
    calls();
  }

  void check_indices(Recorded& recorded) override {
    const std::scoped_lock lock(context_);
    recorded.checks.raise(transfers_);
  }

  double time(const ops::Problem& problem, const Operands& operands, int repeats) override {
    const std::scoped_lock lock(context_);
    return time(program_for(problem, operands), operands, repeats);
  }

  double time_copy(Storage& to, Storage& from, int repeats) override {
    const std::scoped_lock lock(context_);
    Program program(context_, pipelines_, plan::plan_copy(from.bytes, target_));
    return time(program, copy_operands(to, from), repeats);
  }

  std::string explain(const ops::Problem& problem, bool with_wgsl) override {
    const std::scoped_lock lock(context_);
    return plan::describe(plan::make_plan(problem, false, target_), with_wgsl);
  }

  std::int64_t scratch_bytes(const ops::Problem& problem) override {
    const std::scoped_lock lock(context_);
    // Only a scatter's route depends on whether it is in place.
    const bool scatters = std::holds_alternative<ops::ScatterProblem>(problem);
    return std::max(plan::make_plan(problem, false, target_).scratch_bytes(),
                    plan::make_plan(problem, scatters, target_).scratch_bytes());
  }

  void tune(std::string_view key, std::string_view value) override {
    const std::scoped_lock lock(context_);
    programs_.clear();
    if (key == "reset") {
      target_ = probed_;
      guard_ = 0;
    } else if (key == "forget_pipelines") {
      pipelines_.forget();
    } else if (key == "guards") {
      guard_ = value == "0" ? 0 : 256;
      if (guard_ > 0)
        target_.limits.binding_bytes =
            std::min(target_.limits.binding_bytes, probed_.chunk_bytes() / 2);
    } else {
      target_.set(key, value);
    }
  }

 private:
  static Operands copy_operands(Storage& to, Storage& from) {
    Operands operands;
    operands[Role::input] = &from;
    operands[Role::output] = &to;
    return operands;
  }

  static std::vector<std::byte> guard_pattern(const Storage& storage) {
    return {2 * storage.chunks.size() * storage.guard, guard_byte};
  }

  Program& program_for(const ops::Problem& problem, const Operands& operands) {
    for (const Storage* storage : operands.items) {
      if (storage != nullptr && storage->chunk_bytes != target_.chunk_bytes()) {
        fail_argument("the binding limit was tuned after a tensor was made");
      }
    }
    const bool in_place = operands[Role::input] == operands[Role::output];
    const Roles writable = beside_outputs(operands);
    return programs_.get({problem, in_place, writable}, [&] {
      plan::Plan plan = plan::make_plan(problem, in_place, target_);
      bind_writable(plan, writable);
      return Program(context_, pipelines_, std::move(plan));
    });
  }

  /// Submits the program, or records it.
  void launch(Program& program, const Operands& operands, const Buffer* status = nullptr) {
    if (const Diversion* diversion = Diversion::of(*this)) {
      Recorded& recorded = diversion->recorded;
      for (Storage* storage : operands.items) {
        if (storage != nullptr) recorded.tensors.insert(storage->shared_from_this());
      }
      return program.encode(diversion->encoder,
                            {operands, recorded.workspace.scratch_for(program.plan()), status});
    }
    Workspace workspace(pool_);
    Handle<WGPUCommandEncoder> encoder = context_.create_encoder();
    program.encode(encoder.get(), {operands, workspace.scratch_for(program.plan()), status});
    const WGPUSubmissionIndex submission = context_.submit(std::move(encoder));
    if (submission >= milestone_ + most_queued)
      context_.wait(std::exchange(milestone_, submission));
  }

  double time(Program& program, const Operands& operands, int repeats) {
    const BufferPool::Lease status = pool_.lease(sizeof(plan::Status));
    Workspace workspace(pool_);
    return time_runs(context_, transfers_, program,
                     {operands, workspace.scratch_for(program.plan()), status.get()}, repeats);
  }

  std::shared_ptr<IndexCheck> new_check(const ops::Problem& problem) {
    const auto& scatter = std::get<ops::ScatterProblem>(problem);
    auto check = std::make_shared<IndexCheck>(
        IndexCheck{scatter, target_.chunk_bytes() / bytes_of(scatter.index_type),
                   pool_.lease(sizeof(plan::Status))});
    if (const Diversion* diversion = Diversion::of(*this)) {
      check->recording = diversion->recorded.weak_from_this();
      transfers_.upload(std::array{Slice{check->pending.get(), 0, sizeof not_run}},
                        reinterpret_cast<const std::byte*>(&not_run));
    }
    return check;
  }

  void pass_on_checks(const Operands& operands, std::shared_ptr<IndexCheck> check) {
    const Diversion* diversion = Diversion::of(*this);
    if (check && diversion != nullptr) diversion->recorded.checks.add(check, true);
    const bool in_place = operands[Role::input] == operands[Role::output];
    IndexChecks& checks = operands[Role::output]->checks;
    if (!in_place) checks = {};
    for (const Role role :
         {Role::input, Role::initial_state, Role::coefficient, Role::indices, Role::updates}) {
      if (operands[role] != nullptr && operands[role] != operands[Role::output])
        checks.inherit(operands[role]->checks);
    }
    if (check) checks.add(std::move(check), in_place);
    if (checks.size() > most_unread_checks) checks.resolve(transfers_);
    if (Storage* state = operands[Role::final_state]) {
      state->checks = {};
      state->checks.inherit(checks);
    }
  }

  Context context_;
  BufferPool pool_{context_};
  Transfers transfers_{context_};
  Pipelines pipelines_{context_};
  Recent<std::tuple<ops::Problem, bool, Roles>, Program> programs_{256};
  plan::Target probed_;
  plan::Target target_;
  std::int64_t guard_ = 0;
  WGPUSubmissionIndex milestone_ = 0;
};

}  // namespace

std::unique_ptr<Gpu> open(const WebGpuOptions& options) {
  return std::make_unique<NativeGpu>(options);
}

std::unique_ptr<Gpu> adopt(WGPUDevice device) { return std::make_unique<NativeGpu>(device); }

}  // namespace upsweep::webgpu
