#include <optional>

#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"
#include "backend/cuda/scatter/accumulators.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {
namespace {

constexpr std::string_view binned_header = "scatter/binned.cuh";

/// As `Bins` in binned.cuh.
struct Bins {
  Bins(const Scatter& scatter, std::int64_t bits)
      : slabs(scatter.problem.outer()),
        slab_updates(scatter.count / slabs),
        slab_size(scatter.destinations / slabs),
        bin_bits(bits),
        // A granule is a run of destinations in one bin. It is up to 128, so that results are
        // written
        // in whole cache lines, but a bin has at least eight, so that all are about the same size.
        granule_bits(std::clamp<std::int64_t>(bit_width(slab_size >> bits) - 4, 0, 7)),
        size(ceil_div(slab_size, std::int64_t{1} << (bits + granule_bits)) << granule_bits),
        // Half as much again as evenly spread updates need, and room for chance in small bins.
        capacity(round_up(slab_updates * std::min(size, slab_size) / slab_size * 3 / 2 + 256, 16)),
        accumulator(scatter, std::min(capacity, scatter.problem.length())) {}

  std::int64_t count() const { return slabs << bin_bits; }
  std::int64_t table_bytes() const { return size * accumulator.entry_bytes(); }

  std::int64_t slabs;
  std::int64_t slab_updates;
  std::int64_t slab_size;
  std::int64_t bin_bits;
  std::int64_t granule_bits;
  std::int64_t size;
  std::int64_t capacity;
  Accumulator accumulator;
};

/// The fewest bins whose tables fit in shared memory, and that give the GPU blocks enough.
std::optional<Bins> bins_for(const Scatter& scatter) {
  const std::int64_t slabs = scatter.problem.outer();
  // Places within a slab's bins take 32 bits.
  if (std::max(scatter.count, scatter.destinations) / slabs >= std::int64_t{1} << 30) return {};
  for (std::int64_t bits = 0; bits <= most_bin_bits; ++bits) {
    Bins bins(scatter, bits);
    const bool are_enough = bins.count() >= scatter.tuning.least_bins || bins.size == 1;
    if (are_enough && bins.table_bytes() <= scatter.tuning.bin_bytes) return bins;
  }
  return {};
}

}  // namespace

bool fits_bins(const Scatter& scatter) {
  return has_accumulator(scatter.problem) && scatter.has_whole_slabs() && bins_for(scatter);
}

bool suits_bins(const Scatter& scatter) {
  const std::int64_t slabs = scatter.problem.outer();
  // Fewer destinations all fit in the atomic route's cache.
  return scatter.count >= scatter.tuning.bin_updates && scatter.destinations > atomic_cache_size &&
         scatter.count >= scatter.destinations / 8 && scatter.count / slabs >= 4096;
}

void add_binned_scatter(const Scatter& scatter, Builder& builder) {
  const Bins bins = bins_for(scatter).value();  // NOLINT(bugprone-unchecked-optional-access)
  const std::int64_t bytes = bytes_of(scatter.problem.type);
  const bool with_positions = scatter.problem.rule == ops::Rule::last;
  const std::int64_t items = scatter.tuning.bin_items / (bytes == 8 ? 2 : 1);
  const std::int64_t tile = items * bin_threads;
  const std::int64_t tiles = ceil_div(bins.slab_updates, tile);
  const std::int64_t places = bins.count() * bins.capacity;
  const Word overflow = builder.cleared_scratch(8);

  builder.with_own_scratch([&] {
    const Word counts = builder.cleared_scratch(4 * bins.count());
    const Word numbers = builder.scratch(2 * places);
    const Word values = builder.scratch(bytes * places);
    const Word positions = with_positions ? builder.scratch(4 * places) : Word();
    const Arguments arguments{
        bins.slabs, bins.slab_updates, bins.slab_size, bins.bin_bits, bins.granule_bits,
        bins.size,  bins.capacity,     overflow,       counts,        numbers,
        values,     positions};
    const auto type = [&](const std::string& element) {
      return fmt::format("Bins<{}, {}>", element, with_positions);
    };
    const std::int64_t blocks = bin_blocks * builder.multiprocessors;
    builder.launch(
        {binned_header,
         fmt::format("fill_bins<{}, {}, {}>", type(word_name(bytes)), scatter.indexing, items),
         tile * (4 + bytes + (with_positions ? 2 : 0)) + (std::int64_t{8} << bins.bin_bits)},
        std::min(bins.slabs * tiles, blocks), bin_threads,
        {scatter.arguments, arguments, ops::Role::updates});
    builder.launch({binned_header,
                    fmt::format("scatter_bins<{}, {}, {}>", bins.accumulator.name,
                                type(scatter.element()), scatter.indexing),
                    round_up(bins.table_bytes(), 8 * KiB)},
                   std::min(bins.count(), blocks), bin_threads,
                   {scatter.arguments, arguments, bins.accumulator.sources(), ops::Role::input,
                    ops::Role::output});
  });
  // Updates that crowd into a few destinations are what the atomic route's cache is for.
  add_atomic_scatter(scatter.as(Unit::element, {overflow}), builder);
}

}  // namespace upsweep::cuda
