#include "backend/cuda/backend.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>

#include "backend/cuda/runtime/launcher.hpp"
#include "backend/cuda/scan/extrema.hpp"
#include "core/platform/platform.hpp"

namespace upsweep::cuda {
namespace {

using backend::Buffer;
using backend::CallContext;
using backend::Operand;

/// Runs `work`, which queues something that uses the operands, in order with their other uses.
template <class Work>
void using_operands(std::span<const Operand> operands, const Queue& queue, const Work& work) {
  const auto each_owned = [&](auto member) {
    for (const Operand& operand : operands) {
      if (auto* owned = dynamic_cast<OwnedBuffer*>(operand.buffer)) (owned->*member)(queue);
    }
  };
  each_owned(&OwnedBuffer::begin_use);
  work();
  each_owned(&OwnedBuffer::end_use);
}

/// The queue of a call that has to wait for the device.
Queue waiting_queue(const CallContext& call) {
  const Queue queue(call.stream);
  if (queue.capturing) {
    fail_argument("host memory cannot be used, nor the device waited for, during a graph capture");
  }
  return queue;
}

/// Scratch, which unlike a tensor's memory can be taken and given back within a graph.
class TemporaryBuffer final : public Buffer {
 public:
  TemporaryBuffer(const Gpu& gpu, std::unique_ptr<Scratch> scratch, std::int64_t bytes)
      : Buffer(bytes, scratch->address()), gpu_(gpu), scratch_(std::move(scratch)) {}
  ~TemporaryBuffer() override {
    try {
      const ContextScope scope(gpu_);
      scratch_.reset();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the context took its memory along.
    }
  }

 private:
  const Gpu& gpu_;
  std::unique_ptr<Scratch> scratch_;
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int index) : gpu_(index) {}

  std::string name() const override { return fmt::format("{} (CUDA {})", gpu_.name, gpu_.index); }
  int index() const override { return gpu_.index; }
  bool uses_host_memory() const override { return false; }

  std::shared_ptr<Buffer> allocate(std::int64_t bytes, const CallContext& call) override {
    const ContextScope scope(gpu_);
    return OwnedBuffer::make(gpu_, pool_, bytes, guarded_, Queue(call.stream));
  }

  std::shared_ptr<Buffer> allocate_temporary(std::int64_t bytes, const CallContext& call) override {
    const ContextScope scope(gpu_);
    auto scratch = std::make_unique<Scratch>(bytes, pool_, Queue(call.stream), call.scratch);
    return std::make_shared<TemporaryBuffer>(gpu_, std::move(scratch), bytes);
  }

  void write(Buffer& to, const void* from, const CallContext& call) override {
    const ContextScope scope(gpu_);
    transfer(to, to.address(), from, waiting_queue(call));
  }

  void read(void* to, Buffer& from, const CallContext& call) override {
    const ContextScope scope(gpu_);
    transfer(from, to, from.address(), waiting_queue(call));
    reports_.raise();
    if (const auto* owned = dynamic_cast<OwnedBuffer*>(&from)) owned->check_guards();
  }

  void copy(Buffer& to, const Operand& from, const CallContext& call) override {
    const ContextScope scope(gpu_);
    const Queue queue(call.stream);
    using_operands(std::array{Operand(to), from}, queue, [&] {
      if (to.bytes() > 0) driver().copy(to.address(), from.address, to.bytes(), queue.stream);
    });
  }

  void synchronize(const CallContext& call) override {
    const ContextScope scope(gpu_);
    waiting_queue(call);
    pool_.reclaim();
    reports_.raise();
  }

  std::string run(const ops::Problem& problem, const backend::Operands& operands,
                  const CallContext& call) override {
    const ContextScope scope(gpu_);
    const Queue queue(call.stream);
    if (!queue.capturing) reports_.raise();
    const std::shared_ptr<const LoadedProgram> loaded = launcher_.load(problem, operands, call);
    using_operands(operands.items, queue,
                   [&] { launcher_.launch(*loaded, operands, queue, call); });
    return std::string(loaded->program.variant);
  }

  ops::Abilities abilities() const override {
    return {.flips_in_place = true,
            .takes_host_scalars = true,
            .most_channels = INT64_MAX,
            .reads_repeated_indices = true,
            .sums_lengths_below = one_block_lengths,
            .scans_both = launcher_.forces_variant() ? nullptr : scans_both};
  }

  void flip_rows(const ops::ScanProblem& problem, const Operand& output,
                 const CallContext& call) override {
    const ContextScope scope(gpu_);
    const Queue queue(call.stream);
    backend::Operands operands;
    operands[ops::Role::output] = output;
    const LoadedProgram loaded = launcher_.load_flip(problem, operands);
    using_operands(operands.items, queue, [&] { launcher_.launch(loaded, operands, queue); });
  }

  std::int64_t scratch_bytes(const ops::Problem& problem) override {
    const Program program = launcher_.plan(problem, {});
    return program.scratch_bytes + program.node_bytes;
  }

  std::string explain(const ops::Problem& problem, bool /*with_source*/) override {
    const Program program = launcher_.plan(problem, {});
    std::string text = fmt::format("variant: {}\nwhy: {}\n", program.variant, program.why);
    for (const Launch& launch : program.launches) {
      text += fmt::format("launch: {} blocks of {} threads, {}\n", launch.blocks, launch.threads,
                          launch.kernel.name);
    }
    return text + fmt::format("scratch: {} bytes\n", program.scratch_bytes + program.node_bytes);
  }

