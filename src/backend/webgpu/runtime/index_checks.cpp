#include "backend/webgpu/runtime/index_checks.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace upsweep::webgpu {

void IndexChecks::add(std::shared_ptr<IndexCheck> check, bool in_place) {
  links_.push_back({std::move(check), in_place});
}

void IndexChecks::inherit(const IndexChecks& from) {
  const auto known = std::ssize(links_);
  for (const Link& link : from.links_) {
    const auto is_same = [&](const Link& own) { return own.check == link.check; };
    if (!link.is_settled() && std::none_of(links_.begin(), links_.begin() + known, is_same))
      links_.push_back({link.check, false});
  }
}

void IndexChecks::resolve(Transfers& transfers) {
  std::vector<IndexCheck*> pending;
  std::vector<bool> may_yet_run;
  std::vector<Slice> slices;
  for (const Link& link : links_) {
    if (!link.check->pending) continue;
    pending.push_back(link.check.get());
    may_yet_run.push_back(!link.check->recording.expired());
    slices.push_back({link.check->pending.get(), 0, sizeof(plan::Status)});
  }
  std::vector<plan::Status> statuses(pending.size());
  transfers.download(reinterpret_cast<std::byte*>(statuses.data()), slices);
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const bool ran = statuses[i].failed != not_run.failed;
    if (!ran && may_yet_run[i]) continue;
    if (ran) pending[i]->status = statuses[i];
    pending[i]->pending.reset();
  }
  std::erase_if(links_, [](const Link& link) { return link.is_settled(); });
  // Nothing after a lasting failure can ever be reported.
  const auto lasting = std::ranges::find_if(
      links_, [](const Link& link) { return !link.once && !link.check->pending; });
  if (lasting != links_.end()) links_.erase(lasting + 1, links_.end());
}

void IndexChecks::raise(Transfers& transfers) {
  resolve(transfers);
  if (links_.empty()) return;
  IndexCheck& check = *links_.front().check;
  if (check.pending)
    fail_argument("a scatter was recorded, but its encoder has not been submitted");
  check.reported = true;
  ops::fail_index(check.problem, check.status.chunk * check.chunk_elements + check.status.position,
                  check.status.value);
}

}  // namespace upsweep::webgpu
