#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <list>
#include <optional>
#include <random>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "core/parse.hpp"
#include "formats/interrupts.hpp"
#include "formats/output_file.hpp"

namespace upsweep::formats {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(ErrorCode code, const fs::path& path, int cause) {
  fail(code, "{}: cannot be written: {}", path == "-" ? "standard output" : path.string(),
       std::strerror(cause));
}

/// Where an output's path leads, after all symbolic links.
struct Destination {
  enum class Kind : std::uint8_t {
    file,        ///< A regular file, or nothing yet. It is replaced.
    stream,      ///< A pipe, a device, or another process's descriptor. It is appended to.
    descriptor,  ///< One of this process's, which has a position and mode of its own.
  };

  Kind kind;
  fs::path path{};
  int descriptor = -1;

  /// Empty if nothing is there yet.
  std::optional<struct stat> status() const {
    struct stat found{};
    const int result = kind == Destination::Kind::descriptor ? fstat(descriptor, &found)
                                                             : stat(path.c_str(), &found);
    return result == 0 ? std::optional(found) : std::nullopt;
  }
};

bool same_inode(const Destination& a, const Destination& b) {
  const auto first = a.status();
  const auto second = b.status();
  return first && second && first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

/// Follows links one at a time, because one in /proc/PID/fd must not be followed: it stands for an
/// open file, whose name may be gone, and whose owner would lose it if it were replaced.
Destination resolve(const fs::path& given) {
  if (given == "-") return {.kind = Destination::Kind::descriptor, .descriptor = STDOUT_FILENO};
  constexpr int most_links = 40;  // As in Linux.
  fs::path path = fs::path(".") / given;
  for (int links = 0; links <= most_links; ++links) {
    std::error_code error;
    const fs::path folder = fs::canonical(path.parent_path(), error);
    if (error) refuse(ErrorCode::invalid_argument, given, error.value());
    path = folder / path.filename();
    if (folder == "/dev/fd") {  // On macOS. Linux's is a link into /proc.
      if (const std::optional<int> number = parse_as<int>(path.filename().native()))
        return {.kind = Destination::Kind::descriptor, .descriptor = *number};
    }
    if (folder.filename() == "fd" && folder.native().starts_with("/proc/")) {
      const fs::path own = fs::canonical("/proc/self", error);
      const std::optional<int> number = parse_as<int>(path.filename().native());
      if (!number || !folder.native().starts_with((own / "").native()))
        return {Destination::Kind::stream, path};
      return {.kind = Destination::Kind::descriptor, .descriptor = *number};
    }
    const fs::path target = fs::read_symlink(path, error);
    if (error)
      return {fs::is_other(path, error) ? Destination::Kind::stream : Destination::Kind::file,
              path};
    path = folder / target;
  }
  refuse(ErrorCode::invalid_argument, given, ELOOP);
}

/// An open descriptor. Its errors name the output as the user gave it.
class Writer {
 public:
  /// Takes over the result of the call that opened it.
  Writer(int descriptor, const OutputFile& output) : descriptor_(descriptor), output_(output) {
    check(descriptor >= 0);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  ~Writer() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  void write() const {
    constexpr std::size_t block = 4 * MiB;  // Ctrl-C is noticed between blocks.
    for (std::string_view rest : output_.parts) {
      while (!rest.empty()) {
        const ssize_t written = ::write(descriptor_, rest.data(), std::min(rest.size(), block));
        // Whoever shares an inherited descriptor may have made it non-blocking.
        pollfd writable{.fd = descriptor_, .events = POLLOUT, .revents = 0};
        check(written >= 0 || (errno == EAGAIN && poll(&writable, 1, -1) > 0));
        if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
      }
    }
  }

  /// A file system that has no permissions refuses this, which does no harm.
  void set_mode(mode_t mode) const { fchmod(descriptor_, mode); }
  void sync() const { check(fsync(descriptor_) == 0); }
  void close() { check(::close(std::exchange(descriptor_, -1)) == 0); }

 private:
  void check(bool succeeded) const {
    if (!succeeded) refuse(ErrorCode::internal, output_.path, errno);
    if (DeferredInterrupts::pending()) refuse(ErrorCode::internal, output_.path, EINTR);
  }

  int descriptor_;
  const OutputFile& output_;
};

/// Written beside its destination, then renamed over it. It is removed if that does not happen.
class TemporaryFile {
 public:
  TemporaryFile(const OutputFile& output, const Destination& destination)
      : output_(output),
        destination_(destination),
        path_(destination.path.parent_path() /
              fmt::format(".upsweep-{}-{:08x}.tmp", getpid(), std::random_device()())) {}
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  ~TemporaryFile() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  void write() const {
    Writer writer(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666), output_);
    if (const auto old = destination_.status()) writer.set_mode(old->st_mode & 0777);
    writer.write();
    writer.sync();  // Some file systems report a full disk only when made to store the data.
    writer.close();
  }

  void rename() {
    if (std::rename(path_.c_str(), destination_.path.c_str()) != 0) {
      refuse(ErrorCode::internal, output_.path, errno);
    }
    path_.clear();
  }

 private:
  const OutputFile& output_;
  const Destination& destination_;
  fs::path path_;
};

void write_directly(const OutputFile& output, const Destination& to) {
  Writer writer(to.kind == Destination::Kind::descriptor
                    ? dup(to.descriptor)
                    : open(to.path.c_str(), O_WRONLY | O_APPEND),
                output);
  writer.write();
  writer.close();
}

/// Whether writing both would lose one. Two outputs to one stream just follow each other.
bool collide(const Destination& a, const Destination& b) {
  if (a.kind == Destination::Kind::file && b.kind == Destination::Kind::file)
    return a.path == b.path;
  return (a.kind == Destination::Kind::file || b.kind == Destination::Kind::file) &&
         same_inode(a, b);
}

}  // namespace

void check_writable(const fs::path& path) {
  const auto refuse_for = [&](int cause) { refuse(ErrorCode::invalid_argument, path, cause); };
  if (path.empty()) fail_argument("an output's path is empty");
  if (!path.has_filename()) refuse_for(EISDIR);
  const Destination to = resolve(path);
  if (to.kind == Destination::Kind::descriptor) {
    const int flags = fcntl(to.descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) refuse_for(EBADF);
    return;
  }
  const bool replaced = to.kind == Destination::Kind::file;
  std::error_code ignored;
  if (fs::is_directory(to.path, ignored)) refuse_for(EISDIR);
  if (access(to.path.c_str(), W_OK) != 0 && (!replaced || errno != ENOENT)) refuse_for(errno);
  if (replaced && access(to.path.parent_path().c_str(), W_OK) != 0) refuse_for(errno);
}

bool is_standard_output(const fs::path& path) { return same_inode(resolve(path), resolve("-")); }

void write_whole(std::span<const OutputFile> files) {
  std::vector<Destination> destinations;
  for (const OutputFile& file : files) {
    Destination to = resolve(file.path);
    for (const Destination& earlier : destinations) {
      if (collide(earlier, to)) fail_argument("{}: is named for two outputs", file.path.string());
    }
    destinations.push_back(std::move(to));
  }
  const DeferredInterrupts deferred;
  std::list<TemporaryFile> temporaries;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (destinations[i].kind != Destination::Kind::file) continue;
    temporaries.emplace_back(files[i], destinations[i]).write();
  }
  // Streams come second, since what is written to them cannot be taken back.
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (destinations[i].kind != Destination::Kind::file) write_directly(files[i], destinations[i]);
  }
  for (TemporaryFile& temporary : temporaries) temporary.rename();
}

}  // namespace upsweep::formats
