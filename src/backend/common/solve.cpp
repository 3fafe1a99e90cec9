#include "backend/common/solve.hpp"

#include <algorithm>

namespace upsweep::backend {
namespace {

using ops::Role;

/// Null unless the problem is a scan that flips some rows.
const ops::ScanProblem* flipped_scan(const ops::Problem& problem) {
  const auto* scan = std::get_if<ops::ScanProblem>(&problem);
  return scan != nullptr && scan->flip_output && scan->size() > 0 ? scan : nullptr;
}

ops::ScanProblem unflipped(ops::ScanProblem scan) {
  scan.flip_output = false;
  return scan;
}

std::int64_t input_bytes(const ops::Problem& problem) {
  return ops::operand_sizes(problem)[Role::input].bytes();
}

}  // namespace

std::string solve(Backend& backend, const ops::Problem& problem, const Operands& operands,
                  const CallContext& call) {
  const ops::ScanProblem* scan = flipped_scan(problem);
  if (scan == nullptr || !operands.in_place()) return backend.run(problem, operands, call);
  if (backend.can_flip_rows()) {
    std::string variant = backend.run(unflipped(*scan), operands, call);
    backend.flip_rows(*scan, operands[Role::output], call);
    return variant;
  }
  const std::shared_ptr<Buffer> copy = backend.allocate(input_bytes(problem), call);
  backend.copy(*copy, operands[Role::input], call);
  Operands from_copy = operands;
  from_copy[Role::input] = Operand(*copy);
  return backend.run(problem, from_copy, call);
}

std::int64_t scratch_bytes(Backend& backend, const ops::Problem& problem) {
  const std::int64_t bytes = backend.scratch_bytes(problem);
  const ops::ScanProblem* scan = flipped_scan(problem);
  if (scan == nullptr) return bytes;
  return backend.can_flip_rows() ? std::max(bytes, backend.scratch_bytes(unflipped(*scan)))
                                 : bytes + input_bytes(problem);
}

}  // namespace upsweep::backend
