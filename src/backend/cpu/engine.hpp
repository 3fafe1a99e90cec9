#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ops/problem.hpp"

namespace upsweep::cpu {

/// The CPU back end: Highway kernels on a thread pool. Any thread may call it.
class Engine {
 public:
  /// `threads` of 0 follows the process's affinity.
  explicit Engine(int threads);
  ~Engine();

  /// The instruction set and the thread count, in words.
  std::string name() const;
  /// Returns the name of the variant that ran.
  std::string_view run(const ops::Problem& problem, const ops::HostOperands& operands);
  /// A plain copy on the same threads: the floor that benchmarks compare with.
  void copy(void* to, const void* from, std::int64_t bytes);
  /// The variant that `run` would take and why, its tasks and its scratch, as lines of text.
  std::string explain(const ops::Problem& problem) const;
  std::int64_t scratch_bytes(const ops::Problem& problem) const;
  /// See `api::tune`.
  void tune(std::string_view key, std::string_view value);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace upsweep::cpu
