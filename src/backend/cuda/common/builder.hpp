#pragma once

#include "backend/cuda/common/program.hpp"
#include "backend/cuda/common/tuning.hpp"

namespace upsweep::cuda {

/// What a program depends on, beside its problem and the tuning.
struct Placement {
  /// What divides the addresses of all operands that are read in vectors but indices, up to 16
  /// bytes.
  std::int64_t alignment = 16;
  std::int64_t index_alignment = 16;
  bool in_place = false;
  // What the call's context asks for.
  bool excludes_data = false;
  bool has_factor = false;
  bool has_initial = false;

  friend bool operator==(const Placement&, const Placement&) = default;
};

/// As in common/grid.cuh: a flag in device memory, and whether the kernel runs if it is set.
struct Condition {
  Arguments arguments() const { return {flag, std::int64_t{wanted}}; }
  bool exists() const { return flag.base != Base::zero; }

  Word flag;  ///< By default none, and the kernel always runs.
  bool wanted = true;
};

/// The most elements of `element_bytes` that one access can move, in runs of `run` elements.
std::int64_t vector_size(std::int64_t element_bytes, std::int64_t alignment, std::int64_t run);

/// How many blocks a kernel gets that strides over its work. More balance uneven work better, but a
/// kernel that the device decides to skip costs about a microsecond for each wave.
enum class Grid : std::uint8_t { one_wave, several_waves };

/// Collects a program's launches and scratch.
class Builder {
 public:
  Builder(const Tuning& numbers, std::int64_t multiprocessor_count, const Placement& where)
      : tuning(numbers), multiprocessors(multiprocessor_count), placement(where) {}

  Word scratch(std::int64_t bytes);
  Word cleared_scratch(std::int64_t bytes);
  /// For a program that turns out to use none, and so saves the launch that clears it.
  void drop_cleared_scratch() { program_.cleared_bytes = 0; }
  /// Calls `add`, whose scratch is free again for what is added later.
  template <class Add>
  void with_own_scratch(const Add& add) {
    const std::int64_t used = used_;
    add();
    used_ = used;
  }
  /// Reserves look-back nodes for one launch, and returns its epoch.
  Word look_back_epoch(std::int64_t node_bytes);

  void launch(Kernel kernel, std::int64_t blocks, std::int64_t threads, Arguments arguments);
  /// For a kernel that strides over `count` things, `items` to a thread at a time.
  void launch_strided(Kernel kernel, std::int64_t count, std::int64_t items, Arguments arguments,
                      Grid grid = Grid::several_waves);
  /// `to` is scratch.
  void clear(Word to, std::int64_t bytes, const Condition& condition);
  void copy(Word from, Word to, std::int64_t bytes, const Condition& condition);

  Program finish(std::string_view variant, std::string_view why) &&;

  const Tuning& tuning;
  const std::int64_t multiprocessors;
  const Placement placement;

 private:
  Program program_;
  std::int64_t used_ = 0;
};

}  // namespace upsweep::cuda
