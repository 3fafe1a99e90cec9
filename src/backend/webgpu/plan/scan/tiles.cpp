// The geometry of shaders/scan/tiles.wgsl, in its two layouts.

#include <algorithm>

#include "backend/webgpu/plan/common/contiguous.hpp"
#include "backend/webgpu/plan/scan/look_back.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

constexpr std::int64_t least_scan_items = 4;
/// The shader's few other variables in workgroup memory.
constexpr std::int64_t spare_bytes = 64;
/// The least that a cache reads or writes.
constexpr std::int64_t sector_bytes = 32;

bool is_small(const ScanJob& job) { return job.size() <= job.builder.tuning.common.small_elements; }

/// The steps of `width` sequences that fill a thread's share of the registers.
std::int64_t most_items(const ScanJob& job, std::int64_t width, std::int64_t usual_words) {
  const ScanTuning& tuning = job.builder.tuning.scan;
  std::int64_t words = usual_words;
  if (job.accumulator.splits_exponent) words = tuning.product_words;
  if (is_small(job)) words = tuning.small_words;
  if (2 * job.size() <= job.builder.tuning.common.small_elements) words = tuning.tiny_words;
  return std::max(least_scan_items, bit_floor(4 * words / (width * job.operands.item_bytes())));
}

TileWork work_of(const ScanJob& job, std::int64_t width, std::int64_t items) {
  return {items, width, job.vectors(width), ceil_div(job.length, items)};
}

/// A total for each thread and sequence, and those of other tiles.
std::int64_t cells_of(const ScanJob& job, const TileShape& shape) {
  return shape.width * shape.threads + sibling_cells(job, shape);
}

std::int64_t free_bytes(const ScanJob& job, const TileShape& shape) {
  return job.builder.target.limits.workgroup_bytes - spare_bytes -
         cells_of(job, shape) * job.accumulator.acc_bytes();
}

/// For a LinearScan, where its tiles say which sequences are left to shaders/scan/resume.wgsl.
void bind_resumes(DispatchBuilder& dispatch, const ScanJob& job) {
  const Buffer resumes =
      job.builder.scratch("resumes", 8 * (job.piece.carry + job.piece.sequences));
  dispatch.array("resumes", resumes, "u32", BindingAccess::write)
      .param("first_resume", job.piece.carry);
}

void emit_resume(const ScanJob& job) {
  constexpr std::int64_t items = 16;
  ops::ScanProblem serial = job.problem;
  serial.serial = serial.in_order = true;
  const Accumulator plain_loop = accumulator_for(serial);
  const std::int64_t steps = job.builder.tuning.scan.resume_steps;
  for (std::int64_t step = 0; step < job.length; step += steps) {
    DispatchBuilder dispatch = job.builder.dispatch("scan/resume", 64);
    plain_loop.apply(dispatch, 1, job.builder.target);
    if (job.constants) bind_constants(dispatch, *job.constants, job.piece.sequences);
    job.bind(dispatch, Strided{}, items);
    bind_resumes(dispatch, job);
    dispatch.param("inner", job.inner)
        .param("end", std::min(job.length, step + steps))
        .launch_threads(job.piece.sequences);
  }
}

/// Completes and launches a dispatch whose operands are bound.
void launch_tiles(const ScanJob& job, const TileShape& shape, DispatchBuilder& dispatch) {
  const bool is_affine = job.accumulator.rule.combine == ops::Combine::affine;
  shape.apply(dispatch, cells_of(job, shape), job.stack.has_value());
  dispatch.define("scans", true)
      .define("has_stack", job.stack.has_value())
      .define("has_state", job.problem.has_state)
      .param("is_first_piece", job.piece.first)
      .param("is_last_piece", job.piece.last);
  if (job.stack) job.stack->apply(dispatch);
  if (job.problem.has_state) dispatch.tensor("state", job.carry.in.ref, 1, BindingAccess::read);
  if (is_affine) bind_resumes(dispatch, job);
  launch_with_look_back(job, shape, dispatch);
  if (is_affine) emit_resume(job);
}

