// How scans and reductions accumulate. A `Node` is the total of some neighbouring elements:
//
//   identity() -> Node    lift(Vector) -> Node    combine(Node, Node) -> Node    value(Node)
//
// A `State` is what a scan has reached. For all but a recurrence, it is a node:
//
//   seed(Vector) -> State    apply(State, Node) -> State    read(State) -> Vector

#if defined(UPSWEEP_CPU_RULES) == defined(HWY_TARGET_TOGGLE)
#ifdef UPSWEEP_CPU_RULES
#undef UPSWEEP_CPU_RULES
#else
#define UPSWEEP_CPU_RULES
#endif

#include "backend/cpu/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace upsweep::cpu::simd::HWY_NAMESPACE {

template <class T>
struct Add {
  using Lane = T;
  static constexpr T identity = -T{0};
  static constexpr bool exact = std::is_integral_v<T>;
  static HWY_INLINE Vector<T> apply(Vector<T> a, Vector<T> b) { return hn::Add(a, b); }
};

template <class T>
struct Multiply {
  using Lane = T;
  static constexpr T identity = 1;
  static constexpr bool exact = std::is_integral_v<T>;
  static HWY_INLINE Vector<T> apply(Vector<T> a, Vector<T> b) { return hn::Mul(a, b); }
};

/// For keys: see `KeyKernels`.
template <class T>
struct Greatest {
  using Lane = T;
  static constexpr T identity = std::numeric_limits<T>::min();
  static constexpr bool exact = true;
  static HWY_INLINE Vector<T> apply(Vector<T> a, Vector<T> b) { return hn::Max(a, b); }
};

/// For a rule whose state is a node, and whose `combine` gives the same bits either way round.
template <class Rule, class Total>
struct Commutative {
  using Lane = typename Total::Lane;
  using Node = Total;
  using State = Total;
  static constexpr bool commutes = true;
  /// Any grouping gives the same result.
  static constexpr bool exact = false;

  static HWY_INLINE State start() { return Rule::identity(); }
  static HWY_INLINE State seed(Vector<Lane> v) { return Rule::lift(v); }
  static HWY_INLINE State apply(State state, Node node) { return Rule::combine(state, node); }
  static HWY_INLINE Vector<Lane> read(State state) { return Rule::value(state); }

 private:
  Commutative() = default;
  friend Rule;
};

/// One number, and one operation.
template <class Op, class T = typename Op::Lane>
struct Plain : Commutative<Plain<Op>, Pack<T, 1>> {
  using Node = Pack<T, 1>;
  static constexpr bool exact = Op::exact;

  static HWY_INLINE Node identity() { return {splat(Op::identity)}; }
  static HWY_INLINE Node lift(Vector<T> v) { return {v}; }
  static HWY_INLINE Node combine(Node a, Node b) { return {Op::apply(a.at[0], b.at[0])}; }
  static HWY_INLINE Vector<T> value(Node node) { return node.at[0]; }
};

/// A product as a significand and an exponent, which overflows only when it is read.
template <class T>
struct ScaledProduct : Commutative<ScaledProduct<T>, Pack<T, 2>> {
  using Node = Pack<T, 2>;
  using V = Vector<T>;

  /// Scales by a power of two, so zero, infinity and NaN stay what they are.
  static HWY_INLINE Node normalize(V significand, V exponent) {
    const V greatest = bits_as<T>(splat(Bits{2 * bias - 1} << fraction));
    const auto power = bits_as<Bits>(hn::Min(hn::And(significand, hn::Inf(Tag<T>())), greatest));
    const V inverse = bits_as<T>(hn::Sub(splat(Bits{2 * bias} << fraction), power));
    const V biased = hn::Or(bits_as<T>(hn::ShiftRight<fraction>(power)), splat(magic - bias));
    return {hn::Mul(significand, inverse), hn::Add(exponent, hn::Sub(biased, splat(magic)))};
  }

