#include "formats/print.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/extents.hpp"
#include "core/types.hpp"
#include "formats/number.hpp"

namespace upsweep::formats {
namespace {

// NumPy's default print options.
constexpr std::int64_t summary_threshold = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 75;
constexpr int most_decimals = 8;

/// Stands for the items that a summary leaves out.
constexpr std::int64_t gap = -1;

/// "-12.50e+03" is {"-12", "5", "+03"}.
struct Digits {
  explicit Digits(std::string_view text) {
    if (const std::size_t e = text.find('e'); e != std::string_view::npos) {
      exponent = text.substr(e + 1);
      text = text.substr(0, e);
    }
    whole = text.substr(0, text.find('.'));
    fraction = text.substr(std::min(whole.size() + 1, text.size()));
    fraction.erase(fraction.find_last_not_of('0') + 1);
  }

  std::string whole;
  std::string fraction;
  std::string exponent;
};

Digits scientific_digits(DType type, double value) {
  Digits digits(shortest_scientific(type, value));
  if (digits.fraction.size() <= most_decimals) return digits;
  return Digits(fmt::format("{:.{}e}", value, most_decimals));
}

Digits positional_digits(DType type, double value, int decimal_limit) {
  const Digits digits(shortest_scientific(type, value));
  const auto exponent = static_cast<int>(to_double(parse_number(digits.exponent).value_or(0.0)));
  const int decimals = static_cast<int>(digits.fraction.size()) - exponent;
  return Digits(fmt::format("{:.{}f}", value, std::clamp(decimals, 0, decimal_limit)));
}

/// From this size on, a type has too few digits to be shown without an exponent.
double positional_limit(DType type, double for_float64) {
  return is_half(type) ? 1e3 : type == DType::float32 ? 1e6 : for_float64;
}

std::string scalar_text(const TensorView& values) {
  const DType type = values.dtype();
  const double value = element_as_double(type, values.data(), 0);
  if (!is_float(type) || !std::isfinite(value)) return element_text(values, 0);
  if (value != 0 && (std::abs(value) < 1e-4 || std::abs(value) >= positional_limit(type, 1e16))) {
    return shortest_scientific(type, value);
  }
  const Digits digits = positional_digits(type, value, 32);
  return digits.whole + "." + (digits.fraction.empty() ? "0" : digits.fraction);
}

/// One notation for all the finite values, with their points in line.
class FloatFormat {
 public:
  FloatFormat(DType type, const std::vector<double>& finite) : type_(type) {
    double least = HUGE_VAL;
    double greatest = 0;
    for (const double value : finite) {
      if (value != 0) least = std::min(least, std::abs(value));
      greatest = std::max(greatest, std::abs(value));
    }
    const bool tiny = type == DType::float64 ? least < 1e-4 : least < double{1e-4F};
    scientific_ = greatest >= positional_limit(type, 1e8) || tiny || greatest / least > 1e3;
    for (const double value : finite) {
      const Digits digits = digits_of(value);
      decimals_ = std::max(decimals_, digits.fraction.size());
      exponent_width_ = std::max(exponent_width_, digits.exponent.size());
    }
  }

  std::string text(double value) const {
    const Digits digits =
        scientific_ ? Digits(fmt::format("{:.{}e}", value, decimals_)) : digits_of(value);
    if (!scientific_) return fmt::format("{}.{:<{}}", digits.whole, digits.fraction, decimals_);
    return fmt::format("{}.{:0<{}}e{}{:0>{}}", digits.whole, digits.fraction, decimals_,
                       digits.exponent[0], digits.exponent.substr(1), exponent_width_ - 1);
  }

 private:
  Digits digits_of(double value) const {
    return scientific_ ? scientific_digits(type_, value)
                       : positional_digits(type_, value, most_decimals);
  }

  DType type_;
  bool scientific_ = false;
  std::size_t decimals_ = 0;
  std::size_t exponent_width_ = 0;
};

class Printer {
 public:
  explicit Printer(const TensorView& values) : values_(values), shape_(values.shape()) {
    std::vector<std::int64_t> positions;
    collect(0, 0, positions);
    spell(positions);
    write(0);
  }

  const std::string& text() const { return text_; }

 private:
  std::vector<std::int64_t> shown(std::size_t axis) const {
    const std::int64_t extent = shape_[axis];
    const bool cut = shape_.element_count() > summary_threshold && extent > 2 * edge_items;
    std::vector<std::int64_t> items;
    for (std::int64_t i = 0; i < extent; ++i) {
      if (cut && i == edge_items) {
        items.push_back(gap);
        i = extent - edge_items;
      }
      items.push_back(i);
    }
    return items;
  }

  void collect(std::size_t axis, std::int64_t outer, std::vector<std::int64_t>& positions) const {
    if (axis == shape_.rank()) return positions.push_back(outer);
    for (const std::int64_t i : shown(axis)) {
      if (i != gap) collect(axis + 1, outer * shape_[axis] + i, positions);
    }
  }

  void spell(const std::vector<std::int64_t>& positions) {
    const DType type = values_.dtype();
    std::vector<double> finite;
    for (const std::int64_t at : positions) {
      const double value = element_as_double(type, values_.data(), at);
      if (is_float(type) && std::isfinite(value)) finite.push_back(value);
    }
    const FloatFormat format(type, finite);
    width_ = type == DType::boolean ? std::string_view("False").size() : 0;
    for (const std::int64_t at : positions) {
      const double value = element_as_double(type, values_.data(), at);
      words_.push_back(is_float(type) && std::isfinite(value) ? format.text(value)
                                                              : element_text(values_, at));
      width_ = std::max(width_, words_.back().size());
    }
  }

  void write(std::size_t axis) {
    const std::string indent(axis + 1, ' ');
    text_ += '[';
    for (const std::int64_t i : shown(axis)) {
      if (axis + 1 == shape_.rank()) {
        write_word(i == gap ? "..." : fmt::format("{:>{}}", words_[next_++], width_), i == 0);
        continue;
      }
      if (i != 0) text_ += std::string(shape_.rank() - axis - 1, '\n') + indent;
      if (i == gap) {
        text_ += "...";
      } else {
        write(axis + 1);
      }
    }
    text_ += ']';
  }

  void write_word(const std::string& word, bool first) {
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (!first && column + 1 + word.size() > line_width - shape_.rank()) {
      text_.erase(text_.find_last_not_of(' ') + 1);
      text_ += '\n' + std::string(shape_.rank(), ' ');
    } else if (!first) {
      text_ += ' ';
    }
    text_ += word;
  }

  const TensorView& values_;
  const Shape& shape_;
  std::vector<std::string> words_;
  std::size_t next_ = 0;
  std::size_t width_ = 0;
  std::string text_;
};

}  // namespace

std::string numpy_text(const TensorView& values) {
  if (values.shape().element_count() == 0) return "[]";
  return values.shape().rank() == 0 ? scalar_text(values) : Printer(values).text();
}

}  // namespace upsweep::formats
