#include "cpu/staging.hpp"

#include "core/host_memory.hpp"

namespace upsweep::cpu {
namespace {

static_assert(2 * KiB + Workspace::buffers_beside_table * Workspace::buffer_pitch +
                  Workspace::table_bytes <=
              Workspace::bytes);

HostMemory zeroed_workspace() {
  // Kernels compute on the margins too, and throw that away: it should be harmless numbers.
  HostMemory memory = allocate_host(Workspace::bytes);
  std::memset(memory.get(), 0, Workspace::bytes);
  return memory;
}

}  // namespace

Workspace::Workspace() {
  thread_local const HostMemory memory = zeroed_workspace();
  memory_ = memory.get();
}

Source::Source(const simd::MoveKernels& move, const void* data, ops::OperandSize size, DType as,
               bool shared)
    : data_(static_cast<const std::byte*>(data)),
      bytes_(bytes_of(size.type)),
      lane_bytes_(bytes_of(as)),
      widen_(bytes_ == lane_bytes_ ? nullptr : move.converter(as, size.type)),
      readable_end_(shared || widen_ != nullptr ? 0 : size.elements - simd::most_lanes) {}

Sink::Sink(const simd::MoveKernels& move, void* data, DType type, DType from, bool streams)
    : data_(static_cast<std::byte*>(data)),
      bytes_(bytes_of(type)),
      lane_bytes_(bytes_of(from)),
      narrow_(bytes_ == lane_bytes_ ? nullptr : move.converter(type, from)),
      stream_(streams ? move.stream : nullptr) {}

void copy_carries(simd::Carries to, simd::Carries from, int planes, std::int64_t bytes) {
  for (int plane = 0; plane < planes; ++plane) {
    std::memcpy(to.plane(plane), from.plane(plane), bytes);
  }
}

void copy_on_threads(const Context& context, void* to, const void* from, std::int64_t bytes) {
  const bool streams = bytes >= context.tuning.stream_bytes;
  const Sink sink(simd::move_kernels(context.isa), to, DType::uint8, DType::uint8, streams);
  context.split(bytes, 4 * context.tuning.task_bytes, 2 * bytes, [&](auto first, auto last) {
    sink.write({first, last - first}, static_cast<const std::byte*>(from) + first, nullptr);
    sink.flush();
  });
}

}  // namespace upsweep::cpu
