// Operands with one value for each channel, against the same call with them written out.

#include "support/random_calls.hpp"
#include "webgpu/device.hpp"

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;

/// Gives `input` the shape `given` in one call, and repeats those values in the other.
void expect_as_if_dense(const Device& gpu, const Trial& drawn, std::size_t input,
                        const Shape& given) {
  const auto [broadcast, dense] = with_repeating(drawn, input, given);
  // Where all devices give the same bits, the reference saves compiling the dense call.
  const bool bits_vary = std::visit(
      [](const auto& p) {
        if constexpr (requires { p.in_order; }) return ops::rounds(p) && !p.in_order;
        return true;
      },
      dense.lower().problem);
  EXPECT_TRUE(outputs_of(gpu, broadcast) ==
              outputs_of(bits_vary ? gpu : Device::reference(), dense))
      << broadcast.describe();
  EXPECT_EQ(plan_of(gpu, broadcast).find("util/gather"), std::string::npos) << broadcast.describe();
}

TEST(BroadcastUpdates, AreReadWhereTheyLieByEveryVariant) {
  struct Case {
    const char* variant;
    Reduction reduction;
    DType type;
    /// Small buffers end inside a row, a run and a slab.
    const char* binding_bytes = "1048576";
  };
  const Case cases[] = {
      {"slabs", Reduction::add, DType::float32},
      {"rows_if_whole", Reduction::max, DType::int64},
      {"direct", Reduction::add, DType::int16, "8192"},
      {"partition", Reduction::max, DType::float16},
      {"match", Reduction::mul, DType::int32},
      {"bins", Reduction::add, DType::int8},
      {"table", Reduction::add, DType::float32, "32768"},
      {"hash_table", Reduction::none, DType::bfloat16},
      {"sort", Reduction::min, DType::uint8, "32768"},
  };
  Random random(4);
  for (const Case& c : cases) {
    SCOPED_TRACE(c.variant);
    const std::string_view variant = c.variant;
    const bool unique = variant == "direct";
    const Device& gpu = tuned_gpu(
        {{"variant", variant}, {"binding_bytes", c.binding_bytes}, {"partition_slabs", "0"}});
    const Indices pattern = unique ? Indices::unique : Indices::rows;
    const Trial drawn = scatter_trial(
        random, Id::scatter_elements, c.type, {{5, 70, 3, 11}, {5, 67, 3, 11}, pattern},
        {.axis = 1, .reduction = c.reduction, .unique_indices = unique});
    for (const Shape& given : {Shape{3, 1}, Shape{5, 1, 1, 1}})
      expect_as_if_dense(gpu, drawn, 2, given);
  }
}

TEST(BroadcastUpdates, AreReadInVectorsOfRows) {
  Random random(5);
  for (const auto& [variant, type] :
       {std::pair{"rows", DType::float16}, {"row_chunks", DType::int16}}) {
    const Device& gpu = tuned_gpu({{"variant", variant}});
    const Trial drawn = scatter_trial(random, Id::scatter_nd, type, {{9, 3, 16}, {60, 1}},
                                      {.reduction = Reduction::add});
    for (const Shape& given : {Shape{}, Shape{16}, Shape{3, 1}})
      expect_as_if_dense(gpu, drawn, 2, given);
  }
}

TEST(BroadcastStates, AreReadWhereTheyLieByEveryVariant) {
  struct Case {
    const char* variant;
    DType type;
    Shape shape;
  };
  const Case cases[] = {
      {"short_rows", DType::float32, {350, 2, 5, 3}},
      {"in_order", DType::int8, {301, 3, 2, 8}},
      {"rows", DType::float16, {3, 1, 2100, 2}},
      {"columns", DType::int64, {3, 1, 2050, 5}},
  };
  Random random(6);
  for (const Case& c : cases) {
    // The short sequences have states for several buffers.
    const Device& gpu = tuned_gpu({{"variant", c.variant},
                                   {"binding_bytes", c.shape[2] < 64 ? "4096" : "1048576"},
                                   {"narrow_columns", "64"}});
    const Trial drawn = fold_trial(random, Id::scan, c.type, c.shape, {.axis = 2});
    for (const Shape& given : {Shape{c.shape[3]}, Shape{c.shape[0], 1, 1}})
      expect_as_if_dense(gpu, drawn, 0, given);
  }
}

TEST(BroadcastCoefficients, AreReadWhereTheyLieAcrossBuffers) {
  const Device& gpu = tuned_gpu({{"binding_bytes", "4096"}});
  Random random(7);
  const Trial walked =
      fold_trial(random, Id::linear_scan, DType::float16, {70, 2, 35}, {.axis = 1});
  for (const Shape& given : {Shape{35}, Shape{70, 1, 1}}) expect_as_if_dense(gpu, walked, 1, given);
  const Trial tiled = fold_trial(random, Id::linear_scan, DType::float32, {8, 256, 1}, {.axis = 1});
  expect_as_if_dense(gpu, tiled, 1, {8, 1, 1});
}

}  // namespace
}  // namespace upsweep::testing
