#include "backend/cpu/segment/batch.hpp"

#include <cmath>
#include <cstring>

#include "backend/cpu/families.hpp"
#include "backend/reference/rules.hpp"

namespace upsweep::cpu {
namespace {

using ops::Role;
using ops::Rule;

/// Of all the buffers together, which should stay in the L2 cache.
constexpr std::int64_t batch_bytes = 512 * KiB;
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

void pad(std::byte* to, std::int64_t bytes, std::uint64_t word) {
  for (; bytes >= pad_bytes; bytes -= pad_bytes, to += pad_bytes) std::memcpy(to, &word, pad_bytes);
  for (; bytes > 0; --bytes, word >>= 8) *to++ = static_cast<std::byte>(word);
}

}  // namespace

SegmentBatch::SegmentBatch(const Context& context, const ops::SegmentProblem& problem,
                           const backend::HostSegments& segments)
    : context_(context),
      segments_(segments),
      p_(problem),
      divides_(problem.whole.rule == Rule::mean && is_float(problem.whole.type)),
      output_type_(problem.whole.output_type) {
  ops::ScanProblem& whole = p_.whole;
  if (divides_) {
    whole.rule = Rule::sum;
    if (is_half(whole.type)) whole.output_type = DType::float32;
  }
  neutrals_[Role::input] = neutral_word(whole.rule, whole.type);
  neutrals_[Role::coefficient] = neutral_word(Rule::product, whole.type);

  // Any operand may need a row for each padded row, since a segment counts as at least one.
  const auto sizes = ops::operand_sizes(p_.scan_of(1, 1));
  std::int64_t row_bytes = 0;
  for (const ops::OperandSize& size : sizes.items) row_bytes += size.bytes();
  most_rows_ = batch_bytes / std::max<std::int64_t>(row_bytes, 1);
  std::byte* next = workspace_.buffer(0);
  for (std::size_t role = 0; role < ops::role_count; ++role) {
    if (sizes.items[role].elements > 0) buffers_.items[role] = next;
    next += round_up(most_rows_ * sizes.items[role].bytes(), 64) + 64;
  }
  classes_.resize(padded_length(most_elements / std::max<std::int64_t>(whole.inner, 1)) + 1);
}

/// Four classes to an octave. Each limit of the order is a power of two, so no class straddles one.
std::int64_t SegmentBatch::padded_length(std::int64_t length) const {
  if (p_.whole.rule == Rule::mean) return length;
  const std::int64_t granule = std::max<std::int64_t>(bit_floor(length) / 4, 1);
  return (length + granule - 1) & -granule;
}

std::byte* SegmentBatch::place(Role role, std::int64_t row) const {
  const DType type = role < Role::output ? p_.whole.type : p_.whole.output_type;
  return buffers_[role] == nullptr ? nullptr
                                   : buffers_[role] + row * p_.whole.inner * bytes_of(type);
}

void SegmentBatch::add(const Segment& segment) {
  const std::int64_t padded = padded_length(segment.length);
  const std::int64_t rows = std::max<std::int64_t>(padded, 1);
  if (rows_ + rows > most_rows_) flush();
  rows_ += rows;
  if (classes_[padded].count++ == 0) lengths_.push_back(padded);
  members_.push_back({segment, padded});
}

void SegmentBatch::flush() {
  Class next;
  for (const std::int64_t length : lengths_) {
    Class& own = classes_[length];
    own.row = std::exchange(next.row, next.row + own.count * length);
    own.number = std::exchange(next.number, next.number + own.count);
  }
  for (Member& member : members_) {
    Class& own = classes_[member.padded];
    member.row = std::exchange(own.row, own.row + member.padded);
    member.number = own.number++;
    copy_in(member);
  }
  for (const std::int64_t length : lengths_) solve(length, std::exchange(classes_[length], {}));
  for (const Member& member : members_) copy_out(member);
  lengths_.clear();
  members_.clear();
  rows_ = 0;
}

void SegmentBatch::copy_in(const Member& member) const {
  const ops::ScanProblem& whole = p_.whole;
  const std::int64_t row_bytes = whole.inner * bytes_of(whole.type);
  const std::int64_t bytes = member.segment.length * row_bytes;
  const std::int64_t spare = member.padded * row_bytes - bytes;
  const auto copy_rows = [&](Role role) {
    if (bytes == 0) return;
    std::byte* to = place(role, member.row);
    // The padding comes last in the order of the scan.
    pad(to + (whole.reverse ? 0 : bytes), spare, neutrals_[role]);
    std::memcpy(to + (whole.reverse ? spare : 0), segments_.address(role, member.segment), bytes);
  };
  const auto copy_row = [&](Role role) {
    std::memcpy(place(role, member.number), segments_.address(role, member.segment), row_bytes);
  };
  copy_rows(Role::input);
  if (whole.has_state) copy_row(Role::initial_state);
  if (whole.rule == Rule::affine)
    whole.constant_coefficient ? copy_row(Role::coefficient) : copy_rows(Role::coefficient);
}

/// `members` has moved on to their end.
void SegmentBatch::solve(std::int64_t length, const Class& members) const {
  const std::int64_t row = members.row - members.count * length;
  const std::int64_t number = members.number - members.count;
  ops::HostOperands operands;
  operands[Role::input] = place(Role::input, row);
  operands[Role::coefficient] =
      place(Role::coefficient, p_.whole.constant_coefficient ? number : row);
  operands[Role::initial_state] = place(Role::initial_state, number);
  operands[Role::output] = place(Role::output, p_.reduces ? number : row);
  operands[Role::final_state] = place(Role::final_state, number);
  if (p_.reduces) {
    run(context_, p_.reduction_of(members.count, length), operands);
  } else {
    run(context_, p_.scan_of(members.count, length), operands);
  }
}

void SegmentBatch::copy_out(const Member& member) const {
  const ops::ScanProblem& whole = p_.whole;
  const Segment& segment = member.segment;
  if (divides_) return divide(member);
  const std::int64_t row_bytes = whole.inner * bytes_of(whole.output_type);
  const bool descends = whole.reverse != whole.flip_output;
  const std::int64_t skipped = descends ? member.padded - segment.length : 0;
  const std::int64_t rows = p_.reduces ? 1 : segment.length;
  const std::byte* results = place(Role::output, p_.reduces ? member.number : member.row + skipped);
  if (rows > 0) std::memcpy(segments_.address(Role::output, segment), results, rows * row_bytes);
  if (whole.has_state) {
    // The steps of the padding could regroup a recurrence, so the state is taken before them.
    const std::byte* state = rows == 0 ? place(Role::final_state, member.number)
                                       : results + (descends ? 0 : rows - 1) * row_bytes;
    std::memcpy(segments_.address(Role::final_state, segment), state, row_bytes);
  }
  segments_.shift_positions(segment, skipped);
}

void SegmentBatch::divide(const Member& member) const {
  const Segment& segment = member.segment;
  const bool overflows = visit_dtype(output_type_, [&]<class T>(T) {
    bool any = false;
    if constexpr (Floating<T>) {
      const auto* sums = reinterpret_cast<const Widened<T>*>(place(Role::output, member.number));
      auto* means = reinterpret_cast<T*>(segments_.address(Role::output, segment));
      for (std::int64_t i = 0; i < p_.whole.inner; ++i) {
        any |= !std::isfinite(sums[i]);
        means[i] = T(sums[i] / static_cast<Widened<T>>(segment.length));
      }
    }
    return any;
  });
  if (!overflows) return;
  // The mean's own kernels know what to do where a sum is out of range.
  ops::HostOperands operands = segments_.operands_of(segment);
  operands[Role::input] = place(Role::input, member.row);
  run(context_, std::get<ops::ReduceProblem>(segments_.problem_of(1, segment.length)), operands);
}

}  // namespace upsweep::cpu
