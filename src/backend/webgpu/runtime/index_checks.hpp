#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backend/webgpu/plan/plan.hpp"
#include "backend/webgpu/runtime/transfers.hpp"

namespace upsweep::webgpu {

/// What a recorded scatter's status holds until the scatter has run.
inline constexpr plan::Status not_run{~0U, 0, 0, 0, 0, 0};

/// The device's verdict on one scatter's indices, which the host reads only when it must.
struct IndexCheck {
  ops::ScatterProblem problem;
  std::int64_t chunk_elements;
  BufferPool::Lease pending;  ///< Null once `status` has been read.
  plan::Status status{};
  bool reported = false;
  /// Alive while the application may still submit the scatter.
  std::weak_ptr<const void> recording{};
};

/// The scatters that a tensor's contents depend on.
class IndexChecks {
 public:
  /// A scatter that fails in place leaves its data whole, and so is reported only once.
  void add(std::shared_ptr<IndexCheck> check, bool in_place);
  /// Takes on the checks of a tensor that this one was computed from.
  void inherit(const IndexChecks& from);
  std::size_t size() const { return links_.size(); }

  /// Waits for the verdicts, and keeps the failures that are still to be reported.
  void resolve(Transfers& transfers);
  /// Resolves, and throws the earliest failure.
  void raise(Transfers& transfers);

 private:
  struct Link {
    std::shared_ptr<IndexCheck> check;
    bool once;

    bool is_settled() const {
      return !check->pending && (check->status.failed == 0 || (once && check->reported));
    }
  };

  std::vector<Link> links_;
};

}  // namespace upsweep::webgpu
