#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "backend/webgpu/plan/carries.hpp"
#include "backend/webgpu/plan/families.hpp"
#include "backend/webgpu/plan/moves.hpp"
#include "backend/webgpu/plan/reduce_lanes.hpp"
#include "backend/webgpu/plan/stage.hpp"
#include "backend/webgpu/plan/variants.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;
using ops::Rule;

std::int64_t reduced_axes(const ReduceJob& job) {
  return std::ranges::count_if(job.axes, &ReduceAxis::reduced);
}

/// For a job with one reduced axis.
ShortLanes short_lanes(const ReduceJob& job) {
  const ReduceAxis& last = job.axes.back();
  const std::int64_t inner = last.reduced ? 1 : last.extent;
  return {{job.input}, job.lanes() / inner, job.length(), inner};
}

bool can_stage(const ReduceJob& job) {
  return reduced_axes(job) == 1 && job.contiguous() && short_lanes(job).fit(job.builder);
}

void emit_short(const ReduceJob& job) {
  Step step = job.builder.step("reduce/short", short_threads(job.builder));
  job.folder.apply(step, 1, job.builder.target);
  job.ends.apply(step, 1);
  step.param("inner", short_lanes(job).inner);
  short_lanes(job).launch(job.builder, step);
}

constexpr std::int64_t gathered_width = 4;

/// Whole packs are stored, so the last may reach only into the padding after the output.
bool can_gather(const ReduceJob& job) {
  const End& result = job.ends.result;
  return reduced_axes(job) == 1 && job.contiguous() && job.input.element_bytes < 4 &&
         job.length() <= job.builder.tuning.serial_steps &&
         job.ends.origin.kind == End::Kind::nothing && result.kind == End::Kind::elements &&
         result.place.base % gathered_width == 0 &&
         (job.lanes() % gathered_width == 0 ||
          job.lanes() == job.builder.size(Role::output).elements);
}

void emit_gathered(const ReduceJob& job) {
  const ShortLanes lanes = short_lanes(job);
  const std::int64_t size = job.lanes() * lanes.length;
  Step step = job.builder.step("reduce/gathered", 128);
  job.folder.apply(step, gathered_width, job.builder.target);
  job.ends.apply(step, gathered_width);
  step.tensor("input", job.input, 1, Access::read)
      .define("loads", std::min<std::int64_t>(lanes.length, 4))
      .param("outer", lanes.outer)
      .param("length", lanes.length)
      .param("inner", lanes.inner)
      .param("last_top", job.input.base + size - 1 - (lanes.length - 1) * lanes.inner)
      .launch_threads(ceil_div(job.lanes(), gathered_width));
}

bool is_short(const ReduceJob& job) {
  return job.folder.exact || job.length() <= ops::serial_lane_limit;
}
bool regroups(const ReduceJob& job) { return !job.folder.exact; }
bool has_one_axis(const ReduceJob& job) { return regroups(job) && reduced_axes(job) == 1; }

bool is_narrow(const ReduceJob& job) {
  return job.axes.back().reduced || job.axes.back().extent <= job.builder.tuning.narrow_columns;
}

/// A stage holds too few long lanes to keep its threads busy, and the cache serves those well.
bool suits_stage(const ReduceJob& job) {
  const std::int64_t most =
      job.builder.tuning.staged_length * std::min<std::int64_t>(job.input.element_bytes, 4) / 4;
  const bool tiny = job.lanes() * job.length() <= ops::serial_input_limit;
  return is_short(job) && is_narrow(job) && (tiny || job.length() <= most);
}

/// Neighbouring threads of narrow lanes read far apart, which the cache bears only if they are
/// short.
bool suits_gather(const ReduceJob& job) {
  const std::int64_t inner = short_lanes(job).inner;
  return is_short(job) && inner * job.input.element_bytes % 4 != 0 &&
         (!is_narrow(job) || job.length() <= job.builder.tuning.gathered_length);
}

