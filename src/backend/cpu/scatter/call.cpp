#include "backend/cpu/scatter/call.hpp"

#include <bit>
#include <limits>
#include <tuple>
#include <utility>

namespace upsweep::cpu {
namespace {

using ops::Role;

constexpr std::int64_t conversion_run = 1024;
/// Rows are prefetched this far ahead, but no more than `most_lead` rows.
constexpr std::int64_t lead_bytes = 4 * KiB;
constexpr std::int64_t most_lead = 32;

bool within(std::int64_t index, std::int64_t extent) { return index >= -extent && index < extent; }

/// The bits of a float, as a signed integer of its size.
template <class T>
using SignedBitsOf = hwy::SignedFromSize<sizeof(T)>;

/// Is negative for a NaN. It works on the bits, so that one loop vectorizes for every float type.
template <class Bits>
Bits nan_sign(Bits bits, Bits infinity) {
  return static_cast<Bits>(infinity - (bits & std::numeric_limits<Bits>::max()));
}

template <class T>
SignedBitsOf<T> infinity_bits() {
  return std::bit_cast<SignedBitsOf<T>>(T(std::numeric_limits<float>::infinity()));
}

template <class T>
bool has_nan(const std::byte* data, std::int64_t count) {
  const auto* x = reinterpret_cast<const SignedBitsOf<T>*>(data);
  const SignedBitsOf<T> infinity = infinity_bits<T>();
  SignedBitsOf<T> signs = 0;
#pragma omp simd reduction(| : signs)
  for (std::int64_t i = 0; i < count; ++i) signs |= nan_sign(x[i], infinity);
  return signs < 0;
}

/// Takes the element of `data` where that is NaN, and else the result.
template <class T>
void keep_nans(std::byte* to, const std::byte* data, const std::byte* results, std::int64_t count) {
  const auto* x = reinterpret_cast<const SignedBitsOf<T>*>(data);
  const auto* r = reinterpret_cast<const SignedBitsOf<T>*>(results);
  auto* y = reinterpret_cast<SignedBitsOf<T>*>(to);
  const SignedBitsOf<T> infinity = infinity_bits<T>();
  for (std::int64_t i = 0; i < count; ++i) y[i] = nan_sign(x[i], infinity) < 0 ? x[i] : r[i];
}

/// Is false if some value was not finite.
template <class T>
bool divide(std::byte* values, std::int64_t count, std::int64_t terms) {
  auto* x = reinterpret_cast<T*>(values);
  const auto divisor = static_cast<T>(terms);
  const SignedBitsOf<T> greatest = infinity_bits<T>() - 1;
  SignedBitsOf<T> signs = 0;
#pragma omp simd reduction(| : signs)
  for (std::int64_t i = 0; i < count; ++i) {
    signs |= nan_sign(std::bit_cast<SignedBitsOf<T>>(x[i]), greatest);
    x[i] /= divisor;
  }
  return signs >= 0;
}

Arithmetic arithmetic_for(const ops::ScatterProblem& p) {
  if (p.in_order) return p.serial ? Arithmetic::plain : Arithmetic::unbounded;
  return p.unique && p.rule != ops::Rule::mean ? Arithmetic::plain : Arithmetic::wide;
}

}  // namespace

ScatterLayout::ScatterLayout(const Context& context, const ops::ScatterProblem& problem)
    : ScatterLayout(context, problem, problem.rule, arithmetic_for(problem)) {}

ScatterLayout::ScatterLayout(const Context& context, const ops::ScatterProblem& problem,
                             ops::Rule rule, Arithmetic arithmetic)
    : p(problem),
      tuning(context.tuning),
      kernels(simd::scatter_kernels(context.isa, rule, p.type, arithmetic)),
      threads(context.pool.threads()),
      element_bytes(bytes_of(p.type)),
      elements(p.data.element_count()),
      updates(p.size()),
      outer(p.outer()),
      length(p.length()),
      inner(p.inner()),
      slots(p.data[p.axis]) {
  for (std::size_t d = 0; d < p.data.rank(); ++d) {
    regular = regular && (d == p.axis || p.data[d] == p.updates[d]);
  }
}

ScatterCall::ScatterCall(const Context& shared, const ScatterLayout& layout,
                         const ops::HostOperands& given)
    : ScatterLayout(layout),
      context(shared),
      operands(given),
      move(simd::move_kernels(context.isa)),
      index_kernels(simd::index_kernels(context.isa, p.index_type)),
      data(operands.as<std::byte>(Role::input)),
      output(operands.as<std::byte>(Role::output)),
      source(move, p, operands.as<std::byte>(Role::updates)),
      indices_(operands.as<std::byte>(Role::indices)) {
  if (const std::optional<DType> cell = kernels.cell; cell && !direct()) {
    to_cells_ = move.converter(*cell, p.type);
    from_cells_ = move.converter(p.type, *cell);
  }
  if (bytes_of(kernels.value) != element_bytes) {
    widen_ = move.converter(kernels.value, p.type);
    narrow_ = move.converter(p.type, kernels.value);
  }
  if (updates > 0) lay_pattern();
}

void ScatterCall::lay_pattern() {
  const std::size_t rank = p.data.rank();
  for (std::size_t d = 0; d < rank; ++d) strides_[d] = extent_product(p.data, d + 1, rank);
  axis_stride_ = std::exchange(strides_[p.axis], 0);

  std::int64_t size = 1;
  pattern_[0] = 0;
  for (split_ = rank - 1;; --split_) {
    step_size_ = size;
    batch_steps_ = std::min(p.updates[split_], batch / size);
    for (; size < batch_steps_ * step_size_; ++size) {
      pattern_[size] = pattern_[size - step_size_] + strides_[split_];
    }
    if (split_ == 0 || batch_steps_ < p.updates[split_]) break;
  }
  std::fill_n(pattern_.begin() + size, simd::most_lanes, 0);
#pragma omp simd
  for (std::int64_t i = 0; i < size + simd::most_lanes; ++i) {
    narrow_pattern_[i] = static_cast<std::int32_t>(pattern_[i]);
  }
}

std::int64_t ScatterCall::index_at(std::int64_t position) const {
  const void* at = indices_at(position);
  return p.index_type == DType::int32 ? *static_cast<const std::int32_t*>(at)
                                      : *static_cast<const std::int64_t*>(at);
}

template <class Offset>
std::int64_t ScatterCall::locate(Offset* destinations, std::int64_t first, std::int64_t last,
                                 std::int64_t origin) const {
  if constexpr (sizeof(Offset) == 8) {
    if (p.tuples) return locate_tuples(destinations, first, last, origin);
  }
  const std::int64_t line_size = p.updates[split_] * step_size_;
  const std::int64_t batch_size = batch_steps_ * step_size_;
  const std::int64_t in_line = first % line_size;
  const std::int64_t in_batch = in_line % batch_size;
  std::int64_t base = in_line / batch_size * batch_steps_ * strides_[split_] - origin;
  std::int64_t line = first / line_size;
  for (std::size_t d = split_; line > 0; line /= p.updates[d]) {
    --d;
    base += line % p.updates[d] * strides_[d];
  }
  const std::int64_t count = std::min({batch_size - in_batch, line_size - in_line, last - first});
  const Offset* pattern =
      std::get<const Pattern<Offset>&>(std::tie(pattern_, narrow_pattern_)).data();
  const simd::Addressing<Offset> addressing{static_cast<Offset>(slots),
                                            static_cast<Offset>(axis_stride_),
                                            static_cast<Offset>(base), pattern + in_batch};
  locate(destinations, first, count, addressing);
  return count;
}
template std::int64_t ScatterCall::locate(std::int32_t*, std::int64_t, std::int64_t,
                                          std::int64_t) const;
template std::int64_t ScatterCall::locate(std::int64_t*, std::int64_t, std::int64_t,
                                          std::int64_t) const;

std::int64_t ScatterCall::locate_tuples(std::int64_t* destinations, std::int64_t first,
                                        std::int64_t last, std::int64_t origin) const {
  const std::int64_t skipped = first % inner;
  // What is left of a slice is a batch of its own, so that the next starts with a whole slice.
  const std::int64_t whole = skipped > 0 ? inner - skipped : std::max(inner, batch / inner * inner);
  const std::int64_t count = std::min({whole, batch, last - first});
  const std::int64_t slices = ceil_div(count, inner);
  std::array<std::int64_t, batch + simd::most_lanes> starts;
  const auto rank = static_cast<std::int64_t>(p.tuple_extents.rank());
  if (!index_kernels.locate_tuples(inner == 1 ? destinations : starts.data(),
                                   indices_at(first / inner * rank), slices,
                                   {p.tuple_extents.begin(), rank, inner, skipped - origin})) {
    fail_first_bad_index();
  }
  if (inner > 1) index_kernels.spread(destinations, starts.data(), slices, std::min(inner, count));
  return count;
}

void ScatterCall::locate_rows(std::int64_t* destinations, std::int64_t first,
                              std::int64_t count) const {
  if (p.tuples) {
    const auto rank = static_cast<std::int64_t>(p.tuple_extents.rank());
    const simd::TupleAddressing rows{p.tuple_extents.begin(), rank, 1, 0};
    if (index_kernels.locate_tuples(destinations, indices_at(first * rank), count, rows)) return;
    fail_first_bad_index();
  }
  for (std::int64_t row = first; row < first + count; ++row) {
    const std::int64_t index = index_at(row * inner);
    if (!within(index, slots)) fail_first_bad_index();
    *destinations++ = (outer > 1 ? row / length * slots : 0) + index + (index >> 63 & slots);
  }
}

void ScatterCall::locate_moves(simd::RowMove* moves, std::int64_t first, std::int64_t count) const {
  std::array<std::int64_t, batch + simd::most_lanes> destinations;
  locate_rows(destinations.data(), first, count);
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) {
    moves[i] = {static_cast<std::uint32_t>(destinations[i]), static_cast<std::uint32_t>(first + i)};
  }
}

