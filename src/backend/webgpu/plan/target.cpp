#include "backend/webgpu/plan/target.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace upsweep::plan {
namespace {

constexpr backend::TuningKey<Limits> limit_keys[] = {
    {"binding_bytes", &Limits::binding_bytes, 4 * KiB},
    {"workgroup_bytes", &Limits::workgroup_bytes, 4 * KiB},
    {"grid_width", &Limits::grid_width},
};

constexpr std::pair<std::string_view, bool Arithmetic::*> arithmetic_keys[] = {
    {"rounds_to_even", &Arithmetic::rounds_to_even},
    {"fuses", &Arithmetic::fuses},
    {"converts_halves", &Arithmetic::converts_halves},
    {"keeps_specials", &Arithmetic::keeps_specials},
};

/// A limit can only be lowered, since the device would refuse a plan beyond its own.
bool lower_limit(Limits& limits, std::string_view name, std::string_view value) {
  Limits wanted = limits;
  if (!backend::set_tuning(wanted, limit_keys, name, value)) return false;
  for (const auto& key : limit_keys)
    limits.*key.field = std::min(limits.*key.field, wanted.*key.field);
  return true;
}

/// Trust in the device's arithmetic can only be withdrawn.
bool withdraw_trust(Arithmetic& arithmetic, std::string_view name, std::string_view value) {
  for (const auto& [key, field] : arithmetic_keys) {
    if (key != name) continue;
    if (backend::parse_tuning(name, value, 0) == 0) arithmetic.*field = false;
    return true;
  }
  return false;
}

/// A range of PCI device numbers, and a size that the cache of each of those GPUs reaches.
struct Chips {
  std::uint32_t vendor;
  std::uint32_t first_device;
  std::uint32_t last_device;
  std::int64_t cache_bytes;
};

constexpr std::uint32_t nvidia = 0x10de;

constexpr Chips large_caches[] = {
    {nvidia, 0x2300, 0x237f, 50 * MiB},  // Hopper: GH100
    {nvidia, 0x2680, 0x27ff, 32 * MiB},  // Ada: AD102 to AD104
    {nvidia, 0x2b80, 0x2c7f, 32 * MiB},  // Blackwell: GB202 and GB203
};

}  // namespace

std::int64_t known_cache_bytes(std::uint32_t vendor, std::uint32_t device) {
  const auto chips = std::ranges::find_if(large_caches, [&](const Chips& c) {
    return c.vendor == vendor && c.first_device <= device && device <= c.last_device;
  });
  return chips == std::end(large_caches) ? 0 : chips->cache_bytes;
}

std::int64_t Target::chunk_bytes() const { return bit_floor(std::min(limits.binding_bytes, GiB)); }

void Target::set(std::string_view key, std::string_view value) {
  if (key == "variant") {
    tuning.variant = value;
  } else if (key == "cache_bytes") {
    cache_bytes = backend::parse_tuning(key, value, 0);
  } else if (!backend::set_tuning(tuning.common, common_keys, key, value) &&
             !backend::set_tuning(tuning.scan, scan_keys, key, value) &&
             !backend::set_tuning(tuning.reduce, reduce_keys, key, value) &&
             !backend::set_tuning(tuning.segment, segment_keys, key, value) &&
             !backend::set_tuning(tuning.scatter, scatter_keys, key, value) &&
             !lower_limit(limits, key, value) && !withdraw_trust(arithmetic, key, value)) {
    fail_argument("WebGPU has no tuning named '{}'", key);
  }
}

}  // namespace upsweep::plan
