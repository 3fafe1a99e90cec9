#include "backend/cuda/common/tuning.hpp"

#include "backend/common/variants.hpp"
#include "backend/cuda/common/params.hpp"
#include "backend/cuda/planner.hpp"

namespace upsweep::cuda {
namespace {

using backend::TuningKey;

// The upper limits keep a tile within the shared memory of every supported GPU.
constexpr TuningKey<TileTuning> scan_keys[] = {
    {"scan_threads", &TileTuning::threads, 32, 512},
    {"scan_thread_bytes", &TileTuning::thread_bytes, 16, 128},
    {"scan_strip_bytes", &TileTuning::strip_bytes, 16, 256},
    {"scan_resident_threads", &TileTuning::resident_threads, 512, 1536},
    {"scan_direct_bytes", &TileTuning::direct_bytes, 0, 16},
    {"scan_slab_bytes", &TileTuning::slab_bytes, 64, 32 * KiB},
    {"prefetch_bytes", &TileTuning::prefetch_bytes, 0},
    {"slab_prefetch_bytes", &TileTuning::slab_prefetch_bytes, 0},
    {"lead_bytes", &TileTuning::lead_bytes},
    {"lead_sequences", &TileTuning::lead_sequences, 0},
    {"scan_column_threads", &TileTuning::column_threads, 32, 512},
    {"scan_small_bytes", &TileTuning::small_bytes, 0},
};
constexpr TuningKey<TileTuning> reduce_keys[] = {
    {"reduce_threads", &TileTuning::threads, 32, 512},
    {"reduce_thread_bytes", &TileTuning::thread_bytes, 16, 128},
    {"reduce_strip_bytes", &TileTuning::strip_bytes, 16, 256},
    {"reduce_resident_threads", &TileTuning::resident_threads, 512, 1024},
    {"reduce_node_bytes", &TileTuning::node_bytes, 0},
    {"reduce_column_threads", &TileTuning::column_threads, 32, 512},
    {"reduce_small_bytes", &TileTuning::small_bytes, 0},
    {"reduce_direct_bytes", &TileTuning::direct_bytes, 0, 16},
    {"reduce_slab_bytes", &TileTuning::slab_bytes, 64, 32 * KiB},
};
constexpr TuningKey<ScatterTuning> scatter_keys[] = {
    {"row_width", &ScatterTuning::row_width},
    {"row_updates", &ScatterTuning::row_updates},
    {"pass_row_updates", &ScatterTuning::pass_row_updates},
    {"sparse_factor", &ScatterTuning::sparse_factor},
    {"small_table", &ScatterTuning::small_table},
    {"range_updates", &ScatterTuning::range_updates},
    {"window_bytes", &ScatterTuning::window_bytes},
    {"local_bytes", &ScatterTuning::local_bytes, 16, 64 * KiB},
    {"wide_offsets", &ScatterTuning::wide_offsets, 0, std::int64_t{1} << 31},
    {"blocks", &ScatterTuning::blocks, 1, 1 << 10},
    {"wave_blocks", &ScatterTuning::wave_blocks, 1, 1 << 10},
    {"small_updates", &ScatterTuning::small_updates, 0},
    {"atomic_items", &ScatterTuning::atomic_items, 2, 16},
    {"bin_updates", &ScatterTuning::bin_updates},
    {"least_bins", &ScatterTuning::least_bins, 1, 1 << most_bin_bits},
    {"bin_bytes", &ScatterTuning::bin_bytes, 64, 96 * KiB},
    {"bin_items", &ScatterTuning::bin_items, 2, 16},
    {"gather_updates", &ScatterTuning::gather_updates, 0},
    {"gather_steps", &ScatterTuning::gather_steps, 0},
    {"private_bytes", &ScatterTuning::private_bytes, 1, 96 * KiB},
    {"private_blocks", &ScatterTuning::private_blocks},
};
constexpr TuningKey<SegmentTuning> segment_keys[] = {
    {"segment_walk_rows", &SegmentTuning::walk_rows, 64, 2048},
    {"segment_one_block_offsets", &SegmentTuning::one_block_offsets, 0, 65536},
    {"segment_window_elements", &SegmentTuning::window_elements, 64, 2048},
    {"segment_narrow_bytes", &SegmentTuning::narrow_bytes, 0, 64},
    {"segment_window_bytes", &SegmentTuning::window_bytes, 64, 32 * KiB},
};
constexpr TuningKey<TileTuning> segment_tile_keys[] = {
    {"segment_threads", &TileTuning::threads, 32, 512},
    {"segment_thread_bytes", &TileTuning::thread_bytes, 16, 128},
    {"segment_column_threads", &TileTuning::column_threads, 32, 512},
};
constexpr TuningKey<Tuning> launch_keys[] = {{"overlap", &Tuning::overlap, 0, 1}};

std::string checked_variant(std::string_view name) {
  const std::array families = {scan_variants(), reduce_variants(), scatter_variants()};
  const auto has = [&](const auto& names) { return std::ranges::count(names, name) > 0; };
  if (!name.empty() && std::ranges::none_of(families, has)) {
    fail_argument("CUDA has no variant '{}'; scans have {}; reductions {}; scatters {}", name,
                  fmt::join(families[0], ", "), fmt::join(families[1], ", "),
                  fmt::join(families[2], ", "));
  }
  return std::string(name);
}

}  // namespace

void Tuning::set(std::string_view key, std::string_view value) {
  using backend::set_tuning;
  if (key == "reset") {
    *this = {};
  } else if (key == "variant") {
    variant = checked_variant(value);
  } else if (!set_tuning(scan, scan_keys, key, value) &&
             !set_tuning(reduce, reduce_keys, key, value) &&
             !set_tuning(scatter, scatter_keys, key, value) &&
             !set_tuning(segment, segment_keys, key, value) &&
             !set_tuning(segment.tiles, segment_tile_keys, key, value) &&
             !set_tuning(*this, launch_keys, key, value)) {
    const auto names = [](const auto& keys) {
      return fmt::to_string(fmt::join(backend::names_in(keys), ", "));
    };
    fail_argument("CUDA has no tuning key '{}'; it has reset, variant, {}, {}, {}, {}, {}, {}", key,
                  names(scan_keys), names(reduce_keys), names(scatter_keys), names(segment_keys),
                  names(segment_tile_keys), names(launch_keys));
  }
}

}  // namespace upsweep::cuda