simd::Rows ScatterCall::strip(std::int64_t column, const simd::RowMove* last,
                              const Workspace& workspace) const {
  const std::int64_t width = std::min(strip_columns, inner - column);
  return {.updates = source.address(column),
          .update_pitch = inner * source.pitch(),
          .width = width,
          .element_bytes = element_bytes,
          .lead = std::min(ceil_div(lead_bytes, width * element_bytes), most_lead),
          .last = last,
          .widen = widen_,
          .buffer = workspace.buffer(1),
          .cells = nullptr,
          .cell_pitch = 0,
          .first_row = 0,
          .data = output,
          .data_pitch = 0};
}

void ScatterCall::apply_broadcast_strip(simd::Rows rows, std::int64_t column,
                                        std::span<const simd::RowMove> moves,
                                        ScatterWorkspace& workspace) const {
  const auto [channels, run] = p.update_broadcast;
  // Either all rows of updates are alike, or each channel is a run of whole slabs.
  const std::int64_t alike = (inner % (run * channels) == 0 ? updates : run) / inner;
  while (!moves.empty()) {
    const std::int64_t first = moves.front().from;
    const std::int64_t last = round_up(first + 1, alike);
    const auto is_alike = [&](simd::RowMove one) { return one.from < last; };
    const std::int64_t count = is_alike(moves.back())
                                   ? std::ssize(moves)
                                   : std::ranges::partition_point(moves, is_alike) - moves.begin();
    rows.updates = workspace.read_updates(first * inner + column, rows.width);
    kernels.apply_rows(rows, moves.data(), count);
    moves = moves.subspan(count);
  }
}

