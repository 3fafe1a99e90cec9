#include "backend/webgpu/runtime/index_checks.hpp"

#include <algorithm>
#include <ranges>

#include "core/fail.hpp"
#include "core/types.hpp"

namespace upsweep::webgpu {
namespace {

/// What a recorded scatter's status holds until the scatter has run.
constexpr plan::Status not_run{plan::Status::not_run, 0, 0, 0, 0, 0, 0};

/// Every device accepts dynamic offsets that are multiples of this.
constexpr std::int64_t slot_bytes = 256;
constexpr std::int64_t slot_count = 1024;

/// Waits for the statuses. A recorded scatter that may yet be submitted stays pending.
template <class Checks>
void read_statuses(Checks&& checks, Transfers& transfers) {
  std::vector<IndexCheck*> pending;
  std::vector<bool> may_yet_run;
  std::vector<Slice> slots;
  for (const std::shared_ptr<IndexCheck>& check : checks) {
    if (!check->pending) continue;
    pending.push_back(check.get());
    may_yet_run.push_back(!check->recording.expired());
    slots.push_back(check->slot());
  }
  std::vector<plan::Status> statuses(pending.size());
  transfers.download(reinterpret_cast<std::byte*>(statuses.data()), slots);
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const bool ran = statuses[i].failed != not_run.failed;
    if (!ran && may_yet_run[i]) continue;
    if (ran) pending[i]->status = statuses[i];
    pending[i]->pending.reset();
  }
}

[[noreturn]] void report(IndexCheck& check) {
  check.reported = true;
  ops::fail_index(check.problem, check.status.chunk * check.chunk_elements + check.status.position,
                  check.status.value);
}

}  // namespace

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
  read_statuses(std::views::transform(links_, &Link::check), transfers);
  std::erase_if(links_, [](const Link& link) { return link.is_settled(); });
  // Nothing after a lasting failure can ever be reported.
  const auto lasting = std::ranges::find_if(
      links_, [](const Link& link) { return !link.once && link.check->has_failed(); });
  if (lasting != links_.end()) links_.erase(lasting + 1, links_.end());
}

void IndexChecks::raise(Transfers& transfers) {
  resolve(transfers);
  if (links_.empty()) return;
  IndexCheck& check = *links_.front().check;
  if (check.pending)
    fail_argument("a call with indices was recorded, but its encoder has not been submitted");
  report(check);
}

std::shared_ptr<IndexCheck> IndexCheckLog::prepare(const ops::Problem& problem,
                                                   std::int64_t chunk_bytes,
                                                   const std::shared_ptr<const void>& recording) {
  if (!slots_ || used_bytes_ == slot_count * slot_bytes) {
    resolve();
    slots_.reset();  // First, so that the pool can hand the same buffer out again.
    BufferPool::Lease lease = pool_.lease(slot_count * slot_bytes);
    // wgpu does not count a write at a dynamic offset as initializing the buffer, and so would
    // zero the status before its first read.
    const std::vector<std::byte> zeros(slot_count * slot_bytes);
    transfers_.upload(std::array{Slice{lease.get(), 0, std::ssize(zeros)}}, zeros.data());
    slots_ = std::move(lease);
    used_bytes_ = 0;
  }
  auto check = std::make_shared<IndexCheck>(IndexCheck{
      problem, chunk_bytes / bytes_of(ops::operand_sizes(problem)[ops::Role::indices].type), slots_,
      used_bytes_, recording});
  used_bytes_ += slot_bytes;
  if (recording)
    transfers_.upload(std::array{check->slot()}, reinterpret_cast<const std::byte*>(&not_run));
  return check;
}

void IndexCheckLog::resolve() {
  read_statuses(checks_, transfers_);
  // Only `raise` can report a failure that no tensor depends on, and it then forgets the later
  // ones. So they can go now, which bounds the log.
  bool superseded = false;
  for (std::shared_ptr<IndexCheck>& check : checks_) {
    if (check->pending) continue;
    if (!check->has_failed() || check->reported || superseded) check.reset();
    superseded = superseded || check.use_count() == 1;
  }
  std::erase(checks_, nullptr);
}

void IndexCheckLog::raise() {
  resolve();
  const auto failed = std::ranges::find_if(checks_, &IndexCheck::has_failed);
  if (failed == checks_.end()) return;
  const std::shared_ptr<IndexCheck> earliest = std::move(*failed);
  checks_.erase(failed);
  std::erase_if(checks_, [](const auto& check) { return check->has_failed(); });
  report(*earliest);
}

}  // namespace upsweep::webgpu
