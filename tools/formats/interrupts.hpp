#pragma once

#include <array>
#include <csignal>

namespace upsweep::formats {

/// While it lives, a signal that would end the process is only noted, so that the caller can clean
/// up first. Its destructor then raises the signal. Only one may exist at a time.
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
  ~DeferredInterrupts();

  /// Whether one has come. It also makes a system call that is waiting fail with EINTR.
  static bool pending();

 private:
  static constexpr std::array signals = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

  std::array<struct sigaction, signals.size()> previous_{};
};

}  // namespace upsweep::formats
