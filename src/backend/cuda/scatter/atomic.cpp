#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {
namespace {

using ops::Combine;
using ops::Role;

/// The bits that one term may fill, so that a whole sequence of them fits in 63.
std::int64_t term_precision(const ops::ScatterProblem& p) { return 62 - bit_width(p.length()); }

std::int64_t significand_bits(const ops::ScatterProblem& p) {
  return p.type == DType::float64 ? 53 : 24;
}

/// The words of a float sum in fixed point. Each term is rounded by up to 2^-precision of the
/// largest, and all of that together must stay within half of the promised 64 u.
std::int64_t fixed_point_words(const ops::ScatterProblem& p) {
  return ceil_div(bit_width(p.length()) + significand_bits(p) - 5,
                  std::max<std::int64_t>(term_precision(p), 1));
}

bool is_float_sum(const ops::ScatterProblem& p) {
  return p.rule == ops::Rule::sum && is_float(p.type);
}

std::string float_types(const Scatter& scatter) {
  return fmt::format("{}, {}", scatter.element(), term_name(scatter.problem.type));
}

/// One of accumulators.cuh, and the size of a destination's words.
struct Accumulator {
  std::string name;
  std::int64_t bytes;
};

Accumulator float_sum_of(const Scatter& scatter, std::int64_t words) {
  return {fmt::format("FixedPointSum<{}, {}>", float_types(scatter), words), 8 * words};
}

Accumulator accumulator_of(const Scatter& scatter) {
  const ops::ScatterProblem& p = scatter.problem;
  const std::string element = scatter.element();
  switch (ops::traits_of(p.rule).combine) {
    case Combine::add:
      if (is_float(p.type)) return float_sum_of(scatter, fixed_point_words(p));
      return {fmt::format("IntegerSum<{}>", element), term_bytes(p.type)};
    case Combine::min:
    case Combine::max:
      return {fmt::format("GreatestKey<{}, {}>", element, rule_name(p, Grouping::tree).text()),
              term_bytes(p.type)};
    case Combine::replace:
      return {fmt::format("LastUpdate<{}, {}>", element, element_name(scatter.offset)), 8};
    case Combine::multiply:
    case Combine::affine:
    case Combine::log_add_exp: break;
  }
  ops::fail_rule(p.rule);
}

/// As `Sources` in accumulators.cuh.
Arguments sources_of(const ops::ScatterProblem& p, Word exponents = {}, Word range = {}) {
  const std::int64_t half_bits = p.type == DType::float16 ? 11 : 8;
  return {Role::updates,
          exponents,
          range,
          term_precision(p),
          is_half(p.type) ? half_bits : significand_bits(p),
          fixed_point_words(p)};
}

/// What one destination takes of shared memory, with a float sum's exponent.
std::int64_t local_entry_bytes(const Scatter& scatter) {
  return accumulator_of(scatter).bytes + (is_float_sum(scatter.problem) ? 4 : 0);
}

constexpr std::string_view atomic_header = "scatter/atomic.cuh";

/// The launches that share a table in global memory.
class TableRoute {
 public:
  TableRoute(const Scatter& scatter, Builder& builder)
      : scatter_(scatter), builder_(builder), sources_(sources_of(scatter.problem)) {}

  void add_direct_sum() {
    const Accumulator sum = accumulator_of(scatter_);
    scatter_.copy_data(builder_);
    scatter_.write_with(builder_,
                        [&](std::int64_t checked) { accumulate(sum, Role::output, checked); });
  }

  void add_one_pass() {
    const Accumulator accumulator = accumulator_of(scatter_);
    const Word words =
        scatter_.cleared_scratch(builder_, accumulator.bytes * scatter_.destinations);
    accumulate(accumulator, words);
    finalize(accumulator, words);
  }

  void add_float_sum() {
    const ops::ScatterProblem& p = scatter_.problem;
    const bool finds_range = scatter_.count >= scatter_.tuning.range_updates;
    const Accumulator sum = float_sum_of(scatter_, finds_range ? 2 : fixed_point_words(p));
    const std::int64_t bytes = (sum.bytes + 4) * scatter_.destinations;
    const Word sums =
        finds_range ? builder_.scratch(bytes) : scatter_.cleared_scratch(builder_, bytes);
    const Word exponents = sums + sum.bytes * scatter_.destinations;
    sources_ = sources_of(p, exponents, finds_range ? scatter_.exponent_range() : Word());
    if (finds_range) find_range_and_clear(sums);
    accumulate({fmt::format("Exponents<{}>", float_types(scatter_)), 4}, exponents);
    // Few updates reach a second word, so only the first needs to stay in the cache.
    accumulate({sum.name, 8}, sums);
    finalize(sum, sums);
  }