  /// Two factors whose product is the value: no one number has the range.
  static HWY_INLINE Node factors(Node node) {
    constexpr T limit = 2 * (bias - 2);
    const V exponent = hn::Clamp(node.at[1], splat(-limit), splat(limit));
    const V half = hn::MulAdd(exponent, splat(T{0.5}), splat(magic));
    const V rest = hn::Add(hn::Sub(exponent, half), splat(2 * magic));
    return {hn::Mul(node.at[0], power_of(half)), power_of(rest)};
  }

  static HWY_INLINE Node identity() { return {splat(T{1}), splat(T{0})}; }
  static HWY_INLINE Node lift(V v) { return normalize(v, splat(T{0})); }
  static HWY_INLINE Node combine(Node a, Node b) {
    return normalize(hn::Mul(a.at[0], b.at[0]), hn::Add(a.at[1], b.at[1]));
  }
  static HWY_INLINE V value(Node node) {
    const Node both = factors(node);
    return hn::Mul(both.at[0], both.at[1]);
  }

 private:
  using Bits = hwy::MakeUnsigned<T>;
  static constexpr int fraction = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  /// Added to a whole number, this leaves it in the low bits as a biased exponent.
  static constexpr T magic = (Bits{1} << fraction) + bias;

  static HWY_INLINE V power_of(V with_magic) {
    return bits_as<T>(hn::ShiftLeft<fraction>(bits_as<Bits>(with_magic)));
  }
};

/// The step state = a * state + b, as the node (b, a). In a tree, a step or an initial state that
/// is out of range becomes NaN, which then reaches every later state.
template <class T, bool in_tree>
struct Affine {
  using Lane = T;
  using Node = Pack<T, 2>;
  using State = Pack<T, 1>;
  using V = Vector<T>;
  static constexpr bool commutes = false;
  static constexpr bool exact = false;

  static HWY_INLINE Node identity() { return {splat(-T{0}), splat(T{1})}; }
  static HWY_INLINE Node lift(V b, V a) {
    if constexpr (!in_tree) return {b, a};
    const auto in_range = hn::And(hn::Le(hn::Abs(a), splat(T{1})),
                                  hn::Le(hn::Abs(b), splat(ops::affine_input_limit<T>)));
    return {hn::IfThenElse(in_range, b, hn::NaN(Tag<T>())), a};
  }
  static HWY_INLINE Node combine(Node first, Node then) {
    return {hn::MulAdd(then.at[1], first.at[0], then.at[0]), hn::Mul(then.at[1], first.at[1])};
  }
  static HWY_INLINE State start() { return {splat(-T{0})}; }
  static HWY_INLINE State seed(V v) { return {lift(v, splat(T{1})).at[0]}; }
  static HWY_INLINE State apply(State state, Node step) {
    if constexpr (in_tree) return {hn::MulAdd(step.at[1], state.at[0], step.at[0])};
    return {hn::Add(hn::Mul(step.at[1], state.at[0]), step.at[0])};
  }
  static HWY_INLINE V read(State state) { return state.at[0]; }
};

template <class Rule>
inline constexpr bool is_affine = !Rule::commutes;
template <class Rule>
inline constexpr bool is_scaled = std::is_same_v<Rule, ScaledProduct<typename Rule::Lane>>;

/// Finds out whether plain products have kept clear of overflow and underflow.
template <class T>
class RangeWatch {
 public:
  /// Not a constructor: GCC would compile the implicit ones that call it for no vector target.
  HWY_INLINE void start() { least_ = most_ = splat(T{1}); }

  /// NaN is passed over: it is the same in any arithmetic, or comes of an infinity that was seen.
  HWY_INLINE void see(Pack<T, 1> product) {
    least_ = lesser_or_second(hn::Abs(product.at[0]), least_);
    most_ = greater_or_second(hn::Abs(product.at[0]), most_);
  }

  /// Whether any product or ratio of `count` of those values is a normal number.
  template <int count>
  HWY_INLINE bool allows(hn::Mask<Tag<T>> valid) const {
    constexpr T limit = [] {
      T power = 1;
      for (int i = 0; i < (std::numeric_limits<T>::max_exponent - 4) / count; ++i) power *= 2;
      return power;
    }();
    const auto outside = hn::Or(hn::Lt(least_, splat(1 / limit)), hn::Gt(most_, splat(limit)));
    return hn::AllFalse(Tag<T>(), hn::And(valid, outside));
  }