/// Tiles whose threads hold consecutive elements; see shaders/scan/contiguous.wgsl.
class ContiguousTiles {
 public:
  explicit ContiguousTiles(const ScanJob& job) : job_(job), tuning_(job.builder.tuning.scan) {
    std::int64_t most = most_items(job, job.inner, tuning_.row_words);
    // A tile that holds whole sequences never waits, so smaller items and more threads are faster.
    // So they are where all tiles together fill the device only a few times.
    const std::int64_t fewer = most_items(job, job.inner, tuning_.small_words);
    if ((job.length <= fewer * tuning_.row_threads && is_aligned(fewer)) ||
        job.size() <= tuning_.medium_elements)
      most = std::min(most, fewer);
    // Several columns share the cost of the tree better, and fill vectors, with more steps.
    if (most == least_scan_items && !is_small(job) && !job.accumulator.splits_exponent &&
        words_of(2 * most) <= tuning_.most_row_words) {
      most *= 2;
    }
    // In place, unaligned results make the input's loads narrow too. Only short spans bear that.
    if (job.builder.in_place() && !is_aligned(most))
      most = std::min(most, most_items(job, job.inner, tuning_.small_words));
    const TileWork work =
        work_of(job, job.inner, items_for(job.length, most, std::min<std::int64_t>(most, 8)));
    aligned_ = is_aligned(work.items);

    const std::int64_t limit = bit_floor(job.builder.threads(tuning_.whole_row_threads));
    for (std::int64_t most_threads = limit; most_threads >= 32; most_threads /= 2) {
      const bool suits_small_tiles = work.rows > most_threads
                                         ? job.outer >= tuning_.many_sequences
                                         : 4 * work.rows <= tuning_.small_row_threads;
      const std::int64_t wanted =
          suits_small_tiles && !is_small(job) ? tuning_.small_row_threads : tuning_.row_threads;
      shape_ = TileShape::contiguous(work, std::min(bit_floor(wanted), most_threads), most_threads);
      if (!is_small(job)) shape_ = shape_.trimmed();
      const std::int64_t room =
          std::min(free_bytes(job, shape_), tuning_.stage_bytes_per_thread * shape_.threads);
      time_slices_ = 1;
      while (stage_bytes() > room && time_slices_ < most_time_slices) time_slices_ *= 2;
      if (fits()) return;
    }
  }

  bool fits() const {
    return words_of(shape_.items) <= tuning_.most_row_words &&
           stage_bytes() <= free_bytes(job_, shape_) && shape_.width <= shape_.threads;
  }

  void emit() const {
    const SharedOperands& operands = job_.operands;
    const std::int64_t size = shape_.items * shape_.width;
    // One binding has one type, so in place the input is read as the output is written.
    const std::int64_t narrow_bytes = std::max<std::int64_t>(4, output_bytes());
    const ContiguousLoads loads{
        .size = size,
        .aligned = aligned_,
        .vector_bytes = aligned_ || !job_.builder.in_place() ? widest_vector_bytes : narrow_bytes,
        .reversed = job_.input_reversed()};
    const std::int64_t stored = (aligned_ ? widest_vector_bytes : narrow_bytes) / output_bytes();

    DispatchBuilder dispatch = job_.dispatch("scan/tiles", shape_.threads, shape_.width);
    loads.apply(dispatch, operands.input, job_.size());
    if (operands.coefficient) {
      dispatch.tensor("coefficient", *operands.coefficient,
                      loads.vector_bytes / operands.input.element_bytes, BindingAccess::read);
    }
    dispatch.tensor("output", job_.output(), stored,
                    aligned_ ? BindingAccess::write : BindingAccess::ragged_write);
    job_.describe_layout(dispatch, shape_.width, shape_.items);
    const std::int64_t ahead = loads.vector_bytes == widest_vector_bytes ? tiles_ahead() : 0;
    dispatch.define("contiguous", true)
        .define("output_reversed", job_.output_reversed())
        .define("unit", unit())
        .define("packed", packed())
        .define("units", size / packed())
        .define("bank_units", 128 / unit_bytes())
        .define("gapless", is_gapless())
        .define("per_word", aligned_ ? 1 : stored)
        .define("time_slices", time_slices_)
        .define("store_rounds", ceil_div(size, time_slices_ * stored))
        .define("prefetches", ahead > 0)
        .define("prefetches_a_thread", ceil_div(size * operands.input.element_bytes, 64))
        .param("ahead", ahead);
    launch_tiles(job_, shape_, dispatch);
  }

 private:
  static constexpr std::int64_t most_time_slices = 16;

  std::int64_t words_of(std::int64_t items) const {
    return items * job_.inner * job_.operands.item_bytes() / 4;
  }
  std::int64_t output_bytes() const { return job_.output().element_bytes; }

  /// Whether each thread's elements are whole vectors. The last may reach into the padding after
  /// the tensor. An output's elements are never smaller than the input's.
  bool is_aligned(std::int64_t items) const {
    const std::int64_t vector = widest_vector_bytes / job_.operands.input.element_bytes;
    const bool is_padded =
        job_.outer == 1 && job_.ends_tensor && !job_.input_reversed() && !job_.output_reversed();
    return items * job_.inner % vector == 0 && job_.operands.input.base % vector == 0 &&
           job_.output().base * output_bytes() % widest_vector_bytes == 0 &&
           (is_padded || job_.length * job_.inner % vector == 0);
  }

