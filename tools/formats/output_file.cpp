#include "formats/output_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <list>

#include "core/fail.hpp"

namespace upsweep::formats {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(ErrorCode code, const fs::path& path, int cause) {
  fail(code, "{}: cannot be written: {}", path.string(), std::strerror(cause));
}

/// Where a write to `path` lands, so that replacing it keeps a symbolic link in place.
fs::path destination(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved;
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

/// A file written beside its destination, and removed again unless it is published.
class Draft {
 public:
  Draft(const fs::path& path, std::size_t number) : path_(path), final_(destination(path)) {
    if (is_stream(path)) return;
    temporary_ = final_.parent_path() / fmt::format(".upsweep-{}-{}.tmp", getpid(), number);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  ~Draft() {
    if (!temporary_.empty()) std::remove(temporary_.c_str());
  }

  void write(std::span<const std::string_view> parts) const {
    const bool direct = temporary_.empty();
    std::FILE* file = std::fopen((direct ? path_ : temporary_).c_str(), direct ? "wb" : "wbx");
    if (file == nullptr) refuse(ErrorCode::internal, path_, errno);
    bool good = true;
    for (const std::string_view part : parts) {
      good = good && std::fwrite(part.data(), 1, part.size(), file) == part.size();
    }
    // Some file systems report a full disk only when they are made to store the data.
    good = good && std::fflush(file) == 0 && (direct || fsync(fileno(file)) == 0);
    const int cause = errno;
    if (std::fclose(file) != 0 || !good) refuse(ErrorCode::internal, path_, good ? errno : cause);
  }

  void publish() {
    if (temporary_.empty()) return;
    std::error_code error;
    const fs::file_status old = fs::status(final_, error);
    if (fs::exists(old)) fs::permissions(temporary_, old.permissions(), error);
    fs::rename(temporary_, final_, error);
    if (error) refuse(ErrorCode::internal, path_, error.value());
    temporary_.clear();
  }

 private:
  fs::path path_;
  fs::path final_;
  fs::path temporary_;
};

}  // namespace

void check_writable(const fs::path& path) {
  const auto refuse_for = [&](int cause) { refuse(ErrorCode::invalid_argument, path, cause); };
  std::error_code ignored;
  if (path.empty()) fail_argument("an output's path is empty");
  if (!path.has_filename() || fs::is_directory(path, ignored)) refuse_for(EISDIR);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse_for(errno);
  if (!is_stream(path) && access(destination(path).parent_path().c_str(), W_OK) != 0) {
    refuse_for(errno);
  }
}

void write_whole(std::span<const OutputFile> files) {
  for (std::size_t i = 0; i < files.size(); ++i) {
    for (const OutputFile& earlier : files.first(i)) {
      if (!is_stream(earlier.path) && destination(earlier.path) == destination(files[i].path)) {
        fail_argument("{}: is named for two outputs", earlier.path.string());
      }
    }
  }
  std::list<Draft> drafts;
  for (const OutputFile& file : files)
    drafts.emplace_back(file.path, drafts.size()).write(file.parts);
  for (Draft& draft : drafts) draft.publish();
}

}  // namespace upsweep::formats
