#pragma once

// Case and workload files, in the formats of docs/case-formats.md.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/fill.hpp"
#include "ops/lower.hpp"

namespace upsweep::formats {

struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// What a case says of one output.
struct Expectation {
  TensorSpec tensor;
  bool has_data = false;  ///< If not, the output is expected to equal the reference's.
  std::optional<Tolerance> tolerance{};
};

struct Case {
  std::string name{};
  std::string file{};  ///< Where it came from, for messages.
  /// Why the case could not be read. If this is set, only `name` is sure to be.
  std::string fault{};
  const ops::Operator* op = nullptr;
  ops::Settings settings{};
  std::vector<TensorSpec> inputs{};                   ///< In port order.
  std::vector<std::optional<Expectation>> outputs{};  ///< In port order.
  /// A workload whose main output is the input that it replaces.
  bool in_place = false;
  /// Its outputs lie in memory as its input does, as new ones do. Otherwise they are row-major.
  bool keeps_layout = false;
  /// The name of the workload that this one's time is compared with, if any.
  std::string baseline{};

  ops::Lowered lower() const;
};

enum class Purpose : std::uint8_t { test, bench };

struct ReadOptions {
  Purpose purpose = Purpose::test;
  /// The operator of cases that name none.
  const ops::Operator* op = nullptr;
};

struct CaseFile {
  std::vector<Case> cases;
  /// Set if the operator had to be worked out from the cases.
  const ops::Operator* inferred = nullptr;
};

/// Throws for a fault of the whole file. `path` may tell which operator it is for.
CaseFile parse_cases(std::string_view bytes, std::string_view path, const ReadOptions& options);
CaseFile read_cases(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace upsweep::formats
