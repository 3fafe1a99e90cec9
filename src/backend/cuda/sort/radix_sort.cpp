#include "backend/cuda/sort/radix_sort.hpp"

#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"
#include "backend/cuda/scan/scan.hpp"

namespace upsweep::cuda {

Word add_radix_sort(Builder& builder, Word records, std::int64_t count, std::int64_t keys,
                    DType offset, const Condition& condition) {
  const std::int64_t key_bits = bit_width(keys - 1);
  if (key_bits == 0) return records;
  const std::int64_t digit_bits = ceil_div(key_bits, ceil_div(key_bits, max_digit_bits));
  const std::int64_t tiles = ceil_div(count, sort_threads * sort_items(int(bytes_of(offset))));
  const auto kernel = [&](std::string_view name) -> Kernel {
    return {"sort/radix_sort.cuh", fmt::format("{}<{}>", name, element_name(offset))};
  };

  Word other = builder.scratch(2 * bytes_of(offset) * count);
  const Word counts = tiles > 1 ? builder.scratch(bytes_of(offset) * tiles << digit_bits) : Word();
  for (std::int64_t shift = 0; shift < key_bits; shift += digit_bits) {
    const std::int64_t bits = std::min(digit_bits, key_bits - shift);
    const Arguments input{records, count, shift, bits, counts};
    if (tiles > 1) {
      builder.launch(kernel("sort_count"), tiles, sort_threads, {input, condition.arguments()});
      add_exclusive_sum(builder, counts, offset, tiles << bits, condition);
    }
    builder.launch(kernel("sort_place"), tiles, sort_threads,
                   {input, other, condition.arguments()});
    std::swap(records, other);
  }
  return records;
}

}  // namespace upsweep::cuda
