#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/webgpu/plan/plan.hpp"
#include "backend/webgpu/plan/target.hpp"

namespace upsweep::plan {

/// An element in a buffer. A broadcast operand is addressed as if it were dense, so that it gets
/// the same plan and the same bits.
struct BufferRef {
  Buffer buffer{};
  std::int64_t base = 0;
  std::int64_t element_bytes = 4;
  ops::Broadcast broadcast{};
  /// The position in its operand that a `base` of 0 stands for.
  std::int64_t origin = 0;

  BufferRef operator+(std::int64_t elements) const {
    return {buffer, base + elements, element_bytes, broadcast, origin};
  }
};

inline constexpr std::int64_t indirect_args_bytes = 16;

inline IndirectArgs indirect_args_at(const BufferRef& grid) {
  return {grid.buffer, static_cast<std::uint32_t>(indirect_args_bytes * grid.base)};
}

enum class BindingAccess : std::uint8_t {
  read,
  write,
  /// Writes whole vectors, and also single elements whose word may have another owner.
  ragged_write,
};

using Row = std::array<std::int64_t, 4>;

class Builder;

/// One dispatch under construction. The names given here are those that its shader sees.
class DispatchBuilder {
 public:
  DispatchBuilder(Builder& builder, std::string_view kernel, std::int64_t threads);

  DispatchBuilder& with_threads(std::int64_t threads);
  DispatchBuilder& include(std::string_view file);
  DispatchBuilder& define(const std::string& name, Shader::Value value);
  /// Wraps to 32 bits, so a stride may be negative.
  DispatchBuilder& param(std::string_view name, std::int64_t value);
  /// With `specialize`, the value is also compiled into the shader, so each value is another one.
  DispatchBuilder& param(std::string_view name, std::int64_t value, bool specialize);
  /// As `<name>_low` and `<name>_high`.
  DispatchBuilder& wide_param(std::string_view name, std::int64_t value);
  /// Always `capacity` rows long, so that the shader does not depend on how many are given.
  DispatchBuilder& table(std::string_view name, const std::vector<Row>& rows,
                         std::int64_t capacity);
  DispatchBuilder& array(std::string_view name, Buffer buffer, std::string_view word,
                         BindingAccess access);
  /// Also adds the parameter `<name>_base`.
  DispatchBuilder& tensor(std::string_view name, const BufferRef& ref, std::int64_t width,
                          BindingAccess access);
  DispatchBuilder& indirect(const IndirectArgs& indirect);
  /// In a branch, it runs even if the branch is not taken.
  DispatchBuilder& unconditional();
  /// Lets the shader ask whether a bad index has cancelled the scatter; see common/cancel.wgsl.
  DispatchBuilder& cancellable(bool wanted = true);

  /// Appends the dispatch to the plan.
  void launch(std::int64_t groups);
  void launch_threads(std::int64_t threads) { launch(ceil_div(threads, threads_)); }

 private:
  std::size_t bind(std::string_view name, Buffer buffer, std::string word, bool writable);
  DispatchBuilder& broadcast(const std::string& name, const BufferRef& ref, std::int64_t width);

  Builder& builder_;
  std::int64_t threads_ = 0;
  bool unconditional_ = false;
  Dispatch dispatch_;
  std::vector<std::uint32_t> scalars_;
};

/// One plan under construction.
class Builder {
 public:
  Builder(const Target& device, const ops::ByRole<ops::OperandSize>& sizes, bool in_place)
      : target(device), tuning(device.tuning), sizes_(sizes), in_place_(in_place) {}

  bool in_place() const { return in_place_; }
  const ops::OperandSize& size(ops::Role role) const { return sizes_[role]; }
  std::int64_t chunk_elements(ops::Role role) const;
  /// Where the element at a flat position of an operand lies.
  BufferRef at(ops::Role role, std::int64_t position) const;

  /// A name always gives the same buffer, as large as the largest request.
  Buffer scratch(std::string_view name, std::int64_t bytes);
  BufferRef scratch(std::string_view name, std::int64_t elements, std::int64_t element_bytes) {
    return {scratch(name, elements * element_bytes), 0, element_bytes};
  }

  DispatchBuilder dispatch(std::string_view kernel, std::int64_t threads = 256) {
    return {*this, kernel, threads};
  }
  std::int64_t threads(std::int64_t wanted) const;
  Grid grid(std::int64_t groups) const;

  /// Says where the device will write a dispatch's grid, or an empty one in its place.
  using MakeIndirect = std::function<IndirectArgs(const Grid&)>;
  /// A branch is dispatches that the device may decide to skip. This returns those that `emit`
  /// launches, each of them indirect, and does not add them to the plan.
  std::vector<Dispatch> plan_branch(const std::function<void()>& emit, MakeIndirect make_indirect);
  void append(const std::vector<Dispatch>& branch);

  const Target& target;
  const Tuning& tuning;
  /// A family sets these before it asks where its operands lie. Each fits one buffer.
  ops::ByRole<ops::Broadcast> broadcasts;
  Plan plan;

 private:
  friend class DispatchBuilder;

  struct Branch {
    MakeIndirect make_indirect;
    std::vector<Dispatch> dispatches{};
  };

  std::optional<Branch> branch_;
  ops::ByRole<ops::OperandSize> sizes_;
  bool in_place_;
};

/// The most elements, up to `most`, that make a whole vector and divide all of `positions`.
std::int64_t vector_width(std::int64_t element_bytes, std::int64_t most,
                          std::initializer_list<std::int64_t> positions);

}  // namespace upsweep::plan
