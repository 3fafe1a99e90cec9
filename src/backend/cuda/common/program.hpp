#pragma once

// A program is the kernel launches that solve one problem. It is plain data, so routing is tested
// with no GPU, and a repeated call only has to fill in its addresses.

#include <compare>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ops/problem.hpp"

namespace upsweep::cuda {

/// What is known only when a call is made. Operands come first, numbered as `ops::Role`.
enum class Base : std::uint8_t {
  scratch = ops::role_count,
  cleared,  ///< Scratch that starts as zeros.
  nodes,    ///< For look-back. No word of it holds one of this call's epochs.
  epoch,    ///< The first of this call's.
  reports,  ///< Of bad indices.
  call,     ///< A number that rises from call to call.
  /// The bits of a scalar in host memory, whose operand is then null, or of the context's `factor`
  /// and `initial`. A float has 32 at least.
  coefficient_number,
  state_number,
  zero,
};

inline constexpr std::size_t base_count = static_cast<std::size_t>(Base::zero) + 1;

/// Eight bytes of a kernel's parameters: a number, or an offset from a base.
struct Word {
  Word(std::int64_t number = 0) : offset(number) {}
  Word(Base from, std::int64_t by = 0) : base(from), offset(by) {}
  Word(ops::Role operand) : base(static_cast<Base>(operand)) {}

  Word operator+(std::int64_t more) const { return {base, offset + more}; }

  Base base = Base::zero;
  std::int64_t offset = 0;
};

/// Parameters, flattened: a struct is its members one after another.
struct Arguments {
  template <class... Parts>
  Arguments(const Parts&... parts) {
    (add(parts), ...);
  }

  void add(const Word& word) { words.push_back(word); }
  void add(const std::same_as<ops::Broadcast> auto& broadcast) {
    words.insert(words.end(), {broadcast.channels, broadcast.run});
  }
  void add(const std::same_as<Arguments> auto& more) {
    words.insert(words.end(), more.words.begin(), more.words.end());
  }

  std::vector<Word> words;
};

/// An instance of a template, as NVRTC is asked for it.
struct Kernel {
  std::string_view header;
  std::string name;
  /// Dynamic shared memory, in bytes.
  std::int64_t shared_bytes = 0;

  friend auto operator<=>(const Kernel&, const Kernel&) = default;
};

struct Launch {
  Kernel kernel;
  std::int64_t blocks;
  std::int64_t threads;
  Arguments arguments;
};

struct Program {
  std::string_view variant;
  std::string_view why;
  std::vector<Launch> launches;
  std::int64_t scratch_bytes = 0;  ///< `Base::cleared` is its start.
  std::int64_t cleared_bytes = 0;
  std::int64_t node_bytes = 0;
  std::int64_t epochs = 0;
};

}  // namespace upsweep::cuda
