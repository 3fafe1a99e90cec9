#include "backend/webgpu/plan/moves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace upsweep::plan {
namespace {

using ops::Role;

/// Whole 16-byte words, then the words that are left.
void move_bytes(Builder& builder, Buffer destination, std::optional<Buffer> source,
                std::uint64_t pattern, std::int64_t bytes) {
  constexpr std::int64_t rounds = 2;
  const auto move = [&](const char* word, std::int64_t first, std::int64_t count) {
    Step step = builder.step("util/copy");
    step.define("word", std::string(word)).define("rounds", rounds).define("fills", !source);
    if (source) step.array("source", *source, word, Access::read);
    step.array("destination", destination, word, Access::write)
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
    const Place place = builder.at(Role::output, at);
    move_bytes(builder, place.buffer,
               copies ? std::optional(builder.at(Role::input, at).buffer) : std::nullopt, pattern,
               std::min(chunk, elements - at) * place.element_bytes);
  }
}

}  // namespace

void copy_input(Builder& builder) {
  if (!builder.in_place()) write_output(builder, true, 0);
}

void fill_output(Builder& builder, std::uint64_t pattern) { write_output(builder, false, pattern); }

void clear(Builder& builder, const std::vector<Cleared>& buffers) {
  constexpr std::int64_t rounds = 2;
  Step step = builder.step("util/clear");
  std::vector<Row> counts;
  for (const auto& [scratch, bytes] : buffers) {
    step.array(fmt::format("cleared{}", counts.size()), scratch, "vec4u", Access::write);
    counts.push_back({ceil_div(bytes, buffer_granule)});
  }
  step.define("buffers", std::int64_t{std::ssize(counts)})
      .define("rounds", rounds)
      .table("counts", counts, std::ssize(counts))
      .launch(ceil_div(std::ranges::max(counts)[0], rounds * 256));
}

void convert(Builder& builder, const Folder& folder, const Ends& ends, std::int64_t inner,
             std::int64_t rows, std::int64_t row_stride) {
  Step step = builder.step("util/convert");
  folder.apply(step, 1, builder.target);
  ends.apply(step, 1);
  step.cancellable()
      .param("rows", rows)
      .param("inner", inner)
      .param("row_stride", row_stride)
      .launch_threads(rows * inner);
}

}  // namespace upsweep::plan
