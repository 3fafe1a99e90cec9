#include "backend/webgpu/plan/reduce/reduce.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "backend/webgpu/plan/common/carries.hpp"
#include "backend/webgpu/plan/common/stage.hpp"
#include "backend/webgpu/plan/families.hpp"
#include "backend/webgpu/plan/util/copy.hpp"
#include "backend/webgpu/plan/variants.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;

std::int64_t reduced_axes(const ReduceJob& job) {
  return std::ranges::count_if(job.axes, &ReduceAxis::reduced);
}

/// For a job with one reduced axis.
ShortSequences short_sequences(const ReduceJob& job) {
  const ReduceAxis& last = job.axes.back();
  const std::int64_t inner = last.reduced ? 1 : last.extent;
  return {{.input = job.input, .value_bytes = job.accumulator.value_bytes},
          job.sequences() / inner,
          job.length(),
          inner};
}

bool in_order(const ReduceJob& job) { return job.accumulator.grouping != Grouping::tree; }

bool can_stage(const ReduceJob& job) {
  return in_order(job) && reduced_axes(job) == 1 && job.contiguous() &&
         short_sequences(job).fit(job.builder);
}

void emit_short(const ReduceJob& job) {
  DispatchBuilder dispatch = job.builder.dispatch("reduce/short", short_threads(job.builder));
  job.accumulator.apply(dispatch, 1, job.builder.target);
  job.carry.apply(dispatch, 1);
  dispatch.param("inner", short_sequences(job).inner);
  short_sequences(job).launch(job.builder, dispatch);
}

constexpr std::int64_t gathered_width = 4;

/// Whole vectors are stored, so the last may reach only into the padding after the output.
bool can_gather(const ReduceJob& job) {
  const CarryRef& result = job.carry.out;
  const bool is_padded = job.sequences() == job.builder.size(Role::output).elements &&
                         gathered_width * result.ref.element_bytes <= buffer_granule;
  return in_order(job) && reduced_axes(job) == 1 && job.contiguous() &&
         job.input.element_bytes < 4 && job.carry.in.kind == CarryRef::Kind::nothing &&
         result.kind == CarryRef::Kind::elements && result.ref.base % gathered_width == 0 &&
         (job.sequences() % gathered_width == 0 || is_padded);
}

void emit_gathered(const ReduceJob& job) {
  const ShortSequences sequences = short_sequences(job);
  const std::int64_t size = job.sequences() * sequences.length;
  DispatchBuilder dispatch = job.builder.dispatch("reduce/gathered", 128);
  job.accumulator.apply(dispatch, gathered_width, job.builder.target);
  job.carry.apply(dispatch, gathered_width);
  dispatch.tensor("input", job.input, 1, BindingAccess::read)
      .define("loads", std::min<std::int64_t>(sequences.length, 4))
      .param("outer", sequences.outer)
      .param("length", sequences.length)
      .param("inner", sequences.inner)
      .param("last_top", job.input.base + size - 1 - (sequences.length - 1) * sequences.inner)
      .launch_threads(ceil_div(job.sequences(), gathered_width));
}

bool is_narrow(const ReduceJob& job) {
  return job.axes.back().reduced ||
         job.axes.back().extent <= job.builder.tuning.common.narrow_columns;
}

/// A stage holds too few long sequences to keep its threads busy, and the cache serves those well.
bool suits_stage(const ReduceJob& job) {
  const std::int64_t most = job.builder.tuning.reduce.staged_length *
                            std::min<std::int64_t>(job.input.element_bytes, 4) / 4;
  const bool is_one_batch = job.sequences() * job.length() * job.accumulator.value_bytes <=
                            job.builder.tuning.common.short_stage_bytes;
  return is_narrow(job) && (is_one_batch || job.length() <= most);
}

/// Neighbouring threads of narrow sequences read far apart, which the cache bears only if they are
/// short.
bool suits_gather(const ReduceJob& job) {
  const std::int64_t inner = short_sequences(job).inner;
  return inner * job.input.element_bytes % 4 != 0 &&
         (!is_narrow(job) || job.length() <= job.builder.tuning.reduce.gathered_length);
}

constexpr Variant<ReduceJob> reduce_methods[] = {
    {"odd_columns",
     "sequences are folded in order, and their small elements do not line up in words",
     emit_gathered, can_gather, suits_gather},
    {"short_rows", "sequences are folded in order, and whole slabs fit in workgroup memory",
     emit_short, can_stage, suits_stage},
    {"in_order", "the order is serial or the sequences are short, so a thread walks each sequence",
     emit_walk, in_order, always},
    {"rows", "there are few columns, so a thread holds consecutive elements", emit_contiguous_tiles,
     [](const ReduceJob& job) { return !in_order(job) && fits_contiguous_tiles(job); },
     suits_contiguous_tiles},
    {"columns", "there are many columns or short runs, so a thread gathers its elements",
     emit_strided_tiles, [](const ReduceJob& job) { return !in_order(job); }, always},
};

