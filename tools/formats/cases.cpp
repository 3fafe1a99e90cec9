#include "formats/cases.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "formats/case_readers.hpp"
#include "formats/settings.hpp"
#include "formats/text.hpp"

namespace upsweep::formats {
namespace {

/// Parsing takes up to about 60 times a file's size in memory.
constexpr std::int64_t file_limit = 64 * MiB;

std::string read_bytes(const std::filesystem::path& path) {
  std::ifstream file = open_input(path);
  std::string bytes;
  std::string block(64 * KiB, '\0');
  while (file.read(block.data(), std::ssize(block)).gcount() > 0) {
    bytes.append(block, 0, file.gcount());
    if (std::ssize(bytes) > file_limit) {
      fail_argument("is larger than the limit of {} MiB for a case file", file_limit / MiB);
    }
  }
  return bytes;
}

/// Whether every key of `source`'s object `section` is among `names`.
bool keys_within(const Json& source, std::string_view section,
                 std::span<const std::string_view> names) {
  const std::optional<Json> object = source.find(section);
  return !object || std::ranges::all_of(object->members(), [&](const Json& member) {
    return std::ranges::find(names, folded(member.key()), folded) != names.end();
  });
}

bool fits(const ops::Operator& op, const Json& source) {
  try {
    const Json inputs = source.at("inputs");
    const auto is_given = [&](const ops::Port& port) {
      return port.optional || inputs.find(port.name);
    };
    return std::ranges::all_of(op.inputs, is_given) &&
           keys_within(source, "inputs", port_names(op.inputs)) &&
           keys_within(source, "outputs", port_names(op.outputs)) &&
           keys_within(source, "attrs", op.settings) && keys_within(source, "args", op.settings);
  } catch (const Error&) {
    return false;
  }
}

using Candidates = std::vector<const ops::Operator*>;

Candidates named_in(std::string_view source, Candidates candidates) {
  // Longest first, and struck out once found, so that ReduceSumSquare does not name ReduceSum.
  std::ranges::stable_sort(candidates, std::greater(), [](auto* op) { return op->name.size(); });
  std::string text = folded(source);
  Candidates named;
  for (const ops::Operator* op : candidates) {
    const std::string name = folded(op->name);
    if (text.find(name) != text.npos) named.push_back(op);
    for (std::size_t at = 0; (at = text.find(name, at)) != text.npos;) text[at] = ' ';
  }
  return named;
}

/// The innermost folder whose name ends with an operator's, as "ai.onnx.CumSum" does.
Candidates named_by_folder(std::span<const std::string_view> folders,
                           const Candidates& candidates) {
  for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder) {
    for (const ops::Operator* op : candidates) {
      if (folded(*folder).ends_with(folded(op->name))) return {op};
    }
  }
  return {};
}

/// An output that the case states picks the result's type, and so does working in place.
std::optional<DType> offered_type(const Case& c) {
  if (c.inputs.empty()) return std::nullopt;
  const DType input = c.inputs.front().dtype;
  const std::size_t main =
      std::ranges::find(c.op->outputs, ops::Role::output, &ops::Port::role) - c.op->outputs.begin();
  std::optional<DType> offered = c.in_place ? std::optional(input) : std::nullopt;
  if (main < c.outputs.size()) {
    if (const std::optional<Expectation>& stated = c.outputs[main]) offered = stated->tensor.dtype;
  }
  if (!offered) return std::nullopt;
  if (!ops::can_give(*c.op, ops::rule_of(*c.op, c.settings), input, *offered)) return std::nullopt;
  return offered;
}

}  // namespace

const ops::Operator& infer_operator(const std::vector<Json>& cases, std::string_view path) {
  Candidates candidates;
  for (const ops::Operator& op : ops::operators()) candidates.push_back(&op);
  const Candidates all = candidates;
  bool any_fits = false;
  std::string provenance;
  for (const Json& source : cases) {
    const auto misfit = [&](const ops::Operator* op) { return !fits(*op, source); };
    // A case that fits no operator is broken, and is reported as that when it is read.
    if (std::ranges::all_of(all, misfit)) continue;
    any_fits = true;
    std::erase_if(candidates, misfit);
    for (const Json& member : source.members()) {
      if (member.key() == "provenance") provenance += member.all_text();
    }
  }
  if (!any_fits || candidates.empty()) {
    fail_argument("has no \"op\", and no one operator fits its cases; name one with --op");
  }
  const std::vector<std::string_view> parts = split(path, "/");
  for (const Candidates& named :
       {candidates, named_in(parts.back(), candidates), named_in(provenance, candidates),
        named_by_folder(std::span(parts).first(parts.size() - 1), candidates)}) {
    if (named.size() == 1) return *named.front();
  }
  std::vector<std::string_view> names;
  for (const ops::Operator* op : candidates) names.push_back(op->name);
  fail_argument("has no \"op\", and its cases fit {}; name one with --op", fmt::join(names, ", "));
}

Case read_case(const Json& source, std::size_t position, const std::function<void(Case&)>& read) {
  Case result{.name = fmt::format("case {}", position + 1)};
  try {
    if (const auto name = source.find("name")) result.name = name->as_argument();
    read(result);
  } catch (const Error& error) {
    result.fault = error.what();
  }
  return result;
}

Shape read_shape(const Json& list) {
  std::vector<std::int64_t> extents;
  for (const Json& item : list.items()) extents.push_back(item.as_integer());
  return Shape(extents);
}

std::vector<Number> read_numbers(const Json& list) {
  std::vector<Number> numbers;
  for (const Json& item : list.items()) numbers.push_back(item.as_number());
  return numbers;
}

ops::Lowered Case::lower() const {
  std::vector<ops::OperandSpec> specs;
  specs.reserve(inputs.size());
  for (const TensorSpec& input : inputs)
    specs.push_back({input.dtype, &input.shape, input.strides});
  ops::Settings chosen = settings;
  if (!chosen.output_dtype) chosen.output_dtype = offered_type(*this);
  return keeps_layout ? ops::lower(*op, specs, chosen) : ops::lower_row_major(*op, specs, chosen);
}

CaseFile parse_cases(std::string_view bytes, std::string_view path, const ReadOptions& options) {
  const std::shared_ptr<const JsonTree> tree = parse_json(bytes);
  const Json root(*tree);
  if (root.is_list()) return read_grouped_cases(root, options);
  return read_named_cases(root, path, options);
}

CaseFile read_cases(const std::filesystem::path& path, const ReadOptions& options) {
  return within(path.string(), [&] {
    const std::string bytes = read_bytes(path);
    return parse_cases(bytes, std::filesystem::absolute(path).lexically_normal().string(), options);
  });
}

}  // namespace upsweep::formats
