// Plans for seeded problems of every size stay within the device's limits and the scratch budget.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/types.hpp"
#include "plan/calls.hpp"
#include "support/trial.hpp"

namespace upsweep::testing {
namespace {

using ops::Form;
using ops::Role;

const std::int64_t seeds = 50 * environment_number("UPSWEEP_TRIALS", 3);

/// From 1 to `most`, each octave as likely as any other.
std::int64_t any_scale(Random& random, std::int64_t most) {
  const double share = static_cast<double>(between(random, 0, 1000)) / 1000;
  return std::clamp<std::int64_t>(std::llround(std::pow(most, share)), 1, most);
}

/// Extents whose product is from `elements` to a few times that.
std::vector<std::int64_t> draw_extents(Random& random, std::int64_t rank, std::int64_t elements) {
  std::vector<std::int64_t> extents;
  for (; rank > 1; --rank) {
    extents.push_back(any_scale(random, elements));
    elements = ceil_div(elements, extents.back());
  }
  extents.push_back(elements);
  std::ranges::shuffle(extents, random);
  return extents;
}

ShapeCall draw_kind(Random& random, const std::vector<Id>& ids) {
  while (true) {
    const Id id = pick(random, ids);
    const DType type = pick(random, {DType::float32, DType::float16, pick(random, all_dtypes)});
    if (type == DType::float64 || !accepts(id, type)) continue;
    return {id, type, {}, {.order = random() % 8 == 0 ? Order::serial : Order::parallel}};
  }
}

std::int64_t large_count(Random& random, DType type) {
  return 128 * MiB * any_scale(random, 16) / static_cast<std::int64_t>(size_of(type));
}

ShapeCall draw_scan(Random& random) {
  ShapeCall call = draw_kind(random, operator_ids({Form::cumulative, Form::stateful}));
  const Shape x(draw_extents(random, 3, large_count(random, call.type)));
  call.shapes.assign(ops::get_operator(call.id).required_inputs(), x);
  if (call.shapes.size() > 1) call.shapes[0] = {x[0], x[2]};
  call.settings.axis = 1;
  call.settings.reverse = random() % 2 == 0;
  call.settings.flip_output = random() % 4 == 0;
  call.in_place = !call.settings.flip_output && random() % 2 == 0;
  return call;
}

ShapeCall draw_reduction(Random& random) {
  ShapeCall call = random() % 3 == 0
                       ? draw_kind(random, {Id::reduce_prod})
                       : draw_kind(random, operator_ids({Form::reduce, Form::position}));
  const std::int64_t rank = between(random, 1, 5);
  call.shapes = {Shape(draw_extents(random, rank, large_count(random, call.type)))};
  for (std::int64_t d = between(random, 0, 1); d < rank; d += 2) call.settings.axes.push_back(d);
  return call;
}

ShapeCall draw_scatter(Random& random) {
  ShapeCall call = draw_kind(random, operator_ids({Form::scatter_elements, Form::scatter_nd}));
  call.settings.reduction = any_scatter_reduction(random);
  if (!accepts(call.id, call.type, call.settings)) call.type = DType::uint8;
  call.settings.unique_indices = random() % 8 == 0;
  call.index_type = pick(random, {DType::int32, DType::int64});
  call.in_place = random() % 2 == 0;
  const Shape u(draw_extents(random, 3, 1024 * any_scale(random, 1 << 17)));
  const std::int64_t slots = any_scale(random, std::max<std::int64_t>(1, GiB / 4 / u[0] / u[2]));
  if (call.id == Id::scatter_elements) {
    call.settings.axis = 1;
    call.shapes = {{u[0], slots, u[2]}, u, u};
  } else if (random() % 2 == 0) {
    call.shapes = {{slots, u[2]}, {u[0], u[1], 1}, u};
  } else {
    call.shapes = {{slots, 2, u[2]}, {u[0], u[1], 2}, u};
  }
  return call;
}

void expect_valid(const plan::Dispatch& dispatch, const ShapeCall& call, const plan::Plan& made,
                  const plan::Target& target) {
  SCOPED_TRACE(dispatch.shader.files[0]);
  EXPECT_LE(dispatch.bindings.size(), 8U);
  EXPECT_LE(std::get<std::int64_t>(dispatch.shader.defines.at("threads")),
            target.limits.workgroup_threads);
  for (const std::uint32_t side : dispatch.grid) EXPECT_TRUE(side >= 1 && side <= 65535) << side;
  const auto sizes = ops::operand_sizes(call.problem());
  for (const auto& [buffer, writable] : dispatch.bindings) {
    if (writable) {
      EXPECT_EQ(std::ranges::count(dispatch.bindings, buffer, &plan::Binding::buffer), 1);
      EXPECT_FALSE(dispatch.indirect && dispatch.indirect->buffer == buffer);
    }
    if (buffer.kind == plan::Buffer::Kind::scratch) {
      EXPECT_LT(buffer.id, made.scratch.size());
    } else if (buffer.kind == plan::Buffer::Kind::operand) {
      const auto role = static_cast<Role>(buffer.id);
      EXPECT_LT(buffer.chunk * target.chunk_bytes(), sizes[role].bytes());
      EXPECT_TRUE(!writable || role == Role::final_state ||
                  role == (call.in_place ? Role::input : Role::output));
    }
  }
}

plan::Plan checked_plan(const ShapeCall& call, const plan::Target& target) {
  SCOPED_TRACE(call.describe());
  plan::Plan made = call.plan(target);
  EXPECT_FALSE(made.dispatches.empty());
  for (const plan::Scratch& scratch : made.scratch) {
    EXPECT_LE(scratch.bytes, target.limits.binding_bytes) << scratch.name;
  }
  for (const plan::Dispatch& dispatch : made.dispatches) expect_valid(dispatch, call, made, target);
  return made;
}

/// Beyond its first MiB, scratch may take `percent` of the inputs' size.
void expect_within_budget(const ShapeCall& call, std::int64_t percent) {
  const auto sizes = ops::operand_sizes(call.problem());
  const std::int64_t inputs = sizes[Role::input].bytes() + sizes[Role::coefficient].bytes() +
                              sizes[Role::indices].bytes() + sizes[Role::updates].bytes();
  for (const plan::Target& target : {plan::Target{}, large_device}) {
    const plan::Plan made = call.plan(target);
    EXPECT_LE(made.scratch_bytes() - MiB, inputs * percent / 100)
        << call.describe() << " by " << made.variant << " with bindings of "
        << target.limits.binding_bytes / MiB << " MiB takes " << 100 * made.scratch_bytes() / inputs
        << "%";
  }
}

void expect_all_within_budget(ShapeCall (*draw)(Random&), std::int64_t percent) {
  for (int seed = 0; seed < seeds; ++seed) {
    if (passed_over(seed)) continue;
    Random random(seed);
    expect_within_budget(draw(random), percent);
  }
}

TEST(Scratch, OfScansIsSmall) { expect_all_within_budget(draw_scan, 5); }
TEST(Scratch, OfScattersIsBounded) { expect_all_within_budget(draw_scatter, 400); }
TEST(Scratch, OfReductionsIsSmall) { expect_all_within_budget(draw_reduction, 5); }

TEST(Limits, HoldForEveryFamily) {
  for (int seed = 0; seed < seeds; ++seed) {
    if (passed_over(seed)) continue;
    Random random(seed);
    for (const ShapeCall& call :
         {draw_scan(random), draw_reduction(random), draw_scatter(random)}) {
      for (const plan::Target& target : {plan::Target{}, large_device}) checked_plan(call, target);
    }
  }
}

TEST(Limits, EveryBufferOfMoreThanTwoToThe32ElementsIsReached) {
  constexpr std::int64_t huge = (std::int64_t{1} << 32) + 12345;
  const ops::Settings adding{.reduction = Reduction::add};
  for (const ShapeCall& call :
       {cumsum_of({huge}, 0), cumsum_of({3, huge}, 0), cumsum_of({70'001, 70'001}, 1),
        sum_of({huge}, {}), sum_of({huge, 3}, {1}), sum_of({70'001, 70'001}, {0}),
        scatter_of({huge}, {100'000}, adding), scatter_of({1000}, {huge}, adding)}) {
    for (const plan::Target& target : {plan::Target{}, large_device}) {
      ops::ByRole<std::set<std::uint32_t>> chunks;
      for (const plan::Dispatch& dispatch : checked_plan(call, target).dispatches) {
        for (const auto& [buffer, writable] : dispatch.bindings) {
          if (buffer.kind == plan::Buffer::Kind::operand)
            chunks.items[buffer.id].insert(buffer.chunk);
        }
      }
      const auto sizes = ops::operand_sizes(call.problem());
      for (const Role role : {Role::input, Role::indices, Role::updates, Role::output}) {
        EXPECT_EQ(std::ssize(chunks[role]), ceil_div(sizes[role].bytes(), target.chunk_bytes()))
            << call.describe() << ": " << ops::name_of(role);
      }
    }
  }
}

TEST(Growth, TenTimesTheBuffersOfSegmentsLaunchAboutTenTimesTheWorkgroups) {
  const auto workgroups = [](std::int64_t length) {
    const ShapeCall call{Id::cumsum, DType::float32, {{length}, {1001}}};
    std::int64_t launched = 0;
    for (const plan::Dispatch& dispatch : checked_plan(call, {}).dispatches)
      launched += std::int64_t{dispatch.grid[0]} * dispatch.grid[1];
    return launched;
  };
  EXPECT_LE(workgroups(1'000'000'000), 11 * workgroups(100'000'000));
}

TEST(Growth, WalksOfSegmentsSkipTheBuffersThatTheyHaveLeft) {
  for (const bool reverse : {false, true}) {
    // Each of four buffers has 512 turns of steps. The check of the offsets is a dispatch too.
    const ShapeCall call{Id::cumsum,
                         DType::float32,
                         {{128 * MiB}, {1001}},
                         {.reverse = reverse, .order = Order::serial}};
    EXPECT_EQ(call.plan({}).dispatches.size(), 1 + 512 * (4 + 3 + 2 + 1));
  }
}

TEST(Scratch, ThatFitsNoBufferIsRefusedWithAdvice) {
  const ShapeCall call{Id::cumprod, DType::float32, {{1'000'000'000}, {1001}}};
  try {
    call.plan({});
    ADD_FAILURE() << "no refusal";
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("split the call"), std::string::npos) << error.what();
  }
}

TEST(Growth, TenTimesTheSlabsLaunchAboutTenTimesTheWorkgroups) {
  for (const Reduction reduction : {Reduction::none, Reduction::add, Reduction::mul}) {
    for (const std::int64_t slab : {16, 20'000}) {
      const auto workgroups = [&](std::int64_t slabs) {
        const Shape updates{slabs, 4095};
        const ShapeCall call{Id::scatter_elements,
                             DType::float32,
                             {{slabs, slab}, updates, updates},
                             {.axis = 1, .reduction = reduction}};
        std::int64_t launched = 0;
        for (const plan::Dispatch& dispatch : call.plan({}).dispatches)
          launched += std::int64_t{dispatch.grid[0]} * dispatch.grid[1];
        return launched;
      };
      EXPECT_LE(workgroups(650'000), 12 * workgroups(65'000)) << "slabs of " << slab;
    }
  }
}

TEST(Growth, AScatterReadsItsIndicesAsOftenAtAnySize) {
  const auto reads = [](const ShapeCall& call) {
    std::map<std::uint32_t, std::int64_t> by_buffer;
    std::int64_t most = 0;
    for (const plan::Dispatch& dispatch : call.plan({}).dispatches) {
      for (const auto& [buffer, writable] : dispatch.bindings) {
        if (buffer.kind == plan::Buffer::Kind::operand && Role(buffer.id) == Role::indices)
          most = std::max(most, ++by_buffer[buffer.chunk]);
      }
    }
    return most;
  };
  for (const DType type : {DType::float32, DType::int64}) {
    for (const Reduction reduction : {Reduction::none, Reduction::add, Reduction::mul}) {
      for (const bool unique : {false, true}) {
        const ops::Settings settings{.reduction = reduction, .unique_indices = unique};
        const auto calls = [&](std::int64_t rows) {
          const Shape flat{64 * rows};
          const Shape x{rows, 64};
          return std::array{ShapeCall{Id::scatter_elements, type, {flat, flat, flat}, settings},
                            ShapeCall{Id::scatter_elements, type, {x, x, x}, settings},
                            ShapeCall{Id::scatter_nd, type, {x, {rows, 1}, x}, settings}};
        };
        // ScatterND's indices fit one buffer, which each piece of the updates reads a part of.
        const auto small = calls(5 * MiB);
        const auto large = calls(10 * MiB);
        for (std::size_t i = 0; i < small.size(); ++i)
          EXPECT_LE(reads(large[i]), (i == 2 ? 2 : 1) * reads(small[i])) << large[i].describe();
      }
    }
  }
}

}  // namespace
}  // namespace upsweep::testing
