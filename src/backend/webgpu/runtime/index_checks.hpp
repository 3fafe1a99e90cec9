#pragma once

// A scatter checks its indices on the device, as a call on segments does its offsets, and leaves a
// status there. Reading that would make the call wait, so it is put off until a result is read or
// the device is synchronized.

#include <cstdint>
#include <memory>
#include <vector>

#include "backend/webgpu/plan/plan.hpp"
#include "backend/webgpu/runtime/transfers.hpp"

namespace upsweep::webgpu {

/// One scatter's status.
struct IndexCheck {
  ops::Problem problem;
  std::int64_t chunk_elements;
  std::shared_ptr<const Buffer> pending;  ///< Holds the status; null once it has been read.
  std::int64_t offset;
  /// Alive while the application may still submit the scatter.
  std::weak_ptr<const void> recording;
  plan::Status status{};
  bool reported = false;

  Slice slot() const { return {pending.get(), offset, sizeof(plan::Status)}; }
  bool has_failed() const { return !pending && status.failed != 0; }
};

/// The scatters that a tensor's contents depend on.
class IndexChecks {
 public:
  /// A scatter that fails in place leaves its data whole, and so is reported only once.
  void add(std::shared_ptr<IndexCheck> check, bool in_place);
  /// Takes on the checks of a tensor that this one was computed from.
  void inherit(const IndexChecks& from);
  std::size_t size() const { return links_.size(); }

  /// Waits for the statuses, and keeps the failures that are still to be reported.
  void resolve(Transfers& transfers);
  /// Resolves, and throws the earliest failure.
  void raise(Transfers& transfers);

 private:
  struct Link {
    std::shared_ptr<IndexCheck> check;
    bool once;

    bool is_settled() const {
      return !check->pending && (!check->has_failed() || (once && check->reported));
    }
  };

  std::vector<Link> links_;
};

/// Every scatter of a device whose status is unread or unreported, even if its result is gone.
///
/// Statuses take consecutive slots of one buffer, which kernels reach by a dynamic offset. With a
/// buffer for each, no call could use the bind groups of an earlier one.
class IndexCheckLog {
 public:
  IndexCheckLog(BufferPool& pool, Transfers& transfers) : pool_(pool), transfers_(transfers) {}

  /// A check with a free slot. When the slots run out, this waits once for the device.
  std::shared_ptr<IndexCheck> prepare(const ops::Problem& problem, std::int64_t chunk_bytes,
                                      const std::shared_ptr<const void>& recording);
  /// Call it once the scatter is queued.
  void add(std::shared_ptr<IndexCheck> check) { checks_.push_back(std::move(check)); }
  /// Throws the earliest failure that nothing has reported, and forgets the later ones. Reading
  /// their results still reports those.
  void raise();

 private:
  void resolve();

  BufferPool& pool_;
  Transfers& transfers_;
  std::shared_ptr<const Buffer> slots_;
  std::int64_t used_bytes_ = 0;
  std::vector<std::shared_ptr<IndexCheck>> checks_;
};

}  // namespace upsweep::webgpu
