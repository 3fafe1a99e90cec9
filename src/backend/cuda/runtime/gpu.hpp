#pragma once

#include <memory>
#include <string>

#include "backend/cuda/runtime/driver.hpp"

namespace upsweep::cuda {

/// One GPU and its primary context, which is the one that CUDA's runtime and so PyTorch use.
struct Gpu {
  /// Throws `unsupported` if there is no such GPU, or if it is too old.
  explicit Gpu(int position);

  int index;
  int handle = 0;
  std::string name;
  /// The compute capability without its point, as in sm_90.
  int architecture = 0;
  int multiprocessors = 0;
  std::size_t memory_bytes = 0;
  /// The newest major version of CUDA that the driver supports.
  int cuda_version = 0;
  ContextHandle context = nullptr;
};

/// Makes a GPU's context this thread's, and then restores the one before.
class ContextScope {
 public:
  explicit ContextScope(const Gpu& gpu);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  bool pushed_ = false;
};

/// While any stream is being captured, the driver by default refuses calls that a graph could not
/// replay, such as an allocation. This allows those that need no replay.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().exchange_capture_mode.unchecked(&other_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver().exchange_capture_mode.unchecked(&other_); }

 private:
  CaptureMode other_ = CaptureMode::relaxed;
};

/// A stream, and whether its work is now being captured in a graph instead of run.
struct Queue {
  explicit Queue(void* handle);

  Stream stream;
  bool capturing = false;
};

struct EventDeleter {
  void operator()(EventHandle event) const { driver().destroy_event.unchecked(event); }
};
using Event = std::unique_ptr<OpaqueEvent, EventDeleter>;

Event make_event(EventFlags flags = EventFlags::untimed);

}  // namespace upsweep::cuda
