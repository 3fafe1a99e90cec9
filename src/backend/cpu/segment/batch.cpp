#include "backend/cpu/segment/batch.hpp"

#include <cstring>

#include "backend/cpu/families.hpp"
#include "backend/cpu/prefetch.hpp"
#include "backend/cpu/staging.hpp"
#include "backend/reference/rules.hpp"

namespace upsweep::cpu {
namespace {

using ops::Role;
using ops::Rule;

/// The input of the segments that wait. They are taken out of order, so it should fit the L2 cache.
constexpr std::int64_t batch_bytes = 256 * KiB;
/// Of all the buffers together: enough that setting a dense problem up costs little beside it.
constexpr std::int64_t buffer_bytes = 128 * KiB;
constexpr std::int64_t pad_bytes = 8;

/// Eight bytes of elements that leave a total of that rule as it is.
std::uint64_t neutral_word(Rule rule, DType type) {
  if (rule == Rule::log_sum_exp) rule = Rule::max;
  return visit_dtype(type, [&]<class T>(T) {
    const bool is_true = type == DType::boolean && ops::traits_of(rule).seeks_least();
    std::array<T, pad_bytes / sizeof(T)> elements;
    elements.fill(T(is_true ? 1 : reference::identity<Widened<T>>(rule)));
    return std::bit_cast<std::uint64_t>(elements);
  });
}

}  // namespace

SegmentBatch::SegmentBatch(const Context& context, const ops::SegmentProblem& problem,
                           const backend::HostSegments& segments)
    : context_(context), segments_(segments), p_(problem) {
  const ops::ScanProblem& whole = p_.whole;
  neutrals_[Role::input] = neutral_word(whole.rule, whole.type);
  neutrals_[Role::coefficient] = neutral_word(Rule::product, whole.type);

  // Any operand may need a row for each padded row, since a segment counts as at least one.
  const auto sizes = ops::operand_sizes(p_.scan_of(1, 1));
  std::int64_t all_bytes = 0;
  for (const ops::OperandSize& size : sizes.items) all_bytes += size.bytes();
  const std::int64_t most_padded =
      padded_length(short_segment_elements / std::max<std::int64_t>(whole.inner, 1));
  buffer_rows_ = std::max(most_padded, buffer_bytes / std::max<std::int64_t>(all_bytes, 1));
  most_rows_ = batch_bytes / std::max<std::int64_t>(row_bytes(Role::input), 1);
  std::byte* next = workspace_.buffer(0);
  for (std::size_t role = 0; role < ops::role_count; ++role) {
    if (sizes.items[role].elements > 0) buffers_.items[role] = next;
    next += round_up(buffer_rows_ * sizes.items[role].bytes(), 64) + 64;
  }
  classes_.resize(most_padded + 1);
}

std::int64_t SegmentBatch::row_bytes(Role role) const {
  return p_.whole.inner * bytes_of(role < Role::output ? p_.whole.type : p_.whole.output_type);
}

// Class by class, each copy has about the length of the last, so its branches are predicted.
void SegmentBatch::flush() {
  if (lengths_.empty()) return;
  for (const Role role : {Role::input, Role::coefficient, Role::output}) {
    if (buffers_[role] != nullptr)
      ahead_[role] = reinterpret_cast<std::uintptr_t>(segments_.address(role, *last_));
  }
  for (const std::int64_t padded : lengths_) {
    const std::size_t most = buffer_rows_ / std::max<std::int64_t>(padded, 1);
    for (Members left = classes_[padded]; !left.empty();) {
      const std::size_t count = std::min(most, left.size());
      solve(left.first(count), padded);
      left = left.subspan(count);
    }
    classes_[padded].clear();
  }
  lengths_.clear();
  rows_ = 0;
}

void SegmentBatch::solve(Members members, std::int64_t padded) {
  const ops::ScanProblem& whole = p_.whole;
  copy_rows_in(Role::input, members, padded);
  if (whole.has_state) copy_row_in(Role::initial_state, members);
  if (whole.rule == Rule::affine) {
    whole.constant_coefficient ? copy_row_in(Role::coefficient, members)
                               : copy_rows_in(Role::coefficient, members, padded);
  }
  ops::HostOperands operands;
  std::ranges::copy(buffers_.items, std::begin(operands.items));
  if (p_.reduces) {
    run(context_, p_.reduction_of(std::ssize(members), padded), operands);
  } else {
    run(context_, p_.scan_of(std::ssize(members), padded), operands);
  }
  copy_out(members, padded);
}

/// Memory is slow out of order, so each copy of `bytes` moves a cursor that far through the next
/// batch. It fetches `padded_bytes` from there, which is one number for a class, so the loop is
/// predicted.
void SegmentBatch::fetch(Role role, std::int64_t bytes, std::int64_t padded_bytes) {
  const std::uintptr_t start = std::exchange(ahead_[role], ahead_[role] + bytes);
  for (std::int64_t at = 0; at < padded_bytes; at += 64) prefetch_address(start + at);
}

void SegmentBatch::copy_rows_in(Role role, Members members, std::int64_t padded) {
  if (padded == 0) return;
  const std::int64_t row = row_bytes(role);
  const std::int64_t pitch = padded * row;
  std::byte* to = buffers_[role];
  auto* words = reinterpret_cast<std::uint64_t*>(to);
  const std::uint64_t neutral = neutrals_[role];
  const std::int64_t count = ceil_div(std::ssize(members) * pitch, pad_bytes);
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) words[i] = neutral;
  for (const Segment& segment : members) {
    const std::byte* from = segments_.address(role, segment);
    const std::int64_t bytes = segment.length * row;
    fetch(role, bytes, pitch);
    // The padding comes last in the order of the scan.
    copy_(to + (p_.whole.reverse ? pitch - bytes : 0), from, bytes);
    to += pitch;
  }
}