 private:
  /// As `Table` in atomic.cuh.
  Arguments table(Word words, std::int64_t entry_bytes) const {
    // Slabs are worked on one after another, so only one must fit. Each window reads all updates
    // again, so a table that needs many is left to miss the cache.
    constexpr std::int64_t most_windows = 8;
    const ops::ScatterProblem& p = scatter_.problem;
    const std::int64_t destinations = scatter_.destinations;
    const std::int64_t windows = ceil_div(destinations * entry_bytes, scatter_.tuning.window_bytes);
    const bool has_windows =
        p.outer() == 1 && windows <= most_windows && 2 * scatter_.count >= destinations;
    // A maximum seldom rises once it has met a few updates, but a later position always wins.
    const bool looks_first = p.rule != ops::Rule::last && scatter_.count > 4 * destinations;
    return {words, destinations, ceil_div(destinations, has_windows ? windows : 1),
            std::int64_t{looks_first}};
  }

  void find_range_and_clear(Word sums) {
    const std::int64_t vector =
        std::max<std::int64_t>(builder_.placement.alignment / bytes_of(scatter_.problem.type), 1);
    const std::string types = float_types(scatter_);
    const Arguments condition = scatter_.condition.arguments();
    builder_.launch_strided(
        {atomic_header, fmt::format("find_exponent_range<{}, {}>", types, vector)},
        ceil_div(scatter_.count, vector), scatter_items,
        {Role::updates, scatter_.count, scatter_.exponent_range(), condition});
    builder_.launch_strided({atomic_header, fmt::format("clear_sums<{}>", types)},
                            scatter_.destinations, scatter_items,
                            {sources_, table(sums, 8), condition});
  }

  Kernel kernel(std::string_view name, const Accumulator& accumulator) const {
    return {atomic_header, fmt::format("{}<{}, {}, {}>", name, accumulator.name, scatter_.element(),
                                       scatter_.indexing)};
  }

  void accumulate(const Accumulator& accumulator, Word words, std::int64_t checked = 0) {
    const std::int64_t blocks = std::min(ceil_div(scatter_.count, scatter_threads * scatter_items),
                                         builder_.multiprocessors * scatter_.tuning.atomic_blocks);
    builder_.launch(kernel("scatter_accumulate", accumulator), blocks, scatter_threads,
                    {scatter_.arguments, checked, sources_, table(words, accumulator.bytes)});
  }

  void finalize(const Accumulator& accumulator, Word words) {
    builder_.launch_strided(
        kernel("scatter_finalize", accumulator), scatter_.destinations, scatter_items,
        {scatter_.arguments, sources_, table(words, accumulator.bytes), Role::input, Role::output});
  }

  const Scatter& scatter_;
  Builder& builder_;
  Arguments sources_;
};

}  // namespace

bool has_accumulator(const ops::ScatterProblem& p) {
  if (p.rule == ops::Rule::product || needs_loop(p)) return false;
  // Half a word counts a destination's infinities.
  return p.rule != ops::Rule::sum || !is_float(p.type) ||
         (fixed_point_words(p) <= 2 && bit_width(p.length()) <= 32);
}

bool accumulates_directly(const ops::ScatterProblem& p) {
  return p.rule == ops::Rule::sum && !is_float(p.type) && bytes_of(p.type) >= 4;
}

void add_atomic_scatter(const Scatter& scatter, Builder& builder) {
  TableRoute route(scatter, builder);
  if (accumulates_directly(scatter.problem)) return route.add_direct_sum();
  return is_float_sum(scatter.problem) ? route.add_float_sum() : route.add_one_pass();
}

bool fits_locally(const Scatter& scatter) {
  const ops::ScatterProblem& p = scatter.problem;
  // A slab's destinations must follow those of the slab before it, with none left out.
  return has_accumulator(p) && p.outer() == extent_product(p.data, 0, p.axis) &&
         scatter.destinations / p.outer() <=
             scatter.tuning.local_bytes / local_entry_bytes(scatter);
}

void add_local_scatter(const Scatter& scatter, Builder& builder) {
  const std::int64_t slabs = scatter.problem.outer();
  const std::int64_t slab_updates = scatter.count / slabs;
  const std::int64_t slab_size = scatter.destinations / slabs;
  const std::int64_t slab_bytes = slab_size * local_entry_bytes(scatter);
  // Enough slabs to give each thread its items, unless that would leave too few blocks.
  const std::int64_t group =
      std::min({scatter.tuning.local_bytes / slab_bytes,
                ceil_div(2 * scatter_threads * scatter_items, std::max(slab_updates, slab_size)),
                ceil_div(slabs, 4 * builder.multiprocessors)});
  const std::string name = fmt::format("scatter_local<{}, {}, {}>", accumulator_of(scatter).name,
                                       scatter.element(), scatter.indexing);
  scatter.write_with(builder, [&](std::int64_t checked) {
    builder.launch({atomic_header, name, round_up(group * slab_bytes, 4 * KiB)},
                   ceil_div(slabs, group), scatter_threads,
                   {scatter.arguments, checked, sources_of(scatter.problem), slabs, group,
                    slab_updates, slab_size, Role::input, Role::output});
  });
}

}  // namespace upsweep::cuda
