#pragma once

// Holds a back end's answers to a case or a workload. The command and the web page share this.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/cases.hpp"

namespace upsweep::formats {

using Arrays = std::vector<Array>;

Arrays empty_outputs(const Case& c);

/// Fills with a pattern that no right answer is likely to match.
void poison(const Arrays& arrays);

/// About the most host memory that running a call and checking it against the reference takes.
double bytes_to_check(const ops::Lowered& call);

/// Each input read once and each output written once. A scatter in place touches only the
/// destinations of its updates.
std::int64_t bytes_moved(const ops::Lowered& call, bool in_place);

/// How a workload's `outputs` break the promises of docs/numerics.md, or "".
std::string workload_fault(const Case& c, const Arrays& inputs, const Arrays& outputs);

/// A case with its tensors made, to be run on any number of devices.
class Trial {
 public:
  /// Throws if the case is broken. `c` must outlive the trial.
  explicit Trial(const Case& c);

  const Arrays& inputs() const { return inputs_; }
  /// How `outputs` differ from what the case expects, or "".
  std::string fault_in(const Arrays& outputs);

 private:
  const Array& reference(std::size_t output);
  std::string fault_in(std::size_t output, const Array& got);

  const Case& case_;
  Arrays inputs_;
  std::vector<std::optional<Array>> stated_;
  Arrays reference_;
};

}  // namespace upsweep::formats