  /// The elements that are stored as one.
  std::int64_t unit() const { return aligned_ ? widest_vector_bytes / output_bytes() : 1; }
  /// Whether the threads' results follow each other in memory with no gap.
  bool is_gapless() const { return shape_.slabs == 1 || job_.length % shape_.items == 0; }
  /// The elements that are staged as one.
  std::int64_t packed() const {
    const std::int64_t vector = widest_vector_bytes / output_bytes();
    return aligned_ || (is_gapless() && shape_.items * shape_.width % vector == 0) ? vector : 1;
  }
  std::int64_t unit_bytes() const { return std::max<std::int64_t>(4, packed() * output_bytes()); }

  std::int64_t stage_bytes() const {
    const std::int64_t units =
        shape_.threads / time_slices_ * shape_.items * shape_.width / packed();
    return units * unit_bytes() * (128 + unit_bytes()) / 128;
  }

  /// A small cache would lose what was prefetched before its tile ran, so it would be read twice.
  std::int64_t tiles_ahead() const {
    if (!tiles_wait(job_, shape_) || job_.builder.target.cache_bytes / 8 < tuning_.prefetch_bytes)
      return 0;
    const std::int64_t tile_bytes = shape_.threads * shape_.items * shape_.width *
                                    job_.operands.input.element_bytes *
                                    std::ssize(job_.operands.inputs());
    return tuning_.prefetch_bytes / tile_bytes;
  }

  const ScanJob& job_;
  const ScanTuning& tuning_;
  TileShape shape_{};
  bool aligned_ = false;
  std::int64_t time_slices_ = 1;
};

/// Wide tiles are short, so there are more nodes. Those cost what the width gains where sequences
/// are long, and more where elements are small.
bool suits_wide_tiles(const ScanJob& job) {
  constexpr std::int64_t longest = 1 << 14;
  const std::int64_t bytes = bytes_of(job.problem.type);
  return job.length <= longest && bytes >= 4 && job.problem.inner * bytes % sector_bytes != 0 &&
         job.size() * bytes >= job.builder.tuning.scan.unaligned_bytes;
}

TileShape strided_shape(const ScanJob& job, const Strided& strided) {
  const ScanTuning& tuning = job.builder.tuning.scan;
  const std::int64_t most = most_items(job, strided.width, tuning.column_words);
  const TileWork work =
      work_of(job, strided.width, items_for(job.length, most, std::min<std::int64_t>(most, 8)));
  // Pairs also trade a word for every four steps.
  const std::int64_t traded_bytes = strided.pairs ? round_up(work.items, 4) : 0;
  const std::int64_t budget = MiB / 2 + job.builder.size(ops::Role::input).bytes() / 32;
  // A rule that takes many registers would leave room for only one large tile on a core.
  const Accumulator& a = job.accumulator;
  const bool is_costly = a.rounds && a.acc_words > 1 && !a.splits_exponent;
  std::int64_t threads =
      bit_floor(job.builder.threads(tuning.column_threads / (is_costly ? 2 : 1)));
  std::int64_t line = std::min(tuning.line_columns, threads / 4);
  // Half a line costs less than a wait does.
  const auto waits = [&](std::int64_t columns) {
    return tiles_wait(job, TileShape::strided(work, threads, columns));
  };
  if (waits(line) && line > 1 && !waits(line / 2)) line /= 2;
  if (waits(line) && suits_wide_tiles(job)) {
    const std::int64_t half_row = bit_floor(ceil_div(job.inner, 2));
    line = std::max(line, std::min({tuning.unaligned_columns, threads / 4, half_row}));
  }
  while (true) {
    const TileShape shape = TileShape::strided(work, threads, line);
    if (free_bytes(job, shape) < traded_bytes * threads && threads > 32) {
      threads /= 2;
      line = std::min(line, threads / 4);
    } else if (shape.tiles() > 1 && look_back_bytes(job, shape) > budget && line > 1) {
      line /= 2;  // Narrower tiles are taller, and so have fewer nodes.
    } else {
      return is_small(job) ? shape : shape.trimmed();
    }
  }
}

}  // namespace

bool fits_contiguous_tiles(const ScanJob& job) {
  return job.contiguous() && ContiguousTiles(job).fits();
}

void emit_contiguous_tiles(const ScanJob& job) { ContiguousTiles(job).emit(); }

void emit_strided_tiles(const ScanJob& job) {
  const Strided strided = job.strided(ceil_div(4, bytes_of(job.problem.output_type)));
  const TileShape shape = strided_shape(job, strided);
  DispatchBuilder dispatch = job.dispatch("scan/tiles", shape.threads, shape.width);
  job.bind(dispatch, strided, shape.items);
  dispatch.define("contiguous", false).define("prefetches", false);
  launch_tiles(job, shape, dispatch);
}

}  // namespace upsweep::plan
