#include "drivers.hpp"

#include <atomic>
#include <mutex>
#include <string>

#include "api/backends.hpp"
#include "api/inspect.hpp"
#include "core/platform/platform.hpp"
#include "gil.hpp"
#include "upsweep/error.hpp"

namespace upsweep::python {
namespace {

struct Driver {
  std::atomic<std::int64_t> owner{0};  ///< The process that first used it.
  std::atomic<const Device*> default_device{nullptr};
  std::mutex opening;
};

Driver& driver_of(Backend kind) {
  static auto* const drivers = new Driver[api::backends().size()];  // Daemon threads outlive exit.
  return drivers[static_cast<std::size_t>(kind)];
}

}  // namespace

void claim_driver(Backend kind) {
  std::int64_t owner = driver_of(kind).owner;
  if (owner == 0 && driver_of(kind).owner.compare_exchange_strong(owner, platform::process_id())) {
    // A driver's exit handlers join its threads, which a forked child lacks.
    platform::call_after_fork(platform::skip_inherited_exit_handlers);
    return;
  }
  if (owner == platform::process_id()) return;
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
  const std::int64_t owner = driver_of(device.backend()).owner;
  return owner != 0 && owner != platform::process_id();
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
