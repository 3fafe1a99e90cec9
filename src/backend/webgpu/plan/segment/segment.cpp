// Scans and reductions of segments. A thread walks each that goes in order. Longer ones are cut
// into chunks and tiles from their own start. The tiles' totals form a tree in scratch, so the bits
// are those that the dense kernels give. Only the device knows the lengths, so each kind has
// dispatches of its own.

#include "backend/webgpu/plan/common/block_tree.hpp"
#include "backend/webgpu/plan/common/contiguous.hpp"
#include "backend/webgpu/plan/common/stage.hpp"
#include "backend/webgpu/plan/families.hpp"
#include "backend/webgpu/plan/reduce/reduce.hpp"
#include "core/fail.hpp"
#include "ops/order.hpp"

namespace upsweep::plan {
namespace {

using ops::Role;

constexpr std::int64_t segment_threads = 128;

/// The segments of `shortest` to `longest` rows, which share one rule.
struct LengthClass {
  std::int64_t shortest;
  std::int64_t longest;
  Accumulator accumulator;
};

/// What a dispatch has a thread for, in each slab and column: see segment/thread_tile.wgsl.
struct Units {
  std::string kind;
  std::int64_t count;
  std::int64_t size = 1;
  /// The threads at the end of a workgroup whose units the next workgroup has too.
  std::int64_t overlap = 0;
};

class SegmentPlanner {
 public:
  SegmentPlanner(Builder& builder, const ops::SegmentProblem& problem)
      : builder_(builder),
        p_(problem),
        whole_(problem.whole),
        tuning_(builder.tuning.segment),
        slot_rows_(chunk_rows()),
        slots_(whole_.length / slot_rows_ +
               std::min(p_.segments, whole_.length / ops::short_sequence_limit) + 1) {}

  void emit() const {
    const bool order_shows = ops::rounds(whole_) && whole_.rule != ops::Rule::log_sum_exp;
    const std::int64_t walked =
        std::min(whole_.length, order_shows ? p_.in_order_limit : ops::short_sequence_limit);
    const LengthClass in_order = class_of(0, walked);
    check_sizes();
    emit_check();
    if (p_.sequences() == 0) return;
    emit_walks(in_order);
    if (walked < whole_.length) {
      emit_slots(walked + 1);
      // Long float products change their rule at one length.
      const bool has_two = ops::rounds(whole_) && whole_.rule == ops::Rule::product;
      const std::int64_t middle =
          std::min(whole_.length, has_two ? ops::float32_product_limit : whole_.length);
      emit_trees(class_of(walked + 1, middle));
      if (middle < whole_.length) emit_trees(class_of(middle + 1, whole_.length));
    }
    if (whole_.has_state) emit_final_states({0, whole_.length, in_order.accumulator});
  }

 private:
  /// A segment may lie anywhere, and a dispatch can bind only a few buffers.
  void check_sizes() const {
    const std::int64_t most = builder_.target.chunk_bytes();
    for (const ops::OperandSize& size : ops::operand_sizes(p_).items) {
      if (size.bytes() > most) {
        fail(ErrorCode::unsupported,
             "with offsets, each operand must fit one WebGPU buffer, {} bytes on this device, but "
             "one has {}",
             most, size.bytes());
      }
    }
    if (p_.sequences() > 2 * GiB) {
      fail(ErrorCode::unsupported, "on WebGPU, all columns together may have {} segments, not {}",
           2 * GiB, p_.sequences());
    }
  }

  /// Wider totals leave registers for fewer items.
  std::int64_t chunk_rows() const {
    const bool is_light = p_.reduces || class_of(0, whole_.length).accumulator.acc_words == 1;
    return bit_floor(tuning_.chunk_rows) / (is_light && bytes_of(whole_.type) <= 4 ? 1 : 2);
  }

  /// The chunks of a tile. Workgroups overlap by nearly a tile, so it is at most a quarter of one.
  std::int64_t tile_chunks() const {
    return bit_floor(
        std::clamp<std::int64_t>(segment_threads / 4 / whole_.inner, 1, tuning_.tile_chunks));
  }

  LengthClass class_of(std::int64_t shortest, std::int64_t longest) const {
    Accumulator accumulator = p_.reduces ? accumulator_for(p_.reduction_of(1, longest))
                                         : accumulator_for(p_.scan_of(1, longest));
    accumulator.own_count = whole_.rule == ops::Rule::mean;
    accumulator.first_position = whole_.reverse ? whole_.length - 1 : 0;
    return {shortest, longest, accumulator};
  }

