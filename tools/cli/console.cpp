#include "cli/console.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "core/fail.hpp"
#include "core/platform/platform.hpp"
#include "formats/text.hpp"

namespace upsweep::cli {
namespace {

bool progress_shown = false;
int output_error = 0;
bool output_reserved = false;

void clear_progress() {
  if (std::exchange(progress_shown, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace

void say(std::string_view line) { say_lines(formats::printable(line)); }

void say_lines(std::string_view text) {
  clear_progress();
  std::FILE* stream = output_reserved ? stderr : stdout;
  std::fwrite(text.data(), 1, text.size(), stream);
  if (!text.ends_with('\n')) std::fputc('\n', stream);
  if (std::fflush(stream) != 0 || std::ferror(stream) != 0) output_error = errno;
}

void reserve_standard_output() { output_reserved = true; }

void note(std::string_view line) {
  clear_progress();
  std::fprintf(stderr, "upsweep: %s\n", formats::printable(line).c_str());
}

void progress(std::string_view line) {
  static const bool terminal = platform::is_terminal(stderr);
  if (!terminal) return;
  clear_progress();
  constexpr std::size_t width = 76;  // A line that wraps could not be replaced.
  std::fputs(formats::printable(line).substr(0, width).c_str(), stderr);
  progress_shown = true;
}

void finish_output() {
  clear_progress();
  if (output_error != 0) {
    fail(ErrorCode::internal, "standard output cannot be written: {}", std::strerror(output_error));
  }
}

}  // namespace upsweep::cli
