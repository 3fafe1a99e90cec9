#include "api/call.hpp"

#include <algorithm>
#include <new>

#include "api/copy.hpp"
#include "api/state.hpp"
#include "backend/common/solve.hpp"
#include "core/fail.hpp"
#include "core/host_memory.hpp"
#include "core/strides.hpp"
#include "ops/schedule.hpp"

namespace upsweep::api {
namespace {

using detail::Access;
using ops::Role;

/// Calls `visit(port, operand)` for the inputs, then the outputs.
template <class Visit>
void each_operand(const Call& call, std::span<const Output> outputs, Visit&& visit) {
  for (std::size_t i = 0; i < call.inputs.size(); ++i) visit(call.op.inputs[i], call.inputs[i]);
  const std::span<const ops::Port> ports = call.op.outputs_for(call.settings);
  for (std::size_t i = 0; i < outputs.size(); ++i) visit(ports[i], outputs[i]);
}

/// From its first element to its last.
std::size_t byte_size(const Input& operand) {
  return static_cast<std::size_t>(extent_in_memory(operand.shape(), operand.strides())) *
         size_of(operand.dtype());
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
  return output.role != Role::positions &&
         input.role == (output.role == Role::output ? Role::input : Role::initial_state) &&
         location_of(written) == location_of(read) && written.dtype() == read.dtype() &&
         written.strides() == read.strides() &&
         (read.strides().empty() ? byte_size(written) == byte_size(read)
                                 : written.shape() == read.shape());
}

/// Refuses operands that overlap, unless strides excuse it. Returns whether an output then lies
/// across an input, as when the scan of a matrix's transpose is written to the matrix.
bool check_overlap(const Call& call, std::span<const Output> outputs) {
  bool overwrites = false;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const ops::Port& port = call.op.outputs_for(call.settings)[i];
    const Output& output = outputs[i];
    each_operand(call, outputs.first(i), [&](const ops::Port& other, const Input& operand) {
      if (!overlap(output, operand) || may_replace(port, output, other, operand)) return;
      if (other.role < Role::output && !(output.strides().empty() && operand.strides().empty())) {
        overwrites = true;
        return;
      }
      // Outputs with gaps may interleave, as two columns of one matrix do.
      const bool has_copy = has_gaps(output.shape(), output.strides()) ||
                            has_gaps(operand.shape(), operand.strides());
      if (has_copy && location_of(output) != location_of(operand)) return;
      fail_argument("{}: {} overlaps {}; an output may only be the very input that it replaces",
                    call.op.name, port.name, other.name);
    });
  }
  return overwrites;
}

/// Whether a back end that does not use host memory needs a copy of that operand.
bool needs_transfer(const backend::Backend& backend, const Call& call, const ops::Lowered& lowered,
                    Role role, const Input& operand) {
  if (call.device_views[role] || !Access::on_host(operand)) return false;
  const bool is_argument = byte_size(operand) == size_of(operand.dtype()) &&
                           ops::is_read_per_sequence(lowered, role) &&
                           backend.abilities().takes_host_scalars;
  return !is_argument;
}

/// Gives each host operand a buffer on the device for the length of the call. One with gaps is
/// packed on the host, so that what lies between its elements is neither moved nor overwritten.
std::string solve_with_transfers(backend::Backend& backend, const Call& call, ops::Lowered lowered,
                                 std::span<const Output> outputs,
                                 const backend::CallContext& context) {
  struct Transfer {
    std::shared_ptr<backend::Buffer> buffer;
    std::optional<ops::CopyProblem> packing;
    HostMemory packed;
  };
  const backend::Operands given = operands_of(call, outputs);
  backend::Operands operands = given;
  ops::ByRole<Transfer> transfers;
  each_operand(call, outputs, [&](const ops::Port& port, const Input& operand) {
    if (!needs_transfer(backend, call, lowered, port.role, operand)) return;
    auto& [buffer, packing, packed] = transfers[port.role];
    const bool is_input = port.role < Role::output;
    const void* source = given[port.role].address;
    auto bytes = static_cast<std::int64_t>(byte_size(operand));
    // An input that is broadcast to an empty shape has no copy, whatever its strides.
    const auto staged = std::ranges::find(lowered.staged, port.role, &ops::StagedOperand::role);
    if (staged != lowered.staged.end() && has_gaps(operand.shape(), operand.strides())) {
      packing = std::move(staged->copy);
      lowered.staged.erase(staged);
      bytes = ops::operand_sizes(*packing)[is_input ? Role::output : Role::input].bytes();
      packed = allocate_host(bytes);
      if (is_input) copy_on_host(*packing, packed.get(), source);
      source = packed.get();
    }
    buffer = backend.allocate(bytes, context);
    if (is_input) backend.write(*buffer, source, context);
    operands[port.role] = backend::Operand(*buffer);
  });
  std::string variant = backend::solve(backend, lowered, operands, context);
  for (const ops::Port& port : lowered.outputs) {
    const auto& [buffer, packing, packed] = transfers[port.role];
    if (buffer) backend.read(packing ? packed.get() : given[port.role].address, *buffer, context);
    if (packing) copy_on_host(*packing, given[port.role].address, packed.get());
  }
  return variant;
}

backend::CallContext context_of(const Call& call, const Device& device) {
  return call.context != nullptr ? *call.context : Access::state(device).context();
}

void execute(const Call& call, const ops::Lowered& lowered, std::span<const Output> outputs,
             const Device& device, std::string* variant) {
  backend::Backend& backend = Access::backend(device);
  const backend::CallContext context = context_of(call, device);
  bool transfers = false;
  if (!backend.uses_host_memory()) {
    each_operand(call, outputs, [&](const ops::Port& port, const Input& operand) {
      transfers = transfers || needs_transfer(backend, call, lowered, port.role, operand);
    });
  }
  try {
    std::string name = transfers
                           ? solve_with_transfers(backend, call, lowered, outputs, context)
                           : backend::solve(backend, lowered, operands_of(call, outputs), context);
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
  return chosen != nullptr ? *chosen : default_cpu();
}

backend::Operands operands_of(const Call& call, std::span<const Output> outputs) {
  backend::Operands operands;
  each_operand(call, outputs, [&](const ops::Port& port, const Input& operand) {
    // The buffer of a tensor in host memory belongs to another back end than a GPU's.
    const backend::Operand own = Access::operand(operand);
    operands[port.role] = Access::on_host(operand) ? backend::Operand(own.address) : own;
    operands[port.role].is_device_view = call.device_views[port.role];
  });
  return operands;
}

ops::Lowered lower(const Call& call, std::span<const Output> outputs) {
  // One more than any operator has, so that too many still come to too many.
  std::array<ops::OperandSpec, 5> input_specs;
  std::array<ops::OperandSpec, 3> output_specs;
  const auto describe = [](const auto& operands, auto& specs) {
    const std::size_t count = std::min(operands.size(), specs.size());
    for (std::size_t i = 0; i < count; ++i)
      specs[i] = {operands[i].dtype(), &operands[i].shape(), operands[i].strides()};
    return std::span(specs).first(count);
  };
  const std::span given_inputs = describe(call.inputs, input_specs);
  const std::span given_outputs = describe(outputs, output_specs);
  ops::Lowered lowered = ops::lower(call.op, given_inputs, call.settings, given_outputs);
  if (!check_overlap(call, outputs)) return lowered;
  for (std::size_t i = 0; i < given_inputs.size(); ++i) {
    for (std::size_t j = 0; j < outputs.size(); ++j) {
      if (overlap(outputs[j], call.inputs[i]) &&
          !may_replace(lowered.outputs[j], outputs[j], call.op.inputs[i], call.inputs[i]))
        given_inputs[i].is_overwritten = true;
    }
  }
  return ops::lower(call.op, given_inputs, call.settings, given_outputs);
}

void run(const Call& call, std::span<const Output> outputs, std::string* variant) {
  if (outputs.empty()) fail_argument("{}: got no output", call.op.name);
  const ops::Lowered lowered = lower(call, outputs);
  execute(call, lowered, outputs, choose_device(call, outputs), variant);
}

void run_lowered(const Call& call, const ops::Lowered& lowered, std::span<const Output> outputs) {
  execute(call, lowered, outputs, choose_device(call, outputs), nullptr);
}

std::vector<Tensor> run(const Call& call, std::string* variant) {
  const ops::Lowered lowered = lower(call);
  const Device& device = choose_device(call, {});
  const backend::CallContext context = context_of(call, device);
  std::vector<Tensor> results;
  results.reserve(lowered.outputs.size());
  for (const ops::Port& port : lowered.outputs) {
    const DType type = lowered.type_of(port);
    const Shape& shape = lowered.shape_of(port);
    results.push_back(Access::tensor(
        {device, type, shape,
         Access::backend(device).allocate(detail::checked_bytes(type, shape), context),
         lowered.strides_of(port)}));
  }
  const std::vector<Output> outputs(results.begin(), results.end());
  execute(call, lowered, outputs, device, variant);
  return results;
}

}  // namespace upsweep::api
