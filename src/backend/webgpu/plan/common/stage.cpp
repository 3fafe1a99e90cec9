#include "backend/webgpu/plan/common/stage.hpp"

#include <algorithm>

namespace upsweep::plan {
namespace {

constexpr std::int64_t banks = 32;

/// The usual depth, or where that holds few slabs, just what they need.
std::int64_t short_depth(const Builder& builder, const ShortSequences& sequences) {
  const SharedOperands& operands = sequences.operands;
  const std::int64_t threads = short_threads(builder);
  const std::int64_t room = builder.target.limits.workgroup_bytes / threads * banks / (banks + 1);
  const std::int64_t usual =
      operands.depth(banks, std::min(room, builder.tuning.common.short_stage_bytes / threads));
  const std::int64_t slab = sequences.length * sequences.inner;
  const std::int64_t slabs = (usual * threads - operands.lead()) / slab;
  if (slabs > 2) return usual;
  return operands.depth(
      std::min<std::int64_t>(
          20, ceil_div(std::max<std::int64_t>(slabs, 1) * slab + operands.lead(), threads)),
      room);
}

/// How many neighbouring threads meet on one bank of workgroup memory, at worst.
std::int64_t bank_conflicts(const ShortSequences& sequences, std::int64_t pad_shift) {
  std::array<std::int64_t, banks> visits{};
  for (std::int64_t sequence = 0; sequence < banks; ++sequence) {
    const std::int64_t at = sequence / sequences.inner * sequences.length * sequences.inner +
                            sequence % sequences.inner;
    ++visits[(at + (at >> pad_shift)) % banks];
  }
  return std::ranges::max(visits);
}

}  // namespace

std::int64_t short_threads(const Builder& builder) {
  return builder.threads(builder.tuning.common.short_threads);
}

void bind_constants(DispatchBuilder& dispatch, const BufferRef& first, std::int64_t sequences) {
  dispatch.tensor("constants", first, 1, BindingAccess::read).param("last_channel", sequences - 1);
}

std::vector<std::string> SharedOperands::inputs() const {
  if (coefficient) return {"input", "coefficient"};
  return {"input"};
}

std::int64_t SharedOperands::depth(std::int64_t wanted, std::int64_t bytes) const {
  const std::int64_t vector = ceil_div(4, input.element_bytes);
  return std::min(round_up(wanted, vector),
                  std::max(vector, bytes / item_bytes() / vector * vector));
}

void SharedOperands::apply(DispatchBuilder& dispatch, std::int64_t depth, bool padded) const {
  const auto bind = [&](const std::string& name, const BufferRef& ref, BindingAccess access) {
    const std::int64_t vector = ceil_div(4, ref.element_bytes);
    const std::string side = access == BindingAccess::read ? "input" : "output";
    dispatch.tensor(name, ref, vector, access)
        .define(side + "_vector", vector)
        .define(side + "_rounds", depth / vector);
  };
  bind("input", input, BindingAccess::read);
  if (coefficient) bind("coefficient", *coefficient, BindingAccess::read);
  if (output) bind("output", *output, BindingAccess::ragged_write);
  dispatch.define("inputs", inputs()).define("padded", padded).define("stage_depth", depth);
}

bool ShortSequences::fit(const Builder& builder) const {
  return length * inner + operands.lead() <= short_depth(builder, *this) * short_threads(builder);
}

void ShortSequences::launch(const Builder& builder, DispatchBuilder& dispatch) const {
  const std::int64_t threads = short_threads(builder);
  const std::int64_t depth = short_depth(builder, *this);
  const std::int64_t resident = builder.tuning.common.resident_groups;
  const std::int64_t slabs = std::min((depth * threads - operands.lead()) / (length * inner),
                                      std::max(ceil_div(outer, resident), ceil_div(banks, inner)));
  const std::int64_t batches =
      std::min(builder.tuning.common.short_batches, ceil_div(outer, 4 * slabs * resident));
  const std::int64_t pad_shift = std::ranges::min(
      {31, 5, 6}, {}, [&](std::int64_t shift) { return bank_conflicts(*this, shift); });
  operands.apply(dispatch, depth, pad_shift != 31);
  dispatch.param("outer", outer)
      .param("length", length)
      .param("slabs", slabs)
      .param("batches", batches)
      .param("column_advance", threads % inner)
      .param("top_advance", threads / inner * length * inner + threads % inner)
      .param("pad_shift", pad_shift)
      .launch(ceil_div(outer, slabs * batches));
}

}  // namespace upsweep::plan
