#include "backend/webgpu/plan/util/copy.hpp"

#include <algorithm>
#include <optional>

namespace upsweep::plan {
namespace {

using ops::Role;

/// Moves whole 16-byte vectors, and then the 4-byte words that are left.
void move_bytes(Builder& builder, Buffer destination, std::optional<Buffer> source,
                std::uint64_t pattern, std::int64_t bytes) {
  constexpr std::int64_t rounds = 2;
  const auto move = [&](const char* word, std::int64_t first, std::int64_t count) {
    DispatchBuilder dispatch = builder.dispatch("util/copy");
    dispatch.define("word", std::string(word)).define("rounds", rounds).define("fills", !source);
    if (source) dispatch.array("source", *source, word, BindingAccess::read);
    dispatch.array("destination", destination, word, BindingAccess::write)
        .param("first", first)
        .param("count", count)
        .param("low", static_cast<std::int64_t>(pattern))
        .param("high", static_cast<std::int64_t>(pattern >> 32))
        .launch(ceil_div(count, rounds * 256));
  };
  move("vec4u", 0, bytes / 16);
  move("u32", bytes / 16 * 4, ceil_div(bytes % 16, 4));
}

void write_output(Builder& builder, bool copies, std::uint64_t pattern) {
  const std::int64_t elements = builder.size(Role::output).elements;
  const std::int64_t chunk = builder.chunk_elements(Role::output);
  for (std::int64_t at = 0; at < elements; at += chunk) {
    const BufferRef ref = builder.at(Role::output, at);
    move_bytes(builder, ref.buffer,
               copies ? std::optional(builder.at(Role::input, at).buffer) : std::nullopt, pattern,
               std::min(chunk, elements - at) * ref.element_bytes);
  }
}

}  // namespace

void copy_input(Builder& builder) {
  if (!builder.in_place()) write_output(builder, true, 0);
}

void fill_output(Builder& builder, std::uint64_t pattern) { write_output(builder, false, pattern); }

}  // namespace upsweep::plan