void ScatterCall::apply_rows(std::byte* cells, std::int64_t pitch,
                             std::span<const simd::RowMove> moves,
                             ScatterWorkspace& workspace) const {
  for (std::int64_t column = 0; column < inner; column += strip_columns) {
    simd::Rows rows = strip(column, &moves.back(), workspace);
    rows.cells = cells + column * kernels.cell_bytes;
    rows.cell_pitch = pitch;
    apply_strip(rows, column, moves, workspace);
  }
}

simd::Prefetch ScatterCall::lookahead(std::int64_t position) const {
  const auto address = [](const void* at) { return reinterpret_cast<std::uintptr_t>(at); };
  simd::Prefetch ahead{.starts = {0, address(source.address(position))},
                       .element_bytes = {bytes_of(p.index_type), source.pitch()}};
  if (p.tuples) {
    const auto rank = static_cast<std::int64_t>(p.tuple_extents.rank());
    position = position / inner * rank;
    ahead.element_bytes[0] =
        std::max<std::int64_t>(1, ceil_div(rank * ahead.element_bytes[0], inner));
  }
  ahead.starts[0] = address(indices_at(position));
  return ahead;
}

bool ScatterCall::starts_with_negative_index(std::int64_t first, std::int64_t last) const {
  constexpr std::int64_t sample = 16;
  std::int64_t bits = 0;
  for (std::int64_t at = first; at < std::min(last, first + sample); ++at) bits |= index_at(at);
  return bits < 0;
}

