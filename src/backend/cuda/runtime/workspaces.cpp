#include "backend/cuda/runtime/workspaces.hpp"

#include <limits>
#include <utility>

namespace upsweep::cuda {

std::int64_t Workspace::take_epochs(std::int64_t count, Stream stream) {
  if (next_epoch == 0 || next_epoch + count > std::numeric_limits<std::uint32_t>::max()) {
    driver().fill(nodes, 0, node_bytes, stream);
    next_epoch = 1;
  }
  return std::exchange(next_epoch, next_epoch + count);
}

Workspace* Workspaces::of(const Queue& queue) {
  constexpr std::size_t most = 64;
  if (queue.capturing) return nullptr;
  unsigned long long id = 0;
  driver().stream_id(queue.stream, &id);
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_stream_.find(id); found != by_stream_.end()) return &found->second;
  if (by_stream_.size() == most) return nullptr;
  void* memory = pool_.allocate(Workspace::node_bytes + Workspace::scratch_bytes, queue);
  Workspace& made = by_stream_[id];
  made.nodes = static_cast<std::byte*>(memory);
  made.scratch = made.nodes + Workspace::node_bytes;
  return &made;
}

}  // namespace upsweep::cuda
