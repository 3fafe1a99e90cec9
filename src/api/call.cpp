#include "api/call.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "api/state.hpp"
#include "backend/reference/reference.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"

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

const Device& choose_device(const Call& call, std::span<const Output> outputs) {
  const Device* chosen = call.device ? &*call.device : nullptr;
  each_operand(call, outputs, [&](const ops::Port& port, const Input& operand) {
    const Tensor* tensor = Access::tensor(operand);
    if (tensor == nullptr) return;
    const bool resident = Access::resident(operand) != nullptr;
    const bool settled = chosen != nullptr && (call.device || chosen->backend() == Backend::webgpu);
    if (resident && settled && *chosen != tensor->device()) {
      fail_argument("{}: {} lives on {}, but the call runs on another device, {}", call.op.name,
                    port.name, tensor->device().name(), chosen->name());
    }
    if (chosen == nullptr || resident) chosen = &tensor->device();
  });
  if (chosen != nullptr) return *chosen;
  static const Device fallback = Device::cpu();
  return fallback;
}

bool overlap(const Input& a, const Input& b) {
  if (Access::resident(a) != Access::resident(b)) return false;
  if (Access::resident(a) != nullptr) return true;
  const auto a_start = reinterpret_cast<std::uintptr_t>(Access::host_data(a));
  const auto b_start = reinterpret_cast<std::uintptr_t>(Access::host_data(b));
  return std::max(a_start, b_start) < std::min(a_start + byte_size(a), b_start + byte_size(b));
}

bool may_replace(const ops::Port& output, const Input& written, const ops::Port& input,
                 const Input& read) {
  return input.role == (output.role == Role::output ? Role::input : Role::initial_state) &&
         Access::host_data(written) == Access::host_data(read) && written.dtype() == read.dtype() &&
         byte_size(written) == byte_size(read);
}

void check_outputs(const Call& call, const ops::Lowered& lowered, std::span<const Output> outputs) {
  const ops::Operator& op = call.op;
  if (outputs.size() != op.outputs.size()) {
    fail_argument("{}: has {} output(s), but got {}", op.name, op.outputs.size(), outputs.size());
  }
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

/// A flipped scan would overwrite rows that it has yet to read, so in place it reads a copy.
bool flips(const ops::Problem& problem) {
  const auto* scan = std::get_if<ops::ScanProblem>(&problem);
  return scan != nullptr && scan->flip_output && scan->size() > 0;
}

std::string_view run_on_host(const Call& call, const ops::Problem& problem,
                             std::span<const Output> outputs, cpu::Engine* engine) {
  ops::HostOperands operands;
  each_operand(call, outputs, [&](const ops::Port& port, const Input& operand) {
    operands[port.role] = Access::host_data(operand);
  });
  if (engine != nullptr) return engine->run(problem, operands);
  HostMemory copy;
  if (flips(problem) && operands[Role::input] == operands[Role::output]) {
    const std::int64_t bytes = ops::operand_sizes(problem)[Role::input].bytes();
    copy = allocate_host(bytes);
    operands[Role::input] = std::memcpy(copy.get(), operands[Role::input], bytes);
  }
  reference::run(problem, operands);
  return "loop";
}

std::string run_on_gpu(const Call& call, const ops::Problem& problem,
                       std::span<const Output> outputs, webgpu::Gpu& gpu) {
  webgpu::Operands operands;
  std::vector<std::shared_ptr<webgpu::Storage>> temporaries;
  const auto temporary = [&](std::size_t bytes) {
    return temporaries.emplace_back(gpu.allocate(static_cast<std::int64_t>(bytes))).get();
  };
  each_operand(call, outputs, [&](const ops::Port& port, const Input& operand) {
    operands[port.role] = Access::resident(operand);
    if (operands[port.role] != nullptr) return;
    operands[port.role] = temporary(byte_size(operand));
    if (port.role < Role::output) gpu.write(*operands[port.role], Access::host_data(operand));
  });
  if (flips(problem) && operands[Role::input] == operands[Role::output]) {
    operands[Role::input] = temporary(byte_size(outputs.back()));
    gpu.copy(*operands[Role::input], *operands[Role::output]);
  }
  std::string variant = gpu.run(problem, operands);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (Access::resident(outputs[i]) != nullptr) continue;
    gpu.read(Access::host_data(outputs[i]), *operands[call.op.outputs[i].role]);
  }
  return variant;
}

void execute(const Call& call, const ops::Problem& problem, std::span<const Output> outputs,
             const Device& device, std::string* variant) {
  const detail::DeviceState& state = Access::state(device);
  try {
    if (state.gpu) {
      std::string name = run_on_gpu(call, problem, outputs, *state.gpu);
      if (variant != nullptr) *variant = std::move(name);
    } else {
      const std::string_view name = run_on_host(call, problem, outputs, state.cpu.get());
      if (variant != nullptr) *variant = name;
    }
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::out_of_memory, "{}: out of host memory for scratch", call.op.name);
  } catch (const Error& error) {
    // A bad index names its own operator, which may be an earlier one.
    if (error.code() == ErrorCode::index_out_of_range) throw;
    fail(error.code(), "{}: {}", call.op.name, error.what());
  }
}

}  // namespace

ops::Lowered lower(const Call& call) {
  std::array<ops::InputSpec, ops::role_count> specs;
  const std::size_t count = std::min(call.inputs.size(), specs.size());
  for (std::size_t i = 0; i < count; ++i) {
    specs[i] = {call.inputs[i].dtype(), &call.inputs[i].shape()};
  }
  return ops::lower(call.op, std::span(specs).first(count), call.settings);
}

void run(const Call& call, std::span<const Output> outputs, std::string* variant) {
  const ops::Lowered lowered = lower(call);
  check_outputs(call, lowered, outputs);
  execute(call, lowered.problem, outputs, choose_device(call, outputs), variant);
}

std::vector<Tensor> run(const Call& call, std::string* variant) {
  const ops::Lowered lowered = lower(call);
  const Device& device = choose_device(call, {});
  std::vector<Tensor> results;
  results.reserve(call.op.outputs.size());
  for (const ops::Port& port : call.op.outputs) {
    results.push_back(device.empty(lowered.output_type, lowered.shape_of(port)));
  }
  const std::vector<Output> outputs(results.begin(), results.end());
  execute(call, lowered.problem, outputs, device, variant);
  return results;
}

}  // namespace upsweep::api
