#include "backend/cpu/positions.hpp"

#include <cstring>

#include "backend/cpu/staging.hpp"

namespace upsweep::cpu {
namespace {

constexpr std::string_view search_variant = "positions";
/// Of each column of a block. Its best takes 16 bytes, so this keeps scratch to 5% of the input,
/// and the cost of merging small.
constexpr std::int64_t least_searched_bytes = 640;

/// A job is a strip of one slab's columns, or some whole slabs that fit a tile together. Where jobs
/// are few and long, each is cut into blocks of rows.
struct SearchPlan {
  SearchPlan(const Context& context, const ops::ScanProblem& p, bool reduces)
      : tile((reduces ? 4 : 1) * context.tuning.tile),
        strip(std::clamp<std::int64_t>(p.inner, 1, tile)),
        strips(ceil_div(p.inner, strip)),
        slabs(std::max<std::int64_t>(
            1, tile / std::max<std::int64_t>(p.inner, 1) / std::max<std::int64_t>(p.length, 1))),
        jobs(ceil_div(p.outer, slabs) * strips),
        traffic(p.size() * bytes_of(p.type)) {
    const std::int64_t threads = context.pool.threads();
    if (threads > 1 && jobs > 0 && jobs < 2 * threads && slabs == 1 && context.may_share(traffic))
      block_rows = round_up(std::max({least_searched_bytes / bytes_of(p.type), tile / strip,
                                      ceil_div(p.length, ceil_div(4 * threads, jobs))}),
                            simd::block_vectors);
    if (block_rows == 0) block_rows = std::max<std::int64_t>(p.length, 1);
    blocks = std::max<std::int64_t>(1, ceil_div(p.length, block_rows));
  }

  /// For a key and a position of each column of each block.
  std::int64_t scratch_bytes() const { return blocks > 1 ? jobs * blocks * strip * 16 : 0; }

  std::int64_t tile;
  std::int64_t strip;
  std::int64_t strips;
  std::int64_t slabs;
  std::int64_t jobs;
  std::int64_t traffic;
  std::int64_t block_rows = 0;
  std::int64_t blocks = 1;
};

/// One task's part in a call.
class Searcher {
 public:
  Searcher(const Context& context, const PositionSearch& search, const SearchPlan& plan,
           const ops::HostOperands& operands)
      : kernels(simd::key_kernels(context.isa, search.p.type,
                                  ops::traits_of(search.p.rule).seeks_least())),
        search_(search),
        p_(search.p),
        plan_(plan),
        x_(operands.as<std::byte>(ops::Role::input)),
        y_(operands.as<std::int64_t>(ops::Role::output)),
        sink_(simd::move_kernels(context.isa), y_, DType::int64, DType::int64,
              !search.reduces && p_.size() * 8 >= context.tuning.stream_bytes) {}

  /// Starts on a job, with nothing seen.
  void begin(std::int64_t job) {
    slab_ = job / plan_.strips * plan_.slabs;
    column_ = job % plan_.strips * plan_.strip;
    slabs_ = std::min(plan_.slabs, p_.outer - slab_);
    width_ = std::min(plan_.strip, p_.inner - column_);
    kernels.clear(bests, sequences());
  }

  std::int64_t sequences() const { return slabs_ * width_; }

  void fold(std::int64_t block) {
    // Of equal elements, a reverse scan meets the first in memory last.
    const bool later_wins = search_.later_wins != p_.reverse;
    std::int64_t row = block * plan_.block_rows;
    const std::int64_t end = end_of(block);
    const auto where_they_lie = [&](std::int64_t rows) {
      return simd::KeyTile{
          x_ + start_of(row) * bytes_of(p_.type), slabs_, rows, width_, row, false, later_wins};
    };
    if (kernels.fold_runs != nullptr && p_.inner == 1 && end - row >= simd::most_lanes)
      return kernels.fold_runs(bests, where_they_lie(end - row));
    if (kernels.fold_rows != nullptr && slabs_ == 1 && width_ >= simd::most_lanes) {
      for (; row + simd::block_vectors <= end; row += simd::block_vectors)
        kernels.fold_rows(bests, where_they_lie(simd::block_vectors), p_.inner);
    }
    for_each_tile(row, end, false, [&](simd::KeyTile& tile) {
      tile.later_wins = later_wins;
      kernels.fold(bests, tile);
    });
  }

  void scan(std::int64_t block) {
    const bool descends = p_.reverse && p_.length * width_ > plan_.tile;
    Writer writer(sink_, descends);
    for_each_tile(block * plan_.block_rows, end_of(block), p_.reverse, [&](simd::KeyTile& tile) {
      const Region region{start_of(tile.position), width_, slabs_ * tile.rows, p_.inner};
      const std::int64_t next = region.at + (descends ? -1 : 1) * region.count * p_.inner;
      tile.ahead = {reinterpret_cast<std::uintptr_t>(x_) + next * bytes_of(p_.type),
                    bytes_of(p_.type)};
      if (sink_.address(region.at) != nullptr)
        return kernels.scan(bests, tile, y_ + region.at, p_.inner, p_.exclusive);
      std::byte* lanes = workspace.buffer(3);
      kernels.scan(bests, tile, reinterpret_cast<std::int64_t*>(lanes), width_, p_.exclusive);
      writer.write(region, lanes, nullptr);
    });
  }

  void write_results() const {
    std::copy_n(bests.positions, sequences(), y_ + slab_ * p_.inner + column_);
  }

