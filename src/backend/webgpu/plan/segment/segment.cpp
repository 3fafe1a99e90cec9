// Scans and reductions of segments. A thread walks each that goes in order. Longer ones are cut
// into chunks and tiles from their own start. The tiles' totals form a tree in scratch, so the bits
// are those that the dense kernels give. Only the device knows the lengths, so each kind has
// dispatches of its own.
//
// An input or output of several buffers is cut into windows that each lie in one. A dispatch takes
// the tiles that start in one window, and binds the next too, where they may end.

#include <functional>
#include <optional>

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

/// Adds what is a kernel's own to its dispatch.
using Bind = std::function<void(DispatchBuilder&)>;

/// What a dispatch has a thread for, in each slab and column: see segment/thread_tile.wgsl.
struct Units {
  std::string kind;
  std::int64_t count;
  std::int64_t size = 1;
  /// The threads at the end of a workgroup whose units the next workgroup has too.
  std::int64_t overlap = 0;
  /// The workgroups before those, which have other work.
  std::int64_t first_group = 0;
  /// The workgroups that have units, if a dispatch has no need of all.
  std::optional<std::int64_t> groups{};
};

class SegmentPlanner {
 public:
  SegmentPlanner(Builder& builder, const ops::SegmentProblem& problem)
      : builder_(builder),
        p_(problem),
        whole_(problem.whole),
        tuning_(builder.tuning.segment),
        slot_rows_(chunk_rows()),
        slots_(last_slot_at(whole_.length) + 1),
        window_(std::min(builder.chunk_elements(Role::input),
                         builder.chunk_elements(p_.reduces ? Role::input : Role::output))),
        windows_(std::max<std::int64_t>(1, ceil_div(whole_.size(), window_))) {}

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
  /// A segment may lie anywhere, and a dispatch can bind only eight buffers. With a state, there is
  /// no room for two of the input and of the output.
  void check_sizes() const {
    const std::int64_t most = builder_.target.chunk_bytes();
    for (const Role role :
         {Role::input, Role::initial_state, Role::indices, Role::output, Role::final_state}) {
      const bool has_windows =
          !whole_.has_state && (role == Role::input || (role == Role::output && !p_.reduces));
      if (!has_windows && builder_.size(role).bytes() > most) {
        fail(
            ErrorCode::unsupported,
            "with offsets, this call's {} must fit one WebGPU buffer, {} bytes on this device, but "
            "would take {}",
            role == Role::indices ? "offsets" : ops::name_of(role), most,
            builder_.size(role).bytes());
      }
    }
    if (windows_ > 1) {
      const std::int64_t widest_row =
          window_ / std::max(ops::short_sequence_limit, tile_chunks() * slot_rows_);
      if (whole_.size() > 2 * GiB || whole_.inner > widest_row) {
        fail(ErrorCode::unsupported,
             "with offsets, an input or output of several WebGPU buffers may have {} elements in "
             "rows of {}, not {} in rows of {}",
             2 * GiB, widest_row, whole_.size(), whole_.inner);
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

  /// No chunk that starts by this row of a slab has a later slot.
  std::int64_t last_slot_at(std::int64_t row) const {
    return row / slot_rows_ + std::min(p_.segments, row / ops::short_sequence_limit);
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

  /// Slots share a search only as far as that leaves enough threads. They are stored in fours.
  std::int64_t slots_a_thread() const {
    const std::int64_t wanted = bit_floor(slots_ / builder_.tuning.common.walk_threads + 1);
    return round_up(std::min(tuning_.slots_a_thread, wanted), 4);
  }

  Buffer slots() const { return builder_.scratch("slots", 4 * round_up(slots_, slots_a_thread())); }
  static Buffer status() { return {Buffer::Kind::status}; }
  bool output_reversed() const { return whole_.reverse != whole_.flip_output; }
  BufferRef first_row(Role role, bool reversed) const {
    return builder_.at(role, 0) + (reversed ? (whole_.length - 1) * whole_.inner : 0);
  }

  /// For a kernel that includes scan/thread_tile.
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
    dispatch.launch(units.first_group +
                    units.groups.value_or(ceil_div(threads, segment_threads - units.overlap)));
  }

  std::vector<std::string> input_names() const {
    if (whole_.rule == ops::Rule::affine && !whole_.constant_coefficient)
      return {"input", "coefficient"};
    return {"input"};
  }

  void bind_output(DispatchBuilder& dispatch, BindingAccess access) const {
    dispatch.tensor("output", first_row(Role::output, output_reversed()), 1, access);
  }

  /// Binds the input or the output of a scan, as segment/windows has it if there are several.
  void bind_window(DispatchBuilder& dispatch, const std::string& name, const BufferRef& first,
                   std::int64_t width, std::int64_t window) const {
    const auto role = static_cast<Role>(first.buffer.id);
    const BindingAccess access = name == "input" ? BindingAccess::read : BindingAccess::write;
    if (windows_ == 1) {
      dispatch.tensor(name, first, width, access);
      return;
    }
    const bool descends = whole_.reverse ? window > 0 : window + 1 == windows_;
    const std::int64_t next = window + (descends ? -1 : 1);
    dispatch.tensor(name + "_own", builder_.at(role, window * window_), width, access)
        .tensor(name + "_next", builder_.at(role, next * window_), width, access)
        .param(name + "_base", first.base);
  }

  /// The inputs are read in vectors of `width`.
  void bind_rows(DispatchBuilder& dispatch, std::int64_t width, std::int64_t window) const {
    bind_window(dispatch, "input", first_row(Role::input, whole_.reverse), width, window);
    if (input_names().size() > 1)
      dispatch.tensor("coefficient", builder_.at(Role::coefficient, 0), width, BindingAccess::read);
    if (p_.reduces) return bind_output(dispatch, BindingAccess::write);
    bind_window(dispatch, "output", first_row(Role::output, output_reversed()), 1, window);
  }

  bool is_narrow() const {
    return whole_.inner * bytes_of(whole_.output_type) <= tuning_.staged_row_bytes;
  }

  /// For segment/access.
  void bind_items(DispatchBuilder& dispatch, std::int64_t items, bool scans,
                  std::int64_t window) const {
    // One binding has one type, so in place the input is read as the output is written.
    const bool contiguous = whole_.inner == 1 && !builder_.in_place();
    if (contiguous) {
      const BufferRef input = first_row(Role::input, whole_.reverse);
      const ContiguousLoads loads{.size = items, .aligned = false, .reversed = whole_.reverse};
      loads.describe(dispatch, input, whole_.size() - input.base);
    }
    bind_rows(dispatch, contiguous ? widest_vector_bytes / bytes_of(whole_.type) : 1, window);
    const std::int64_t staged =
        tuning_.segment_stage_bytes / std::max<std::int64_t>(4, bytes_of(whole_.output_type));
    // See segment/halves.
    const bool packs =
        scans && is_narrow() && whole_.inner == 1 && bytes_of(whole_.output_type) == 2;
    const std::int64_t units = packs ? items / 2 : items;
    const std::int64_t store_rounds = std::clamp<std::int64_t>(bit_floor(staged), 1, units);
    const std::int64_t owners = segment_threads / units;  // Of the results that one round stores.
    dispatch.define("scans", scans)
        .define("contiguous", contiguous)
        .define("packs", packs)
        .define("units", units)
        .define("output_reversed", output_reversed())
        .define("slice_threads", scans && is_narrow() ? store_rounds * owners : 0)
        .define("across", std::min(bit_floor(whole_.inner), owners))
        .define("store_rounds", store_rounds);
  }

  /// The first and last row that lie in a window, counted through all slabs.
  std::pair<std::int64_t, std::int64_t> rows_in(std::int64_t window) const {
    return {window * window_ / whole_.inner,
            (std::min((window + 1) * window_, whole_.size()) - 1) / whole_.inner};
  }

  /// Whether a segment can be in a window after `step` steps. That is at least as far into a slab.
  bool can_reach(std::int64_t window, std::int64_t step) const {
    if (step == 0) return true;
    const auto [first, last] = rows_in(window);
    const std::int64_t slab_start = first - first % whole_.length;
    const std::int64_t slab_last = slab_start + whole_.length - 1;
    return last > slab_last || step <= (whole_.reverse ? slab_last - first : last - slab_start);
  }

  /// The first and last slot, counted through all slabs, of the chunks that can start in a window.
  /// See `first_slot` in segment/offsets. In reverse, a chunk's row says nothing of its slot.
  std::pair<std::int64_t, std::int64_t> slots_in(std::int64_t window) const {
    const auto [first, last] = rows_in(window);
    const std::int64_t low = whole_.reverse ? 0 : first % whole_.length;
    const std::int64_t high = whole_.reverse ? whole_.length : last % whole_.length;
    return {first / whole_.length * slots_ + low / slot_rows_,
            last / whole_.length * slots_ + last_slot_at(high)};
  }

  /// For segment/windows. The kernel's tiles have up to `tile_rows`.
  void bind_windows(DispatchBuilder& dispatch, std::int64_t window, std::int64_t tile_rows) const {
    if (windows_ == 1) return;
    dispatch.include("segment/windows")
        .define("has_windows", true)
        .param("window", window)
        .param("window_size", window_, true)
        .param("last_window", windows_ - 1)
        .param("tile_rows", tile_rows);
  }

  /// For a kernel that includes segment/tiles.
  void launch_tiles(std::string_view kernel, const LengthClass& lengths, bool scans,
                    const Bind& bind) const {
    const std::int64_t chunks = tile_chunks();
    Units units{"slot", slots_, 1, (chunks - 1) * whole_.inner};
    const std::int64_t stride = segment_threads - units.overlap;
    for (std::int64_t window = 0; window < windows_; ++window) {
      const auto [first, last] = slots_in(window);
      const std::int64_t skipped = first * whole_.inner / stride;
      units.groups = ceil_div((last + 1) * whole_.inner, stride) - skipped;
      launch(kernel, lengths, units, slot_rows_, [&](DispatchBuilder& dispatch) {
        bind_items(dispatch, slot_rows_, scans, window);
        bind_windows(dispatch, window, chunks * slot_rows_);
        bind(dispatch.define("rare_steps", rare_steps(1))
                 .define("row_bits", bit_width(chunks - 1))
                 .define("tree_levels", tree_levels(chunks))
                 .param("thread_rows", chunks, true)
                 .param("skipped_groups", skipped, windows_ == 1)
                 .param("group_stride", stride));
      });
    }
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
    constexpr std::int64_t loads = 4;
    builder_.plan.has_status = true;
    builder_.dispatch("segment/check")
        .tensor("indices", builder_.at(Role::indices, 0), 1, BindingAccess::read)
        .array("status", status(), "atomic<u32>", BindingAccess::write)
        .define("wide_indices", p_.offset_type == DType::int64)
        .define("loads", loads)
        .param("first_index", 0)
        .param("segments", p_.segments)
        .param("length", whole_.length)
        .launch_threads(ceil_div(p_.segments + 1, loads));
  }

  void emit_walks(LengthClass lengths) const {
    std::int64_t steps = builder_.tuning.common.serial_steps;
    if (windows_ > 1) steps = std::min(steps, window_ / whole_.inner);
    // Steps in flight are wasted on segments that are shorter, but a serial one may be very long.
    const std::int64_t usual = whole_.serial ? whole_.length : whole_.length / p_.segments;
    const std::int64_t items =
        is_narrow() ? bit_floor(std::clamp<std::int64_t>(usual, 4, tuning_.narrow_walk_rows)) : 8;
    const bool has_carries = lengths.longest > steps;
    const auto empty =
        static_cast<std::int64_t>(p_.reduces ? empty_pattern(p_.reduction_of(1, 0)) : 0);
    for (std::int64_t begin = 0; begin == 0 || begin < lengths.longest; begin += steps) {
      if (begin > 0) lengths.shortest = begin + 1;
      Units units = those_that_reach(begin, steps);
      const bool finds_slots = begin == 0 && lengths.longest < whole_.length;
      if (finds_slots) units.first_group = ceil_div(slots_, slots_a_thread() * segment_threads);
      const auto bind = [&](DispatchBuilder& dispatch) {
        if (finds_slots) dispatch.array("slots", slots(), "vec4u", BindingAccess::write);
        bind_state(dispatch);
        if (has_carries)
          bind_totals(dispatch, "carries", lengths.accumulator, ceil_div(whole_.length, steps),
                      BindingAccess::write);
        dispatch.define("carry_in", std::string("nothing"))
            .define("has_carries", has_carries)
            .define("finds_slots", finds_slots)
            .param("first_group", units.first_group)
            .param("slots_a_thread", slots_a_thread())
            .param("channels", whole_.sequences())
            .param("begin", begin)
            .param("end", begin + steps)
            .wide_param("empty", empty);
      };
      for (std::int64_t window = 0; window < windows_; ++window) {
        if (!can_reach(window, begin)) continue;
        launch("segment/walk", lengths, units, items, [&](DispatchBuilder& dispatch) {
          bind_items(dispatch, items, !p_.reduces, window);
          bind_windows(dispatch, window, steps);
          bind(dispatch);
        });
        units.first_group = 0;  // The first window's dispatch has found all slots.
      }
    }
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
               bind_rows(dispatch, 1, 0);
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
  std::int64_t window_;  ///< In elements.
  std::int64_t windows_;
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