/// Whether a sample of those indices rises, by at most a cache line for each, through cells that
/// may be in the last cache. The CPU fetches those by itself, and prefetches would only slow it.
bool ScatterCall::sweeps_cells(std::int64_t first, std::int64_t count) const {
  constexpr std::int64_t samples = 8;
  const std::int64_t step = count / samples;
  if (step == 0 || slots * kernels.cell_bytes >= context.tuning.stream_bytes) return false;
  const auto sample = [&](std::int64_t i) {
    return static_cast<std::uint64_t>(index_at(first + i * step));
  };
  const auto most = static_cast<std::uint64_t>(64 * step / kernels.cell_bytes);
  for (std::int64_t i = 1; i < samples; ++i) {
    if (sample(i) - sample(i - 1) > most) return false;
  }
  return true;
}

/// Applies a batch of whole sequences along the last axis, or of a part of one, by the indices as
/// they lie. Returns how many updates that is.
std::int64_t ScatterCall::apply_sequences(std::byte* cells, std::int64_t origin, std::int64_t first,
                                          std::int64_t last, bool far,
                                          ScatterWorkspace& workspace) const {
  const std::int64_t most = std::min(last - first, long_batch);
  const std::int64_t width = std::min(length - first % length, most);
  const std::int64_t rows = width == length && !far ? most / width : 1;
  const std::int64_t count = rows * width;
  // Updates that are converted are read a whole batch at a time.
  simd::Prefetch ahead = lookahead(first + (widen_ != nullptr ? count : batch));
  ahead.cells = far && !sweeps_cells(first, count);
  const auto kernel =
      p.index_type == DType::int32 ? kernels.apply_by_int32 : kernels.apply_by_int64;
  if (!kernel({.cells = cells + (first / length * slots - origin) * kernels.cell_bytes,
               .cell_pitch = slots,
               .indices = indices_at(first),
               .values = as_values(workspace.read_updates(first, count), count, workspace),
               .rows = rows,
               .width = width,
               .extent = slots},
              ahead)) {
    fail_first_bad_index();
  }
  return count;
}

/// The same for whole slices of ScatterND.
std::int64_t ScatterCall::apply_slices(std::byte* cells, std::int64_t origin, std::int64_t first,
                                       std::int64_t last, ScatterWorkspace& workspace) const {
  auto* rows = reinterpret_cast<std::int64_t*>(workspace.buffer(0));
  const std::int64_t slices = std::min(last - first, batch) / inner;
  const std::int64_t count = slices * inner;
  locate_rows(rows, first / inner, slices);
  simd::Prefetch ahead = lookahead(first + count);
  ahead.element_bytes = {static_cast<std::int64_t>(p.tuple_extents.rank()) * bytes_of(p.index_type),
                         inner * source.pitch()};
  kernels.apply_slices(
      {cells - origin * kernels.cell_bytes, rows,
       as_values(workspace.read_updates(first, count), count, workspace), inner, slices, inner},
      ahead);
  return count;
}

/// The same for any layout, whose destinations are found first.
template <class Offset>
std::int64_t ScatterCall::apply_located(std::byte* cells, std::int64_t origin, std::int64_t first,
                                        std::int64_t last, bool far,
                                        ScatterWorkspace& workspace) const {
  auto* destinations = reinterpret_cast<Offset*>(workspace.buffer(0));
  const std::int64_t count = locate(destinations, first, last, origin);
  simd::Prefetch ahead = lookahead(first + count);
  ahead.cells = far;
  const std::byte* values = as_values(workspace.read_updates(first, count), count, workspace);
  kernels.apply(cells, destinations, values, count, ahead);
  return count;
}

void ScatterCall::apply(std::byte* cells, std::int64_t origin, std::int64_t count,
                        std::int64_t first, std::int64_t last, ScatterWorkspace& workspace) const {
  const bool far = !fits_table(count) || (direct() && data == output && last - first < 4 * count);
  const bool by_sequences =
      regular && inner == 1 && one_index_each() && length >= (far ? batch : least_row);
  const bool by_slices = p.tuples && inner > 1 && inner < least_row && !far;
  while (first < last) {
    // The kernel for sequences branches on an index's sign, which is slow where signs are mixed.
    if (by_sequences && !starts_with_negative_index(first, last)) {
      first += apply_sequences(cells, origin, first, last, far, workspace);
    } else if (by_slices && first % inner == 0 && last - first >= inner) {
      first += apply_slices(cells, origin, first, last, workspace);
    } else if (narrow_offsets()) {
      first += apply_located<std::int32_t>(cells, origin, first, last, far, workspace);
    } else {
      first += apply_located<std::int64_t>(cells, origin, first, last, far, workspace);
    }
  }
}

