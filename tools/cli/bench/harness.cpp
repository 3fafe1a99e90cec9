#include "cli/bench/harness.hpp"

#include <algorithm>

#include "cli/devices.hpp"
#include "core/arithmetic.hpp"
#include "core/platform/platform.hpp"

namespace upsweep::cli {
namespace {

using ops::Role;

std::size_t main_input(const ops::Operator& op) {
  return std::ranges::find(op.inputs, Role::input, &ops::Port::role) - op.inputs.begin();
}

}  // namespace

Harness::Harness(Backend backend, const DeviceArguments& where) : tunings_(where.tunings) {
  if (tunings_.empty()) tunings_.emplace_back();
  // The default CPU device is shared, so each tuning asks for one of its own by a thread count.
  DeviceArguments unshared = where;
  if (tunings_.size() > 1 && where.threads == 0) unshared.threads = platform::usable_cores();
  for (const std::string& tuning : tunings_) {
    if (devices_.empty() || !on_gpu()) devices_.push_back(open_untuned(backend, unshared));
    apply_tuning(devices_.back(), tuning);  // Also finds a bad key before any work is done.
  }
  if (on_real_gpu()) warmer_.emplace(open_untuned(backend, where));
}

double Harness::median_seconds(const std::function<double(int)>& batch) {
  const auto measure = [&] { return stopwatch_.median_seconds(batch); };
  return warmer_ ? warmer_->paused(measure) : measure();
}

const Device& Harness::tuned(std::size_t tuning) {
  if (!on_gpu()) return devices_[tuning];
  if (tunings_.size() > 1) apply_tuning(device(), "reset," + tunings_[tuning]);
  return device();
}

double Harness::copy_rate() {
  constexpr std::int64_t bytes = 256 * MiB;  // Far more than any cache holds.
  const Device& copier = tuned(0);
  const formats::TensorSpec spec{
      DType::float32, {bytes / 4}, {.kind = formats::Fill::Kind::uniform}};
  const Tensor from = copier.upload(generate(spec).view());
  Tensor to = copier.empty(from.dtype(), from.shape());
  return 2 * bytes / median_seconds([&](int n) { return api::time_copies(to, from, n); });
}

void Harness::load(const Arrays& inputs) {
  uploads_.resize(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool same = i < inputs_.size() && inputs_[i].bytes() == inputs[i].bytes() &&
                      inputs_[i].shape() == inputs[i].shape() &&
                      inputs_[i].view().strides() == inputs[i].view().strides();
    if (!same) uploads_[i].reset();
  }
  inputs_ = inputs;
  for (std::size_t i = 0; on_gpu() && i < inputs.size(); ++i) {
    if (!uploads_[i]) uploads_[i] = api::upload_with_strides(device(), inputs[i].view());
  }
}

Arrays Harness::measure(std::size_t tuning, bool keep, Row& row) {
  const formats::Case& c = *row.workload;
  const std::optional<Device> runner = tuned(tuning);
  const ops::Lowered lowered = c.lower();
  row.bytes = bytes_moved(lowered, c.in_place);

  std::vector<Input> inputs = operands_of<Input>(inputs_);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const std::optional<Tensor>& upload = uploads_[i]) inputs[i] = *upload;
  }
  // A reused buffer may still hold the right answer, which would hide a kernel that wrote nothing.
  const Arrays kept = empty_outputs(c);
  poison(kept);
  std::vector<Tensor> results;
  results.reserve(kept.size());  // An input may point to one.
  for (const ops::Port& port : lowered.outputs) {
    const bool replaces = c.in_place && port.role == Role::output;
    const formats::Array& first = replaces ? inputs_[main_input(*c.op)] : kept[results.size()];
    results.push_back(api::upload_with_strides(*runner, first.view()));
    if (replaces) inputs[main_input(*c.op)] = results.back();
  }
  const std::vector<Output> outputs(results.begin(), results.end());
  const api::Call call{*c.op, inputs, c.settings, runner};

  api::run(call, outputs, &row.variant);
  for (std::size_t i = 0; keep && i < kept.size(); ++i) results[i].read(kept[i].view());
  row.seconds = median_seconds([&](int n) { return api::time_runs(call, outputs, n); });
  return keep ? kept : Arrays();
}

}  // namespace upsweep::cli
