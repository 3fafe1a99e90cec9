#pragma once

// Reads the positional arguments of a `TorchKernel`. upsweep/_native.pyi lists their names.

#include <optional>
#include <string_view>
#include <vector>

#include "torch_call.hpp"

namespace upsweep::python {

/// What a call's arguments come to.
struct Arguments {
  /// Hands the numbers of a LinearScan to its context too, where they are not rounded to 16 bits.
  void keep_precision();

  ops::Settings settings;
  backend::CallContext context;
  ScatterForm form;
  ops::ByRole<nb::handle> inputs{};
  ops::ByRole<bool> numbers{};  ///< Whether a number stands for that input.
};

/// What one argument is for.
struct Parameter {
  enum class Kind : std::uint8_t {
    tensor,
    number,
    setting,
    allows_margins,
    include_self,
    alpha,
    initial,
    extent,
    aggregation,
  };

  Kind kind;
  ops::Role role{};
  ops::Setting::Field field{};
};

class Parameters {
 public:
  /// `settings` are those that no argument gives.
  Parameters(const ops::Operator& op, std::span<const std::string_view> names,
             ops::Settings settings);

  bool has_dtype() const { return has_dtype_; }

  /// Nothing, unless each has the exact type that PyTorch's dispatcher would pass.
  std::optional<Arguments> read(const nb::tuple& given) const;

 private:
  void add(std::string_view name);

  const ops::Operator& op_;
  ops::Settings settings_;
  std::vector<Parameter> parameters_;
  ScatterForm form_;
  bool has_dtype_ = false;
};

}  // namespace upsweep::python