constexpr Variant<ReduceJob> variants[] = {
    {"odd_columns", "lanes are folded in order, and their small elements do not line up in words",
     can_gather, suits_gather, emit_gathered},
    {"short_rows", "lanes are folded in order, and whole slabs fit in workgroup memory", can_stage,
     suits_stage, emit_short},
    {"in_order", "the order is serial or the lanes are short, so a thread walks each lane",
     [](const ReduceJob& job) { return job.length() <= job.builder.tuning.serial_steps; }, is_short,
     emit_in_order},
    {"all_axes", "there is one lane, which every workgroup shares",
     [](const ReduceJob& job) { return has_one_axis(job) && job.lanes() == 1; }, always<ReduceJob>,
     emit_shared},
    {"rows", "lanes are contiguous, so neighbouring threads share each one",
     [](const ReduceJob& job) { return has_one_axis(job) && job.axes.back().reduced; },
     always<ReduceJob>, emit_shared},
    {"narrow_columns", "there are few columns, so a workgroup reads many whole rows at once",
     [](const ReduceJob& job) { return has_one_axis(job) && is_narrow(job); }, always<ReduceJob>,
     emit_shared},
    {"wide_columns", "there are many columns, so a workgroup takes a strip of them", has_one_axis,
     always<ReduceJob>, emit_shared},
    {"split_axes", "the reduced axes are not adjacent, and are read where they lie", regroups,
     always<ReduceJob>, emit_shared},
};

/// Eight bytes of what an empty lane gives.
std::uint64_t empty_pattern(const ops::ReduceProblem& p) {
  return visit_dtype(p.output_type, [&]<class T>(T) {
    using Limits = std::numeric_limits<Widened<T>>;
    Widened<T> value = p.rule == Rule::product ? 1 : 0;
    if constexpr (Floating<T>) {
      if (p.rule == Rule::mean) value = Limits::quiet_NaN();
      if (p.rule == Rule::min) value = Limits::infinity();
      if (p.rule == Rule::max || p.rule == Rule::log_sum || p.rule == Rule::log_sum_exp)
        value = -Limits::infinity();
    } else {
      if (p.rule == Rule::min) value = p.type == DType::boolean ? 1 : Limits::max();
      if (p.rule == Rule::max) value = Limits::lowest();
    }
    std::array<T, 8 / sizeof(T)> pattern;
    pattern.fill(T(value));
    return std::bit_cast<std::uint64_t>(pattern);
  });
}

/// The box's axes without those of extent 1, merged where they are contiguous. One is reduced.
std::vector<ReduceAxis> axes_of(const Box& box, const Strides& strides, const Axes& reduced) {
  std::vector<ReduceAxis> axes;
  for (std::size_t d = 0; d < box.size(); ++d) {
    if (box[d].extent == 1) continue;
    ReduceAxis axis{box[d].extent, strides[d], reduced[d]};
    if (!axes.empty() && axes.back().reduced == axis.reduced &&
        axes.back().stride == axis.extent * axis.stride) {
      axis.extent *= axes.back().extent;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  if (std::ranges::none_of(axes, &ReduceAxis::reduced))
    axes.insert(axes.begin(), {1, axes.empty() ? 1 : axes[0].extent * axes[0].stride, true});
  return axes;
}

}  // namespace

void plan_family(Builder& builder, const ops::ReduceProblem& p) {
  const Folder folder = reducing_folder(p);
  if (p.size() == 0) return fill_output(builder, empty_pattern(p));

  const Box whole = whole_box(p.length == 1 ? Shape{padded_lanes(builder, p.lanes), 1} : p.extents);
  Axes reduced;
  for (std::size_t d = 0; d < whole.size(); ++d) reduced.push_back(p.reduced(d));
  Axes kept = reduced;
  kept.flip();
  const Layout input = layout_of(builder, Role::input, dense_strides(whole));
  const Layout output = layout_of(builder, Role::output, dense_strides(whole, kept));
  const std::vector<Piece> pieces = cut({.whole = whole,
                                         .folded = reduced,
                                         .layouts = {input},
                                         .lane_layouts = {output},
                                         .most_steps = most_steps(builder, folder),
                                         .most_carries = most_carries(builder, folder)});
  const Piece& main = largest(pieces);
  for (const Piece& piece : pieces) {
    Ends ends;
    if (!piece.first) ends.origin = carries_of(builder, folder, piece);
    ends.result =
        piece.last ? End{End::Kind::elements, builder.at(Role::output, output.position(piece.box))}
                   : carries_of(builder, folder, piece);
    const ReduceJob job{builder, folder, builder.at(Role::input, input.position(piece.box)),
                        axes_of(piece.box, input.strides, reduced), ends};
    choose(variants, job, builder, &piece == &main).emit(job);
  }
}

std::vector<std::string_view> family_variants(const ops::ReduceProblem& /*problem*/) {
  return names_in(variants);
}

}  // namespace upsweep::plan
