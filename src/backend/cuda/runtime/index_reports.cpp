#include "backend/cuda/runtime/index_reports.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "ops/problem.hpp"

namespace upsweep::cuda {
namespace {

/// The device writes it while the host runs.
std::atomic_ref<u64> call_of(IndexReport& report) { return std::atomic_ref(report.call); }

u64 number_of(const IndexReport& report) {
  return report.call & ~(stop_flag | no_negatives_flag | margins_flag);
}

}  // namespace

IndexReports::IndexReports(const Gpu& gpu) : gpu_(gpu) {
  constexpr unsigned portable_and_mapped = 3;
  const ContextScope scope(gpu);
  const RelaxedCapture relaxed;
  void* memory = nullptr;
  driver().allocate_host(&memory, index_report_count * sizeof(IndexReport), portable_and_mapped);
  reports_ = static_cast<IndexReport*>(memory);
  std::uninitialized_value_construct_n(reports_, index_report_count);
}

bool IndexReports::any() const {
  return calls_ > 0 && std::ranges::any_of(std::span(reports_, index_report_count),
                                           [](IndexReport& r) { return call_of(r) != 0; });
}

std::optional<Error> IndexReports::take() {
  const std::scoped_lock lock(mutex_);
  std::optional<IndexReport> first;
  for (IndexReport& report : std::span(reports_, index_report_count)) {
    if (call_of(report) == 0) continue;
    if (!first || number_of(report) < number_of(*first)) first = report;
    call_of(report) = 0;
  }
  if (!first) return std::nullopt;
  const IndexShape& shape = first->shape;
  const std::vector<std::int64_t> extents(shape.extents, shape.extents + shape.rank);
  return ops::index_error(static_cast<ops::OperatorId>(shape.op), Shape(extents), first->position,
                          first->value, first->extent, (first->call & no_negatives_flag) == 0,
                          (first->call & margins_flag) != 0);
}

void IndexReports::raise() {
  if (!any()) return;
  // An earlier call on another stream may be about to report too. If the wait fails, as it does
  // during a capture, the index is still the error to give.
  driver().synchronize_context.unchecked();
  if (const std::optional<Error> error = take()) throw Error(*error);
}

std::optional<std::string> IndexReports::unreported() {
  if (calls_ == 0) return std::nullopt;
  const ContextScope scope(gpu_);
  driver().synchronize_context.unchecked();  // It fails if a bad index has stopped the GPU.
  const std::optional<Error> error = take();
  return error ? std::optional<std::string>(error->what()) : std::nullopt;
}

}  // namespace upsweep::cuda