void SegmentBatch::copy_row_in(Role role, Members members) const {
  const std::int64_t row = row_bytes(role);
  const DType type = p_.whole.type;
  Source source(simd::move_kernels(context_.isa), segments_.operands()[role], {type, 0}, type,
                true);
  source.broadcast_by(segments_.broadcast_of(role));
  for (std::int64_t i = 0; i < std::ssize(members); ++i)
    source.copy(segments_.start_in(role, members[i]), p_.whole.inner, buffers_[role] + i * row);
}

void SegmentBatch::copy_out(Members members, std::int64_t padded) {
  const ops::ScanProblem& whole = p_.whole;
  const std::int64_t row = row_bytes(Role::output);
  const std::int64_t pitch = (p_.reduces ? 1 : padded) * row;
  const bool descends = whole.reverse != whole.flip_output;
  const bool has_positions = ops::traits_of(whole.rule).gives_positions();
  for (std::int64_t i = 0; i < std::ssize(members); ++i) {
    const Segment& segment = members[i];
    const std::int64_t skipped = descends ? padded - segment.length : 0;
    const std::int64_t rows = p_.reduces ? 1 : segment.length;
    const std::byte* results =
        buffers_[Role::output] + i * pitch + (p_.reduces ? 0 : skipped * row);
    std::byte* to = segments_.address(Role::output, segment);
    if (!p_.reduces) fetch(Role::output, rows * row, pitch);
    if (rows > 0) copy_(to, results, rows * row);
    if (whole.has_state) {
      // The steps of the padding could regroup a recurrence, so the state is taken before them.
      const std::byte* state = rows == 0 ? buffers_[Role::final_state] + i * row
                                         : results + (descends ? 0 : rows - 1) * row;
      std::memcpy(segments_.address(Role::final_state, segment), state, row);
    }
    if (has_positions) segments_.shift_positions(segment, skipped);
  }
}

}  // namespace upsweep::cpu
