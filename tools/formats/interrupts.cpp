#include "formats/interrupts.hpp"

#include <atomic>

namespace upsweep::formats {
namespace {

std::atomic<int> noted{0};

}  // namespace

DeferredInterrupts::DeferredInterrupts() {
  struct sigaction note{};
  note.sa_handler = [](int signal) { noted = signal; };
  for (std::size_t i = 0; i < signals.size(); ++i) {
    sigaction(signals[i], nullptr, &previous_[i]);
    if (previous_[i].sa_handler != SIG_IGN) sigaction(signals[i], &note, nullptr);
  }
}

DeferredInterrupts::~DeferredInterrupts() {
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &previous_[i], nullptr);
  if (const int signal = noted.exchange(0); signal != 0) std::raise(signal);
}

bool DeferredInterrupts::pending() { return noted != 0; }

}  // namespace upsweep::formats