 private:
  Vector<T> least_;
  Vector<T> most_;
};

/// Folds some elements on from a state, by the rule itself.
template <class Rule>
class Direct {
 public:
  using Fast = Rule;
  using State = typename Rule::State;

  HWY_INLINE State begin(State state) { return state; }
  HWY_INLINE void see(State) {}
  HWY_INLINE auto read(State state) const { return Rule::read(state); }
  HWY_INLINE bool holds(hn::Mask<Tag<typename Rule::Lane>>) const { return true; }
  HWY_INLINE State end(State state) const { return state; }
  static HWY_INLINE auto total(typename Rule::Node node) { return node; }
};

/// The same for a scaled product, by plain multiplication. Scaling by a power of two is exact, so
/// this gives the rule's own bits if it `holds`. If not, the kernel does those elements again.
template <class T>
class Speculative {
 public:
  using Fast = Plain<Multiply<T>>;
  using Scaled = ScaledProduct<T>;

  /// A zero or an infinity stays out of the plain product, where it would look like a failure.
  HWY_INLINE Pack<T, 1> begin(Pack<T, 2> state) {
    const auto one = splat(T{1});
    const auto size = hn::Abs(state.at[0]);
    const auto regular = hn::And(hn::Ge(size, one), hn::Lt(size, hn::Inf(Tag<T>())));
    rest_ = {hn::IfThenElse(regular, one, state.at[0]), state.at[1]};
    factors_ = Scaled::factors(rest_);
    watch_.start();
    return {hn::IfThenElse(regular, state.at[0], one)};
  }
  HWY_INLINE void see(Pack<T, 1> prefix) { watch_.see(prefix); }
  HWY_INLINE auto read(Pack<T, 1> prefix) const {
    return hn::Mul(hn::Mul(prefix.at[0], factors_.at[0]), factors_.at[1]);
  }
  /// Each node of a tree is the ratio of two prefixes.
  HWY_INLINE bool holds(hn::Mask<Tag<T>> valid) const { return watch_.template allows<2>(valid); }
  HWY_INLINE Pack<T, 2> end(Pack<T, 1> prefix) const {
    return Scaled::combine(rest_, alone(prefix));
  }
  static HWY_INLINE Pack<T, 2> total(Pack<T, 1> node) { return Scaled::lift(node.at[0]); }

 private:
  static HWY_INLINE Pack<T, 2> alone(Pack<T, 1> prefix) { return {prefix.at[0], splat(T{0})}; }

  Pack<T, 2> rest_;
  Pack<T, 2> factors_;
  RangeWatch<T> watch_;
};

template <class Rule>
using FirstTry =
    std::conditional_t<is_scaled<Rule>, Speculative<typename Rule::Lane>, Direct<Rule>>;

struct AsItIs {
  template <class Lane, class T>
  static HWY_INLINE Vector<Lane> load(const T* x) {
    return load_as<Lane>(x);
  }
};

/// Reads a tile of elements of type `E`, each by way of a `Term`.
template <class E, class Term = AsItIs>
struct Elements {
  using Element = E;
  static constexpr bool lifts = true;

  template <class Rule, class T = typename Rule::Lane>
  static HWY_INLINE auto load(const Tile& tile, std::int64_t at) {
    const auto term = Term::template load<T>(elements<E>(tile.x) + at);
    if constexpr (is_affine<Rule>) {
      return Rule::lift(term, load_as<T>(elements<E>(tile.x2) + at));
    } else {
      return Rule::lift(term);
    }
  }
};

/// Reads a tile of nodes.
template <class T>
struct Totals {
  using Element = T;
  static constexpr bool lifts = false;

  template <class Rule>
  static HWY_INLINE auto load(const Tile& tile, std::int64_t at) {
    typename Rule::Node node;
    node.at[0] = load_as<T>(elements<T>(tile.x) + at);
    if constexpr (Rule::Node::planes > 1) node.at[1] = load_as<T>(elements<T>(tile.x2) + at);
    return node;
  }
};

}  // namespace upsweep::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
