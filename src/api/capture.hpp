#pragma once

// The public operators have no parameter for an encoder. An application names one for a stretch of
// its own code instead, and the API hands it to the back end with each call in that stretch.

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "backend/backend.hpp"

namespace upsweep::api {

/// The capture scopes that are open on one device.
class Captures {
 public:
  /// While it lives, this thread's calls on the device get `context`. Scopes may nest.
  class Scope {
   public:
    Scope(Captures& captures, const backend::CallContext& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    friend Captures;

    Captures& captures_;
    backend::CallContext context_;
    std::thread::id thread_ = std::this_thread::get_id();
  };

  /// The context of this thread's innermost scope, or an empty one.
  backend::CallContext current() const { return any_ ? innermost() : backend::CallContext{}; }

 private:
  backend::CallContext innermost() const;

  mutable std::mutex mutex_;
  std::vector<const Scope*> open_;
  std::atomic<bool> any_{false};  // Spares most calls the lock.
};

}  // namespace upsweep::api
