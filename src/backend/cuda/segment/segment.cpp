#include "backend/cuda/common/look_back.hpp"
#include "backend/cuda/planner.hpp"
#include "backend/cuda/scan/extrema.hpp"
#include "backend/cuda/scan/operands.hpp"
#include "backend/cuda/segment/offsets.hpp"

namespace upsweep::cuda {
namespace {

using ops::Role;

constexpr std::string_view offsets_header = "segment/offsets.cuh";
constexpr std::string_view walk_header = "segment/walk.cuh";
constexpr std::string_view tiles_header = "segment/tiles.cuh";

class SegmentPlanner {
 public:
  SegmentPlanner(const ops::SegmentProblem& problem, Builder& builder)
      : p_(problem),
        whole_(problem.whole),
        builder_(builder),
        tuning_(builder.tuning.segment),
        is_narrow_(whole_.inner * bytes_of(whole_.type) < tuning_.narrow_bytes),
        // A serial LogSumExp has only an error bound, which its tree keeps far better.
        in_order_limit_(ops::rounds(whole_) && whole_.rule != ops::Rule::log_sum_exp
                            ? std::min(p_.in_order_limit, whole_.length)
                            : ops::short_sequence_limit),
        longest_short_(
            is_narrow_ ? std::max(ops::short_sequence_limit, tuning_.window_elements / columns())
                       : tuning_.walk_rows),
        longest_walk_(std::max(longest_short_, in_order_limit_)) {}

  std::string_view add_launches() {
    const std::int64_t windows =
        is_narrow_ && p_.sequences() > 0
            ? (whole_.length + segment_weight * p_.segments) / window_size() + 1
            : 0;
    if (is_one_launch(windows)) {
      offsets_ = {p_, builder_, Word()};
      add_walks(window_table(Word(), windows), windows);
    } else {
      add_steps(windows);
    }
    return p_.sequences() == 0 ? "empty" : is_narrow_ ? "windows" : "columns";
  }

 private:
  /// A launch costs more than it does for each of a few blocks to check the offsets, so a call
  /// does without one where no work has to be shared out.
  bool is_one_launch(std::int64_t windows) const {
    const std::int64_t blocks =
        is_narrow_ ? whole_.outer : ceil_div(p_.sequences(), segment_threads);
    return p_.sequences() > 0 && p_.segments < tuning_.one_block_offsets && windows <= 1 &&
           whole_.length <= longest_short_ && blocks <= builder_.multiprocessors;
  }

  Arguments window_table(Word table, std::int64_t windows) const {
    return {table, windows, bit_width(window_size()) - 1, longest_short_};
  }

  /// Reads the offsets, walks the short segments, and then takes the long ones.
  void add_steps(std::int64_t windows) {
    const Tile tile = long_tile();
    const std::int64_t steps = tile.items * tile.chunks;
    const std::int64_t most_long =
        p_.sequences() == 0 ? 0 : std::min(p_.segments, whole_.length / (longest_walk_ + 1));
    const std::int64_t most_tiles = most_long == 0 ? 0 : whole_.length / steps + most_long;
    const std::int64_t listing_threads = most_tiles + warp_size * most_long + 1;
    const bool one_block =
        std::max({p_.segments + 1, windows, listing_threads}) <= tuning_.one_block_offsets;
    const auto zeros = [&](std::int64_t bytes) {
      return one_block ? builder_.scratch(bytes) : builder_.cleared_scratch(bytes);
    };
    offsets_ = {p_, builder_, zeros(sizeof(SegmentStatus))};
    const Word tiles = builder_.scratch(most_tiles * std::int64_t{sizeof(SegmentTile)});
    const Arguments long_ones{builder_.scratch(most_long * std::int64_t{sizeof(LongSegment)}),
                              most_long, tiles, most_long == 0 ? whole_.length : longest_walk_,
                              steps};
    const Arguments table = window_table(zeros(windows * std::int64_t{sizeof(Window)}), windows);

    const auto kernel = [](bool checks, bool lists) -> Kernel {
      return {offsets_header, fmt::format("read_offsets<{}, {}>", checks, lists)};
    };
    const Arguments arguments{offsets_.segments, long_ones, table, offsets_.check};
    if (one_block) {
      builder_.launch(kernel(true, true), 1, scatter_threads, arguments);
    } else {
      if (p_.by_lengths)
        builder_.launch({offsets_header, "sum_lengths<scatter_threads>"}, 1, scatter_threads,
                        {offsets_.segments, offsets_.check});
      builder_.launch_strided(kernel(true, false), p_.segments + 1, scatter_items, arguments);
      builder_.launch_strided(kernel(false, true), listing_threads, 1, arguments, Grid::one_wave);
    }
    if (p_.sequences() > 0) add_walks(table, windows);
    if (most_long > 0) add_tiles(tile, tiles, most_tiles);
  }