  Units each_segment() const { return {"segment", p_.segments}; }
  /// For a dispatch that takes the steps from `begin`, of which each dispatch takes `steps`.
  Units those_that_reach(std::int64_t begin, std::int64_t steps) const {
    return begin == 0 ? Units{"segment", p_.segments, steps}
                      : Units{"row", ceil_div(whole_.length, steps), steps};
  }
  Units each_slot(std::int64_t every) const { return {"slot", ceil_div(slots_, every), every}; }

  DispatchBuilder with_offsets(std::string_view kernel, std::int64_t threads) const {
    DispatchBuilder dispatch = builder_.dispatch(kernel, threads);
    dispatch.tensor("offsets", builder_.at(Role::indices, 0), 1, BindingAccess::read)
        .define("wide_offsets", p_.offset_type == DType::int64)
        .define("slot_rows", slot_rows_)
        .param("segments", p_.segments)
        .param("length", whole_.length)
        .param("slots", slots_);
    return dispatch;
  }

  Buffer slots() const { return builder_.scratch("slots", 4 * slots_); }
  static Buffer status() { return {Buffer::Kind::status}; }
  bool output_reversed() const { return whole_.reverse != whole_.flip_output; }
  BufferRef first_row(Role role, bool reversed) const {
    return builder_.at(role, 0) + (reversed ? (whole_.length - 1) * whole_.inner : 0);
  }

  /// For a kernel that includes scan/thread_tile. `bind` adds what is its own.
  template <class Bind>
  void launch(std::string_view kernel, const LengthClass& lengths, const Units& units,
              std::int64_t items, const Bind& bind) const {
    DispatchBuilder dispatch = with_offsets(kernel, segment_threads);
    lengths.accumulator.apply(dispatch, 1, builder_.target);
    if (units.kind == "slot") {
      dispatch.array("slots", slots(), "u32", BindingAccess::read);
    } else {
      dispatch.array("status", status(), "vec4u", BindingAccess::read);
    }
    const std::int64_t threads = whole_.sequences() * units.count;
    dispatch.define("segments", true)
        .define("unit", units.kind)
        .define("items", items)
        .define("item_bits", bit_width(items - 1))
        .define("inputs", input_names())
        .define("exclusive", whole_.exclusive)
        .define("has_state", whole_.has_state)
        .define("pairs", false)
        .define("reduces", p_.reduces)
        .param("last_slab", whole_.outer - 1, whole_.outer == 1)
        .param("units", units.count)
        .param("unit_size", units.size)
        .param("vectors", threads)
        .param("shortest", lengths.shortest)
        .param("longest", lengths.longest)
        .param("inner", whole_.inner, whole_.inner == 1)
        .param("slab_stride", whole_.length * whole_.inner)
        .param("input_stride", whole_.reverse ? -whole_.inner : whole_.inner)
        .param("output_stride", output_reversed() ? -whole_.inner : whole_.inner);
    if (whole_.constant_coefficient)
      bind_constants(dispatch, builder_.at(Role::coefficient, 0), whole_.sequences());
    bind(dispatch);
    dispatch.launch(ceil_div(threads, segment_threads - units.overlap));
  }

  std::vector<std::string> input_names() const {
    if (whole_.rule == ops::Rule::affine && !whole_.constant_coefficient)
      return {"input", "coefficient"};
    return {"input"};
  }

  void bind_output(DispatchBuilder& dispatch, BindingAccess access) const {
    dispatch.tensor("output", first_row(Role::output, output_reversed()), 1, access);
  }

  /// For scan/strided.
  void bind_rows(DispatchBuilder& dispatch) const {
    dispatch.tensor("input", first_row(Role::input, whole_.reverse), 1, BindingAccess::read);
    bind_coefficient(dispatch, 1);
    bind_output(dispatch, BindingAccess::write);
  }

  void bind_coefficient(DispatchBuilder& dispatch, std::int64_t width) const {
    if (input_names().size() > 1)
      dispatch.tensor("coefficient", builder_.at(Role::coefficient, 0), width, BindingAccess::read);
  }

  bool is_narrow() const {
    return whole_.inner * bytes_of(whole_.output_type) <= tuning_.staged_row_bytes;
  }

