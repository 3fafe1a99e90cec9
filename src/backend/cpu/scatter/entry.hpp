#pragma once

// How a partition stores an update and its destination.

#include <hwy/base.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace upsweep::cpu {

/// A destination within its bucket.
using Local = std::uint16_t;

/// An entry of a page has `bytes`, with an item at its start and a `Local` at its end. An item is
/// what has one index: an element, or a narrow slice. Its `size` is 0 where that is known only at
/// run time, and then a whole entry's bytes are copied. So `write` reads past the item, and callers
/// leave room for that.
template <std::int64_t bytes, std::int64_t size>
struct Entry {
  static constexpr std::int64_t pitch = bytes;
  static constexpr std::int64_t copied = size > 0 ? size : bytes;

  static std::int64_t item_bytes(std::int64_t given) { return size > 0 ? size : given; }

  static void write(std::byte* entry, const std::byte* item, Local local) {
    if constexpr (size > 0 && bytes <= 8) {  // One store is faster than two.
      hwy::UnsignedFromSize<size> value;
      std::memcpy(&value, item, size);
      using Word = hwy::UnsignedFromSize<bytes>;
      const Word word = Word{local} << 8 * (bytes - sizeof(Local)) | value;
      std::memcpy(entry, &word, bytes);
    } else {
      std::memcpy(entry, item, copied);
      std::memcpy(entry + bytes - sizeof(Local), &local, sizeof(Local));
    }
  }

  template <class Offset>
  static void read_locals(const std::byte* entries, std::int64_t count, Offset* locals) {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) {
      Local local = 0;
      std::memcpy(&local, entries + (i + 1) * bytes - sizeof(Local), sizeof(Local));
      locals[i] = local;
    }
  }

  /// Takes apart entries of one element each.
  static void read(const std::byte* entries, std::int64_t count, std::byte* items,
                   std::int32_t* locals) {
    if constexpr (size > 0 && bytes <= 8) {
      const auto* words = reinterpret_cast<const hwy::UnsignedFromSize<bytes>*>(entries);
      auto* values = reinterpret_cast<hwy::UnsignedFromSize<size>*>(items);
#pragma omp simd
      for (std::int64_t i = 0; i < count; ++i) {
        locals[i] = static_cast<std::int32_t>(words[i] >> 8 * (bytes - sizeof(Local)));
        values[i] = static_cast<hwy::UnsignedFromSize<size>>(words[i]);
      }
    } else {
      read_locals(entries, count, locals);
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < count; ++i)
        std::memcpy(items + i * size, entries + i * bytes, size);
    }
  }
};

template <class F>
void visit_entry(std::int64_t item_bytes, const F& f) {
  static_assert(std::endian::native == std::endian::little);
  switch (item_bytes) {
    case 1: return f(Entry<4, 1>());
    case 2: return f(Entry<4, 2>());
    case 4: return f(Entry<8, 4>());
    case 8: return f(Entry<12, 8>());
    default: break;
  }
  if (item_bytes <= 6) return f(Entry<8, 0>());
  return item_bytes <= 14 ? f(Entry<16, 0>()) : f(Entry<32, 0>());
}

}  // namespace upsweep::cpu
