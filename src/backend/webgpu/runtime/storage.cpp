#include "backend/webgpu/runtime/storage.hpp"

namespace upsweep::webgpu {

void pass_on_checks(const Operands& operands, std::shared_ptr<IndexCheck> own,
                    Transfers& transfers) {
  using ops::Role;
  // A chain of this many unread scatters waits once for their statuses, to bound what it holds.
  constexpr std::size_t most_unread = 256;

  Storage* output = operands[Role::output];
  IndexChecks& checks = output->checks;
  if (operands[Role::input] != output) checks = {};
  for (const Role role :
       {Role::input, Role::initial_state, Role::coefficient, Role::indices, Role::updates}) {
    if (operands[role] != nullptr && operands[role] != output)
      checks.inherit(operands[role]->checks);
  }
  if (own) checks.add(std::move(own), operands.in_place());
  if (checks.size() > most_unread) checks.resolve(transfers);
  if (Storage* state = operands[Role::final_state]) {
    state->checks = {};
    state->checks.inherit(checks);
  }
}

}  // namespace upsweep::webgpu
