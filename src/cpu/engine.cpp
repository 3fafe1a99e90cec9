#include "cpu/engine.hpp"

#include "core/fail.hpp"

namespace upsweep::cpu {
namespace {
[[noreturn]] void unbuilt() { fail(ErrorCode::unsupported, "the CPU back end has no kernels yet"); }
}  // namespace

struct Engine::State {};

Engine::Engine(int) {}
Engine::~Engine() = default;
std::string Engine::name() const { return "CPU"; }
std::string_view Engine::run(const ops::Problem&, const ops::HostOperands&) { unbuilt(); }
void Engine::copy(void*, const void*, std::int64_t) { unbuilt(); }
std::string Engine::explain(const ops::Problem&) const { unbuilt(); }
void Engine::tune(std::string_view, std::string_view) { unbuilt(); }

}  // namespace upsweep::cpu
