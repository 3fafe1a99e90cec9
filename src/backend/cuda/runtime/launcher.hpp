#pragma once

#include <memory>
#include <mutex>

#include "backend/cuda/planner.hpp"
#include "backend/cuda/runtime/index_reports.hpp"
#include "backend/cuda/runtime/kernels.hpp"
#include "backend/cuda/runtime/workspaces.hpp"
#include "core/lru_cache.hpp"

namespace upsweep::cuda {

/// A program whose kernels are on the GPU.
struct LoadedProgram {
  Program program;
  std::vector<FunctionHandle> functions;
  DType type = DType::float32;  ///< Of its problem's input.
};

/// Plans problems, remembers their programs, and queues them. Any thread may use it.
class Launcher {
 public:
  Launcher(const Gpu& gpu, Pool& pool, IndexReports& reports)
      : gpu_(gpu), pool_(pool), reports_(reports), kernels_(gpu), workspaces_(pool) {}

  Program plan(const ops::Problem& problem, const Placement& placement) const;
  std::shared_ptr<const LoadedProgram> load(const ops::Problem& problem,
                                            const backend::Operands& operands,
                                            const backend::CallContext& call = {});
  LoadedProgram load(Program program);
  LoadedProgram load_flip(const ops::ScanProblem& problem, const backend::Operands& operands);
  void launch(const LoadedProgram& loaded, const backend::Operands& operands, const Queue& queue,
              const backend::CallContext& call = {});

  bool forces_variant() const { return !tuning_.variant.empty(); }

  // No call may be running during these two.
  void tune(std::string_view key, std::string_view value);
  void forget_kernels();

 private:
  struct Key {
    ops::Problem problem;
    Placement placement;
    friend bool operator==(const Key&, const Key&) = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const { return ops::hash_of(key.problem); }
  };

  const Gpu& gpu_;
  Pool& pool_;
  IndexReports& reports_;
  Tuning tuning_;
  Kernels kernels_;
  Workspaces workspaces_;
  std::mutex mutex_;
  LruCache<Key, std::shared_ptr<const LoadedProgram>, KeyHash> programs_{1024};
};

}  // namespace upsweep::cuda
