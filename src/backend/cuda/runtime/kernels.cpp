#include "backend/cuda/runtime/kernels.hpp"

#include <future>

namespace upsweep::cuda {
namespace {

FunctionHandle load_function(const Kernel& kernel, const Cubin& cubin) {
  const Driver& cuda = driver();
  const RelaxedCapture relaxed;
  ModuleHandle module = nullptr;
  FunctionHandle function = nullptr;
  cuda.load_module(&module, cubin.code.data());
  cuda.function(&function, module, cubin.symbol.c_str());
  cuda.set_function(function, FunctionAttribute::max_dynamic_shared_bytes,
                    static_cast<int>(kernel.shared_bytes));
  return function;
}

}  // namespace

Cubin Kernels::cubin_of(const Kernel& kernel) const {
  if (std::optional<Cubin> kept = disk_.find(kernel.name)) return *std::move(kept);
  Cubin cubin = compiler_.compile(kernel);
  disk_.keep(kernel.name, cubin);
  return cubin;
}

std::vector<FunctionHandle> Kernels::functions_of(const std::vector<Launch>& launches) {
  // The lock is not held while compiling, so that calls whose kernels are loaded need not wait.
  std::map<Kernel, std::future<Cubin>> missing;
  std::unique_lock lock(mutex_);
  for (const Launch& launch : launches) {
    if (loaded_.contains(launch.kernel) || missing.contains(launch.kernel)) continue;
    missing[launch.kernel] =
        std::async(std::launch::async, [this, &launch] { return cubin_of(launch.kernel); });
  }
  lock.unlock();
  for (const auto& [kernel, cubin] : missing) cubin.wait();
  lock.lock();
  for (auto& [kernel, cubin] : missing) {
    if (!loaded_.contains(kernel)) loaded_.emplace(kernel, load_function(kernel, cubin.get()));
  }
  std::vector<FunctionHandle> functions;
  functions.reserve(launches.size());
  for (const Launch& launch : launches) functions.push_back(loaded_.at(launch.kernel));
  return functions;
}

void Kernels::forget() {
  const std::scoped_lock lock(mutex_);
  loaded_.clear();
}

}  // namespace upsweep::cuda
