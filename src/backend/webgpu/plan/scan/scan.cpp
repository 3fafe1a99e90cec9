#include "backend/webgpu/plan/scan/scan.hpp"

#include "backend/webgpu/plan/common/carries.hpp"
#include "backend/webgpu/plan/families.hpp"
#include "backend/webgpu/plan/util/convert.hpp"
#include "backend/webgpu/plan/variants.hpp"
#include "core/types.hpp"
#include "ops/order.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;

ShortSequences short_sequences(const ScanJob& job) {
  return {job.operands, job.outer, job.length, job.inner};
}

void emit_short(const ScanJob& job) {
  DispatchBuilder dispatch = job.dispatch("scan/short", short_threads(job.builder), 1);
  job.carry.apply(dispatch, 1);
  dispatch.param("input_reversed", job.input_reversed())
      .param("output_reversed", job.output_reversed());
  short_sequences(job).launch(job.builder, dispatch);
}

void emit_walk(const ScanJob& job) {
  const std::int64_t word = ceil_div(4, bytes_of(job.problem.type));
  const std::int64_t sequences = job.outer * job.inner;
  const std::int64_t enough = job.builder.tuning.common.walk_threads;
  // Wide vectors, as long as they leave enough threads. Few threads need more steps in flight.
  const Strided strided = job.strided(sequences >= 4 * enough ? 4 : word);
  std::int64_t items = job.length <= 2 ? 2 : job.length <= 4 || strided.width == 4 ? 4 : 8;
  if (sequences < (job.length > ops::short_sequence_limit ? enough : enough / 8)) {
    // Each step of a product has a rare path of its own to compile.
    const std::int64_t most = job.accumulator.rounds && !job.accumulator.sums_floats() ? 16 : 32;
    items = std::max(items, std::min(most / strided.width, round_up(job.length, 4)));
  }

  DispatchBuilder dispatch = job.dispatch("scan/walk", 128, strided.width);
  // Pairs of sequences start anywhere, and are loaded one by one.
  job.carry.apply(dispatch, strided.pairs ? 1 : strided.width);
  job.bind(dispatch, strided, items);
  dispatch.launch_threads(job.vectors(strided.width));
}

bool in_order(const ScanJob& job) { return job.accumulator.grouping != Grouping::tree; }

bool suits_stage(const ScanJob& job) {
  const Strided strided = job.strided(4);
  return job.inner <= job.builder.tuning.common.narrow_columns || strided.pairs ||
         strided.width == 1;
}

/// Wider rows are read faster where they lie.
bool suits_contiguous_tiles(const ScanJob& job) {
  const ScanTuning& tuning = job.builder.tuning.scan;
  // A long product's totals also cost the most to combine, so they count twice.
  const std::int64_t words = job.accumulator.acc_words;
  const std::int64_t total_words = job.accumulator.splits_exponent && words > 2 ? 2 * words : words;
  return job.inner * bytes_of(job.problem.output_type) <= tuning.contiguous_row_bytes &&
         job.inner * total_words <= tuning.contiguous_total_words;
}

constexpr Variant<ScanJob> scan_methods[] = {
    {"short_rows", "sequences are folded in order, and whole slabs fit in workgroup memory",
     emit_short,
     [](const ScanJob& job) {
       return in_order(job) && !job.accumulator.rule.gives_positions() && job.contiguous() &&
              short_sequences(job).fit(job.builder);
     },
     suits_stage},
    {"in_order", "the order is serial or the sequences are short, so a thread walks each sequence",
     emit_walk, in_order, always},
    {"rows", "there are few columns, so a thread holds consecutive elements", emit_contiguous_tiles,
     [](const ScanJob& job) { return !in_order(job) && fits_contiguous_tiles(job); },
     suits_contiguous_tiles},
    {"columns", "there are many columns, so tiles are strips of them", emit_strided_tiles,
     [](const ScanJob& job) { return !in_order(job); }, always},
};

/// The final state is the last row of the output, or with no steps, the initial state.
void emit_final_state(Builder& builder, const ops::ScanProblem& p) {
  const Role from = p.length == 0 ? Role::initial_state : Role::output;
  const std::int64_t rows = std::max<std::int64_t>(p.length, 1);
  const std::int64_t last_row = p.reverse == p.flip_output ? rows - 1 : 0;
  const Layout source = layout_of(builder, from, {rows * p.inner, 1}, last_row * p.inner);
  const Layout state = layout_of(builder, Role::final_state, {p.inner, 1});
  const Accumulator mover = moving_accumulator(builder.size(from).type, p.output_type);
  for (const Box& box : cut_at_chunks(whole_box({p.outer, p.inner}), {source, state})) {
    CarryInOut carry{
        {CarryRef::Kind::elements, builder.at(from, source.position(box))},
        {CarryRef::Kind::elements, builder.at(Role::final_state, state.position(box))}};
    if (p.length == 0) {
      // The two states may be one buffer, which a dispatch cannot bind twice.
      const CarryRef held{CarryRef::Kind::elements,
                          builder.scratch("state", volume(box), bytes_of(p.type))};
      convert(builder, moving_accumulator(p.type, p.type), {carry.in, held}, volume(box));
      carry.in = held;
    }
    convert(builder, mover, carry, box[1].extent, box[0].extent, source.strides[0]);
  }
}

