#pragma once

// What the API asks of a back end. docs/architecture.md has the recipe for adding one.

#include <cstdint>
#include <functional>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>

#include "ops/schedule.hpp"

namespace upsweep::backend {

/// Where a range of bytes starts. Two ranges can overlap only if they have the same `allocation`.
struct Location {
  /// Null for memory that has addresses, as the host's has. `offset` is then the address.
  const void* allocation = nullptr;
  std::uintptr_t offset = 0;

  static Location of(const void* address) {
    return {nullptr, reinterpret_cast<std::uintptr_t>(address)};
  }
  friend bool operator==(const Location&, const Location&) = default;
};

/// A tensor's bytes, owned or borrowed from the application. It must not outlive its back end.
class Buffer {
 public:
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  std::int64_t bytes() const { return bytes_; }
  /// Null where the device's memory has no addresses, as on WebGPU.
  void* address() const { return address_; }
  virtual Location location() const { return Location::of(address_); }

 protected:
  Buffer(std::int64_t bytes, void* address) : bytes_(bytes), address_(address) {}

 private:
  std::int64_t bytes_;
  void* address_;
};

/// Memory that the back end can reach. A view has no buffer.
struct Operand {
  Operand() = default;
  explicit Operand(void* host) : address(host) {}
  explicit Operand(Buffer& of) : buffer(&of), address(of.address()) {}

  Location location() const { return buffer ? buffer->location() : Location::of(address); }
  bool is_on_device() const { return buffer != nullptr || is_device_view; }

  Buffer* buffer = nullptr;
  void* address = nullptr;
  bool is_device_view = false;
};

/// The output may be the very memory of the input (never with `flip_output`: see ops/schedule.hpp),
/// and the final state that of the initial state. Nothing else overlaps an output.
struct Operands : ops::ByRole<Operand> {
  bool in_place() const {
    return (*this)[ops::Role::input].location() == (*this)[ops::Role::output].location();
  }
};

/// A host program's threads. It calls `work` from 1 to `most` times, side by side or one after
/// another, and waits for all.
using Executor = std::function<void(int most, const std::function<void()>& work)>;

/// What a caller lends to one call. For each null member, the back end uses its own.
struct CallContext {
  /// Where the device's work is queued: a stream or an encoder, in the back end's own type.
  void* stream = nullptr;
  const Executor* executor = nullptr;
  /// Gives working memory on the device, for back ends whose memory has addresses.
  std::pmr::memory_resource* scratch = nullptr;

  // For CUDA alone, whose caller cannot check indices itself without waiting for the device.
  /// A bad index or offset also stops the GPU, so that the caller's own next wait fails.
  bool stops_at_bad_index = false;
  /// An index below 0 is bad, and does not count from the end.
  bool refuses_negative_indices = false;
  /// The offsets of a reduction may leave out rows at both ends of the axis.
  bool allows_margins = false;

  // For CUDA alone, and floats: what PyTorch's functions have beyond ONNX's operators. An operator
  // of PyTorch's before or after the call would cost the host as much as the call itself.
  /// An element of a scatter's data counts only if it gets no update.
  bool excludes_data = false;
  /// Multiplies each update of a scatter. For LinearScan it is the scalar coefficient, unrounded.
  std::optional<double> factor{};
  /// Is combined with each result of a reduction of segments; a mean adds it to the sum, but does
  /// not count it. For LinearScan it is the scalar initial state, unrounded. See also
  /// `Aggregation`.
  std::optional<double> initial{};
};

/// Any thread may call it. Only `read`, `synchronize` and timing wait for the device.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// The device, in words.
  virtual std::string name() const = 0;
  /// If not, the API copies host operands into buffers and back.
  virtual bool uses_host_memory() const = 0;
  /// A GPU that is emulated on the CPU.
  virtual bool is_software() const { return false; }

  virtual std::shared_ptr<Buffer> allocate(std::int64_t bytes, const CallContext& call) = 0;
  /// A buffer between the steps of one call. It may be released as soon as they are queued.
  virtual std::shared_ptr<Buffer> allocate_temporary(std::int64_t bytes, const CallContext& call) {
    return allocate(bytes, call);
  }
  virtual void write(Buffer& to, const void* from, const CallContext& call) = 0;
  /// Throws a bad index of any scatter that led to `from`.
  virtual void read(void* to, Buffer& from, const CallContext& call) = 0;
  /// Fills all of `to`.
  virtual void copy(Buffer& to, const Operand& from, const CallContext& call) = 0;
  /// Waits for all work, and throws the first bad index that nothing has reported yet.
  virtual void synchronize(const CallContext& call) = 0;

  /// Returns the name of the variant that it chose.
  virtual std::string run(const ops::Problem& problem, const Operands& operands,
                          const CallContext& call) = 0;
  /// The most working memory that `run` takes, in place or not.
  virtual std::int64_t scratch_bytes(const ops::Problem& problem) = 0;

  virtual ops::Abilities abilities() const { return {}; }
  /// Only for a back end that `flips_in_place`.
  virtual void flip_rows(const ops::ScanProblem& /*problem*/, const Operand& /*output*/,
                         const CallContext& /*call*/) {}

  // The rest serves api/inspect.hpp, which describes it.

  virtual std::string explain(const ops::Problem& problem, bool with_source) = 0;
  virtual void tune(std::string_view key, std::string_view value) = 0;
  /// Seconds by the device's own clock, or nothing if it has none.
  virtual std::optional<double> time(const ops::Problem& /*problem*/, const Operands& /*operands*/,
                                     int /*repeats*/) {
    return std::nullopt;
  }
  virtual std::optional<double> time_copy(Buffer& /*to*/, Buffer& /*from*/, int /*repeats*/) {
    return std::nullopt;
  }
  virtual void guard_buffers() {}
  virtual void forget_kernels() {}
};

}  // namespace upsweep::backend