/// The total of no terms.
template <class T>
T identity_of(const ops::RuleTraits& rule, bool is_bool) {
  using Limits = std::numeric_limits<T>;
  switch (rule.combine) {
    case ops::Combine::add: return 0;
    case ops::Combine::multiply: return 1;
    case ops::Combine::min:
      return Limits::has_infinity ? Limits::infinity() : is_bool ? 1 : Limits::max();
    case ops::Combine::max:
    case ops::Combine::log_add_exp:
      return Limits::has_infinity ? T(-Limits::infinity()) : Limits::lowest();
    case ops::Combine::argmin:
    case ops::Combine::argmax: return T(-1);
    case ops::Combine::affine:
    case ops::Combine::replace: break;
  }
  ops::fail_rule(rule.rule);
}

/// What an empty sequence gives. Integers have no NaN or infinity, and get 0 for them.
template <class T>
T empty_result(const ops::RuleTraits& rule, bool is_bool) {
  switch (rule.finish) {
    case ops::Finish::none:
    case ops::Finish::square_root: return identity_of<T>(rule, is_bool);
    case ops::Finish::divide_by_count: return std::numeric_limits<T>::quiet_NaN();
    case ops::Finish::logarithm: return T(-std::numeric_limits<T>::infinity());
  }
  ops::fail_rule(rule.rule);
}

/// The box's axes without those of extent 1. Kept ones are merged where they are contiguous, but
/// each reduced one has a tree of its own. At least one is reduced.
std::vector<ReduceAxis> axes_of(const Box& box, const Strides& strides, const Axes& reduced) {
  std::vector<ReduceAxis> axes;
  for (std::size_t d = 0; d < box.size(); ++d) {
    if (box[d].extent == 1) continue;
    ReduceAxis axis{box[d].extent, strides[d], reduced[d]};
    if (!axes.empty() && !axes.back().reduced && !axis.reduced &&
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

std::uint64_t empty_pattern(const ops::ReduceProblem& p) {
  return visit_dtype(p.output_type, [&]<class T>(T) {
    const auto value = empty_result<Widened<T>>(ops::traits_of(p.rule), p.type == DType::boolean);
    std::array<T, 8 / sizeof(T)> pattern;
    pattern.fill(T(value));
    return std::bit_cast<std::uint64_t>(pattern);
  });
}

void plan_family(Builder& builder, const ops::ReduceProblem& p) {
  Accumulator accumulator = accumulator_for(p);
  if (p.size() == 0) return fill_output(builder, empty_pattern(p));

  const Box whole =
      whole_box(p.length == 1 ? Shape{padded_sequences(builder, p.sequences), 1} : p.extents);
  Axes reduced;
  for (std::size_t d = 0; d < whole.size(); ++d) reduced.push_back(p.reduced(d));
  Axes kept = reduced;
  kept.flip();
  const Layout input = layout_of(builder, Role::input, dense_strides(whole));
  const Layout output = layout_of(builder, Role::output, dense_strides(whole, kept));
  const bool is_tree = accumulator.grouping == Grouping::tree;
  // A walk over several runs has a loop for each, and a short run pays for them all at every step.
  const std::int64_t runs = std::ranges::count(reduced, true);
  const std::int64_t loops = runs > 1 && !is_tree ? 1 + runs : 1;
  Folding folding{.whole = whole,
                  .folded = reduced,
                  .layouts = {input},
                  .sequence_layouts = {output},
                  .most_steps = std::max<std::int64_t>(1, most_steps(builder, accumulator) / loops),
                  .subtrees = is_tree};
  folding.most_carries = most_carries(builder, accumulator, carries_per_sequence(folding));
  const std::vector<Piece> pieces = cut(folding);

  const Piece& main = largest(pieces);
  for (const Piece& piece : pieces) {
    const std::optional<CarryStack> stack = carry_stack_of(builder, accumulator, folding, piece);
    CarryInOut carry;
    if (!piece.first && !is_tree) carry.in = carries_of(builder, accumulator, piece);
    if (piece.last) {
      carry.out = {CarryRef::Kind::elements, builder.at(Role::output, output.position(piece.box))};
    } else {
      carry.out = stack ? CarryRef{CarryRef::Kind::carries, stack->pushed}
                        : carries_of(builder, accumulator, piece);
    }
    accumulator.first_position = piece.step;
    const ReduceJob job{builder,
                        accumulator,
                        builder.at(Role::input, input.position(piece.box)),
                        axes_of(piece.box, input.strides, reduced),
                        carry,
                        stack};
    choose(reduce_methods, job, &piece == &main).method(job);
  }
}

std::vector<std::string_view> family_variants(const ops::ReduceProblem& /*problem*/) {
  return backend::names_in(reduce_methods);
}

}  // namespace upsweep::plan