  void copy(simd::Bests to, simd::Bests from) const {
    std::memcpy(to.keys, from.keys, sequences() * bytes_of(kernels.key));
    std::copy_n(from.positions, sequences(), to.positions);
  }

  const Workspace workspace;
  const simd::KeyKernels& kernels;
  const simd::Bests bests{workspace.buffer(1),
                          reinterpret_cast<std::int64_t*>(workspace.buffer(2))};

 private:
  std::int64_t start_of(std::int64_t row) const {
    return (slab_ * p_.length + row) * p_.inner + column_;
  }

  std::int64_t end_of(std::int64_t block) const {
    return std::min((block + 1) * plan_.block_rows, p_.length);
  }

  template <class Visit>
  void for_each_tile(std::int64_t first, std::int64_t end, bool reverse, const Visit& visit) {
    const std::int64_t length = end - first;
    const std::int64_t most = plan_.tile / width_;
    const std::int64_t bytes = bytes_of(p_.type);
    std::byte* keys = workspace.buffer(0);
    for (std::int64_t done = 0; done < length; done += most) {
      const std::int64_t rows = std::min(most, length - done);
      const std::int64_t row = first + (reverse ? length - done - rows : done);
      const std::int64_t runs = width_ == p_.inner ? 1 : rows;
      for (std::int64_t run = 0; run < runs; ++run) {
        kernels.encode_for_positions(keys + run * width_ * bytes_of(kernels.key),
                                     x_ + start_of(row + run) * bytes, sequences() * rows / runs);
      }
      simd::KeyTile tile{keys, slabs_, rows, width_, row, reverse};
      visit(tile);
    }
  }

  const PositionSearch& search_;
  const ops::ScanProblem& p_;
  const SearchPlan& plan_;
  const std::byte* x_;
  std::int64_t* y_;
  Sink sink_;
  std::int64_t slab_ = 0;
  std::int64_t column_ = 0;
  std::int64_t slabs_ = 0;
  std::int64_t width_ = 0;
};

/// Threads find each block's best, and one of them takes those in turn. A scan then goes through
/// each block again, from the best before it.
void search_in_blocks(const Context& context, const PositionSearch& search, const SearchPlan& plan,
                      const ops::HostOperands& operands) {
  const Scratch scratch(context.scratch(), plan.scratch_bytes());
  const auto slot = [&](std::int64_t task) {
    std::byte* start = scratch.get() + task * plan.strip * 16;
    return simd::Bests{start, reinterpret_cast<std::int64_t*>(start) + plan.strip};
  };
  const auto for_each_block = [&](const auto& work) {
    context.split(plan.jobs * plan.blocks, 1, plan.traffic, [&](std::int64_t task, std::int64_t) {
      Searcher searcher(context, search, plan, operands);
      searcher.begin(task / plan.blocks);
      work(searcher, task % plan.blocks, slot(task));
    });
  };
  for_each_block([](Searcher& searcher, std::int64_t block, simd::Bests own) {
    searcher.fold(block);
    searcher.copy(own, searcher.bests);
  });

  Searcher chain(context, search, plan, operands);
  Searcher held(context, search, plan, operands);
  for (std::int64_t job = 0; job < plan.jobs; ++job) {
    chain.begin(job);
    for (std::int64_t i = 0; i < plan.blocks; ++i) {
      const simd::Bests own =
          slot(job * plan.blocks + (search.p.reverse ? plan.blocks - 1 - i : i));
      chain.copy(held.bests, own);
      chain.copy(own, chain.bests);
      chain.kernels.merge(chain.bests, held.bests, chain.sequences(), search.later_wins);
    }
    if (search.reduces) chain.write_results();
  }
  if (search.reduces) return;
  for_each_block([](Searcher& searcher, std::int64_t block, simd::Bests before) {
    searcher.copy(searcher.bests, before);
    searcher.scan(block);
  });
}

}  // namespace

PositionSearch PositionSearch::of(const ops::ScanProblem& p) { return {p, false, true}; }

PositionSearch PositionSearch::of(const ops::ReduceProblem& p) {
  const std::size_t axis = p.first_reduced ? 0 : 1;
  return {{.rule = p.rule,
           .type = p.type,
           .outer = extent_product(p.extents, 0, axis),
           .length = p.length,
           .inner = extent_product(p.extents, axis + 1, p.extents.rank())},
          true,
          p.select_last};
}

Summary PositionSearch::summarize(const Context& context) const {
  const SearchPlan plan(context, p, reduces);
  return {search_variant, "each column keeps its greatest key, and the position of that",
          plan.jobs * plan.blocks, plan.scratch_bytes()};
}

std::string_view PositionSearch::run(const Context& context,
                                     const ops::HostOperands& operands) const {
  const SearchPlan plan(context, p, reduces);
  if (plan.blocks > 1) {
    search_in_blocks(context, *this, plan, operands);
    return search_variant;
  }
  const std::int64_t step = context.per_task(plan.slabs * p.length * plan.strip * bytes_of(p.type));
  context.split(plan.jobs, step, plan.traffic, [&](std::int64_t first, std::int64_t last) {
    Searcher searcher(context, *this, plan, operands);
    for (std::int64_t job = first; job < last; ++job) {
      searcher.begin(job);
      reduces ? searcher.fold(0) : searcher.scan(0);
      if (reduces) searcher.write_results();
    }
  });
  return search_variant;
}

}  // namespace upsweep::cpu
