// Renders the WGSL templates in shaders/.

#include <cctype>
#include <inja/inja.hpp>
#include <mutex>

#include "backend/webgpu/plan/planner.hpp"
#include "backend/webgpu/plan/sources.hpp"
#include "core/fail.hpp"

namespace upsweep::plan {
namespace {

using Json = inja::json;

Json tensor_data(const Shader& shader, const Shader::Tensor& tensor) {
  const Shader::Array& array = shader.arrays[tensor.array];
  const bool atomic = array.word.starts_with("atomic");
  const std::int64_t bits = 8 * tensor.element_bytes;
  const bool vector = array.word.starts_with("vec");
  Json elements = Json::array();
  for (std::int64_t k = 0; bits < 64 && k < tensor.width; ++k) {
    elements.push_back({{"part", vector ? fmt::format(".{}", "xyzw"[k * bits / 32]) : ""},
                        {"shift", k * bits % 32}});
  }
  return {
      {"name", tensor.name},
      {"array", array.name},
      {"word", atomic ? "u32" : array.word},
      {"atomic", atomic},
      {"bits", bits},
      {"mask", fmt::format("{:#x}", (std::uint64_t{1} << std::min<std::int64_t>(bits, 32)) - 1)},
      {"width", tensor.width},
      {"per_word", std::max(tensor.width, 32 / bits)},
      {"elements", elements},
      {"written", tensor.written},
      {"stored_width", tensor.stored_width}};
}

Json template_data(const Shader& shader) {
  Json data = {{"params", shader.params},
               {"specialized", Json::array()},
               {"tables", Json::array()},
               {"bindings", Json::array()},
               {"tensors", Json::array()}};
  for (const auto& define : shader.defines) {
    std::visit([&](const auto& value) { data[define.first] = value; }, define.second);
    if (define.first.starts_with("p."))
      data["specialized"].push_back({{"name", define.first}, {"value", data[define.first]}});
  }
  for (const auto& [name, rows] : shader.tables)
    data["tables"].push_back({{"name", name}, {"rows", rows}});
  for (const Shader::Array& array : shader.arrays) {
    data["bindings"].push_back({{"name", array.name},
                                {"word", array.word},
                                {"access", array.writable ? "read_write" : "read"}});
  }
  for (const Shader::Tensor& tensor : shader.tensors)
    data["tensors"].push_back(tensor_data(shader, tensor));
  return data;
}

using Aliases = std::map<std::string_view, std::string_view>;

void expand(std::string_view text, const Aliases& aliases, std::string& out) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  while (!text.empty()) {
    // Most characters are spaces and signs, which start neither an alias nor a comment.
    if (const char c = text.front(); !in_word(c) && c != '/') {
      out += c;
      text.remove_prefix(1);
      continue;
    }
    // A parameter, `p.name`, counts as one word.
    const auto start = text.begin() + (text.starts_with("p.") ? 2 : 0);
    std::size_t length =
        std::max<std::size_t>(1, std::find_if_not(start, text.end(), in_word) - text.begin());
    const bool declares = text.starts_with("alias ");
    if (declares || text.starts_with("//")) length = std::min(text.find('\n'), text.size());
    const std::string_view token = text.substr(0, length);
    if (const auto alias = aliases.find(token); alias != aliases.end()) {
      expand(alias->second, aliases, out);
    } else {
      out.append(declares ? "// " : "").append(token);
    }
    text.remove_prefix(length);
  }
}

/// naga takes an array of an alias and an array of what it names for different types. Firefox
/// uses naga too, so every shader does without aliases.
std::string without_aliases(std::string_view text) {
  constexpr std::string_view keyword = "\nalias ";
  Aliases aliases;
  for (std::size_t at = text.find(keyword); at != text.npos; at = text.find(keyword, at)) {
    at += keyword.size();
    const std::string_view line = text.substr(at, text.find(';', at) - at);
    aliases[line.substr(0, line.find(' '))] = line.substr(line.find('=') + 2);
  }
  std::string expanded;
  expand(text, aliases, expanded);
  return expanded;
}

/// Appends the steps of a tree over `count` rows of `width` values from row `first`, depth first.
/// Each combines the value at `left` into that at `right`. With `all_prefixes` it is Sklansky's
/// scan, and without, the pairwise tree that gives its last row.
void append_tree_steps(int first, int count, int width, bool all_prefixes, Json& steps) {
  if (count == 1) return;
  const int middle = first + count / 2;
  append_tree_steps(first, count / 2, width, all_prefixes, steps);
  append_tree_steps(middle, count / 2, width, all_prefixes, steps);
  for (int row = all_prefixes ? middle : first + count - 1; row < first + count; ++row) {
    for (int v = 0; v < width; ++v) {
      steps.push_back({{"left", (middle - 1) * width + v},
                       {"right", row * width + v},
                       {"is_pair", count == 2}});
    }
  }
}

/// Parses each template once, on first use.
class Templates {
 public:
  Templates() {
    environment_.set_search_included_templates_in_files(false);
    environment_.set_include_callback(
        [this](const auto& /*directory*/, const std::string& name) { return get(name); });
    // Arrays stay in registers only where every index is a constant, so trees are unrolled.
    environment_.add_callback("tree_steps", 3, [](const inja::Arguments& arguments) {
      Json steps = Json::array();
      append_tree_steps(0, arguments[0]->get<int>(), arguments[1]->get<int>(),
                        arguments[2]->get<bool>(), steps);
      return steps;
    });
    environment_.add_callback("without_lowest_bit", 1, [](const inja::Arguments& arguments) {
      const int number = arguments[0]->get<int>();
      return number & (number - 1);
    });
  }

  std::string render(const std::string& name, const Json& data) {
    const std::scoped_lock lock(mutex_);
    return environment_.render(get(name), data);
  }

 private:
  const inja::Template& get(const std::string& name) {
    if (const auto found = parsed_.find(name); found != parsed_.end()) return found->second;
    const auto source = std::ranges::find(shader_sources(), name, &ShaderSource::name);
    if (source == shader_sources().end()) fail(ErrorCode::internal, "no shader is named {}", name);
    return parsed_.emplace(name, environment_.parse(source->text)).first->second;
  }

  std::mutex mutex_;
  inja::Environment environment_;
  std::map<std::string, inja::Template> parsed_;
};

}  // namespace

std::string render(const Shader& shader) {
  static Templates templates;
  try {
    const Json data = template_data(shader);
    std::string text = templates.render("common/prelude", data);
    for (const std::string& file : shader.files) text += templates.render(file, data) + "\n";
    return without_aliases(text);
  } catch (const inja::InjaError& error) {
    fail(ErrorCode::internal, "shader {} does not render: {}", shader.files.front(), error.what());
  }
}

}  // namespace upsweep::plan
