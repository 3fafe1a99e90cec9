#include "backend/webgpu/plan/target.hpp"

#include <algorithm>
#include <charconv>

#include "core/fail.hpp"

namespace upsweep::plan {
namespace {

template <class Struct, class T>
using Key = std::pair<std::string_view, T Struct::*>;

constexpr Key<Tuning, std::int64_t> tuning_keys[] = {
    {"short_threads", &Tuning::short_threads},
    {"short_stage_bytes", &Tuning::short_stage_bytes},
    {"short_batches", &Tuning::short_batches},
    {"tile_stage_bytes", &Tuning::tile_stage_bytes},
    {"reduce_width", &Tuning::reduce_width},
    {"waiting_threads", &Tuning::waiting_threads},
    {"waiting_vectors", &Tuning::waiting_vectors},
    {"gathered_length", &Tuning::gathered_length},
    {"prefetch_bytes", &Tuning::prefetch_bytes},
    {"rake", &Tuning::rake},
    {"small_element_vectors", &Tuning::small_element_vectors},
    {"heavy_threads", &Tuning::heavy_threads},
    {"heavy_vectors", &Tuning::heavy_vectors},
    {"heavy_shared_bytes", &Tuning::heavy_shared_bytes},
    {"flat_row_bytes", &Tuning::flat_row_bytes},
    {"flat_vectors", &Tuning::flat_vectors},
    {"light_vectors", &Tuning::light_vectors},
    {"flat_columns", &Tuning::flat_columns},
    {"shared_bytes_per_thread", &Tuning::shared_bytes_per_thread},
    {"whole_sequences_percent", &Tuning::whole_sequences_percent},
    {"paired_columns", &Tuning::paired_columns},
    {"paired_rows", &Tuning::paired_rows},
    {"staged_row_bytes", &Tuning::staged_row_bytes},
    {"staged_length", &Tuning::staged_length},
    {"tile_threads", &Tuning::tile_threads},
    {"tile_items", &Tuning::tile_items},
    {"small_items", &Tuning::small_items},
    {"small_elements", &Tuning::small_elements},
    {"narrow_columns", &Tuning::narrow_columns},
    {"strip_threads", &Tuning::strip_threads},
    {"strip_words", &Tuning::strip_words},
    {"strip_columns", &Tuning::strip_columns},
    {"strip_vector_bytes", &Tuning::strip_vector_bytes},
    {"walk_threads", &Tuning::walk_threads},
    {"two_pass_bytes", &Tuning::two_pass_bytes},
    {"radix_bits", &Tuning::radix_bits},
    {"spin_limit", &Tuning::spin_limit},
    {"reduce_threads", &Tuning::reduce_threads},
    {"reduce_thread_bytes", &Tuning::reduce_thread_bytes},
    {"reduce_fill", &Tuning::reduce_fill},
    {"reduce_columns", &Tuning::reduce_columns},
    {"reduce_loads", &Tuning::reduce_loads},
    {"match_length", &Tuning::match_length},
    {"table_window", &Tuning::table_window},
    {"table_passes", &Tuning::table_passes},
    {"accumulate_loads", &Tuning::accumulate_loads},
    {"slab_bin_bytes", &Tuning::slab_bin_bytes},
    {"sum_bin_bytes", &Tuning::sum_bin_bytes},
    {"most_bin_bytes", &Tuning::most_bin_bytes},
    {"slab_bin_updates", &Tuning::slab_bin_updates},
    {"whole_slabs", &Tuning::whole_slabs},
    {"sorted_slabs", &Tuning::sorted_slabs},
    {"sorted_slab_updates", &Tuning::sorted_slab_updates},
    {"bins_from", &Tuning::bins_from},
    {"bin_size", &Tuning::bin_size},
    {"window_updates", &Tuning::window_updates},
    {"direct_passes", &Tuning::direct_passes},
    {"few_tiles", &Tuning::few_tiles},
    {"fold_tasks", &Tuning::fold_tasks},
    {"row_updates", &Tuning::row_updates},
    {"resident_groups", &Tuning::resident_groups},
    {"serial_steps", &Tuning::serial_steps},
    {"withhold", &Tuning::withhold},
};

constexpr Key<Limits, std::int64_t> limit_keys[] = {
    {"binding_bytes", &Limits::binding_bytes},
    {"workgroup_bytes", &Limits::workgroup_bytes},
    {"grid_width", &Limits::grid_width},
};

constexpr Key<Arithmetic, bool> arithmetic_keys[] = {
    {"rounds_to_even", &Arithmetic::rounds_to_even},
    {"fuses", &Arithmetic::fuses},
    {"converts_halves", &Arithmetic::converts_halves},
};

template <class Struct, class T, std::size_t N>
T* find(Struct& in, const Key<Struct, T> (&keys)[N], std::string_view name) {
  const auto key = std::ranges::find(keys, name, &Key<Struct, T>::first);
  return key == std::end(keys) ? nullptr : &(in.*key->second);
}

}  // namespace

void Target::fit_to(std::uint32_t vendor, std::uint32_t device) {
  // WebGPU does not tell a cache's size. NVIDIA's are large on Hopper, and from Ada on.
  constexpr std::uint32_t nvidia = 0x10de;
  const std::uint32_t chip = device >> 8;
  if (vendor == nvidia && (chip == 0x23 || chip >= 0x26)) tuning.prefetch_bytes = 4 * MiB;
}

std::int64_t Target::chunk_bytes() const { return bit_floor(std::min(limits.binding_bytes, GiB)); }

void Target::set(std::string_view key, std::string_view value) {
  if (key == "variant") {
    tuning.variant = value;
    return;
  }
  std::int64_t number = 0;
  const char* const last = std::to_address(value.end());
  const auto [end, error] = std::from_chars(std::to_address(value.begin()), last, number);
  if (error != std::errc{} || end != last || number < 0) {
    fail_argument("tuning {} is '{}', but must be a whole number", key, value);
  }
  if (std::int64_t* field = find(tuning, tuning_keys, key)) {
    const bool may_be_zero = key == "withhold" || key == "prefetch_bytes" ||
                             key == "two_pass_bytes" || key == "small_elements" ||
                             key == "few_tiles";
    if (number == 0 && !may_be_zero) fail_argument("tuning {} must be at least 1", key);
    if (number < 2 && key == "radix_bits") fail_argument("tuning radix_bits must be at least 2");
    *field = number;
  } else if (std::int64_t* limit = find(limits, limit_keys, key)) {
    const std::int64_t least = key == "grid_width" ? 1 : 4 * KiB;
    if (number < least) fail_argument("limit {} must be at least {}", key, least);
    *limit = std::min(*limit, number);
  } else if (bool* trust = find(arithmetic, arithmetic_keys, key)) {
    *trust = *trust && number != 0;
  } else if (key == "subgroups") {
    subgroups = subgroups && number != 0;
  } else {
    fail_argument("WebGPU has no tuning named '{}'", key);
  }
}

}  // namespace upsweep::plan
