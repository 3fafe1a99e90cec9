// The scratch that plans ask for, on shapes too large to run in a test, and where it comes from.

#include <cmath>
#include <memory_resource>

#include "core/arithmetic.hpp"
#include "core/types.hpp"
#include "cpu/devices.hpp"
#include "ops/lower.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;

/// Each order of magnitude is as likely as the next.
std::int64_t magnitude(Random& random, std::int64_t most) {
  const double exponent = static_cast<double>(between(random, 0, 1000)) / 1000;
  return static_cast<std::int64_t>(std::pow(static_cast<double>(most), exponent));
}

std::vector<std::int64_t> any_shape(Random& random, std::int64_t rank) {
  std::vector<std::int64_t> shape;
  std::int64_t left = magnitude(random, GiB);
  for (; rank > 1; --rank) left /= shape.emplace_back(magnitude(random, left));
  shape.push_back(left);
  std::ranges::shuffle(shape, random);
  return shape;
}

class Scratch : public OnEachIsa {
 protected:
  /// Beyond the thread's own, as a share of the inputs' bytes.
  double share(Id id, const std::vector<ops::OperandSpec>& inputs,
               const ops::Settings& settings) const {
    const ops::Lowered lowered = ops::lower(ops::get_operator(id), inputs, settings);
    std::int64_t bytes = 0;
    for (const ops::OperandSpec& input : inputs)
      bytes += input.shape->element_count() * bytes_of(input.type);
    // A reduction by trees has a workspace for each run of reduced axes, and one for its results.
    const auto* reduce = std::get_if<ops::ReduceProblem>(&lowered.problem);
    const auto own = reduce != nullptr ? 1 + std::ssize(settings.axes) : 1;
    return static_cast<double>(api::scratch_bytes(cpu_, lowered) - own * MiB) /
           static_cast<double>(bytes);
  }

  Device cpu_ = device();
  Random random_{17};
};

TEST_P(Scratch, OfScansAndReductionsIsATwentiethOfTheInput) {
  const std::vector<Id> ids = operator_ids({ops::Form::cumulative, ops::Form::reduce});
  double most = 0;
  for (int i = 0; i < 20000; ++i) {
    const Id id = pick(random_, ids);
    const DType type = pick(random_, all_dtypes);
    if (!accepts(id, type)) continue;
    const Shape shape(any_shape(random_, between(random_, 1, 5)));
    const auto rank = static_cast<std::int64_t>(shape.rank());
    ops::Settings settings{.axis = between(random_, 0, rank - 1)};
    for (std::int64_t axis = settings.axis; axis < rank; axis += 2) settings.axes.push_back(axis);
    most = std::max(most, share(id, {{type, &shape}}, settings));
    ASSERT_LE(most, 0.05) << ops::get_operator(id).name << " " << name_of(type) << to_string(shape)
                          << " from axis " << settings.axis;
  }
  EXPECT_GT(most, 0);
}

TEST_P(Scratch, OfScattersIsTwiceTheInputs) {
  double most = 0;
  for (int i = 0; i < 20000; ++i) {
    const DType type = pick(random_, all_dtypes);
    std::vector<std::int64_t> extents = any_shape(random_, between(random_, 1, 3));
    const Shape data(extents);
    const bool tuples = i % 2 == 0;
    const ops::Settings settings{.axis = tuples ? 0 : between(random_, 0, std::ssize(extents) - 1),
                                 .reduction = any_scatter_reduction(random_)};
    if (!accepts(Id::scatter_nd, type, settings)) continue;
    extents[settings.axis] = magnitude(random_, 16 * MiB);
    const Shape updates(extents);
    const Shape indices = tuples ? Shape{extents[0], 1} : updates;
    const double taken =
        share(tuples ? Id::scatter_nd : Id::scatter_elements,
              {{type, &data}, {DType::int32, &indices}, {type, &updates}}, settings);
    most = std::max(most, taken);
    ASSERT_LE(taken, 2) << name_of(type) << to_string(data) << " from " << to_string(updates);
  }
  EXPECT_GT(most, 0);
}

class CountingResource final : public std::pmr::memory_resource {
 public:
  std::size_t given = 0;
  std::size_t returned = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    given += bytes;
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    returned += bytes;
    std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

TEST_P(Scratch, ComesFromTheCallersAllocator) {
  shrink(cpu_);
  const Trial scan = fold_trial(random_, Id::cumsum, DType::float32, {20000}, {});
  const Trial sum = fold_trial(random_, Id::reduce_sum, DType::float32, {20000}, {});
  const Trial scatter =
      scatter_trial(random_, Id::scatter_elements, DType::float32,
                    {{50, 16}, {500, 16}, Indices::rows}, {.reduction = Reduction::add});
  for (auto [variant, trial] : {std::pair{"chained_rows", scan},
                                {"rows", sum},
                                {"rows", scatter},
                                {"private_tables", scatter},
                                {"touched_cells", scatter},
                                {"partitioned", scatter}}) {
    CountingResource resource;
    const backend::CallContext context{.scratch = &resource};
    trial.context = &context;
    api::tune(cpu_, "variant", variant);
    EXPECT_TRUE(holds(cpu_, trial));
    EXPECT_GT(resource.given, 0) << variant;
    EXPECT_EQ(resource.returned, resource.given) << variant;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, Scratch, ::testing::ValuesIn(cpu::available_isas()), isa_label);

}  // namespace
}  // namespace upsweep::testing
