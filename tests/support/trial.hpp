#pragma once

// Seeded calls, and the check that holds a device's answer against the reference.

#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "ops/lower.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep::testing {

/// Draws in trial.cpp, which is optimised. Otherwise the linker keeps a test's unoptimised copy of
/// the engine, and that takes a third of the test's time.
struct Random : std::mt19937_64 {
  using std::mt19937_64::mersenne_twister_engine;
  result_type operator()();
};

std::int64_t between(Random& random, std::int64_t low, std::int64_t high);

/// A number from an environment variable, such as UPSWEEP_TRIALS.
std::int64_t environment_number(const char* name, std::int64_t otherwise);

/// Whether to pass over this turn of a long enumeration. With UPSWEEP_EVERY=n, as ./dev sanitize
/// sets, one turn in n runs. Without it, all do.
bool passed_over(int turn);

template <class Range>
auto pick(Random& random, const Range& choices) {
  return std::data(choices)[between(random, 0, std::ssize(choices) - 1)];
}

template <class T>
T pick(Random& random, std::initializer_list<T> choices) {
  return pick<std::initializer_list<T>>(random, choices);
}

/// Every operator of these forms, or of any. Tests draw from this, so that none goes untested.
std::vector<ops::OperatorId> operator_ids(std::initializer_list<ops::Form> forms = {});

bool accepts(ops::OperatorId id, DType type, const ops::Settings& settings = {});

Reduction any_scatter_reduction(Random& random);

enum class Values : std::uint8_t {
  plain,       ///< Suited to the rule, so that results stay finite and every element shows in them.
  full_range,  ///< Floats of any exponent, subnormals included; integers of any size.
  special,     ///< Plain, with a few zeros, infinities, NaNs and extremes.
};

enum class Indices : std::uint8_t {
  uniform,
  one_slot,
  skewed,
  rows,    ///< One skewed index repeats across the axes after `axis`.
  unique,  ///< Needs no more updates than slots along the axis.
};

/// One call, with its inputs in host memory.
struct Trial {
  const ops::Operator* op;
  ops::Settings settings;
  std::vector<Tensor> inputs;
  bool in_place = false;
  const backend::CallContext* context = nullptr;

  std::string describe() const;
  /// For row-major outputs.
  ops::Lowered lower() const;
};

/// A scan or reduction of an input of `shape`, or with `offsets`, of its segments.
Trial fold_trial(Random& random, ops::OperatorId id, DType type, const Shape& shape,
                 const ops::Settings& settings, Values values = Values::plain,
                 const std::optional<Tensor>& offsets = std::nullopt);

struct ScatterLayout {
  Shape data;
  Shape indices;
  Indices pattern = Indices::uniform;
  DType index_type = DType::int32;
};

Trial scatter_trial(Random& random, ops::OperatorId id, DType type, const ScatterLayout& layout,
                    const ops::Settings& settings, Values values = Values::plain);

/// The input that is also this output, if the trial is in place and their types and shapes allow.
std::optional<std::size_t> replaced_input(const Trial& trial, const ops::Port& output);

/// Runs the trial twice: both results must have the same bits, keep every promise of
/// docs/numerics.md, and leave the guard regions round them alone.
::testing::AssertionResult holds(const Device& device, const Trial& trial,
                                 std::string* variant = nullptr);

/// The bytes of each output of one run.
std::vector<std::vector<std::byte>> outputs_of(const Device& device, const Trial& trial,
                                               std::string* variant = nullptr);

/// The sign and payload of a NaN are free, so this gives them all the same bits.
std::vector<std::vector<std::byte>> without_nan_payloads(
    const Trial& trial, std::vector<std::vector<std::byte>> outputs);

/// The trial's inputs, with the result of `outputs_of`.
ops::HostOperands host_operands(const Trial& trial, std::vector<std::vector<std::byte>>& outputs);

}  // namespace upsweep::testing
