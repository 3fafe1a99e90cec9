#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "backend/backend.hpp"
#include "backend/webgpu/plan/plan.hpp"
#include "backend/webgpu/runtime/buffer_pool.hpp"
#include "backend/webgpu/runtime/index_checks.hpp"

namespace upsweep::webgpu {

/// A tensor's bytes on the device, in chunks that each fit one binding.
struct Storage final : backend::Buffer, std::enable_shared_from_this<Storage> {
  Storage(std::int64_t size, std::int64_t chunk_size, std::int64_t guard_size)
      : backend::Buffer(size, nullptr), chunk_bytes(chunk_size), guard(guard_size) {}

  std::int64_t chunk_bytes;
  /// For tests: bytes before and after each chunk that no kernel may change.
  std::int64_t guard;
  std::vector<BufferPool::Lease> chunks;
  /// Instead of `chunks`: the application's buffer, where they follow one another from `offset`.
  std::optional<webgpu::Buffer> borrowed;
  std::int64_t offset = 0;
  IndexChecks checks;

  backend::Location location() const override {
    if (borrowed) return {borrowed->handle.get(), static_cast<std::uintptr_t>(offset)};
    return {this, 0};
  }

  std::size_t chunk_count() const {
    return std::max<std::int64_t>(1, ceil_div(bytes(), chunk_bytes));
  }

  Slice data(std::size_t chunk) const {
    const auto start = static_cast<std::int64_t>(chunk) * chunk_bytes;
    const std::int64_t size = std::min(chunk_bytes, bytes() - start);
    if (borrowed) return {&*borrowed, offset + start, size};
    return {chunks[chunk].get(), guard, size};
  }

  /// Takes in the guard after the data: a stray access outside the binding would go unseen.
  Slice binding(std::size_t chunk) const {
    Slice slice = data(chunk);
    slice.bytes = round_up(std::max<std::int64_t>(slice.bytes, 1), plan::buffer_granule) + guard;
    return slice;
  }

  std::vector<Slice> data() const {
    std::vector<Slice> slices;
    slices.reserve(chunk_count());
    for (std::size_t chunk = 0; chunk < chunk_count(); ++chunk) slices.push_back(data(chunk));
    return slices;
  }

  std::vector<Slice> guards() const {
    std::vector<Slice> slices;
    for (const Slice& slice : data()) {
      slices.push_back({slice.buffer, 0, guard});
      slices.push_back({slice.buffer, guard + round_up(slice.bytes, plan::buffer_granule), guard});
    }
    return slices;
  }
};

struct Operands : ops::ByRole<Storage*> {
  bool in_place() const {
    return (*this)[ops::Role::input]->location() == (*this)[ops::Role::output]->location();
  }
};

/// Gives a call's outputs the index checks of its inputs, and its `own` if it has one.
void pass_on_checks(const Operands& operands, std::shared_ptr<IndexCheck> own,
                    Transfers& transfers);

}  // namespace upsweep::webgpu
