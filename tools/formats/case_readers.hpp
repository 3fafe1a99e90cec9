#pragma once

// The reader of each case format, and what they share.

#include <functional>

#include "formats/cases.hpp"
#include "formats/json.hpp"

namespace upsweep::formats {

/// test.json and bench.json: ports by name.
CaseFile read_named_cases(const Json& root, std::string_view path, const ReadOptions& options);

/// ONNX Runtime Web's .jsonc: groups of cases, with ports by position.
CaseFile read_grouped_cases(const Json& root, const ReadOptions& options);

/// The one operator that fits all of `cases`, which are in the named format. Where several fit,
/// the file's name, the cases' provenance or a folder in `path` may name one.
const ops::Operator& infer_operator(const std::vector<Json>& cases, std::string_view path);

/// Names the case, has `read` fill in the rest, and keeps any error as its fault.
Case read_case(const Json& source, std::size_t position, const std::function<void(Case&)>& read);

Shape read_shape(const Json& list);
std::vector<Number> read_numbers(const Json& list);

}  // namespace upsweep::formats
