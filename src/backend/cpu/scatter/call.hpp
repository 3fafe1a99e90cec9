#pragma once

// What the variants of a scatter share: finding destinations, and moving data to and from cells.

#include <array>

#include "backend/cpu/scatter/updates.hpp"
#include "backend/cpu/simd/index.hpp"
#include "backend/cpu/simd/scatter.hpp"
#include "backend/cpu/staging.hpp"

namespace upsweep::cpu {

using simd::Arithmetic;
using simd::ScatterKernels;

/// A row of fewer elements is too short to be applied in vectors.
inline constexpr std::int64_t least_row = 8;

struct ScatterLayout {
  ScatterLayout(const Context& context, const ops::ScatterProblem& problem, ops::Rule rule,
                Arithmetic arithmetic);
  /// With its own rule, in the arithmetic that its order asks for.
  ScatterLayout(const Context& context, const ops::ScatterProblem& problem);

  /// The cells are the output's own elements, so they need no table.
  bool direct() const { return kernels.cell_bytes == element_bytes; }
  bool fits_table(std::int64_t cells) const {
    return cells <= tuning.table_bytes / kernels.cell_bytes;
  }
  /// There are so few updates that a pass over the data would cost far more than they do.
  bool sparse() const { return updates * 32 < elements; }
  /// ScatterND's slices are too short for vectors, and fit a partition's entries of 32 or 16 bytes
  /// beside a destination of two.
  bool narrow_slices() const {
    return p.tuples && inner * element_bytes <= (inner < least_row ? 30 : 14);
  }
  /// Rows are few enough for the 32 bits of a move.
  bool numbers_rows() const {
    return std::max(elements, updates) >> 32 < std::max<std::int64_t>(inner, 1);
  }
  /// Each update has one index, and no more.
  bool one_index_each() const { return !p.tuples || (inner == 1 && p.tuple_extents.rank() == 1); }
  /// Destinations can be found as int32.
  bool narrow_offsets() const { return !p.tuples && elements <= INT32_MAX; }
  /// A destination's updates may be combined in groups, and the groups merged.
  bool regroups() const { return p.rule != ops::Rule::last && (!ops::rounds(p) || !p.in_order); }
  /// A float sum, whose cells could be direct if none had many updates.
  bool worth_counting() const { return p.rule == ops::Rule::sum && !direct() && !is_half(p.type); }
  /// The bytes of an update and its index.
  std::int64_t update_bytes() const { return element_bytes + bytes_of(p.index_type); }

  const ops::ScatterProblem& p;
  const Tuning& tuning;
  const ScatterKernels& kernels;
  int threads;
  std::int64_t element_bytes;
  std::int64_t elements;
  std::int64_t updates;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
  std::int64_t slots;   ///< Data's extent along the axis.
  bool regular = true;  ///< Updates are as large as data off the axis.
};

class ScatterCall : public ScatterLayout {
 public:
  /// The most updates in one batch.
  static constexpr std::int64_t batch = 512;
  /// The most that a kernel takes with their indices as they lie, which need no buffer.
  static constexpr std::int64_t long_batch = 4 * batch;
  /// The columns of a row that move together, whose cells stay in the L1 cache.
  static constexpr std::int64_t strip_columns = 1024;

  ScatterCall(const Context& shared, const ScatterLayout& layout, const ops::HostOperands& given);

  ScatterCall as_plain_loop() const {
    return {context, {context, p, p.rule, Arithmetic::plain}, operands};
  }

  const void* indices_at(std::int64_t position) const {
    return indices_ + position * bytes_of(p.index_type);
  }

  /// The destinations, less `origin`, of a batch of the updates from `first` to before `last`.
  /// Returns how many that is. An `Offset` is int64, or int32 with `narrow_offsets`.
  template <class Offset>
  std::int64_t locate(Offset* destinations, std::int64_t first, std::int64_t last,
                      std::int64_t origin) const;
  /// The same for `count` indices that lie back to back, by any addressing.
  template <class Offset>
  void locate(Offset* destinations, std::int64_t first, std::int64_t count,
              const simd::Addressing<Offset>& addressing) const {
    if constexpr (sizeof(Offset) == 4) {
      if (index_kernels.locate_narrow(destinations, indices_at(first), count, addressing)) return;
    } else {
      if (index_kernels.locate(destinations, indices_at(first), count, addressing)) return;
    }
    fail_first_bad_index();
  }
  /// The rows of data that a batch of rows of updates go to, where one index serves all of a row.
  void locate_rows(std::int64_t* destinations, std::int64_t first, std::int64_t count) const;
  /// The same, as moves. It needs `numbers_rows`.
  void locate_moves(simd::RowMove* moves, std::int64_t first, std::int64_t count) const;
  /// Has a kernel fetch the indices and updates from `position` on.
  simd::Prefetch lookahead(std::int64_t position) const;
  /// Applies updates, in order, to `count` cells that stand for the data from `origin` on.
  void apply(std::byte* cells, std::int64_t origin, std::int64_t count, std::int64_t first,
             std::int64_t last, ScatterWorkspace& workspace) const;

