#include <fcntl.h>
#include <io.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iostream>
#include <list>
#include <random>

#include "core/fail.hpp"
#include "formats/output_file.hpp"

namespace upsweep::formats {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(ErrorCode code, const fs::path& path, const std::string& cause) {
  fail(code, "{}: cannot be written: {}", path == "-" ? "standard output" : path.string(), cause);
}

/// While it lives, Ctrl-C is only noted, so that temporary files can be removed first.
class DeferredCtrlC {
 public:
  DeferredCtrlC() : previous_(std::signal(SIGINT, [](int) { pressed = true; })) {}
  DeferredCtrlC(const DeferredCtrlC&) = delete;
  DeferredCtrlC& operator=(const DeferredCtrlC&) = delete;

  ~DeferredCtrlC() {
    std::signal(SIGINT, previous_);
    if (pressed.exchange(false)) std::raise(SIGINT);
  }

  static inline std::atomic<bool> pressed{false};

 private:
  void (*previous_)(int);
};

/// A device, such as NUL, or a named pipe. It cannot be replaced.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return path == "-" || fs::absolute(path, ignored).native().starts_with(LR"(\\.\)");
}

/// After all symbolic links.
fs::path destination_of(const fs::path& path) {
  std::error_code error;
  fs::path found = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) refuse(ErrorCode::invalid_argument, path, error.message());
  return found;
}

void write_parts(const OutputFile& output, std::ostream& stream) {
  for (const std::string_view part : output.parts) stream.write(part.data(), std::ssize(part));
  if (!stream.flush()) refuse(ErrorCode::internal, output.path, std::strerror(errno));
  if (DeferredCtrlC::pressed) refuse(ErrorCode::internal, output.path, std::strerror(EINTR));
}

void write_to(const OutputFile& output, const fs::path& path) {
  if (path == "-") {
    _setmode(_fileno(stdout), _O_BINARY);  // Otherwise each byte 10 would become a line end.
    return write_parts(output, std::cout);
  }
  std::ofstream file(path, std::ios::binary);
  write_parts(output, file);
}

/// Written beside its destination, then renamed over it. It is removed if that does not happen.
struct TemporaryFile {
  explicit TemporaryFile(const OutputFile& of) : output(of) {}
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  ~TemporaryFile() {
    std::error_code ignored;
    fs::remove(path, ignored);
  }

  const OutputFile& output;
  const fs::path destination = destination_of(output.path);
  const fs::path path =
      destination.parent_path() / fmt::format(".upsweep-{:08x}.tmp", std::random_device()());
};

}  // namespace

void check_writable(const fs::path& path) {
  if (path.empty()) fail_argument("an output's path is empty");
  if (is_stream(path)) return;
  const fs::path to = destination_of(path);
  const auto refuse_for = [&](int cause) {
    refuse(ErrorCode::invalid_argument, path, std::strerror(cause));
  };
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(to, ignored)) refuse_for(EISDIR);
  if (!fs::is_directory(to.parent_path(), ignored)) refuse_for(ENOENT);
  constexpr int for_writing = 2;
  if (_waccess(to.c_str(), for_writing) != 0 && errno != ENOENT) refuse_for(errno);
}

bool is_standard_output(const fs::path& path) { return path == "-"; }

void write_whole(std::span<const OutputFile> files) {
  const DeferredCtrlC deferred;
  std::list<TemporaryFile> temporaries;
  for (const OutputFile& file : files) {
    if (is_stream(file.path)) continue;
    for (const TemporaryFile& earlier : temporaries) {
      if (_wcsicmp(earlier.destination.c_str(), destination_of(file.path).c_str()) == 0)
        fail_argument("{}: is named for two outputs", file.path.string());
    }
    write_to(file, temporaries.emplace_back(file).path);
  }
  // Streams come second, since what is written to them cannot be taken back.
  for (const OutputFile& file : files) {
    if (is_stream(file.path)) write_to(file, file.path);
  }
  for (const TemporaryFile& temporary : temporaries) {
    std::error_code error;
    fs::rename(temporary.path, temporary.destination, error);
    if (error) refuse(ErrorCode::internal, temporary.output.path, error.message());
  }
}

}  // namespace upsweep::formats
