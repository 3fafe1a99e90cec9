#include "api/call.hpp"

#include <algorithm>
#include <new>

#include "api/state.hpp"
#include "backend/common/solve.hpp"
#include "core/fail.hpp"

namespace upsweep::api {
namespace {

using detail::Access;
using ops::Role;

/// Calls `visit(port, operand)` for the inputs, then the outputs.
template <class Visit>
void each_operand(const Call& call, std::span<const Output> outputs, Visit&& visit) {
  for (std::size_t i = 0; i < call.inputs.size(); ++i) visit(call.op.inputs[i], call.inputs[i]);
  for (std::size_t i = 0; i < outputs.size(); ++i) visit(call.op.outputs[i], outputs[i]);
}

std::size_t byte_size(const Input& operand) {
  return static_cast<std::size_t>(operand.shape().element_count()) * size_of(operand.dtype());
}

backend::Location location_of(const Input& operand) { return Access::operand(operand).location(); }

bool overlap(const Input& a, const Input& b) {
  const backend::Location at_a = location_of(a);
  const backend::Location at_b = location_of(b);
  return at_a.allocation == at_b.allocation &&
         std::max(at_a.offset, at_b.offset) <
             std::min(at_a.offset + byte_size(a), at_b.offset + byte_size(b));
}

bool may_replace(const ops::Port& output, const Input& written, const ops::Port& input,
                 const Input& read) {
  return input.role == (output.role == Role::output ? Role::input : Role::initial_state) &&
         location_of(written) == location_of(read) && written.dtype() == read.dtype() &&
         byte_size(written) == byte_size(read);
}

void check_outputs(const Call& call, const ops::Lowered& lowered, std::span<const Output> outputs) {
  const ops::Operator& op = call.op;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const ops::Port& port = op.outputs[i];
    const Output& output = outputs[i];
    if (output.dtype() != lowered.output_type || output.shape() != lowered.shape_of(port)) {
      fail_argument("{}: {} is {} {}, but the result is {} {}", op.name, port.name,
                    name_of(output.dtype()), to_string(output.shape()),
                    name_of(lowered.output_type), to_string(lowered.shape_of(port)));
    }
    each_operand(call, outputs.first(i), [&](const ops::Port& other, const Input& operand) {
      if (overlap(output, operand) && !may_replace(port, output, other, operand)) {
        fail_argument("{}: {} overlaps {}; an output may only be the very input that it replaces",
                      op.name, port.name, other.name);
      }
    });
  }
}

/// Gives each host operand a buffer on the device for the length of the call.
std::string solve_with_transfers(backend::Backend& backend, const Call& call,
                                 const ops::Problem& problem, std::span<const Output> outputs,
                                 const backend::CallContext& context) {
  const backend::Operands given = operands_of(call, outputs);
  backend::Operands operands = given;
  ops::ByRole<std::shared_ptr<backend::Buffer>> copies;
  each_operand(call, outputs, [&](const ops::Port& port, const Input& operand) {
    if (!Access::on_host(operand)) return;
    auto& copy = copies[port.role];
    copy = backend.allocate(static_cast<std::int64_t>(byte_size(operand)), context);
    if (port.role < Role::output) backend.write(*copy, given[port.role].address, context);
    operands[port.role] = backend::Operand(*copy);
  });
  std::string variant = backend::solve(backend, problem, operands, context);
  for (const ops::Port& port : call.op.outputs) {
    if (copies[port.role]) backend.read(given[port.role].address, *copies[port.role], context);
  }
  return variant;
}

backend::CallContext context_of(const Call& call, const Device& device) {
  return call.context != nullptr ? *call.context : Access::state(device).context();
}

void execute(const Call& call, const ops::Problem& problem, std::span<const Output> outputs,
             const Device& device, std::string* variant) {
  backend::Backend& backend = Access::backend(device);
  const backend::CallContext context = context_of(call, device);
  try {
    std::string name = backend.uses_host_memory()
                           ? backend::solve(backend, problem, operands_of(call, outputs), context)
                           : solve_with_transfers(backend, call, problem, outputs, context);
    if (variant != nullptr) *variant = std::move(name);
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::out_of_memory, "{}: out of host memory for scratch", call.op.name);
  } catch (const Error& error) {
    // A bad index names its own operator, which may be an earlier one.
    if (error.code() == ErrorCode::index_out_of_range) throw;
    fail(error.code(), "{}: {}", call.op.name, error.what());
  }
}

}  // namespace

const Device& choose_device(const Call& call, std::span<const Output> outputs) {
  const Device* chosen = call.device ? &*call.device : nullptr;
  bool settled = chosen != nullptr;
  each_operand(call, outputs, [&](const ops::Port& port, const Input& operand) {
    const Tensor* tensor = Access::tensor(operand);
    if (tensor == nullptr) return;
    const Device& home = tensor->device();
    if (Access::on_host(operand)) {
      if (chosen == nullptr) chosen = &home;
    } else if (!settled) {
      chosen = &home;
      settled = true;
    } else if (&Access::backend(*chosen) != &Access::backend(home)) {
      fail_argument("{}: {} lives on {}, but the call runs on another device, {}", call.op.name,
                    port.name, home.name(), chosen->name());
    }
  });
  if (chosen != nullptr) return *chosen;
  static const Device fallback = Device::cpu();
  return fallback;
}

backend::Operands operands_of(const Call& call, std::span<const Output> outputs) {
  backend::Operands operands;
  each_operand(call, outputs, [&](const ops::Port& port, const Input& operand) {
    operands[port.role] = Access::operand(operand);
  });
  return operands;
}

ops::Lowered lower(const Call& call, std::span<const Output> outputs) {
  std::array<ops::InputSpec, ops::role_count> specs;
  const std::size_t count = std::min(call.inputs.size(), specs.size());
  for (std::size_t i = 0; i < count; ++i) {
    specs[i] = {call.inputs[i].dtype(), &call.inputs[i].shape()};
  }
  const auto offered = outputs.empty() ? std::nullopt : std::optional(outputs.back().dtype());
  ops::Lowered lowered = ops::lower(call.op, std::span(specs).first(count), call.settings, offered);
  check_outputs(call, lowered, outputs);
  return lowered;
}

void run(const Call& call, std::span<const Output> outputs, std::string* variant) {
  const ops::Operator& op = call.op;
  if (outputs.size() != op.outputs.size()) {
    fail_argument("{}: has {} output(s), but got {}", op.name, op.outputs.size(), outputs.size());
  }
  const ops::Lowered lowered = lower(call, outputs);
  execute(call, lowered.problem, outputs, choose_device(call, outputs), variant);
}

std::vector<Tensor> run(const Call& call, std::string* variant) {
  const ops::Lowered lowered = lower(call);
  const Device& device = choose_device(call, {});
  const backend::CallContext context = context_of(call, device);
  std::vector<Tensor> results;
  results.reserve(call.op.outputs.size());
  for (const ops::Port& port : call.op.outputs) {
    const Shape& shape = lowered.shape_of(port);
    const std::int64_t bytes = detail::checked_bytes(lowered.output_type, shape);
    results.push_back(Access::tensor(
        {device, lowered.output_type, shape, Access::backend(device).allocate(bytes, context)}));
  }
  const std::vector<Output> outputs(results.begin(), results.end());
  execute(call, lowered.problem, outputs, device, variant);
  return results;
}

}  // namespace upsweep::api
