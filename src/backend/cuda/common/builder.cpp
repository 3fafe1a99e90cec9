#include "backend/cuda/common/builder.hpp"

#include <algorithm>
#include <numeric>

#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"

namespace upsweep::cuda {
namespace {

/// A cache line, so that no two arrays share one.
constexpr std::int64_t scratch_alignment = 128;

Grid grid_for(const Condition& condition) {
  return condition.exists() ? Grid::one_wave : Grid::several_waves;
}

}  // namespace

std::int64_t vector_size(std::int64_t element_bytes, std::int64_t alignment, std::int64_t run) {
  return std::gcd(std::max<std::int64_t>(alignment / element_bytes, 1), run);
}

Word Builder::scratch(std::int64_t bytes) {
  const Word start(Base::scratch, used_);
  used_ += round_up(bytes, scratch_alignment);
  program_.scratch_bytes = std::max(program_.scratch_bytes, used_);
  return start;
}

Word Builder::cleared_scratch(std::int64_t bytes) {
  const Word start(Base::cleared, program_.cleared_bytes);
  program_.cleared_bytes += round_up(bytes, scratch_alignment);
  return start;
}

Word Builder::look_back_epoch(std::int64_t node_bytes) {
  program_.node_bytes = std::max(program_.node_bytes, round_up(node_bytes, scratch_alignment));
  return {Base::epoch, program_.epochs++};
}

void Builder::launch(Kernel kernel, std::int64_t blocks, std::int64_t threads,
                     Arguments arguments) {
  if (blocks > std::numeric_limits<std::int32_t>::max()) {
    fail(ErrorCode::unsupported, "it would take {} blocks, more than a CUDA grid has", blocks);
  }
  if (blocks > 0) {
    program_.launches.push_back({std::move(kernel), blocks, threads, std::move(arguments)});
  }
}

void Builder::launch_strided(Kernel kernel, std::int64_t count, std::int64_t items,
                             Arguments arguments, Grid grid) {
  const std::int64_t each =
      grid == Grid::one_wave ? tuning.scatter.wave_blocks : tuning.scatter.blocks;
  const std::int64_t blocks =
      std::min(ceil_div(count, scatter_threads * items), multiprocessors * each);
  launch(std::move(kernel), blocks, scatter_threads, std::move(arguments));
}

void Builder::clear(Word to, std::int64_t bytes, const Condition& condition) {
  const std::int64_t count = ceil_div(bytes, 16);
  launch_strided({"common/memory.cuh", "clear<16>"}, count, scatter_items,
                 {to, count, condition.arguments()}, grid_for(condition));
}

void Builder::copy(Word from, Word to, std::int64_t bytes, const Condition& condition) {
  const std::int64_t size = placement.alignment;
  launch_strided({"common/memory.cuh", fmt::format("copy<{}>", word_name(size))},
                 ceil_div(bytes, size), scatter_items, {from, to, bytes, condition.arguments()},
                 grid_for(condition));
}

Program Builder::finish(std::string_view variant, std::string_view why) && {
  std::vector<Launch>& launches = program_.launches;
  const std::ptrdiff_t count = std::ssize(launches);
  clear(Base::cleared, program_.cleared_bytes, {});
  std::ranges::rotate(launches, launches.begin() + count);
  program_.scratch_bytes += program_.cleared_bytes;
  program_.variant = variant;
  program_.why = why;
  return std::move(program_);
}

}  // namespace upsweep::cuda
