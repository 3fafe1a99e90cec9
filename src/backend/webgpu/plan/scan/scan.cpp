#include "backend/webgpu/plan/scan/scan.hpp"

#include "backend/webgpu/plan/common/carries.hpp"
#include "backend/webgpu/plan/families.hpp"
#include "backend/webgpu/plan/util/convert.hpp"
#include "backend/webgpu/plan/variants.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;

ShortSequences short_sequences(const ScanJob& job) {
  return {job.operands, job.outer, job.length, job.inner};
}

void emit_short(const ScanJob& job) {
  DispatchBuilder dispatch = job.dispatch("scan/short", short_threads(job.builder), 1);
  short_sequences(job).launch(job.builder, dispatch);
}

/// Wide vectors, as long as they leave enough threads.
std::int64_t walk_width(const ScanJob& job) {
  const std::int64_t word = ceil_div(4, bytes_of(job.problem.type));
  const bool plenty = job.outer * job.inner >= 4 * job.builder.tuning.common.walk_threads;
  return job.width(plenty ? 4 : word);
}

void emit_walk(const ScanJob& job) {
  const std::int64_t width = walk_width(job);
  const bool in_blocks = job.accumulator.splits_exponent;
  const std::int64_t rows = job.length <= 2 && !in_blocks   ? 2
                            : job.length <= 4 || width == 4 ? 4
                                                            : 8;
  job.strided_dispatch("scan/walk", 128, width, rows)
      .param("length", job.length)
      .launch_threads(job.outer * ceil_div(job.inner, width));
}

bool is_short(const ScanJob& job) {
  return job.accumulator.exact || job.length <= ops::short_sequence_limit;
}
bool regroups(const ScanJob& job) { return !job.accumulator.exact; }

bool is_narrow(const ScanJob& job) { return job.inner <= job.builder.tuning.common.narrow_columns; }

/// Rows that do not fill a sector of memory are better staged, though that takes more work.
bool is_very_narrow(const ScanJob& job) {
  return job.inner * bytes_of(job.problem.output_type) <= job.builder.tuning.scan.staged_row_bytes;
}

bool rows_suit_flat_tiles(const Builder& builder, const ops::ScanProblem& p) {
  return p.inner * bytes_of(p.type) <= builder.tuning.scan.flat_row_bytes;
}

bool suits_flat_tiles(const ScanJob& job) { return rows_suit_flat_tiles(job.builder, job.problem); }

bool can_stage_tiles(const ScanJob& job) {
  return regroups(job) && job.contiguous() && job.inner <= 64;
}

constexpr Variant<ScanJob> variants[] = {
    {"short_rows", "sequences are folded in order, and whole slabs fit in workgroup memory",
     emit_short,
     [](const ScanJob& job) { return job.contiguous() && short_sequences(job).fit(job.builder); },
     [](const ScanJob& job) {
       return is_short(job) && (is_narrow(job) || job.pairs() || job.width(4) == 1);
     }},
    {"in_order", "the order is serial or the sequences are short, so a thread walks each sequence",
     emit_walk,
     [](const ScanJob& job) { return job.length <= job.builder.tuning.common.serial_steps; },
     is_short},
    {"many_columns", "there are enough sequences to fill the device with a thread for each",
     emit_walk,
     [](const ScanJob& job) {
       return regroups(job) && job.length <= job.builder.tuning.common.serial_steps;
     },
     [](const ScanJob& job) {
       return !is_narrow(job) && job.outer * job.inner / (job.pairs() ? 1 : walk_width(job)) >=
                                     job.builder.tuning.common.walk_threads;
     }},
    {"rows", "each tile holds whole sequences", emit_flat_tiles,
     [](const ScanJob& job) { return can_scan_flat(job) && flat_tiles_hold_whole_sequences(job); },
     suits_flat_tiles},
    {"long_rows", "sequences cross tiles, which share their totals through a fixed tree",
     emit_flat_tiles, can_scan_flat, suits_flat_tiles},
    {"narrow_columns",
     "there are few columns that threads cannot hold as vectors, so tiles are transposed",
     emit_staged_tiles, can_stage_tiles, is_very_narrow},
    {"wide_columns", "there are many columns on a long axis, so tiles are strips of columns",
     emit_strip_tiles, regroups, always},
};

/// The final state is the last row of the output, or with no steps, the initial state.
void emit_final_state(Builder& builder, const ops::ScanProblem& p) {
  const Role from = p.length == 0 ? Role::initial_state : Role::output;
  const std::int64_t rows = std::max<std::int64_t>(p.length, 1);
  const std::int64_t last_row = p.reverse == p.flip_output ? rows - 1 : 0;
  const Layout source = layout_of(builder, from, {rows * p.inner, 1}, last_row * p.inner);
  const Layout state = layout_of(builder, Role::final_state, {p.inner, 1});
  const Accumulator mover =
      wrapping_accumulator(ops::Rule::last, builder.size(from).type, p.output_type, true);
  for (const Box& box : cut_at_chunks(whole_box({p.outer, p.inner}), {source, state})) {
    CarryInOut carry{
        {CarryRef::Kind::elements, builder.at(from, source.position(box))},
        {CarryRef::Kind::elements, builder.at(Role::final_state, state.position(box))}};
    if (p.length == 0) {
      // The two states may be one buffer, which a dispatch cannot bind twice.
      const CarryRef held{CarryRef::Kind::elements,
                          builder.scratch("state", volume(box), bytes_of(p.type))};
      convert(builder, wrapping_accumulator(ops::Rule::last, p.type, p.type, true),
              {carry.in, held}, volume(box));
      carry.in = held;
    }
    convert(builder, mover, carry, box[1].extent, box[0].extent, source.strides[0]);
  }
}

