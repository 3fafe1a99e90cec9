// The look-back fallback, which runs when a tile gives up waiting for its predecessors. Real stalls
// are rare and cannot be arranged, so this program links its own copy of the shaders, with a stall
// injected. The library's shaders have no such hook.

#include <algorithm>
#include <deque>
#include <stdexcept>

#include "backend/webgpu/plan/sources.hpp"
#include "webgpu/device.hpp"

namespace upsweep::plan {

/// The library's `shader_sources`, compiled again under this name; see CMakeLists.txt.
std::span<const ShaderSource> shipped_shader_sources();

namespace {

struct Patch {
  std::string_view shader;
  std::string_view from;
  std::string_view to;
};

// The spin limit doubles as the switch, so that one pipeline runs both with stalls and without.
constexpr const char* unhindered = "64";
constexpr const char* stalling = "63";
constexpr const char* stalling_with_no_fallback = "62";

constexpr Patch patches[] = {
    // Every third node of the tree seems never to come while tiles wait.
    {"scan/nodes", "fn read_node(at: u32) -> Node {", R"(fn read_node(at: u32) -> Node {
## if exists("looks_back")
  if p.spin_limit / 2u == 31u && at / (NODE_WORDS * p.node_sequences) % 3u == 0u { return Node(); }
## endif
)"},
    {"scan/look_back", "atomicStore(&nodes[p.marks + group], 1u);",
     "atomicStore(&nodes[p.marks + group], u32(p.spin_limit != 62u));"},
};

}  // namespace

/// With this definition, the linker leaves the library's out.
std::span<const ShaderSource> shader_sources() {
  static std::deque<std::string> texts;
  static const std::vector<ShaderSource> sources = [] {
    std::vector<ShaderSource> all(shipped_shader_sources().begin(), shipped_shader_sources().end());
    for (const Patch& patch : patches) {
      const auto source = std::ranges::find(all, patch.shader, &ShaderSource::name);
      if (source == all.end() || source->text.find(patch.from) == std::string_view::npos)
        throw std::logic_error("no shader has the text to patch: " + std::string(patch.from));
      std::string& text = texts.emplace_back(source->text);
      source->text = text.replace(text.find(patch.from), patch.from.size(), patch.to);
    }
    return all;
  }();
  return sources;
}

}  // namespace upsweep::plan

namespace upsweep::testing {
namespace {

using Id = ops::OperatorId;

const Device& single_pass_gpu(std::string_view variant, std::string_view spin_limit) {
  return tuned_gpu({{"variant", variant},
                    {"two_pass_bytes", "0"},
                    {"radix_bits", "2"},
                    {"spin_limit", spin_limit}});
}

void expect_same_bits_after_stalls(std::string_view variant, Id id, const Shape& shape,
                                   bool reverse, std::string_view binding_bytes = "134217728",
                                   std::string_view radix_bits = "2") {
  Random random(shape.element_count());
  Trial trial = fold_trial(random, id, DType::float32, shape, {.axis = 1, .reverse = reverse});
  const Device& gpu = single_pass_gpu(variant, plan::unhindered);
  api::tune(gpu, "binding_bytes", binding_bytes);
  api::tune(gpu, "radix_bits", radix_bits);
  ASSERT_NE(plan_of(gpu, trial).find("look_back_fallback"), std::string::npos)
      << "the tree has one level";
  const auto expected = outputs_of(gpu, trial);
  api::tune(gpu, "spin_limit", plan::stalling);
  for (const bool in_place : {false, true}) {
    trial.in_place = in_place;
    EXPECT_TRUE(holds(gpu, trial));
    EXPECT_TRUE(outputs_of(gpu, trial) == expected) << trial.describe();
  }
}

TEST(StalledScans, AreWrongWithoutTheFallback) {
  Random random(1);
  Trial trial = fold_trial(random, Id::cumsum, DType::float32, {1, 150'001, 1}, {.axis = 1});
  trial.in_place = true;
  EXPECT_FALSE(holds(single_pass_gpu("rows", plan::stalling_with_no_fallback), trial));
}

TEST(StalledScans, OfLongRowsKeepTheirBits) {
  expect_same_bits_after_stalls("rows", Id::cumsum, {1, 150'001, 1}, false);
  expect_same_bits_after_stalls("rows", Id::scan, {5, 41'003, 1}, true);
  expect_same_bits_after_stalls("rows", Id::cumprod, {1, 150'001, 1}, false);
  expect_same_bits_after_stalls("rows", Id::linear_scan, {2, 31'003, 3}, true);
}

TEST(StalledScans, OfNarrowColumnsKeepTheirBits) {
  expect_same_bits_after_stalls("rows", Id::cumsum, {2, 52'001, 3}, true);
}

TEST(StalledScans, OfWideColumnsKeepTheirBits) {
  expect_same_bits_after_stalls("columns", Id::linear_scan, {2, 2501, 70}, false);
}

TEST(StalledScans, KeepTheirBitsWithTheWidestRadix) {
  expect_same_bits_after_stalls("columns", Id::cumsum, {1, 70'001, 9}, false, "134217728", "6");
}

TEST(StalledScans, KeepTheirBitsAcrossBuffers) {
  expect_same_bits_after_stalls("rows", Id::cumsum, {2, 150'001, 1}, false, "262144");
  expect_same_bits_after_stalls("rows", Id::linear_scan, {1, 50'003, 3}, true, "262144");
}

}  // namespace
}  // namespace upsweep::testing
