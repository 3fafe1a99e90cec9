#include "backend/cuda/common/params.hpp"
#include "backend/cuda/rules/names.hpp"
#include "backend/cuda/scatter/routes.hpp"

namespace upsweep::cuda {
namespace {

using ops::Combine;
using ops::Role;

/// The bits that one term may fill, so that a whole sequence of them fits in 63.
std::int64_t term_precision(const ops::ScatterProblem& p) { return 62 - bit_width(p.length()); }

/// The words of a float sum in fixed point. Each term is rounded by up to 2^-precision of the
/// largest, and all of that together must stay within half of the promised 64 u.
std::int64_t fixed_point_words(const ops::ScatterProblem& p) {
  const std::int64_t significand = p.type == DType::float64 ? 53 : 24;
  return ceil_div(bit_width(p.length()) + significand - 5, std::max<std::int64_t>(term_precision(p), 1));
}

class AtomicRoute {
 public:
  AtomicRoute(const Scatter& scatter, Builder& builder) : scatter_(scatter), builder_(builder) {}

  void add_direct_sum() {
    scatter_.copy_data(builder_);
    // In place, a bad index must be found before any element is changed.
    const bool checks_first = builder_.placement.in_place;
    if (checks_first) scatter_.check_indices(builder_);
    accumulate(integer_sum(), checks_first ? "last" : "first", Role::output);
    if (!checks_first) scatter_.report_indices(builder_);
  }

  void add_integer_sum() { add_one_pass(integer_sum(), term_bytes(scatter_.problem.type)); }

  void add_extremum() {
    const RuleName rule = rule_name(scatter_.problem, Grouping::tree);
    add_one_pass(fmt::format("GreatestKey<{}, {}>", scatter_.element(), rule.text()),
                 rule.total_bytes);
  }

  void add_last() {
    add_one_pass(
        fmt::format("LastPosition<{}, {}>", scatter_.element(), element_name(scatter_.offset)),
        bytes_of(scatter_.offset));
  }

  void add_float_sum() {
    const ops::ScatterProblem& p = scatter_.problem;
    const std::int64_t words = fixed_point_words(p);
    const std::string types = fmt::format("{}, {}", scatter_.element(), term_name(p.type));
    const Word sums = table(8 * words + 4);
    const Word exponents = sums + 8 * words * scatter_.destinations;
    sources_ = {Role::updates, exponents, term_precision(p)};
    accumulate(fmt::format("Exponents<{}>", types), "first", exponents);
    const std::string sum = fmt::format("FixedPointSum<{}, {}>", types, words);
    accumulate(sum, "later", sums);
    finalize(sum, sums);
  }

 private:
  std::string integer_sum() const { return fmt::format("IntegerSum<{}>", scatter_.element()); }

  void add_one_pass(const std::string& accumulator, std::int64_t entry_bytes) {
    const Word entries = table(entry_bytes);
    accumulate(accumulator, "first", entries);
    finalize(accumulator, entries);
  }

  Word table(std::int64_t entry_bytes) {
    return scatter_.cleared_scratch(builder_, entry_bytes * scatter_.destinations);
  }

  void accumulate(const std::string& accumulator, std::string_view pass, Word entries) {
    const std::string name = fmt::format("scatter_accumulate<{}, {}, {}, Pass::{}>", accumulator,
                                         scatter_.element(), scatter_.indexing, pass);
    const std::int64_t blocks =
        std::min(ceil_div(scatter_.count, scatter_threads * scatter_items),
                 builder_.multiprocessors * builder_.tuning.scatter.atomic_blocks);
    builder_.launch({header, name}, blocks, scatter_threads,
                    {scatter_.arguments, sources_, entries, scatter_.destinations});
  }

  void finalize(const std::string& accumulator, Word entries) {
    const std::string name = fmt::format("scatter_finalize<{}, {}, {}>", accumulator,
                                         scatter_.element(), scatter_.indexing);
    builder_.launch_strided(
        {header, name}, scatter_.destinations, scatter_items,
        {scatter_.arguments, sources_, entries, scatter_.destinations, Role::input, Role::output});
  }

  static constexpr std::string_view header = "scatter/atomic.cuh";

  const Scatter& scatter_;
  Builder& builder_;
  Arguments sources_{Role::updates, Word(), Word()};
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
  const ops::ScatterProblem& p = scatter.problem;
  AtomicRoute route(scatter, builder);
  switch (ops::traits_of(p.rule).combine) {
    case Combine::add:
      if (accumulates_directly(p)) return route.add_direct_sum();
      return is_float(p.type) ? route.add_float_sum() : route.add_integer_sum();
    case Combine::min:
    case Combine::max: return route.add_extremum();
    case Combine::replace: return route.add_last();
    case Combine::multiply:
    case Combine::affine:
    case Combine::log_add_exp: break;
  }
  ops::fail_rule(p.rule);
}

}  // namespace upsweep::cuda
