#include "drivers.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>

#include "api/backends.hpp"
#include "api/inspect.hpp"
#include "gil.hpp"
#include "upsweep/error.hpp"

namespace upsweep::python {
namespace {

struct Driver {
  std::atomic<pid_t> owner{0};  ///< The process that first used it.
  std::atomic<const Device*> default_device{nullptr};
  std::mutex opening;
};

Driver& driver_of(Backend kind) {
  static auto* const drivers = new Driver[api::backends().size()];  // Daemon threads outlive exit.
  return drivers[static_cast<std::size_t>(kind)];
}

/// A driver's exit handlers join its threads, which a forked child lacks. Handlers run newest
/// first, so one that the child adds can end it before them, once Python has shut down.
void skip_parents_exit_handlers() {
  on_exit(
      [](int status, void* /*argument*/) {
        std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
}

}  // namespace

void claim_driver(Backend kind) {
  pid_t owner = 0;
  if (driver_of(kind).owner.compare_exchange_strong(owner, getpid())) {
    pthread_atfork(nullptr, nullptr, skip_parents_exit_handlers);
    return;
  }
  if (owner == getpid()) return;
  throw Error(ErrorCode::unsupported,
              std::string(api::name_of(kind)) +
                  " cannot be used in a process that was forked after its parent used it: use the "
                  "CPU, or multiprocessing's 'spawn' start method");
}

void check_usable(const Device& device) {
  if (!api::uses_host_memory(device)) claim_driver(device.backend());
}

bool is_inherited(const Device& device) {
  if (api::uses_host_memory(device)) return false;
  const pid_t owner = driver_of(device.backend()).owner;
  return owner != 0 && owner != getpid();
}

const Device& default_device(Backend kind) {
  Driver& driver = driver_of(kind);
  if (driver.default_device == nullptr) {
    claim_driver(kind);  // Before the lock, which a thread of the parent may have held at the fork.
    const WithoutGil unlocked;
    const std::scoped_lock lock(driver.opening);
    if (driver.default_device == nullptr) {
      driver.default_device = new Device(api::backends()[static_cast<std::size_t>(kind)].open());
    }
  }
  return *driver.default_device;
}

}  // namespace upsweep::python