  /// Up to `strip_columns` of the rows from `column`. The caller adds the cells, and any data to
  /// prefetch.
  simd::Rows strip(std::int64_t column, const simd::RowMove* last,
                   const Workspace& workspace) const;
  /// Applies moves, in order, to the strip from `column`. Their slabs must be in order too.
  void apply_strip(const simd::Rows& rows, std::int64_t column,
                   std::span<const simd::RowMove> moves, ScatterWorkspace& workspace) const {
    if (!p.update_broadcast.dense()) return apply_broadcast_strip(rows, column, moves, workspace);
    kernels.apply_rows(rows, moves.data(), std::ssize(moves));
  }
  /// Applies moves, in order, to whole rows of cells, which lie `pitch` bytes apart.
  void apply_rows(std::byte* cells, std::int64_t pitch, std::span<const simd::RowMove> moves,
                  ScatterWorkspace& workspace) const;

  /// Up to a buffer of elements, as the values that the kernels take.
  const std::byte* as_values(const std::byte* from, std::int64_t count,
                             const Workspace& workspace) const {
    if (widen_ == nullptr) return from;
    widen_(workspace.buffer(1), from, count);
    return workspace.buffer(1);
  }
  /// The same for the updates of a region of one slab.
  Source::Rows values_of(const Region& region, ScatterWorkspace& workspace) const;
  void load(std::byte* cells, const std::byte* from, std::int64_t count,
            const Workspace& workspace) const;
  void store(std::byte* to, const std::byte* cells, std::int64_t count,
             const Workspace& workspace) const;
  /// Stores up to a buffer of float sums, divided by `terms`. False, with nothing written, if one
  /// is not finite.
  bool store_means(std::byte* to, const std::byte* cells, std::int64_t count, std::int64_t terms,
                   const Workspace& workspace) const;
  /// Stores the cells of `count` elements of data from `at`, some of which no update has touched.
  /// Those keep their bits.
  void write_back(std::int64_t at, const std::byte* cells, std::int64_t count,
                  const Workspace& workspace) const;

  void copy_data() const;

  /// For a variant that would write before it has seen every index.
  void check_indices_if_in_place() const;
  void check_indices() const;
  [[noreturn]] void fail_first_bad_index() const;

  const Context& context;
  const ops::HostOperands& operands;
  const simd::MoveKernels& move;
  const simd::IndexKernels& index_kernels;
  const std::byte* data;
  std::byte* output;
  Updates source;

 private:
  std::int64_t index_at(std::int64_t position) const;
  bool sweeps_cells(std::int64_t first, std::int64_t count) const;
  std::int64_t locate_tuples(std::int64_t* destinations, std::int64_t first, std::int64_t last,
                             std::int64_t origin) const;
  void lay_pattern();
  bool starts_with_negative_index(std::int64_t first, std::int64_t last) const;
  std::int64_t apply_sequences(std::byte* cells, std::int64_t origin, std::int64_t first,
                               std::int64_t last, bool far, ScatterWorkspace& workspace) const;
  std::int64_t apply_slices(std::byte* cells, std::int64_t origin, std::int64_t first,
                            std::int64_t last, ScatterWorkspace& workspace) const;
  template <class Offset>
  std::int64_t apply_located(std::byte* cells, std::int64_t origin, std::int64_t first,
                             std::int64_t last, bool far, ScatterWorkspace& workspace) const;
  void apply_broadcast_strip(simd::Rows rows, std::int64_t column,
                             std::span<const simd::RowMove> moves,
                             ScatterWorkspace& workspace) const;

  const std::byte* indices_;
  simd::Convert widen_ = nullptr;
  simd::Convert narrow_ = nullptr;
  // From elements straight to cells and back, in the machine's widest vectors.
  simd::Convert to_cells_ = nullptr;
  simd::Convert from_cells_ = nullptr;

  // A batch is some steps along the `split_` axis of the updates, with all the axes after it. Apart
  // from the index, its destinations are always the same `pattern_`.
  std::array<std::int64_t, Shape::max_rank> strides_;  // Of data; 0 along the scatter's axis.
  std::int64_t axis_stride_ = 1;
  std::size_t split_ = 0;
  std::int64_t step_size_ = 1;
  std::int64_t batch_steps_ = 1;
  template <class Offset>
  using Pattern = std::array<Offset, batch + simd::most_lanes>;
  Pattern<std::int64_t> pattern_;
  Pattern<std::int32_t> narrow_pattern_;
};

/// A way to run a scatter. `run` may decline, having written nothing, when it sees the indices.
struct ScatterMethod {
  struct Cost {
    std::int64_t tasks;
    std::int64_t scratch_bytes;
    std::string_view fallback{};  ///< What in the indices would make it decline.
  };

  bool (*run)(const ScatterCall&);
  Cost (*cost)(const ScatterLayout&);
};

extern const ScatterMethod by_rows;
extern const ScatterMethod by_slabs;
extern const ScatterMethod by_strips;
extern const ScatterMethod by_private_tables;
extern const ScatterMethod by_touched_cells;
extern const ScatterMethod by_partition;

/// With fewer tasks than this, a variant leaves threads idle.
inline constexpr std::int64_t enough_scatter_tasks = 8;

/// Slabs lie along the first axis, unless that is the scatter's: then there is one.
inline std::int64_t slab_count(const ScatterLayout& l) { return l.p.axis > 0 ? l.p.data[0] : 1; }

/// The columns that one task of `by_strips` takes.
std::int64_t strip_width(const ScatterLayout& layout);

}  // namespace upsweep::cpu
