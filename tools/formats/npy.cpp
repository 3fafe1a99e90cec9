#include "formats/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "formats/settings.hpp"
#include "formats/text.hpp"

namespace upsweep::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::int64_t header_limit = MiB;

/// "f4", "u1"; empty for bfloat16.
std::string type_code(DType type) {
  if (type == DType::bfloat16) return "";
  const char kind = is_float(type) ? 'f' : is_signed_integer(type) ? 'i' : 'u';
  return fmt::format("{}{}", type == DType::boolean ? 'b' : kind, size_of(type));
}

/// NumPy's other spellings of a type: one letter, or a name. C's long has 64 bits, as on Linux.
constexpr std::pair<DType, std::string_view> aliases[] = {
    {DType::float16, "e half"},
    {DType::float32, "f single"},
    {DType::float64, "d double float"},
    {DType::int8, "b byte"},
    {DType::int16, "h short"},
    {DType::int32, "i intc"},
    {DType::int64, "l q n p long longlong int int_ intp"},
    {DType::uint8, "B ubyte"},
    {DType::uint16, "H ushort"},
    {DType::uint32, "I uintc"},
    {DType::uint64, "L Q N P ulong ulonglong uint uintp"},
    {DType::boolean, "? bool_"},
};

/// `code` is a descr without its byte order.
std::optional<DType> find_type(std::string_view code) {
  const std::optional<Number> size = parse_number(trimmed(code.substr(1)));  // As in "f04".
  const std::string sized = size ? fmt::format("{}{}", code[0], to_double(*size)) : "";
  for (const auto& [type, spellings] : aliases) {
    const std::vector<std::string_view> others = split(spellings, " ");
    if (sized == type_code(type) || code == name_of(type) || std::ranges::count(others, code) > 0) {
      return type;
    }
  }
  return std::nullopt;
}

std::string_view kind_name(char code) {
  switch (code) {
    case 'O': return "an object array";
    case 'V': return "a structured or raw-byte array";
    case 'F':
    case 'D':
    case 'G':
    case 'c': return "a complex array";
    case 'S':
    case 'U': return "a string array";
    case 'M':
    case 'm': return "a date or time array";
    default: return "an array of an unsupported type";
  }
}

[[noreturn]] void refuse_type(std::string_view what) {
  fail_argument("holds {}; only floats of 16 to 64 bits, integers and bool can be read", what);
}

/// The Python dictionary at the start of the file.
class Header {
 public:
  explicit Header(std::string text) : text_(std::move(text)) {}

  std::string_view descr() const {
    const std::string_view value = after("descr");
    if (value.starts_with('[') || value.starts_with('{')) refuse_type("a structured array");
    const std::size_t end = value.find(value[0], 1);
    if ((value[0] != '\'' && value[0] != '"') || end == std::string_view::npos) malformed("descr");
    return value.substr(1, end - 1);
  }

  DType dtype() const {
    std::string_view code = descr();
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code.empty()) malformed("descr");
    if (const std::optional<DType> type = find_type(code)) return *type;
    refuse_type(fmt::format("{} ({})", kind_name(code[0]), in_quotes(descr())));
  }

  bool fortran_order() const {
    const std::string_view value = after("fortran_order");
    if (!value.starts_with("True") && !value.starts_with("False")) malformed("fortran_order");
    return value.starts_with("True");
  }

  Shape shape() const {
    const std::string_view value = after("shape");
    const std::size_t end = value.find(')');
    if (!value.starts_with('(') || end == std::string_view::npos) malformed("shape");
    std::string tuple(value.substr(0, end + 1));
    std::erase(tuple, 'L');  // Python 2 marked its long integers.
    return Shape(parse_integers("shape", tuple));
  }

 private:
  [[noreturn]] static void malformed(std::string_view key) {
    fail_argument("the .npy header has no valid '{}'", key);
  }

  /// The rest of the header, from the value of `key` on. Never empty.
  std::string_view after(std::string_view key) const {
    const std::size_t at =
        std::min(text_.find(fmt::format("'{}'", key)), text_.find(fmt::format("\"{}\"", key)));
    if (at == std::string::npos) malformed(key);
    const std::string_view rest = trimmed(std::string_view(text_).substr(at + key.size() + 2));
    if (!rest.starts_with(':') || rest.size() == 1) malformed(key);
    return trimmed(rest.substr(1));
  }

  std::string text_;
};