void emit_pieces(Builder& builder, const ops::ScanProblem& p, const Accumulator& accumulator) {
  const Box whole = whole_box({p.outer, p.length, p.inner});
  const Layout input = layout_of(builder, Role::input, dense_strides(whole));
  Layout output = layout_of(builder, Role::output, input.strides);
  if (p.flip_output) {
    output.strides[1] = -p.inner;
    output.offset = (p.length - 1) * p.inner;
  }
  const Layout state = layout_of(builder, Role::initial_state, {p.inner, 0, 1});
  const bool wants_flat_tiles =
      p.length > ops::short_sequence_limit && rows_suit_flat_tiles(builder, p);
  const std::vector<Piece> pieces = cut(
      {.whole = whole,
       .folded = {false, true, false},
       .layouts = {input, output},
       .sequence_layouts = p.has_state ? std::vector{state} : std::vector<Layout>{},
       .most_steps = most_steps(builder, accumulator),
       .most_carries = most_carries(builder, accumulator),
       .reverse = p.reverse,
       .alignment = wants_flat_tiles ? flat_vector_width(builder, p, accumulator).value_or(1) : 1});

  const Piece& main = largest(pieces);
  for (const Piece& piece : pieces) {
    const Box& box = piece.box;
    const std::int64_t flipped = p.flip_output ? (box[1].extent - 1) * p.inner : 0;
    SharedOperands operands{.input = builder.at(Role::input, input.position(box)),
                            .output = builder.at(Role::output, output.position(box) - flipped)};
    if (accumulator.rule.combine == ops::Combine::affine)
      operands.coefficient = builder.at(Role::coefficient, input.position(box));

    CarryInOut carry;
    if (!piece.first) {
      carry.in = carries_of(builder, accumulator, piece);
    } else if (p.has_state) {
      carry.in = {CarryRef::Kind::elements, builder.at(Role::initial_state, state.position(box))};
    }
    // Other tiles may still be reading the carries when the last one is done.
    const bool detour = !piece.first && !piece.last && !accumulator.exact;
    if (!piece.last)
      carry.out = carries_of(builder, accumulator, piece, detour ? "next carries" : "carries");

    const bool ends_tensor = input.position(box) + volume(box) == volume(whole);
    const ScanJob job{
        builder,       p,          accumulator, operands, carry, box[0].extent, box[1].extent,
        box[2].extent, ends_tensor};
    choose(variants, job, &piece == &main).method(job);
    if (detour) convert(builder, accumulator, {carry.out, carry.in}, piece.sequences);
  }
}

}  // namespace

bool ScanJob::contiguous() const {
  return inner == problem.inner && (outer == 1 || length == problem.length);
}

bool ScanJob::pairs() const {
  return is_half(problem.type) && problem.output_type == problem.type && inner == problem.inner &&
         inner % 2 == 1 && inner >= builder.tuning.scan.paired_columns &&
         carry.out.kind == CarryRef::Kind::nothing;
}

std::int64_t ScanJob::width(std::int64_t most) const {
  if (pairs()) return 2;
  return vector_width(
      bytes_of(problem.type), most,
      {inner, problem.inner, operands.input.base, operands.output.value_or(BufferRef{}).base,
       carry.in.ref.base, carry.out.ref.base});
}

DispatchBuilder ScanJob::dispatch(std::string_view kernel, std::int64_t threads,
                                  std::int64_t width) const {
  DispatchBuilder made = builder.dispatch(kernel, threads);
  accumulator.apply(made, width, builder.target);
  // Pairs of sequences start anywhere, and are loaded one by one.
  carry.apply(made, pairs() ? 1 : width);
  made.define("exclusive", problem.exclusive)
      .param("input_reversed", input_reversed())
      .param("output_reversed", output_reversed())
      .param("inner", inner)
      .param("slab_stride", problem.length * problem.inner);
  return made;
}

DispatchBuilder ScanJob::strided_dispatch(std::string_view kernel, std::int64_t threads,
                                          std::int64_t width, std::int64_t rows) const {
  const auto first_row = [&](const BufferRef& ref, bool reversed) {
    return ref + (reversed ? (length - 1) * problem.inner : 0);
  };
  DispatchBuilder made = dispatch(kernel, threads, width);
  std::vector<std::string> inputs{"input"};
  made.tensor("input", first_row(operands.input, input_reversed()), width, BindingAccess::read);
  if (operands.coefficient) {
    made.tensor("coefficient", *operands.coefficient, width, BindingAccess::read);
    inputs.emplace_back("coefficient");
  }
  if (operands.output) {
    made.tensor("output", first_row(*operands.output, output_reversed()), width,
                pairs() ? BindingAccess::ragged_write : BindingAccess::write);
  }
  made.define("inputs", inputs)
      .define("pairs", pairs())
      .define("rows", rows)
      .define("row_pairs", rows / 2)
      .param("input_stride", input_reversed() ? -problem.inner : problem.inner)
      .param("output_stride", output_reversed() ? -problem.inner : problem.inner)
      .param("outer", outer)
      .param("vectors", ceil_div(inner, width));
  return made;
}

void plan_family(Builder& builder, const ops::ScanProblem& problem) {
  const Accumulator accumulator =
      wrapping_accumulator(problem.rule, problem.type, problem.output_type, problem.serial);
  ops::ScanProblem merged = problem;
  if (problem.length == 1) {
    merged.outer = 1;
    merged.inner = padded_sequences(builder, problem.sequences());
  }
  if (problem.size() > 0) emit_pieces(builder, merged, accumulator);
  if (problem.has_state && problem.sequences() > 0) emit_final_state(builder, problem);
}

std::vector<std::string_view> family_variants(const ops::ScanProblem& /*problem*/) {
  return backend::names_in(variants);
}

}  // namespace upsweep::plan