  void add_walks(const Arguments& table, std::int64_t windows) const {
    if (is_narrow_) add_windows(table, windows);
    if (is_narrow_ && std::min(longest_walk_, whole_.length) <= longest_short_) return;
    const bool walks_trees = !is_narrow_ && ops::rounds(whole_) && has_short_trees();
    builder_.launch({walk_header, fmt::format("walk_segments<{}, {}>", walk_name(walks_trees),
                                              is_one_launch(windows))},
                    ceil_div(p_.sequences(), segment_threads), segment_threads,
                    {offsets_.segments, offsets_.check, is_narrow_ ? longest_short_ + 1 : 0,
                     longest_walk_, in_order_limit_, walk_arguments()});
  }

  /// One of results.cuh.
  struct Results {
    std::string name;
    Arguments arguments;
  };

  Results results() const {
    const std::string out = value_name(whole_.output_type);
    if (p_.aggregation == ops::Aggregation::extremum) {
      return {
          fmt::format("ExtremaResults<{}>", out),
          {Role::input, Role::output, Role::positions, p_.segments, whole_.length, whole_.inner}};
    }
    if (!builder_.placement.has_initial)
      return {fmt::format("PlainResults<{}>", out), {Role::output}};
    const bool is_mean = ops::traits_of(whole_.rule).finish == ops::Finish::divide_by_count;
    const ops::ScanProblem step{
        .rule = is_mean ? ops::Rule::sum : whole_.rule, .type = whole_.output_type, .serial = true};
    return {fmt::format("ResultsWithInitial<{}, {}, {}>", out,
                        rule_name(step, Grouping::loop).text(), is_mean),
            {Role::output, Base::state_number}};
  }

  RuleName rule(Grouping grouping) const {
    if (p_.aggregation == ops::Aggregation::extremum)
      return first_within_limit(whole_.rule, whole_.type, whole_.length);
    return p_.reduces ? rule_name(p_.reduction_of(1, whole_.length), grouping)
                      : rule_name(whole_, grouping);
  }

  std::int64_t columns() const { return std::max<std::int64_t>(whole_.inner, 1); }
  bool has_short_trees() const { return std::min(longest_short_, whole_.length) > in_order_limit_; }
  /// The size of a chunk is part of some rules' bits: see `scan_items`.
  std::int64_t chunk_items() const { return bytes_of(whole_.type) == 8 ? 8 : 16; }

  std::string walk_name(bool has_tree) const {
    const std::string operands =
        p_.reduces ? fmt::format("ScanOperands<{}, {}, 0>", value_name(whole_.type),
                                 value_name(whole_.output_type))
                   : scan_operands_name(whole_);
    const std::string common =
        fmt::format("{}, {}, {}, {}", rule(Grouping::loop).text(),
                    has_tree ? rule(Grouping::tree).text() : "NoTree", operands, chunk_items());
    return p_.reduces ? fmt::format("ReduceWalk<{}, {}>", common, results().name)
                      : fmt::format("ScanWalk<{}>", common);
  }

  Arguments walk_arguments() const {
    return {scan_operands(whole_), p_.reduces ? results().arguments : Arguments{}};
  }

  /// Results replace their inputs in shared memory if they lie alike.
  bool has_output_stage() const {
    const Placement& placement = builder_.placement;
    return !p_.reduces && (whole_.type != whole_.output_type || whole_.flip_output ||
                           (placement.alignment < 16 && !placement.in_place));
  }

  std::int64_t window_size() const {
    const std::int64_t step_bytes = scan_inputs(whole_) * bytes_of(whole_.type) +
                                    (has_output_stage() ? bytes_of(whole_.output_type) : 0);
    // Small elements count as four bytes, since their chunks take room too.
    const std::int64_t row_bytes = columns() * std::max<std::int64_t>(step_bytes, 4);
    return bit_floor(std::max(ops::short_sequence_limit, tuning_.window_bytes / row_bytes));
  }

