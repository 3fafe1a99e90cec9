#include "backend/webgpu/plan/scan.hpp"

#include "backend/webgpu/plan/carries.hpp"
#include "backend/webgpu/plan/families.hpp"
#include "backend/webgpu/plan/moves.hpp"
#include "backend/webgpu/plan/variants.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;

ShortLanes short_lanes(const ScanJob& job) {
  return {job.operands, job.outer, job.length, job.inner};
}

void emit_short(const ScanJob& job) {
  Step step = job.step("scan/short", short_threads(job.builder), 1);
  short_lanes(job).launch(job.builder, step);
}

/// Wide packs, as long as they leave enough threads.
std::int64_t walk_width(const ScanJob& job) {
  const std::int64_t word = ceil_div(4, bytes_of(job.problem.type));
  const bool plenty = job.outer * job.inner >= 4 * job.builder.tuning.walk_threads;
  return job.width(plenty ? 4 : word);
}

void emit_walk(const ScanJob& job) {
  const std::int64_t width = walk_width(job);
  const bool in_blocks = job.folder.rule == ops::Rule::product && job.folder.has_advance4;
  const std::int64_t rows = job.length <= 2 && !in_blocks   ? 2
                            : job.length <= 4 || width == 4 ? 4
                                                            : 8;
  job.strided_step("scan/walk", 128, width, rows)
      .param("length", job.length)
      .launch_threads(job.outer * ceil_div(job.inner, width));
}

bool is_short(const ScanJob& job) {
  return job.folder.exact || job.length <= ops::serial_lane_limit;
}
bool regroups(const ScanJob& job) { return !job.folder.exact; }

bool is_narrow(const ScanJob& job) { return job.inner <= job.builder.tuning.narrow_columns; }

/// Rows that do not fill a sector of memory are better staged, though that takes more work.
bool is_very_narrow(const ScanJob& job) {
  return job.inner * bytes_of(job.problem.output_type) <= job.builder.tuning.staged_row_bytes;
}

bool rows_suit_runs(const Builder& builder, const ops::ScanProblem& p) {
  return p.inner * bytes_of(p.type) <= builder.tuning.run_row_bytes;
}

bool suits_runs(const ScanJob& job) { return rows_suit_runs(job.builder, job.problem); }

bool can_stage_tiles(const ScanJob& job) {
  return regroups(job) && job.contiguous() && job.inner <= 64;
}

constexpr Variant<ScanJob> variants[] = {
    {"short_rows", "lanes are folded in order, and whole slabs fit in workgroup memory",
     [](const ScanJob& job) { return job.contiguous() && short_lanes(job).fit(job.builder); },
     [](const ScanJob& job) {
       return is_short(job) && (is_narrow(job) || job.pairs() || job.width(4) == 1);
     },
     emit_short},
    {"in_order", "the order is serial or the lanes are short, so a thread walks each lane",
     [](const ScanJob& job) { return job.length <= job.builder.tuning.serial_steps; }, is_short,
     emit_walk},
    {"many_columns", "there are enough lanes to fill the device with a thread for each",
     [](const ScanJob& job) {
       return regroups(job) && job.length <= job.builder.tuning.serial_steps;
     },
     [](const ScanJob& job) {
       return !is_narrow(job) && job.outer * job.inner / (job.pairs() ? 1 : walk_width(job)) >=
                                     job.builder.tuning.walk_threads;
     },
     emit_walk},
    {"rows", "each tile holds whole lanes",
     [](const ScanJob& job) { return can_scan_runs(job) && runs_hold_whole_lanes(job); },
     suits_runs, emit_runs},
    {"long_rows", "lanes cross tiles, which share their totals through a fixed tree", can_scan_runs,
     suits_runs, emit_runs},
    {"narrow_columns",
     "there are few columns that threads cannot hold as packs, so tiles are transposed",
     can_stage_tiles, is_very_narrow, emit_staged_tiles},
    {"wide_columns", "there are many columns on a long axis, so tiles are strips of columns",
     regroups, always<ScanJob>, emit_strip_tiles},
};

/// The final state is the last row of the output, or with no steps, the initial state.
void emit_final_state(Builder& builder, const ops::ScanProblem& p) {
  const Role from = p.length == 0 ? Role::initial_state : Role::output;
  const std::int64_t rows = std::max<std::int64_t>(p.length, 1);
  const std::int64_t last_row = p.reverse == p.flip_output ? rows - 1 : 0;
  const Layout source = layout_of(builder, from, {rows * p.inner, 1}, last_row * p.inner);
  const Layout state = layout_of(builder, Role::final_state, {p.inner, 1});
  const Folder mover =
      wrapping_folder(ops::Rule::last, builder.size(from).type, p.output_type, true);
  for (const Box& box : cut_at_chunks(whole_box({p.outer, p.inner}), {source, state})) {
    Ends ends{{End::Kind::elements, builder.at(from, source.position(box))},
              {End::Kind::elements, builder.at(Role::final_state, state.position(box))}};
    if (p.length == 0) {
      // The two states may be one buffer, which a dispatch cannot bind twice.
      const End held{End::Kind::elements, builder.scratch("state", volume(box), bytes_of(p.type))};
      convert(builder, wrapping_folder(ops::Rule::last, p.type, p.type, true), {ends.origin, held},
              volume(box));
      ends.origin = held;
    }
    convert(builder, mover, ends, box[1].extent, box[0].extent, source.strides[0]);
  }
}

