#include "backend/cpu/scan/flip.hpp"

#include <cstring>

#include "core/types.hpp"

namespace upsweep::cpu {
namespace {

template <std::size_t bytes>
void swap_bytes(std::byte* a, std::byte* b) {
  std::byte held[bytes];
  std::memcpy(held, a, bytes);
  std::memcpy(a, b, bytes);
  std::memcpy(b, held, bytes);
}

template <std::int64_t element_bytes>
void swap_rows(std::byte* a, std::byte* b, std::int64_t bytes) {
  constexpr std::int64_t block = 16;
  std::int64_t at = 0;
  for (; at + block <= bytes; at += block) swap_bytes<block>(a + at, b + at);
  for (; at < bytes; at += element_bytes) swap_bytes<element_bytes>(a + at, b + at);
}

}  // namespace

void flip_rows(const Context& context, const ops::ScanProblem& p, void* output) {
  const std::int64_t row_bytes = p.inner * bytes_of(p.output_type);
  const std::int64_t pairs = p.length / 2;
  const auto task = [&](std::int64_t first, std::int64_t last) {
    visit_dtype(p.output_type, [&]<class T>(T) {
      std::byte* slab = static_cast<std::byte*>(output) + first / pairs * p.length * row_bytes;
      for (std::int64_t row = first % pairs; first < last; ++first) {
        swap_rows<sizeof(T)>(slab + row * row_bytes, slab + (p.length - 1 - row) * row_bytes,
                             row_bytes);
        if (++row < pairs) continue;
        row = 0;
        slab += p.length * row_bytes;
      }
    });
  };
  context.split(p.outer * pairs, context.per_task(2 * row_bytes),
                2 * p.outer * p.length * row_bytes, task);
}

}  // namespace upsweep::cpu
