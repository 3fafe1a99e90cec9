#include "formats/literal.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/types.hpp"
#include "formats/text.hpp"

namespace upsweep::formats {
namespace {

std::optional<bool> parse_bool(std::string_view word) {
  if (word == "true" || word == "True" || word == "TRUE") return true;
  if (word == "false" || word == "False" || word == "FALSE") return false;
  return std::nullopt;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Literal parse() {
    item(0);
    if (peek() != end_of_text) refuse("expected nothing more");
    literal_.shape = Shape(extents_);
    return std::move(literal_);
  }

 private:
  static constexpr int end_of_text = -1;
  static constexpr std::int64_t unknown = -1;

  [[noreturn]] void refuse(std::string_view problem) const {
    fail_argument("{}: {}", place_in(text_, at_), problem);
  }

  int peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ < text_.size() ? static_cast<unsigned char>(text_[at_]) : end_of_text;
  }

  void item(std::size_t depth) {
    if (peek() == '[') return list(depth);
    const std::size_t end = std::min(text_.find_first_of(" \t\r\n,[]", at_), text_.size());
    const std::string_view word = text_.substr(at_, end - at_);
    if (word.empty()) refuse("expected a number or '['");
    if (depth != extents_.size()) refuse("found a number where its neighbours are lists");
    scalar(word);
    at_ = end;
  }

  void scalar(std::string_view word) {
    if (const auto truth = parse_bool(word)) {
      literal_.values.emplace_back(std::int64_t{*truth});
      return;
    }
    const std::optional<Number> number = parse_number(word);
    if (!number) refuse(in_quotes(word) + " is not a number that float64 can hold");
    literal_.values.push_back(*number);
    const bool decimal = word.find_first_not_of("+-0123456789") != std::string_view::npos;
    if (literal_.natural_type != DType::float32) {
      literal_.natural_type = decimal ? DType::float32 : DType::int64;
    }
  }

  void list(std::size_t depth) {
    if (depth == Shape::max_rank) {
      refuse(fmt::format("lists nest deeper than the rank limit of {}", Shape::max_rank));
    }
    if (depth == extents_.size()) {
      if (!literal_.values.empty()) refuse("found a list where its neighbours are numbers");
      extents_.push_back(unknown);
    }
    ++at_;
    std::int64_t count = 0;
    for (; peek() != ']'; ++count) {
      item(depth + 1);
      if (peek() == ',') {
        ++at_;
      } else if (peek() != ']') {
        refuse("expected ',' or ']'");
      }
    }
    if (extents_[depth] != unknown && extents_[depth] != count) {
      refuse(fmt::format("this list has {} item(s), but its neighbours have {}", count,
                         extents_[depth]));
    }
    extents_[depth] = count;
    ++at_;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::vector<std::int64_t> extents_;
  Literal literal_;
};

}  // namespace

Array Literal::to_array(DType type) const {
  Array array(type, shape);
  for (std::int64_t i = 0; i < array.size(); ++i) {
    array.set(i, values[i]);
    const double typed = to_double(values[i]);
    if (std::isfinite(typed) && std::isinf(element_as_double(type, array.bytes(), i)))
      fail_argument("{} does not fit {}, and would become infinite", typed, name_of(type));
  }
  return array;
}

bool is_literal(std::string_view text) {
  text = trimmed(text);
  return (text.starts_with('[') && !text.ends_with(".npy")) || parse_number(text) ||
         parse_bool(text).has_value();
}

Literal parse_literal(std::string_view text) { return Parser(text).parse(); }

}  // namespace upsweep::formats