  /// For segment/access.
  void bind_items(DispatchBuilder& dispatch, std::int64_t items, bool scans) const {
    // One binding has one type, so in place the input is read as the output is written.
    const bool contiguous = whole_.inner == 1 && !builder_.in_place();
    if (contiguous) {
      const BufferRef input = first_row(Role::input, whole_.reverse);
      const ContiguousLoads loads{.size = items, .aligned = false, .reversed = whole_.reverse};
      loads.apply(dispatch, input, whole_.size() - input.base);
      bind_coefficient(dispatch, loads.vector_bytes / input.element_bytes);
      bind_output(dispatch, BindingAccess::write);
    } else {
      bind_rows(dispatch);
    }
    const std::int64_t staged =
        tuning_.segment_stage_bytes / std::max<std::int64_t>(4, bytes_of(whole_.output_type));
    const std::int64_t store_rounds = std::clamp<std::int64_t>(bit_floor(staged), 1, items);
    const std::int64_t owners = segment_threads / items;  // Of the results that one round stores.
    dispatch.define("scans", scans)
        .define("contiguous", contiguous)
        .define("slice_threads", scans && is_narrow() ? store_rounds * owners : 0)
        .define("across", std::min(bit_floor(whole_.inner), owners))
        .define("store_rounds", store_rounds);
  }

  /// For a kernel that includes segment/tiles.
  template <class Bind>
  void launch_tiles(std::string_view kernel, const LengthClass& lengths, bool scans,
                    const Bind& bind) const {
    const std::int64_t chunks = tile_chunks();
    const Units units{"slot", slots_, 1, (chunks - 1) * whole_.inner};
    launch(kernel, lengths, units, slot_rows_, [&](DispatchBuilder& dispatch) {
      bind_items(dispatch, slot_rows_, scans);
      bind(dispatch.define("rare_steps", rare_steps(1))
               .define("row_bits", bit_width(chunks - 1))
               .define("tree_levels", tree_levels(chunks))
               .param("thread_rows", chunks, true)
               .param("group_stride", segment_threads - units.overlap));
    });
  }

  void bind_state(DispatchBuilder& dispatch) const {
    if (whole_.has_state)
      dispatch.tensor("state", builder_.at(Role::initial_state, 0), 1, BindingAccess::read);
  }

  void bind_totals(DispatchBuilder& dispatch, std::string_view name, const Accumulator& accumulator,
                   std::int64_t rows, BindingAccess access) const {
    dispatch.array(name,
                   builder_.scratch(name, rows * whole_.sequences() * accumulator.acc_bytes()),
                   accumulator.acc_type(), access);
  }

  void bind_resumes(DispatchBuilder& dispatch) const {
    dispatch
        .array("resumes", builder_.scratch("resumes", 8 * p_.sequences()), "u32",
               BindingAccess::write)
        .param("first_resume", 0);
  }

  void emit_check() const {
    constexpr std::int64_t threads = 256;
    constexpr std::int64_t loads = 4;
    const std::int64_t groups =
        std::min(loads * threads, ceil_div(p_.segments + 1, loads * threads));
    builder_.plan.has_status = true;
    const auto emit = [&](bool reads_firsts, bool finishes) {
      DispatchBuilder dispatch = with_offsets("segment/check", threads);
      if (groups > 1)
        dispatch.array("firsts", builder_.scratch("firsts", 4 * groups), "u32",
                       BindingAccess::write);
      if (finishes) dispatch.array("status", status(), "vec4u", BindingAccess::write);
      dispatch.define("reads_firsts", reads_firsts)
          .define("finishes", finishes)
          .define("loads", loads)
          .param("firsts", groups)
          .launch(finishes ? 1 : groups);
    };
    if (groups > 1) emit(false, false);
    emit(groups > 1, true);
  }

  void emit_walks(LengthClass lengths) const {
    const std::int64_t steps = builder_.tuning.common.serial_steps;
    // Steps in flight are wasted on segments that are shorter, but a serial one may be very long.
    const std::int64_t usual = whole_.serial ? whole_.length : whole_.length / p_.segments;
    const std::int64_t items =
        is_narrow() ? bit_floor(std::clamp<std::int64_t>(usual, 4, tuning_.narrow_walk_rows)) : 8;
    const bool has_carries = lengths.longest > steps;
    const auto empty =
        static_cast<std::int64_t>(p_.reduces ? empty_pattern(p_.reduction_of(1, 0)) : 0);
    for (std::int64_t begin = 0; begin == 0 || begin < lengths.longest; begin += steps) {
      if (begin > 0) lengths.shortest = begin + 1;
      launch("segment/walk", lengths, those_that_reach(begin, steps), items,
             [&](DispatchBuilder& dispatch) {
               bind_items(dispatch, items, !p_.reduces);
               bind_state(dispatch);
               if (has_carries)
                 bind_totals(dispatch, "carries", lengths.accumulator,
                             ceil_div(whole_.length, steps), BindingAccess::write);
               dispatch.define("carry_in", std::string("nothing"))
                   .define("has_carries", has_carries)
                   .param("channels", whole_.sequences())
                   .param("begin", begin)
                   .param("end", begin + steps)
                   .wide_param("empty", empty);
             });
    }
  }

