#include "backend/webgpu/plan/plan.hpp"

#include <fmt/ranges.h>

#include <iterator>

namespace upsweep::plan {

std::string Shader::key() const {
  std::string text = fmt::format("{}{}{}", files, tables, params);
  const auto out = std::back_inserter(text);
  for (const auto& define : defines) {
    std::visit([&](const auto& value) { fmt::format_to(out, "{}={};", define.first, value); },
               define.second);
  }
  for (const Array& a : arrays) fmt::format_to(out, "{} {} {};", a.name, a.word, a.writable);
  for (const Tensor& t : tensors) {
    fmt::format_to(out, "{} {} {} {} {} {};", t.name, t.array, t.element_bytes, t.width, t.written,
                   t.stored_width);
  }
  return text;
}

std::int64_t Plan::scratch_bytes() const {
  std::int64_t total = 0;
  for (const Scratch& buffer : scratch) total += buffer.bytes;
  return total;
}

}  // namespace upsweep::plan
