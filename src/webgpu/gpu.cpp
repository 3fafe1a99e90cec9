#include "webgpu/gpu.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>

#include "core/fail.hpp"
#include "core/types.hpp"
#include "plan/planner.hpp"
#include "webgpu/program.hpp"

namespace upsweep::webgpu {
namespace {

using ops::Role;

constexpr std::byte guard_byte{0x5a};

/// A chain of this many unread scatters waits once for their verdicts, to bound what it holds.
constexpr std::size_t most_unread_checks = 256;
/// Calls do not wait for one another, but the host never gets more than twice this many ahead.
constexpr std::uint64_t most_queued = 1024;

class NativeGpu final : public Gpu {
 public:
  explicit NativeGpu(const WebGpuOptions& options)
      : context_(options), probed_(context_.target()), target_(probed_) {
    const std::shared_ptr<Storage> faults = NativeGpu::allocate(4);
    Program probe(context_, pipelines_, plan::plan_probe(target_));
    submit(probe, Arguments(pool_, probe.plan(), copy_operands(*faults, *faults)));
    std::uint32_t word = 0;
    NativeGpu::read(&word, *faults);
    target_.arithmetic = probed_.arithmetic = plan::read_probe(word);
  }

  const AdapterInfo& adapter() const override { return context_.adapter(); }

  std::shared_ptr<Storage> allocate(std::int64_t bytes) override {
    const std::scoped_lock lock(mutex_);
    auto storage = std::make_shared<Storage>(Storage{bytes, target_.chunk_bytes(), guard_});
    do {
      storage->chunks.emplace_back();
      storage->chunks.back() =
          pool_.lease(guard_ + storage->binding(storage->chunks.size() - 1).bytes);
    } while (std::ssize(storage->chunks) * storage->chunk_bytes < bytes);
    if (guard_ > 0) transfers_.upload(storage->guards(), guard_pattern(*storage).data());
    return storage;
  }

  void write(Storage& to, const void* from) override {
    const std::scoped_lock lock(mutex_);
    transfers_.upload(to.data(), static_cast<const std::byte*>(from));
    to.checks = {};
  }

  void read(void* to, Storage& from) override {
    const std::scoped_lock lock(mutex_);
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
    const std::scoped_lock lock(mutex_);
    Program program(context_, pipelines_, plan::plan_copy(from.bytes, target_));
    submit(program, Arguments(pool_, program.plan(), copy_operands(to, from)));
    to.checks = {};
    to.checks.inherit(from.checks);
  }

  std::string run(const ops::Problem& problem, const Operands& operands) override {
    const std::scoped_lock lock(mutex_);
    Program& program = program_for(problem, operands);
    Arguments arguments(pool_, program.plan(), operands);
    submit(program, arguments);
    pass_on_checks(problem, arguments);
    return program.plan().variant;
  }

  void synchronize() override {
    const std::scoped_lock lock(mutex_);
    context_.wait();
  }

  double time(const ops::Problem& problem, const Operands& operands, int repeats) override {
    const std::scoped_lock lock(mutex_);
    return time(program_for(problem, operands), operands, repeats);
  }

  double time_copy(Storage& to, Storage& from, int repeats) override {
    const std::scoped_lock lock(mutex_);
    Program program(context_, pipelines_, plan::plan_copy(from.bytes, target_));
    return time(program, copy_operands(to, from), repeats);
  }

  std::string explain(const ops::Problem& problem, bool with_wgsl) override {
    const std::scoped_lock lock(mutex_);
    return plan::describe(plan::make_plan(problem, false, target_), with_wgsl);
  }

  std::int64_t scratch_bytes(const ops::Problem& problem) override {
    const std::scoped_lock lock(mutex_);
    // Only a scatter's route depends on whether it is in place.
    const bool scatters = std::holds_alternative<ops::ScatterProblem>(problem);
    return std::max(plan::make_plan(problem, false, target_).scratch_bytes(),
                    plan::make_plan(problem, scatters, target_).scratch_bytes());
  }