  void emit_slots(std::int64_t shortest) const {
    // Slots share a search only as far as that leaves enough threads.
    const std::int64_t each =
        std::min(tuning_.slots_a_thread, ceil_div(slots_, 2 * builder_.tuning.common.walk_threads));
    with_offsets("segment/slots", segment_threads)
        .array("status", status(), "vec4u", BindingAccess::read)
        .array("slots", slots(), "u32", BindingAccess::write)
        .param("shortest", shortest)
        .param("slots_a_thread", each)
        .launch_threads(ceil_div(slots_, each));
  }

  void emit_trees(const LengthClass& lengths) const {
    const std::int64_t chunks = tile_chunks();
    const auto bind_tree = [&](DispatchBuilder& dispatch, BindingAccess access) {
      bind_totals(dispatch, "tree", lengths.accumulator, slots_, access);
    };
    LengthClass several_tiles = lengths;
    several_tiles.shortest = std::max(lengths.shortest, chunks * slot_rows_ + 1);
    const bool has_several = several_tiles.shortest <= lengths.longest;
    if (p_.reduces || has_several) {
      launch_tiles("segment/totals", p_.reduces ? lengths : several_tiles, false,
                   [&](DispatchBuilder& dispatch) { bind_tree(dispatch, BindingAccess::write); });
    }
    const std::int64_t fan = bit_floor(tuning_.up_sweep_blocks);
    for (std::int64_t size = chunks; 2 * size <= ceil_div(lengths.longest, slot_rows_);
         size *= fan) {
      launch("segment/up_sweep", lengths, each_slot(size), slot_rows_,
             [&](DispatchBuilder& dispatch) {
               bind_tree(dispatch.define("fan", fan), BindingAccess::write);
             });
    }
    if (!p_.reduces) {
      const bool may_resume = whole_.rule == ops::Rule::affine;
      launch_tiles("segment/scan", lengths, true, [&](DispatchBuilder& dispatch) {
        bind_state(dispatch);
        bind_tree(dispatch, BindingAccess::read);
        if (may_resume) bind_resumes(dispatch);
        dispatch.define("has_stack", false).param("is_first_piece", 1);
      });
      if (may_resume) emit_resumes(lengths);
    } else if (has_several) {
      launch("segment/reduce", several_tiles, each_slot(chunks), slot_rows_,
             [&](DispatchBuilder& dispatch) {
               bind_output(dispatch, BindingAccess::write);
               bind_tree(dispatch, BindingAccess::read);
             });
    }
  }

  void emit_resumes(LengthClass lengths) const {
    ops::ScanProblem serial = whole_;
    serial.serial = serial.in_order = true;
    lengths.accumulator = accumulator_for(serial);
    const std::int64_t steps = builder_.tuning.scan.resume_steps;
    for (std::int64_t begin = 0; begin < lengths.longest; begin += steps) {
      lengths.shortest = std::max(lengths.shortest, begin + 1);
      launch("scan/resume", lengths, those_that_reach(begin, steps), slot_rows_,
             [&](DispatchBuilder& dispatch) {
               bind_rows(dispatch);
               bind_resumes(dispatch);
               dispatch.param("end", begin + steps);
             });
    }
  }

  void emit_final_states(const LengthClass& lengths) const {
    const BufferRef held = builder_.scratch("state", p_.sequences(), bytes_of(whole_.output_type));
    launch("segment/final_state", lengths, each_segment(), 1, [&](DispatchBuilder& dispatch) {
      bind_state(dispatch);
      bind_output(dispatch, BindingAccess::read);
      dispatch.define("stores", false).tensor("held", held, 1, BindingAccess::write);
    });
    launch("segment/final_state", lengths, each_segment(), 1, [&](DispatchBuilder& dispatch) {
      dispatch.define("stores", true)
          .tensor("held", held, 1, BindingAccess::read)
          .tensor("final_state", builder_.at(Role::final_state, 0), 1, BindingAccess::write);
    });
  }

  Builder& builder_;
  const ops::SegmentProblem& p_;
  const ops::ScanProblem& whole_;
  const SegmentTuning& tuning_;
  std::int64_t slot_rows_;
  std::int64_t slots_;
};

}  // namespace

void plan_family(Builder& builder, const ops::SegmentProblem& problem) {
  builder.plan.variant = "segments";
  builder.plan.why = "a thread walks each short segment, and each long one has a tree in scratch";
  builder.broadcasts[Role::initial_state] = problem.whole.state_broadcast;
  builder.broadcasts[Role::coefficient] = problem.whole.coefficient_broadcast;
  SegmentPlanner(builder, problem).emit();
}

}  // namespace upsweep::plan