std::string read_some(std::istream& in, std::int64_t count) {
  std::string bytes(count, '\0');
  in.read(bytes.data(), count);
  bytes.resize(in.gcount());
  return bytes;
}

[[noreturn]] void refuse_short(std::string_view what, std::int64_t claimed, std::int64_t held) {
  fail_argument("the header claims {} bytes of {}, but the file holds only {}", claimed, what,
                held);
}

Header read_header(std::istream& in) {
  const std::string start = read_some(in, 8);
  if (start.starts_with("PK")) fail_argument("is a .npz archive; save each array with numpy.save");
  if (!start.starts_with(magic) || start.size() < 8) fail_argument("is not a .npy file");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) {
    fail_argument("is .npy version {}, but only 1 to 3 can be read", version);
  }
  std::uint32_t length = 0;
  if (!in.read(reinterpret_cast<char*>(&length), version == 1 ? 2 : 4)) {
    fail_argument("ends inside its .npy header");
  }
  if (length > header_limit) {
    fail_argument("the header claims {} bytes of text, above the limit of 1 MiB", length);
  }
  std::string text = read_some(in, length);
  if (text.size() < length) refuse_short("text", length, std::ssize(text));
  return Header(std::move(text));
}

/// Empty for a pipe, whose size shows only as it is read.
std::optional<std::int64_t> bytes_left(std::istream& in) {
  const std::streamoff here = in.tellg();
  if (here < 0) return std::nullopt;
  const std::streamoff end = in.seekg(0, std::ios::end).tellg();
  in.seekg(here);
  return end - here;
}

/// Returns how many bytes it found. It reads in blocks, so as not to hold the array twice.
std::int64_t read_column_major(std::istream& in, const Array& array) {
  const Shape& shape = array.shape();
  const std::int64_t width = bytes_of(array.dtype());
  const std::int64_t total = array.size() * width;
  std::vector<std::int64_t> position(shape.rank()), strides(shape.rank());
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = extent_product(shape, axis + 1, shape.rank()) * width;
  }
  std::int64_t done = 0;
  std::int64_t to = 0;
  while (done < total && in) {
    const std::string block = read_some(in, std::min(total - done, MiB));
    for (std::int64_t from = 0; from + width <= std::ssize(block); from += width) {
      std::memcpy(array.bytes() + to, block.data() + from, width);
      for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
        to += strides[axis];
        if (++position[axis] < shape[axis]) break;
        to -= strides[axis] * std::exchange(position[axis], 0);
      }
    }
    done += std::ssize(block);
  }
  return done;
}

}  // namespace

Array read_npy(std::istream& in) {
  const Header header = read_header(in);
  const DType type = header.dtype();
  const Shape shape = header.shape();
  const bool transposed = header.fortran_order();
  const std::int64_t width = bytes_of(type);
  const std::int64_t bytes = shape.element_count() * width;
  const std::string what = fmt::format("{} {}", name_of(type), to_string(shape));
  if (const auto left = bytes_left(in); left && *left < bytes) refuse_short(what, bytes, *left);

  Array array(type, shape);
  const std::int64_t found = transposed
                                 ? read_column_major(in, array)
                                 : in.read(reinterpret_cast<char*>(array.bytes()), bytes).gcount();
  if (found < bytes) refuse_short(what, bytes, found);

  std::byte* const end = array.bytes() + bytes;
  if (header.descr().starts_with('>')) {
    for (std::byte* at = array.bytes(); at != end; at += width) std::reverse(at, at + width);
  }
  if (type == DType::boolean) {
    std::replace_if(
        array.bytes(), end, [](std::byte b) { return b != std::byte{0}; }, std::byte{1});
  }
  return array;
}

Array read_npy(const std::filesystem::path& path) {
  return within(path.string(), [&] {
    std::ifstream file = open_input(path);
    return read_npy(file);
  });
}

std::string npy_header(DType dtype, const Shape& shape) {
  if (dtype == DType::bfloat16) fail_argument("a .npy file cannot hold bfloat16");
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(dtype) == 1 ? '|' : '<', type_code(dtype),
                  fmt::join(shape.begin(), shape.end(), ", "), shape.rank() == 1 ? "," : "");
  constexpr std::int64_t preamble = 10;
  text.resize(round_up(preamble + std::ssize(text) + 1, 64) - preamble, ' ');
  text.back() = '\n';
  const char fields[] = {1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
  return std::string(magic).append(fields, sizeof fields).append(text);
}

}  // namespace upsweep::formats