void emit_pieces(Builder& builder, const ops::ScanProblem& p, Accumulator accumulator) {
  const Box whole = whole_box({p.outer, p.length, p.inner});
  const Layout input = layout_of(builder, Role::input, dense_strides(whole));
  Layout output = layout_of(builder, Role::output, input.strides);
  if (p.flip_output) {
    output.strides[1] = -p.inner;
    output.offset = (p.length - 1) * p.inner;
  }
  const Layout state = layout_of(builder, Role::initial_state, {p.inner, 0, 1});
  const bool is_tree = accumulator.grouping == Grouping::tree;
  Folding folding{.whole = whole,
                  .folded = {false, true, false},
                  .layouts = {input, output},
                  .sequence_layouts = p.has_state ? std::vector{state} : std::vector<Layout>{},
                  .most_steps = most_steps(builder, accumulator),
                  .reverse = p.reverse,
                  .subtrees = is_tree};
  folding.most_carries = most_carries(builder, accumulator, carries_per_sequence(folding));
  const std::vector<Piece> pieces = cut(folding);

  const Piece& main = largest(pieces);
  for (const Piece& piece : pieces) {
    const Box& box = piece.box;
    const std::int64_t flipped = p.flip_output ? (box[1].extent - 1) * p.inner : 0;
    SharedOperands operands{.input = builder.at(Role::input, input.position(box)),
                            .output = builder.at(Role::output, output.position(box) - flipped),
                            .value_bytes = accumulator.rule.gives_positions()
                                               ? accumulator.acc_bytes()
                                               : accumulator.value_bytes};
    std::optional<BufferRef> constants;
    if (p.constant_coefficient) {
      constants = builder.at(Role::coefficient, state.position(box));
    } else if (p.rule == ops::Rule::affine) {
      operands.coefficient = builder.at(Role::coefficient, input.position(box));
    }
    accumulator.first_position = p.reverse ? p.length - 1 - piece.step : piece.step;

    CarryInOut carry;
    if (!piece.first && !is_tree) {
      carry.in = carries_of(builder, accumulator, piece);
    } else if (p.has_state) {
      carry.in = {CarryRef::Kind::elements, builder.at(Role::initial_state, state.position(box))};
    }
    if (!piece.last && !is_tree) carry.out = carries_of(builder, accumulator, piece);

    const ScanJob job{.builder = builder,
                      .problem = p,
                      .accumulator = accumulator,
                      .piece = piece,
                      .operands = operands,
                      .carry = carry,
                      .constants = constants,
                      .stack = carry_stack_of(builder, accumulator, folding, piece),
                      .outer = box[0].extent,
                      .length = box[1].extent,
                      .inner = box[2].extent,
                      .ends_tensor = input.position(box) + volume(box) == volume(whole)};
    choose(scan_methods, job, &piece == &main).method(job);
  }
}

}  // namespace

bool ScanJob::contiguous() const {
  return inner == problem.inner && (outer == 1 || length == problem.length);
}

Strided ScanJob::strided(std::int64_t most) const {
  if (is_half(problem.type) && problem.output_type == problem.type && inner == problem.inner &&
      inner % 2 == 1 && inner >= builder.tuning.scan.paired_columns && piece.last) {
    return {.width = 2, .pairs = true};
  }
  return {vector_width(bytes_of(problem.type), most,
                       {inner, problem.inner, operands.input.base, output().base, carry.in.ref.base,
                        carry.out.ref.base})};
}

DispatchBuilder ScanJob::dispatch(std::string_view kernel, std::int64_t threads,
                                  std::int64_t width) const {
  DispatchBuilder made = builder.dispatch(kernel, threads);
  accumulator.apply(made, width, builder.target);
  if (constants) bind_constants(made, *constants, piece.sequences);
  made.define("exclusive", problem.exclusive).param("inner", inner);
  return made;
}

void ScanJob::describe_layout(DispatchBuilder& dispatch, std::int64_t width,
                              std::int64_t items) const {
  dispatch.define("inputs", operands.inputs())
      .define("items", items)
      .param("length", length)
      .param("slab_stride", problem.length * problem.inner)
      .param("row_vectors", ceil_div(inner, width), inner == width)
      .param("vectors", vectors(width));
}

void ScanJob::bind(DispatchBuilder& dispatch, const Strided& strided, std::int64_t items) const {
  const auto first_row = [&](const BufferRef& ref, bool reversed) {
    return ref + (reversed ? (length - 1) * problem.inner : 0);
  };
  const std::int64_t width = strided.width;
  dispatch.tensor("input", first_row(operands.input, input_reversed()), width, BindingAccess::read);
  if (operands.coefficient)
    dispatch.tensor("coefficient", *operands.coefficient, width, BindingAccess::read);
  dispatch.tensor("output", first_row(output(), output_reversed()), width,
                  strided.pairs ? BindingAccess::ragged_write : BindingAccess::write);
  describe_layout(dispatch, width, items);
  dispatch.define("pairs", strided.pairs)
      .define("item_pairs", items / 2)
      .param("input_stride", input_reversed() ? -problem.inner : problem.inner)
      .param("output_stride", output_reversed() ? -problem.inner : problem.inner);
}

void plan_family(Builder& builder, const ops::ScanProblem& problem) {
  const Accumulator accumulator = accumulator_for(problem);
  builder.broadcasts[Role::initial_state] = problem.state_broadcast;
  builder.broadcasts[Role::coefficient] = problem.coefficient_broadcast;
  ops::ScanProblem merged = problem;
  if (problem.length == 1) {
    merged.outer = 1;
    merged.inner = padded_sequences(builder, problem.sequences());
  }
  if (problem.size() > 0) emit_pieces(builder, merged, accumulator);
  if (problem.has_state && problem.sequences() > 0) emit_final_state(builder, problem);
}

std::vector<std::string_view> family_variants(const ops::ScanProblem& /*problem*/) {
  return backend::names_in(scan_methods);
}

}  // namespace upsweep::plan
