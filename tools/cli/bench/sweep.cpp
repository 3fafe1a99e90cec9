#include "cli/bench/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"
#include "core/types.hpp"
#include "formats/text.hpp"

namespace upsweep::cli {
namespace {

using formats::Case;
using formats::Fill;
using Id = ops::OperatorId;
using Kind = Fill::Kind;

/// The same draws on every platform, which <random>'s distributions do not promise.
class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(seed) {}

  double unit() { return formats::unit_interval(formats::random_bits(seed_, counter_++)); }
  bool chance(double probability) { return unit() < probability; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[static_cast<std::size_t>(unit() * static_cast<double>(choices.size()))];
  }

  /// Each order of magnitude is as likely as the next.
  std::int64_t magnitude(std::int64_t low, std::int64_t high) {
    const double ratio = static_cast<double>(high + 1) / static_cast<double>(low);
    return std::min(high,
                    static_cast<std::int64_t>(static_cast<double>(low) * std::pow(ratio, unit())));
  }

 private:
  std::uint64_t seed_;
  std::uint64_t counter_ = 0;
};

bool is_prime(std::int64_t n) {
  for (std::int64_t d = 2; d * d <= n; ++d) {
    if (n % d == 0) return false;
  }
  return true;
}

/// From 1 to `most`: a power of two, an odd number, a prime or any.
std::int64_t draw_extent(Random& random, std::int64_t most) {
  std::int64_t extent = random.magnitude(1, most);
  switch (random.pick({0, 1, 2, 3})) {
    case 0: return std::int64_t{1} << std::ilogb(static_cast<double>(extent));
    case 1: return (extent - 1) | 1;
    case 2:
      while (!is_prime(extent)) --extent;
      return extent;
    default: return extent;
  }
}

/// The elements of an input. A third are of sizes where caches and the cost of starting matter.
std::int64_t draw_size(Random& random, DType type) {
  const bool small = random.chance(1.0 / 3);
  return (small ? random.magnitude(MiB, 32 * MiB) : random.magnitude(128 * MiB, 512 * MiB)) /
         bytes_of(type);
}

/// [outer, length, inner], of about that size.
Shape draw_layout(Random& random, std::int64_t size) {
  const std::int64_t inner = random.chance(0.6) ? random.pick({1, 1, 1, 2, 3, 5, 9, 31, 33})
                                                : draw_extent(random, size / 2);
  const auto rest = [&](std::int64_t step) { return std::max<std::int64_t>(size / step, 1); };
  if (random.chance(0.2)) return {1, rest(inner), inner};
  const std::int64_t length = draw_extent(random, size / inner);
  return {rest(length * inner), length, inner};
}

/// Values whose sum or product neither overflows nor vanishes over a long sequence.
Fill in_range_values(DType type, bool factors, std::uint64_t seed) {
  if (!is_float(type))
    return {.kind = factors ? Kind::sign : Kind::randint, .max = 4, .seed = seed};
  return {.kind = Kind::uniform,
          .offset = factors ? 0.999 : -1,
          .scale = factors ? 0.002 : 2,
          .seed = seed};
}

Case fold_case(bool scan, DType type, Random random, std::uint64_t seed) {
  const Shape shape = draw_layout(random, draw_size(random, type));
  const Id id =
      scan ? random.pick({Id::cumsum, Id::cumsum, Id::cumprod,
                          is_float(type) ? Id::linear_scan : Id::cumsum})
           : random.pick({Id::reduce_prod, Id::reduce_prod, Id::reduce_sum, Id::reduce_max});
  Case c{.op = &ops::get_operator(id)};
  c.inputs = {
      {type, shape, in_range_values(type, id == Id::reduce_prod || id == Id::cumprod, seed)}};
  if (id == Id::linear_scan) {
    const Fill decay{.kind = Kind::uniform, .offset = 0.9, .scale = 0.1, .seed = seed + 1};
    c.inputs.insert(c.inputs.begin(),
                    {{type, {shape[0], shape[2]}, c.inputs[0].fill}, {type, shape, decay}});
  }
  std::string_view suffix;
  if (scan) {
    c.settings = {.axis = 1,
                  .exclusive = random.chance(0.25) && id != Id::linear_scan,
                  .reverse = random.chance(0.5)};
    if (c.settings.reverse) suffix = "_reverse";
  } else if (random.chance(0.15)) {
    c.settings.axes = {0, 2};
    suffix = "_ends";
  } else {
    c.settings.axes = {1};
  }
  c.name = fmt::format("{}_{}_{}x{}x{}{}{}", formats::folded(c.op->name), name_of(type), shape[0],
                       shape[1], shape[2], suffix, c.settings.exclusive ? "_exclusive" : "");
  return c;
}

/// Whole rows of any width, many short sequences, or any layout. A third are sparse: few updates go
/// into much data.
Case scatter_case(DType type, Random random, std::uint64_t seed) {
  const std::int64_t size = draw_size(random, type) / 4;  // Indices and data take the rest.
  const std::string_view kind = random.pick({"rows", "short", "any"});
  Shape shape = draw_layout(random, size);
  if (kind != "any") {
    const std::int64_t extent = draw_extent(random, kind == "rows" ? 4096 : 256);
    shape = kind == "rows" ? Shape{1, size / extent, extent} : Shape{size / extent, extent, 1};
  }
  // The longer of the two has the size that was drawn.
  const bool sparse = random.chance(1.0 / 3);
  const std::int64_t fewer = ceil_div(shape[1], random.magnitude(sparse ? 8 : 1, 4096));
  const std::int64_t slots = sparse ? shape[1] : fewer;
  const std::int64_t length = sparse ? fewer : shape[1];

  const Reduction reduction = random.pick({Reduction::add, Reduction::add, Reduction::add,
                                           Reduction::none, Reduction::mul, Reduction::max});
  const auto values = [&](std::int64_t extent, std::uint64_t own_seed) -> formats::TensorSpec {
    return {type, kind == "rows" ? Shape{extent, shape[2]} : Shape{shape[0], extent, shape[2]},
            in_range_values(type, reduction == Reduction::mul, own_seed)};
  };
  const formats::TensorSpec updates = values(length, seed + 1);
  return {.name = fmt::format("layout_{}_{}_{}_{}x{}x{}_into_{}", kind, ops::name_of(reduction),
                              name_of(type), shape[0], length, shape[2], slots),
          .op = &ops::get_operator(kind == "rows" ? Id::scatter_nd : Id::scatter_elements),
          .settings = {.axis = kind == "rows" ? 0 : 1, .reduction = reduction},
          .inputs = {values(slots, seed),
                     {DType::int64,
                      kind == "rows" ? Shape{length, 1} : updates.shape,
                      {.kind = Kind::randint, .max = slots, .seed = seed + 2}},
                     updates}};
}

/// Adds the `count` cases that `draw(type, random)` makes.
template <class Draw>
void add_layouts(std::int64_t count, std::uint64_t seed, const Draw& draw,
                 std::vector<Case>& cases) {
  constexpr DType types[] = {DType::float32, DType::float16, DType::bfloat16, DType::int32,
                             DType::int64};
  // One type at a time, so that few pools of values are alive at once.
  for (int t = 0; t < std::ssize(types); ++t) {
    for (std::int64_t i = t; i < count; i += std::ssize(types)) {
      cases.push_back(draw(types[t], Random(formats::random_bits(seed, i))));
    }
  }
}

std::vector<std::pair<std::string, Fill>> index_patterns(const Shape& shape, std::uint64_t seed) {
  const std::int64_t slots = shape[0];
  std::vector<std::pair<std::string, Fill>> patterns = {
      {"uniform", {.kind = Kind::randint, .max = slots, .seed = seed}},
      {"distinct", {.kind = Kind::permutation, .seed = seed}},
      {"zipf", {.kind = Kind::zipf_rows, .max = slots, .seed = seed}}};
  for (const std::int64_t used : {65536, 4096, 256, 16, 1}) {
    patterns.emplace_back(fmt::format("slots{}", used),
                          Fill{.kind = Kind::randint, .max = used, .seed = seed});
  }
  return patterns;
}

void add_collisions(const Shape& shape, DType type, std::uint64_t seed, std::vector<Case>& cases) {
  for (const Reduction reduction : ops::reductions_of(ops::get_operator(Id::scatter_elements))) {
    const bool factors = reduction == Reduction::mul;
    const std::string group = fmt::format("scatter_{}_{}_{}x{}_", ops::name_of(reduction),
                                          name_of(type), shape[0], shape[1]);
    for (const auto& [pattern, indices] : index_patterns(shape, seed + 2)) {
      cases.push_back({.name = group + pattern,
                       .op = &ops::get_operator(Id::scatter_elements),
                       .settings = {.reduction = reduction},
                       .inputs = {{type, shape, in_range_values(type, factors, seed)},
                                  {DType::int32, shape, indices},
                                  {type, shape, in_range_values(type, factors, seed + 1)}},
                       .baseline = group + "uniform"});
    }
  }
}

/// The first `count` of them.
std::vector<Case> collisions(int count, std::uint64_t seed) {
  std::vector<Case> cases;
  for (const DType type : {DType::float32, DType::int32, DType::float16}) {
    for (const std::int64_t width : {1, 64}) {
      add_collisions({16 * MiB / width, width}, type, seed, cases);
    }
  }
  cases.resize(std::min<std::size_t>(cases.size(), count));
  return cases;
}

}  // namespace

std::vector<Case> sweep(std::string_view family, int count, std::uint64_t seed) {
  constexpr std::string_view families[] = {"scan", "reduce", "scatter"};
  family = families[formats::choose("sweep", family, families)];
  const auto draw = [&](DType type, Random random) {
    return family == "scatter" ? scatter_case(type, random, seed)
                               : fold_case(family == "scan", type, random, seed);
  };
  std::vector<Case> cases = family == "scatter" ? collisions(count, seed) : std::vector<Case>();
  add_layouts(count - std::ssize(cases), seed, draw, cases);
  return cases;
}

}  // namespace upsweep::cli
