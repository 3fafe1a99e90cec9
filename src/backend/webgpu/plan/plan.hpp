#pragma once

// A plan is plain data: what any WebGPU host must allocate and dispatch to solve one problem.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ops/problem.hpp"

namespace upsweep::plan {

/// Every operand is stored as buffers of `Target::chunk_bytes()`, the last one rounded up to this.
/// Kernels may read and write that padding.
inline constexpr std::int64_t buffer_granule = 16;

struct Buffer {
  enum class Kind : std::uint8_t { operand, scratch, status };

  Kind kind = Kind::scratch;
  std::uint32_t id = 0;  ///< A role, or a position in `Plan::scratch`.
  std::uint32_t chunk = 0;

  friend bool operator==(const Buffer&, const Buffer&) = default;
};

/// What a scatter leaves in the status buffer. The host must first fill that with zeros.
struct Status {
  /// The host may put this in `failed`, to learn later whether the plan has run.
  static constexpr std::uint32_t not_run = 2;

  std::uint32_t failed;
  std::uint32_t chunk;
  std::uint32_t position;
  std::uint32_t route;  ///< See shaders/scatter/indirect.wgsl.
  std::int64_t value;
  std::uint32_t claim;  ///< See shaders/scatter/index_report.wgsl.
  std::uint32_t padding;
};

struct Binding {
  Buffer buffer;
  bool writable = false;
};

/// A template, and all that is needed to render it. Shapes are no part of it.
struct Shader {
  struct Array {
    std::string name;
    std::string word;
    bool writable;
  };
  /// A view of one of the arrays by elements; see shaders/common/tensor.wgsl.
  struct Tensor {
    std::string name;
    std::size_t array;
    std::int64_t element_bytes;
    std::int64_t width;
    bool written;
    /// Unless it is 0, this is a broadcast of another view, which has vectors of this width.
    std::int64_t stored_width = 0;
  };
  using Value = std::variant<bool, std::int64_t, std::string, std::vector<std::string>>;

  std::vector<std::string> files;  ///< The kernel is first.
  std::map<std::string, Value> defines;
  std::vector<std::pair<std::string, std::int64_t>> tables;  ///< Names, and rows of four words.
  std::vector<std::string> params;
  std::vector<Array> arrays;
  std::vector<Tensor> tensors;

  /// Equal for shaders that render alike.
  std::string key() const;
};

/// Where an earlier dispatch writes the grid of an indirect one.
struct IndirectArgs {
  Buffer buffer;
  std::uint32_t offset = 0;
};

/// Workgroups, across and down.
using Grid = std::array<std::uint32_t, 2>;

struct Dispatch {
  Shader shader;
  std::vector<std::uint32_t> params;  ///< The uniform at binding 0.
  std::vector<Binding> bindings;      ///< From binding 1.
  Grid grid{};
  std::optional<IndirectArgs> indirect{};
};

struct Scratch {
  std::string name;
  std::int64_t bytes = 0;
};

struct Plan {
  std::string variant;
  std::string why;
  std::vector<Scratch> scratch;  ///< With unspecified contents.
  std::vector<Dispatch> dispatches;
  bool has_status = false;

  std::int64_t scratch_bytes() const;
};

}  // namespace upsweep::plan
