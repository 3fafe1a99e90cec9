#include <fmt/format.h>

#include <iterator>
#include <set>

#include "backend/webgpu/plan/planner.hpp"

namespace upsweep::plan {
namespace {

std::string title(const Shader& shader) {
  std::string text = shader.files.front();
  for (const char* detail : {"mode", "quantity"}) {
    const auto found = shader.defines.find(detail);
    if (found != shader.defines.end())
      text += fmt::format(" ({})", std::get<std::string>(found->second));
  }
  return text;
}

}  // namespace

std::string describe(const Plan& plan, bool with_wgsl) {
  std::string text = fmt::format("variant: {}\nwhy: {}\ndispatches: {}\n", plan.variant, plan.why,
                                 plan.dispatches.size());
  const auto out = std::back_inserter(text);
  for (const Dispatch& dispatch : plan.dispatches) {
    fmt::format_to(out, "  {:<32}{:>8} x {} workgroups of {}{}\n", title(dispatch.shader),
                   dispatch.grid[0], dispatch.grid[1],
                   std::get<std::int64_t>(dispatch.shader.defines.at("threads")),
                   dispatch.indirect ? ", if the device calls for it" : "");
  }
  fmt::format_to(out, "scratch: {} bytes\n", plan.scratch_bytes());
  for (const Scratch& scratch : plan.scratch)
    fmt::format_to(out, "  {:<32}{:>12}\n", scratch.name, scratch.bytes);
  std::set<std::string> shown;
  for (const Dispatch& dispatch : plan.dispatches) {
    if (!with_wgsl || !shown.insert(dispatch.shader.key()).second) continue;
    fmt::format_to(out, "\n// ---- {} ----\n{}", title(dispatch.shader), render(dispatch.shader));
  }
  return text;
}

}  // namespace upsweep::plan