  void add_windows(const Arguments& table, std::int64_t windows) const {
    std::int64_t bytes = 0;
    const auto take = [&](std::int64_t size) {
      return std::exchange(bytes, bytes + round_up(size, segment_stage_granule));
    };
    const std::int64_t rows = window_size() + longest_short_;
    const auto take_stage = [&](DType type) {
      return take(rows * whole_.inner * bytes_of(type) + 16);
    };
    // Each sequence may end in a part of a chunk.
    const std::int64_t chunks =
        has_short_trees() ? (rows / chunk_items() + rows / in_order_limit_ + 1) * whole_.inner : 0;
    take_stage(whole_.type);
    const Arguments memory{scan_inputs(whole_) > 1 ? take_stage(whole_.type) : 0,
                           has_output_stage() ? take_stage(whole_.output_type) : 0,
                           take(8 * chunks), take(rule(Grouping::tree).total_bytes * chunks),
                           take(whole_.has_state ? term_bytes(whole_.type) * chunks : 0)};
    const std::string name = fmt::format("walk_windows<{}, {}, {}>", walk_name(has_short_trees()),
                                         whole_.inner == 1, is_one_launch(windows));
    builder_.launch({"segment/windows.cuh", name, round_up(bytes, KiB)}, whole_.outer * windows,
                    segment_threads,
                    {offsets_.segments, offsets_.check, 0, longest_short_, in_order_limit_,
                     walk_arguments(), table, memory});
  }

  /// Of one slab, for a long sequence whose length is odd, since a segment's may be.
  Tile long_tile() const {
    const Layout layout{1, GiB + 1, columns()};
    const std::int64_t bytes = bytes_of(p_.reduces ? whole_.type : whole_.output_type);
    return Tile::for_tree(layout, tuning_.tiles, bytes,
                          p_.reduces ? Tile::items_for(layout, tuning_.tiles, bytes)
                                     : scan_items(whole_, layout, tuning_.tiles));
  }

  void add_tiles(Tile tile, Word tiles, std::int64_t most_tiles) const {
    const auto access_of = [tile, this](std::string element, std::int64_t bytes) {
      return tile.access(std::move(element), bytes, builder_.placement.alignment, tuning_.tiles);
    };
    const RuleName tree = rule(Grouping::tree);
    tile.layout = {whole_.outer, whole_.length, whole_.inner};
    LookBack look_back(tile, tree.total_bytes);
    look_back.nodes = 2 * most_tiles;
    look_back.bytes = whole_.sequences() * look_back.nodes * 2 * tree.total_bytes;
    const Arguments common{offsets_.segments, tiles, look_back.reserve(builder_)};
    const std::int64_t blocks =
        std::min(most_tiles * tile.blocks_across(),
                 builder_.multiprocessors *
                     std::max<std::int64_t>(tile.resident_threads / tile.threads(), 2));
    if (p_.reduces) {
      const Access input = access_of(value_name(whole_.type), bytes_of(whole_.type));
      const std::string name =
          fmt::format("reduce_long_segments<{}, {}, {}, {}, {}>", tree.text(), tile.name(),
                      input.name(), results().name, look_back.levels);
      return builder_.launch({tiles_header, name, tile.stage_bytes(input)}, blocks, tile.threads(),
                             {common, Role::input, results().arguments});
    }

    const ScanStages stages(whole_, tile, access_of);
    const std::int64_t tile_bytes =
        tile.items * tile.chunks * whole_.sequences() * scan_inputs(whole_) * bytes_of(whole_.type);
    const bool may_resume = whole_.rule == ops::Rule::affine && look_back.levels > 0;
    const Word points = may_resume ? builder_.cleared_scratch(16 * p_.sequences()) : Word();
    builder_.launch(
        {tiles_header,
         fmt::format("scan_long_segments<{}, {}, {}>", tree.text(), stages.names, look_back.levels),
         stages.bytes},
        blocks, tile.threads(),
        {common, scan_operands(whole_), tuning_.tiles.prefetch_bytes / tile_bytes, points});
    if (!may_resume) return;
    builder_.launch_strided(
        {tiles_header, fmt::format("resume_segments<{}, {}>", term_name(whole_.type),
                                   scan_operands_name(whole_))},
        p_.sequences(), 1, {offsets_.segments, scan_operands(whole_), points}, Grid::one_wave);
  }

  const ops::SegmentProblem& p_;
  const ops::ScanProblem& whole_;
  Builder& builder_;
  const SegmentTuning& tuning_;
  bool is_narrow_;
  /// Up to here, a segment goes in order.
  std::int64_t in_order_limit_;
  /// Up to here, it is not cut into tiles, which would be mostly empty.
  std::int64_t longest_short_;
  std::int64_t longest_walk_;
  OffsetArguments offsets_;
};

}  // namespace

Program plan(const ops::SegmentProblem& problem, Builder builder) {
  if (problem.whole.with_positions) return plan_extrema(problem, std::move(builder));
  const std::string_view variant = SegmentPlanner(problem, builder).add_launches();
  return std::move(builder).finish(
      variant, "a thread walks through each short segment, and long ones are cut into tiles");
}

}  // namespace upsweep::cuda