Source::Rows ScatterCall::values_of(const Region& region, ScatterWorkspace& workspace) const {
  const std::byte* first = workspace.read_updates(region.at, region.width);
  // Broadcast updates are the same in every row.
  if (!p.update_broadcast.dense()) return {as_values(first, region.width, workspace), 0};
  if (widen_ == nullptr) return {first, region.pitch};
  const std::int64_t row_bytes = region.width * bytes_of(kernels.value);
  for (std::int64_t row = 0; row < region.count; ++row) {
    widen_(workspace.buffer(1) + row * row_bytes, first + row * region.pitch * element_bytes,
           region.width);
  }
  return {workspace.buffer(1), region.width};
}

void ScatterCall::load(std::byte* cells, const std::byte* from, std::int64_t count,
                       const Workspace& workspace) const {
  if (to_cells_ != nullptr) return to_cells_(cells, from, count);
  for (std::int64_t at = 0; at < count; at += conversion_run) {
    const std::int64_t n = std::min(conversion_run, count - at);
    kernels.load(cells + at * kernels.cell_bytes,
                 as_values(from + at * element_bytes, n, workspace), n);
  }
}

void ScatterCall::store(std::byte* to, const std::byte* cells, std::int64_t count,
                        const Workspace& workspace) const {
  if (from_cells_ != nullptr) return from_cells_(to, cells, count);
  if (narrow_ == nullptr) return kernels.store(to, cells, count);
  for (std::int64_t at = 0; at < count; at += conversion_run) {
    const std::int64_t n = std::min(conversion_run, count - at);
    kernels.store(workspace.buffer(1), cells + at * kernels.cell_bytes, n);
    narrow_(to + at * element_bytes, workspace.buffer(1), n);
  }
}

bool ScatterCall::store_means(std::byte* to, const std::byte* cells, std::int64_t count,
                              std::int64_t terms, const Workspace& workspace) const {
  std::byte* values = workspace.buffer(1);
  kernels.store(values, cells, count);
  if (!(kernels.value == DType::float32 ? divide<float> : divide<double>)(values, count, terms))
    return false;
  narrow_ != nullptr ? narrow_(to, values, count) : move.copy(to, values, count * element_bytes);
  return true;
}

// Only a NaN can change on its way to a cell and back, and any update leaves a NaN a NaN. So
// keeping every NaN of the data is right, and needs no record of which cells were touched.
void ScatterCall::write_back(std::int64_t at, const std::byte* cells, std::int64_t count,
                             const Workspace& workspace) const {
  visit_dtype(p.type, [&]<class T>(T) {
    if constexpr (Floating<T>) {
      for (std::int64_t done = 0; done < count; done += conversion_run) {
        const std::int64_t n = std::min(conversion_run, count - done);
        const std::int64_t offset = (at + done) * element_bytes;
        const bool nan = has_nan<T>(data + offset, n);
        std::byte* results = nan ? workspace.buffer(2) : output + offset;
        store(results, cells + done * kernels.cell_bytes, n, workspace);
        if (nan) keep_nans<T>(output + offset, data + offset, results, n);
      }
    } else {
      store(output + at * element_bytes, cells, count, workspace);
    }
  });
}

void ScatterCall::copy_data() const {
  if (data != output) copy_on_threads(context, output, data, elements * element_bytes);
}

void ScatterCall::check_indices_if_in_place() const {
  if (data == output) check_indices();
}

void ScatterCall::check_indices() const {
  const std::int64_t count = p.tuples ? length : updates;
  const std::int64_t size = bytes_of(p.index_type);
  context.split(count, context.per_task(size), count * size, [&](auto first, auto last) {
    if (p.tuples && p.tuple_extents.rank() != 1) {
      std::array<std::int64_t, batch + simd::most_lanes> unused;
      for (auto row = first; row < last; row += batch) {
        locate_rows(unused.data(), row, std::min(batch, last - row));
      }
    } else if (!index_kernels.in_range(indices_at(first), last - first, slots)) {
      fail_first_bad_index();
    }
  });
}

void ScatterCall::fail_first_bad_index() const {
  for (std::int64_t position = 0; position < p.index_shape.element_count(); ++position) {
    const Shape& tuple = p.tuple_extents;
    const std::int64_t extent = p.tuples ? tuple[position % tuple.rank()] : slots;
    if (!within(index_at(position), extent)) ops::fail_index(p, position, index_at(position));
  }
  fail_argument("the indices changed during the call");
}

}  // namespace upsweep::cpu
