#include "webgpu/index_checks.hpp"

#include <algorithm>

namespace upsweep::webgpu {

void IndexChecks::add(std::shared_ptr<IndexCheck> check, bool in_place) {
  links_.push_back({std::move(check), in_place});
}

void IndexChecks::inherit(const IndexChecks& from) {
  for (const Link& link : from.links_) {
    if (!link.is_settled() && std::ranges::find(links_, link.check, &Link::check) == links_.end()) {
      links_.push_back({link.check, false});
    }
  }
}

void IndexChecks::resolve(Transfers& transfers) {
  std::vector<IndexCheck*> pending;
  std::vector<Slice> slices;
  for (const Link& link : links_) {
    if (!link.check->pending) continue;
    pending.push_back(link.check.get());
    slices.push_back({link.check->pending.get(), 0, sizeof(plan::Status)});
  }
  std::vector<plan::Status> statuses(pending.size());
  transfers.download(reinterpret_cast<std::byte*>(statuses.data()), slices);
  for (std::size_t i = 0; i < pending.size(); ++i) {
    pending[i]->status = statuses[i];
    pending[i]->pending.reset();
  }
  std::erase_if(links_, [](const Link& link) { return link.is_settled(); });
  // Nothing after a lasting failure can ever be reported.
  const auto lasting = std::ranges::find(links_, false, &Link::once);
  if (lasting != links_.end()) links_.erase(lasting + 1, links_.end());
}

void IndexChecks::raise(Transfers& transfers) {
  resolve(transfers);
  if (links_.empty()) return;
  IndexCheck& check = *links_.front().check;
  check.reported = true;
  ops::fail_index(check.problem, check.status.chunk * check.chunk_elements + check.status.position,
                  check.status.value);
}

}  // namespace upsweep::webgpu
