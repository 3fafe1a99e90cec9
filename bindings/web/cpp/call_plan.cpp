#include "call_plan.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "ops/schedule.hpp"

namespace upsweep::web {

plan::Plan plan_of_call(const ops::Lowered& call, bool in_place, const plan::Target& target) {
  using Kind = plan::Buffer::Kind;
  const ops::Schedule schedule =
      ops::schedule(call, {.output = in_place}, plan::abilities_of(target));
  plan::Plan whole;
  const auto next_scratch = [&] { return static_cast<std::uint32_t>(whole.scratch.size()); };

  // Like an operand, a temporary is a run of buffers.
  std::vector<std::uint32_t> first_chunks;
  const std::int64_t chunk = target.chunk_bytes();
  for (const std::int64_t bytes : schedule.temporaries) {
    first_chunks.push_back(next_scratch());
    const std::int64_t padded = round_up(std::max<std::int64_t>(bytes, 1), plan::buffer_granule);
    for (std::int64_t start = 0; start < padded; start += chunk)
      whole.scratch.push_back({"temporary", std::min(chunk, padded - start)});
  }

  for (const ops::Step& step : schedule.steps) {
    const ops::Slot from = step.operands[ops::Role::input];
    const ops::Slot to = step.operands[ops::Role::output];
    const bool replaces = from == to || (in_place && from == ops::slot_of(ops::Role::input) &&
                                         to == ops::slot_of(ops::Role::output));
    plan::Plan own = plan::make_plan(step.problem, replaces, target);
    const std::uint32_t first_scratch = next_scratch();
    const auto rename = [&](plan::Buffer& buffer) {
      if (buffer.kind == Kind::scratch) buffer.id += first_scratch;
      if (buffer.kind != Kind::operand) return;
      const ops::Slot slot = step.operands.items.at(buffer.id);
      if (slot < ops::role_count) {
        buffer.id = static_cast<std::uint32_t>(slot);
      } else {
        buffer = {Kind::scratch, first_chunks[slot - ops::role_count] + buffer.chunk};
      }
    };
    for (plan::Dispatch& dispatch : own.dispatches) {
      for (plan::Binding& binding : dispatch.bindings) rename(binding.buffer);
      if (dispatch.indirect) rename(dispatch.indirect->buffer);
      whole.dispatches.push_back(std::move(dispatch));
    }
    whole.scratch.insert(whole.scratch.end(), own.scratch.begin(), own.scratch.end());
    whole.has_status = whole.has_status || own.has_status;
    if (&step == &schedule.steps[schedule.main]) whole.variant = own.variant;
  }
  return whole;
}

}  // namespace upsweep::web