  void tune(std::string_view key, std::string_view value) override {
    const std::scoped_lock lock(mutex_);
    programs_.clear();
    if (key == "reset") {
      target_ = probed_;
      guard_ = 0;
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
    return programs_.get({problem, in_place}, [&] {
      return Program(context_, pipelines_, plan::make_plan(problem, in_place, target_));
    });
  }

  Handle<WGPUCommandEncoder> encode(Program& program, const Arguments& arguments, int repeats,
                                    const WGPUComputePassTimestampWrites* stamps) {
    Handle<WGPUCommandEncoder> encoder = context_.create_encoder();
    const WGPUComputePassDescriptor descriptor{nullptr, view_of({}), stamps};
    const Handle<WGPUComputePassEncoder> pass(
        wgpuCommandEncoderBeginComputePass(encoder.get(), &descriptor));
    for (int i = 0; i < repeats; ++i) program.record(pass.get(), arguments);
    wgpuComputePassEncoderEnd(pass.get());
    return encoder;
  }

  void submit(Program& program, const Arguments& arguments) {
    const WGPUSubmissionIndex submission = context_.submit(encode(program, arguments, 1, nullptr));
    if (submission >= milestone_ + most_queued)
      context_.wait(std::exchange(milestone_, submission));
  }

  double time(Program& program, const Operands& operands, int repeats) {
    const Arguments arguments(pool_, program.plan(), operands);
    if (!context_.has_timestamps()) {
      Handle<WGPUCommandEncoder> encoder = encode(program, arguments, repeats, nullptr);
      context_.wait();
      const auto start = std::chrono::steady_clock::now();
      context_.wait(context_.submit(std::move(encoder)));
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    const WGPUQuerySetDescriptor two{nullptr, view_of({}), WGPUQueryType_Timestamp, 2};
    const Handle<WGPUQuerySet> queries(wgpuDeviceCreateQuerySet(context_.device(), &two));
    std::array<std::uint64_t, 2> ticks{};
    const BufferPool::Entry resolved{
        context_.create_buffer(sizeof ticks,
                               WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc),
        sizeof ticks, 0};
    const WGPUComputePassTimestampWrites stamps{queries.get(), 0, 1};
    Handle<WGPUCommandEncoder> encoder = encode(program, arguments, repeats, &stamps);
    wgpuCommandEncoderResolveQuerySet(encoder.get(), queries.get(), 0, 2, resolved.handle.get(), 0);
    context_.submit(std::move(encoder));
    transfers_.download(reinterpret_cast<std::byte*>(ticks.data()),
                        std::array{Slice{&resolved, 0, sizeof ticks}});
    return 1e-9 * static_cast<double>(ticks[1] - ticks[0]) *
           wgpuQueueGetTimestampPeriod(context_.queue());
  }

  void pass_on_checks(const ops::Problem& problem, Arguments& arguments) {
    const Operands& operands = arguments.operands;
    const bool in_place = operands[Role::input] == operands[Role::output];
    IndexChecks& checks = operands[Role::output]->checks;
    if (!in_place) checks = {};
    for (const Role role :
         {Role::input, Role::initial_state, Role::coefficient, Role::indices, Role::updates}) {
      if (operands[role] != nullptr && operands[role] != operands[Role::output])
        checks.inherit(operands[role]->checks);
    }
    if (arguments.status) {
      const auto& scatter = std::get<ops::ScatterProblem>(problem);
      checks.add(std::make_shared<IndexCheck>(
                     IndexCheck{scatter, target_.chunk_bytes() / bytes_of(scatter.index_type),
                                std::move(arguments.status)}),
                 in_place);
    }
    if (checks.size() > most_unread_checks) checks.resolve(transfers_);
    if (Storage* state = operands[Role::final_state]) {
      state->checks = {};
      state->checks.inherit(checks);
    }
  }

  std::mutex mutex_;
  Context context_;
  BufferPool pool_{context_};
  Transfers transfers_{context_};
  Pipelines pipelines_{context_};
  Recent<std::pair<ops::Problem, bool>, Program> programs_{256};
  plan::Target probed_;
  plan::Target target_;
  std::int64_t guard_ = 0;
  WGPUSubmissionIndex milestone_ = 0;
};

}  // namespace

std::unique_ptr<Gpu> open(const WebGpuOptions& options) {
  return std::make_unique<NativeGpu>(options);
}

}  // namespace upsweep::webgpu
