#include "backend/cuda/common/params.hpp"
#include "backend/cuda/scatter/accumulators.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {
namespace {

using ops::Role;

constexpr std::string_view atomic_header = "scatter/atomic.cuh";

/// The launches that share a table in global memory.
class TableRoute {
 public:
  TableRoute(const Scatter& scatter, Builder& builder)
      : scatter_(scatter),
        builder_(builder),
        finds_range_(scatter.count >= scatter.tuning.range_updates &&
                     (!scatter.excludes_data || count_words(scatter.problem) > 0)),
        is_small_(scatter.count <= scatter.tuning.small_updates),
        grid_(scatter.is_conditional() ? Grid::one_wave : Grid::several_waves),
        accumulator_(scatter, scatter.problem.length(), finds_range_ ? 2 : 1),
        sources_(accumulator_.sources()) {}

  void add_direct_sum() {
    scatter_.copy_data(builder_);
    scatter_.write_with(builder_, [&](std::int64_t check) {
      accumulate(accumulator_.name, accumulator_.bytes, Role::output, check);
    });
  }

  void add_one_pass() {
    const Word words =
        scatter_.cleared_scratch(builder_, accumulator_.bytes * scatter_.destinations);
    accumulate(accumulator_.name, accumulator_.bytes, words);
    finalize(words);
  }

  void add_float_sum() {
    const std::int64_t bytes = accumulator_.entry_bytes() * scatter_.destinations;
    const Word sums =
        finds_range_ ? builder_.scratch(bytes) : scatter_.cleared_scratch(builder_, bytes);
    const Word exponents = sums + accumulator_.bytes * scatter_.destinations;
    sources_ = accumulator_.sources(exponents, finds_range_ ? scatter_.exponent_range() : Word());
    if (finds_range_) find_range_and_clear(sums);
    accumulate(fmt::format("Exponents<{}>", float_types(scatter_)), 4, exponents);
    // Few updates reach a sum's second word, so only its first needs to stay in the cache.
    accumulate(accumulator_.name, 8 * (count_words(scatter_.problem) + 1), sums);
    finalize(sums);
  }

 private:
  /// As `Table` in atomic.cuh.
  Arguments table(Word words, std::int64_t entry_bytes) const {
    // Each window reads all updates again, so a table that needs many is left to miss the cache.
    constexpr std::int64_t most_windows = 8;
    const ops::ScatterProblem& p = scatter_.problem;
    const std::int64_t destinations = scatter_.destinations;
    const std::int64_t windows = ceil_div(destinations * entry_bytes, scatter_.tuning.window_bytes);
    const bool has_windows = windows <= most_windows && 2 * scatter_.count >= destinations;
    // A maximum seldom rises once it has met a few updates, but a later position always wins.
    const bool looks_first =
        p.rule != ops::Rule::last && !is_small_ && scatter_.count > 4 * destinations;
    return {words, destinations, ceil_div(destinations, has_windows ? windows : 1),
            std::int64_t{looks_first}};
  }

  void find_range_and_clear(Word sums) {
    const ops::Broadcast& broadcast = accumulator_.broadcast;
    const std::int64_t vector =
        broadcast.dense() ? std::max<std::int64_t>(
                                builder_.placement.alignment / bytes_of(scatter_.problem.type), 1)
                          : 1;
    const std::string types = float_types(scatter_);
    const Arguments condition = scatter_.condition.arguments();
    const std::int64_t updates = broadcast.stored(scatter_.count);
    builder_.launch_strided(
        {atomic_header, fmt::format("find_exponent_range<{}, {}>", types, vector)},
        std::max(ceil_div(updates, vector), scatter_.destinations), scatter_items,
        {scatter_.updates, updates, Role::input, scatter_.destinations, scatter_.exponent_range(),
         condition},
        grid_);
    builder_.launch_strided(
        {atomic_header, fmt::format("clear_sums<{}>", types)}, scatter_.destinations, scatter_items,
        {sources_, table(sums, 8), count_words(scatter_.problem), condition}, grid_);
  }

  /// A small scatter is bound by latency, so each of its threads takes one thing.
  Kernel kernel(std::string_view name, std::string_view accumulator, std::int64_t items) const {
    return {atomic_header, fmt::format("{}<{}, {}, {}, {}>", name, accumulator, scatter_.element(),
                                       scatter_.indexing, items)};
  }

  void accumulate(std::string_view accumulator, std::int64_t entry_bytes, Word words,
                  std::int64_t check = static_cast<std::int64_t>(Check::meanwhile)) {
    const std::int64_t items = is_small_ ? 1 : scatter_.tuning.atomic_items;
    // Each block must fill and flush its cache of destinations, so there are few.
    builder_.launch_strided(kernel("scatter_accumulate", accumulator, items), scatter_.count, items,
                            {scatter_.arguments, check, sources_, table(words, entry_bytes)},
                            is_small_ ? Grid::several_waves : Grid::one_wave);
  }

  void finalize(Word words) {
    const std::int64_t items =
        scatter_.destinations <= scatter_.tuning.small_updates ? 1 : scatter_items;
    builder_.launch_strided(
        kernel("scatter_finalize", accumulator_.name, items), scatter_.destinations, items,
        {scatter_.arguments, sources_, table(words, accumulator_.bytes), Role::input, Role::output},
        grid_);
  }

  const Scatter& scatter_;
  Builder& builder_;
  const bool finds_range_;
  const bool is_small_;
  const Grid grid_;
  const Accumulator accumulator_;
  Arguments sources_;
};

}  // namespace

bool accumulates_directly(const ops::ScatterProblem& p) {
  return p.rule == ops::Rule::sum && !is_float(p.type) && bytes_of(p.type) >= 4;
}

void add_atomic_scatter(const Scatter& scatter, Builder& builder) {
  TableRoute route(scatter, builder);
  if (accumulates_directly(scatter.problem)) return route.add_direct_sum();
  return is_float_sum(scatter.problem) ? route.add_float_sum() : route.add_one_pass();
}

}  // namespace upsweep::cuda