  void tune(std::string_view key, std::string_view value) override { launcher_.tune(key, value); }
  void guard_buffers() override { guarded_ = true; }
  void forget_kernels() override { launcher_.forget_kernels(); }

  std::optional<double> time(const ops::Problem& problem, const backend::Operands& operands,
                             int repeats) override {
    const ContextScope scope(gpu_);
    const std::shared_ptr<const LoadedProgram> loaded = launcher_.load(problem, operands);
    return device_seconds(repeats, std::ssize(loaded->functions),
                          [&] { launcher_.launch(*loaded, operands, Queue(nullptr)); });
  }

  std::optional<double> time_copy(Buffer& to, Buffer& from, int repeats) override {
    const ContextScope scope(gpu_);
    return device_seconds(repeats, 1, [&] { copy(to, Operand(from), {}); });
  }

  std::shared_ptr<Buffer> wrap(void* address, std::int64_t bytes, bool check) override {
    if (check && bytes > 0) {
      const ContextScope scope(gpu_);
      check_reachable(address, "is");
      check_reachable(static_cast<std::byte*>(address) + bytes - 1, "ends in what is");
    }
    return std::make_shared<BorrowedBuffer>(address, bytes);
  }

  void share(Buffer& buffer, void* stream) override {
    const ContextScope scope(gpu_);
    const Queue queue(stream);
    if (!queue.capturing) reports_.raise();
    if (auto* owned = dynamic_cast<OwnedBuffer*>(&buffer)) owned->share_with(queue);
  }

  std::function<bool()> fence(void* stream) override {
    const ContextScope scope(gpu_);
    const std::shared_ptr<OpaqueEvent> event = make_event();
    driver().record_event(event.get(), Queue(stream).stream);
    return [event] {
      const RelaxedCapture relaxed;
      return driver().query_event.unchecked(event.get()) != result::not_ready;
    };
  }

  IndexReports& reports() { return reports_; }

 private:
  /// Waits for the copy, since the caller may free or read its host memory next.
  static void transfer(Buffer& buffer, void* to, const void* from, const Queue& queue) {
    using_operands(std::array{Operand(buffer)}, queue, [&] {
      if (buffer.bytes() > 0) driver().copy(to, from, buffer.bytes(), queue.stream);
    });
    driver().synchronize_stream(queue.stream);
  }

  void check_reachable(const void* address, std::string_view verb) const {
    void* on_device = nullptr;
    driver().pointer_attribute.unchecked(static_cast<void*>(&on_device),
                                         PointerAttribute::device_pointer, address);
    if (on_device != address) {
      fail_argument("wrap_pointer: the memory {} not memory that {} can reach", verb, name());
    }
  }

  /// The host is slower to queue a small kernel than the device is to run it, so the stream is held
  /// up until all is queued.
  template <class Work>
  double device_seconds(int repeats, std::int64_t launches, const Work& work) {
    constexpr std::int64_t nanoseconds_to_queue = 5000;
    Program delay;
    delay.launches.push_back(
        {{"runtime/delay.cuh", "delay"}, 1, 1, (repeats * launches + 2) * nanoseconds_to_queue});
    const Event start = make_event(EventFlags::timed);
    const Event end = make_event(EventFlags::timed);
    launcher_.launch(launcher_.load(std::move(delay)), {}, Queue(nullptr));
    driver().record_event(start.get(), nullptr);
    for (int i = 0; i < repeats; ++i) work();
    driver().record_event(end.get(), nullptr);
    driver().synchronize_event(end.get());
    float milliseconds = 0;
    driver().elapsed_milliseconds(&milliseconds, start.get(), end.get());
    return 1e-3 * milliseconds;
  }

  const Gpu gpu_;
  Pool pool_{gpu_};
  IndexReports reports_{gpu_};
  Launcher launcher_{gpu_, pool_, reports_};
  std::atomic<bool> guarded_ = false;
};

struct OpenGpus {
  std::mutex mutex;
  std::map<int, std::shared_ptr<CudaBackend>> by_index;
  const std::int64_t owner = platform::process_id();
};

OpenGpus& open_gpus() {
  static OpenGpus& gpus = *new OpenGpus;
  return gpus;
}

/// The last chance for a bad index whose result was read by other means, with no call after it.
void print_unreported() {
  OpenGpus& gpus = open_gpus();
  if (gpus.owner != platform::process_id())
    return;  // A forked child cannot use its parent's driver.
  const std::scoped_lock lock(gpus.mutex);
  for (const auto& [index, gpu] : gpus.by_index) {
    try {
      if (const std::optional<std::string> message = gpu->reports().unreported()) {
        std::fprintf(stderr, "upsweep: a call failed, and its result is wrong: %s\n",
                     message->c_str());
      }
    } catch (const Error&) {
      continue;  // A lost device has no results to doubt.
    }
  }
}

}  // namespace

std::shared_ptr<Backend> open(int index) {
  OpenGpus& gpus = open_gpus();
  const std::scoped_lock lock(gpus.mutex);
  if (const auto found = gpus.by_index.find(index); found != gpus.by_index.end()) {
    return found->second;
  }
  auto opened = std::make_shared<CudaBackend>(index);
  // Exit handlers run newest first, so this one runs while the driver still works.
  if (gpus.by_index.empty()) std::atexit(print_unreported);
  return gpus.by_index[index] = std::move(opened);
}

}  // namespace upsweep::cuda