void emit_pieces(Builder& builder, const ops::ScanProblem& p, const Folder& folder) {
  const Box whole = whole_box({p.outer, p.length, p.inner});
  const Layout input = layout_of(builder, Role::input, dense_strides(whole));
  Layout output = layout_of(builder, Role::output, input.strides);
  if (p.flip_output) {
    output.strides[1] = -p.inner;
    output.offset = (p.length - 1) * p.inner;
  }
  const Layout state = layout_of(builder, Role::initial_state, {p.inner, 0, 1});
  const bool wants_runs = p.length > ops::serial_lane_limit && rows_suit_runs(builder, p);
  const std::vector<Piece> pieces =
      cut({.whole = whole,
           .folded = {false, true, false},
           .layouts = {input, output},
           .lane_layouts = p.has_state ? std::vector{state} : std::vector<Layout>{},
           .most_steps = most_steps(builder, folder),
           .most_carries = most_carries(builder, folder),
           .reverse = p.reverse,
           .alignment = wants_runs ? run_pack(builder, p, folder).value_or(1) : 1});

  const Piece& main = largest(pieces);
  for (const Piece& piece : pieces) {
    const Box& box = piece.box;
    const std::int64_t flipped = p.flip_output ? (box[1].extent - 1) * p.inner : 0;
    Staged operands{.input = builder.at(Role::input, input.position(box)),
                    .output = builder.at(Role::output, output.position(box) - flipped)};
    if (p.rule == ops::Rule::affine)
      operands.coefficient = builder.at(Role::coefficient, input.position(box));

    Ends ends;
    if (!piece.first) {
      ends.origin = carries_of(builder, folder, piece);
    } else if (p.has_state) {
      ends.origin = {End::Kind::elements, builder.at(Role::initial_state, state.position(box))};
    }
    // Other tiles may still be reading the carries when the last one is done.
    const bool detour = !piece.first && !piece.last && !folder.exact;
    if (!piece.last)
      ends.result = carries_of(builder, folder, piece, detour ? "next carries" : "carries");

    const bool ends_tensor = input.position(box) + volume(box) == volume(whole);
    const ScanJob job{
        builder,       p,          folder, operands, ends, box[0].extent, box[1].extent,
        box[2].extent, ends_tensor};
    choose(variants, job, builder, &piece == &main).emit(job);
    if (detour) convert(builder, folder, {ends.result, ends.origin}, piece.lanes);
  }
}

}  // namespace

bool ScanJob::contiguous() const {
  return inner == problem.inner && (outer == 1 || length == problem.length);
}

bool ScanJob::pairs() const {
  return is_half(problem.type) && problem.output_type == problem.type && inner == problem.inner &&
         inner % 2 == 1 && inner >= builder.tuning.paired_columns &&
         ends.result.kind == End::Kind::nothing;
}

std::int64_t ScanJob::width(std::int64_t most) const {
  if (pairs()) return 2;
  return pack_width(
      bytes_of(problem.type), most,
      {inner, problem.inner, operands.input.base, operands.output.value_or(Place{}).base,
       ends.origin.place.base, ends.result.place.base});
}

Step ScanJob::step(std::string_view kernel, std::int64_t threads, std::int64_t width) const {
  Step made = builder.step(kernel, threads);
  folder.apply(made, width, builder.target);
  // Pairs of lanes start anywhere, and are loaded one by one.
  ends.apply(made, pairs() ? 1 : width);
  made.define("exclusive", problem.exclusive)
      .param("input_reversed", input_reversed())
      .param("output_reversed", output_reversed())
      .param("inner", inner)
      .param("slab_stride", problem.length * problem.inner);
  return made;
}

Step ScanJob::strided_step(std::string_view kernel, std::int64_t threads, std::int64_t width,
                           std::int64_t rows) const {
  const auto first_row = [&](const Place& place, bool reversed) {
    return place + (reversed ? (length - 1) * problem.inner : 0);
  };
  Step made = step(kernel, threads, width);
  std::vector<std::string> inputs{"input"};
  made.tensor("input", first_row(operands.input, input_reversed()), width, Access::read);
  if (operands.coefficient) {
    made.tensor("coefficient", *operands.coefficient, width, Access::read);
    inputs.emplace_back("coefficient");
  }
  if (operands.output) {
    made.tensor("output", first_row(*operands.output, output_reversed()), width,
                pairs() ? Access::ragged_write : Access::write);
  }
  made.define("inputs", inputs)
      .define("pairs", pairs())
      .define("rows", rows)
      .define("row_pairs", rows / 2)
      .param("input_step", input_reversed() ? -problem.inner : problem.inner)
      .param("output_step", output_reversed() ? -problem.inner : problem.inner)
      .param("outer", outer)
      .param("packs", ceil_div(inner, width));
  return made;
}

void plan_family(Builder& builder, const ops::ScanProblem& problem) {
  const Folder folder =
      wrapping_folder(problem.rule, problem.type, problem.output_type, problem.serial);
  ops::ScanProblem merged = problem;
  if (problem.length == 1) {
    merged.outer = 1;
    merged.inner = padded_lanes(builder, problem.lanes());
  }
  if (problem.size() > 0) emit_pieces(builder, merged, folder);
  if (problem.has_state && problem.lanes() > 0) emit_final_state(builder, problem);
}

std::vector<std::string_view> family_variants(const ops::ScanProblem& /*problem*/) {
  return names_in(variants);
}

}  // namespace upsweep::plan
