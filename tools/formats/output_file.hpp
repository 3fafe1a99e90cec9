#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace upsweep::formats {

struct OutputFile {
  std::filesystem::path path;           ///< "-" is standard output.
  std::vector<std::string_view> parts;  ///< Its bytes, end to end.
};

/// Refuses a path that cannot be written, so that no work is done in vain.
void check_writable(const std::filesystem::path& path);

/// Whether `path` leads to the file, pipe or terminal behind standard output.
bool is_standard_output(const std::filesystem::path& path);

/// Writes every file whole, or leaves them all as they were, even on Ctrl-C. Symbolic links are
/// followed and kept. A pipe, a device or an open descriptor cannot be replaced, and is written to.
void write_whole(std::span<const OutputFile> files);

}  // namespace upsweep::formats
