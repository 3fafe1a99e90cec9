#pragma once

// What an application does with CUDA by itself.

#include <functional>

#include "backend/cuda/runtime/gpu.hpp"

namespace upsweep::testing {

/// A stream that does not wait for the default one, as PyTorch's do not.
class ApplicationStream {
 public:
  ApplicationStream() {
    constexpr unsigned non_blocking = 1;
    call("cuStreamCreate", &stream_, non_blocking);
  }
  ApplicationStream(const ApplicationStream&) = delete;
  ApplicationStream& operator=(const ApplicationStream&) = delete;
  ~ApplicationStream() {  // NOLINT(bugprone-exception-escape): a failure should end the test.
    if (graph_ != nullptr) call("cuGraphExecDestroy", graph_);
    call("cuStreamDestroy_v2", stream_);
  }

  cuda::Stream get() const { return stream_; }
  void wait() const { call("cuStreamSynchronize", stream_); }

  void capture(const std::function<void()>& work) {
    call("cuStreamBeginCapture_v2", stream_, cuda::CaptureMode::global);
    work();
    void* graph = nullptr;
    call("cuStreamEndCapture", stream_, &graph);
    call("cuGraphInstantiateWithFlags", &graph_, graph, 0ULL);
    call("cuGraphDestroy", graph);
  }
  void replay() const { call("cuGraphLaunch", graph_, stream_); }

 private:
  template <class... Arguments>
  static void call(const char* function, Arguments... arguments) {
    static const cuda::Gpu gpu(0);
    const cuda::ContextScope scope(gpu);
    cuda::DriverFunction<Arguments...>(cuda::driver().library, function)(arguments...);
  }

  cuda::Stream stream_ = nullptr;
  void* graph_ = nullptr;
};

}  // namespace upsweep::testing
