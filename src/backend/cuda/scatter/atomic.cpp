#include "backend/cuda/common/params.hpp"
#include "backend/cuda/scatter/accumulators.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {
namespace {

using ops::Role;

constexpr std::string_view atomic_header = "scatter/atomic.cuh";

/// A small scatter is bound by latency, so each of its threads takes one thing.
bool is_small(const Scatter& scatter) { return scatter.count <= scatter.tuning.small_updates; }

/// As `Table` in atomic.cuh.
Arguments table(const Scatter& scatter, Word words, std::int64_t entry_bytes) {
  // Each window reads all updates again, so a table that needs many is left to miss the cache.
  constexpr std::int64_t most_windows = 8;
  const std::int64_t destinations = scatter.destinations;
  const std::int64_t windows = ceil_div(destinations * entry_bytes, scatter.tuning.window_bytes);
  const bool has_windows = windows <= most_windows && 2 * scatter.count >= destinations;
  // A maximum seldom rises once it has met a few updates, but a later position always wins.
  const bool looks_first = scatter.problem.rule != ops::Rule::last && !is_small(scatter) &&
                           scatter.count > 4 * destinations;
  return {words, destinations, ceil_div(destinations, has_windows ? windows : 1),
          std::int64_t{looks_first}};
}

std::string kernel_name(const Scatter& scatter, std::string_view name, std::string_view accumulator,
                        std::int64_t items) {
  return fmt::format("{}<{}, {}, {}, {}>", name, accumulator, scatter.element(), scatter.indexing,
                     items);
}

/// The launches that share a table in global memory.
class TableRoute {
 public:
  TableRoute(const Scatter& scatter, Builder& builder)
      : scatter_(scatter),
        builder_(builder),
        finds_range_(scatter.count >= scatter.tuning.range_updates &&
                     (!scatter.excludes_data || count_words(scatter.problem) > 0)),
        grid_(scatter.is_conditional() ? Grid::one_wave : Grid::several_waves),
        accumulator_(scatter, scatter.problem.length(), finds_range_ ? 2 : 1),
        sources_(accumulator_.sources()) {}

  void add_direct_sum() {
    scatter_.copy_data(builder_);
    scatter_.write_with(builder_, [&](std::int64_t check) {
      accumulate(accumulator_.name, accumulator_.bytes, Role::output, static_cast<Check>(check));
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
        {atomic_header,
         fmt::format("find_exponent_range<{}, {}, {}>", types, vector, scatter_.factor())},
        std::max(ceil_div(updates, vector), scatter_.destinations), scatter_items,
        {Role::updates, updates, Role::input, scatter_.has_data() ? scatter_.destinations : 0,
         scatter_.exponent_range(), Base::coefficient_number, condition},
        grid_);
    builder_.launch_strided(
        {atomic_header, fmt::format("clear_sums<{}>", types)}, scatter_.destinations, scatter_items,
        {sources_, table(scatter_, sums, 8), count_words(scatter_.problem), condition}, grid_);
  }

  void accumulate(std::string_view accumulator, std::int64_t entry_bytes, Word words,
                  Check check = Check::meanwhile) {
    add_atomic_pass(scatter_, builder_, atomic_header, accumulator, sources_, words, entry_bytes,
                    check);
  }

  void finalize(Word words) {
    const std::int64_t items =
        scatter_.destinations <= scatter_.tuning.small_updates ? 1 : scatter_items;
    builder_.launch_strided(
        {atomic_header, kernel_name(scatter_, "scatter_finalize", accumulator_.name, items)},
        scatter_.destinations, items,
        {scatter_.arguments, sources_, table(scatter_, words, accumulator_.bytes), Role::input,
         Role::output},
        grid_);
  }

  const Scatter& scatter_;
  Builder& builder_;
  const bool finds_range_;
  const Grid grid_;
  const Accumulator accumulator_;
  Arguments sources_;
};

}  // namespace

void add_atomic_pass(const Scatter& scatter, Builder& builder, std::string_view header,
                     std::string_view accumulator, const Arguments& sources, Word words,
                     std::int64_t entry_bytes, Check check) {
  const std::int64_t items = is_small(scatter) ? 1 : scatter.tuning.atomic_items;
  // Each block must fill and flush its cache of destinations, so there are few.
  builder.launch_strided({header, kernel_name(scatter, "scatter_accumulate", accumulator, items)},
                         scatter.count, items,
                         {scatter.arguments, static_cast<std::int64_t>(check), sources,
                          table(scatter, words, entry_bytes)},
                         is_small(scatter) ? Grid::several_waves : Grid::one_wave);
}

bool accumulates_directly(const ops::ScatterProblem& p) {
  return p.rule == ops::Rule::sum && !is_float(p.type) && bytes_of(p.type) >= 4;
}

void add_atomic_scatter(const Scatter& scatter, Builder& builder) {
  TableRoute route(scatter, builder);
  if (accumulates_directly(scatter.problem)) return route.add_direct_sum();
  return is_float_sum(scatter.problem) ? route.add_float_sum() : route.add_one_pass();
}

}  // namespace upsweep::cuda
