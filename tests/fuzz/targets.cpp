#include "fuzz/targets.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "backend/reference/reference.hpp"
#include "formats/cases.hpp"
#include "formats/literal.hpp"
#include "formats/npy.hpp"
#include "formats/print.hpp"
#include "upsweep/error.hpp"

namespace upsweep::fuzz {
namespace {

using formats::Array;

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// A reader must escape whatever it quotes from its input.
void require_printable(std::string_view message) {
  require(std::ranges::none_of(message, [](unsigned char c) { return c < ' ' || c == 0x7f; }),
          "a message has control characters");
}

template <class Work>
bool accepts(Work&& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    require_printable(error.what());
    return false;
  }
}

std::string as_npy(const Array& array) {
  return formats::npy_header(array.dtype(), array.shape())
      .append(reinterpret_cast<const char*>(array.bytes()), array.view().byte_size());
}

Array from_npy(std::string_view bytes) {
  std::istringstream in{std::string(bytes)};
  return formats::read_npy(in);
}

/// Large cases are legal, and would only slow the search.
void run_if_small(const formats::Case& c) {
  constexpr std::int64_t small = 4096;
  const ops::Lowered lowered = c.lower();
  const auto sizes = ops::operand_sizes(lowered.problem);
  if (std::ranges::any_of(sizes.items, [](auto size) { return size.elements > small; })) return;
  ops::HostOperands operands;
  std::vector<Array> arrays;
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    const formats::Fill& fill = c.inputs[i].fill;
    if (c.inputs[i].in_memory().shape.element_count() > small) return;
    if (fill.kind == formats::Fill::Kind::zipf_rows && fill.max > small) return;
    operands[c.op->inputs[i].role] = arrays.emplace_back(generate(c.inputs[i])).bytes();
  }
  for (const ops::Port& port : lowered.outputs) {
    operands[port.role] =
        arrays.emplace_back(lowered.type_of(port), lowered.shape_of(port)).bytes();
  }
  reference::run_call(lowered, operands);
}

}  // namespace

bool npy(std::string_view bytes) {
  return accepts([&] {
    const Array array = from_npy(bytes);
    require(array.view().byte_size() <= bytes.size(), "an array is larger than its file");
    const std::string saved = as_npy(array);
    require(as_npy(from_npy(saved)) == saved, "an array changes when it is saved and read");
    formats::numpy_text(array.view());
  });
}

bool literal(std::string_view bytes) {
  return accepts([&] {
    formats::is_literal(bytes);
    const formats::Literal parsed = formats::parse_literal(bytes);
    require(std::ssize(parsed.values) == parsed.shape.element_count(),
            "a literal's values do not fill its shape");
    for (const DType type : {parsed.natural_type, DType::bfloat16, DType::uint64, DType::int8}) {
      accepts([&] { formats::numpy_text(parsed.to_array(type).view()); });
    }
  });
}

bool cases(std::string_view bytes) {
  bool any_ran = false;
  for (const formats::Purpose purpose : {formats::Purpose::test, formats::Purpose::bench}) {
    accepts([&] {
      for (const formats::Case& c : formats::parse_cases(bytes, "cumsum", {purpose}).cases) {
        require_printable(c.fault);
        if (c.fault.empty() && accepts([&] { run_if_small(c); })) any_ran = true;
      }
    });
  }
  return any_ran;
}

}  // namespace upsweep::fuzz
