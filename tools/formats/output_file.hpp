#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace upsweep::formats {

struct OutputFile {
  std::filesystem::path path;
  std::vector<std::string_view> parts;  ///< Its bytes, end to end.
};

/// Refuses a path that cannot be written, so that no work is done in vain.
void check_writable(const std::filesystem::path& path);

/// Writes every file whole, or leaves them all as they were. A pipe or device is just written to.
void write_whole(std::span<const OutputFile> files);

}  // namespace upsweep::formats
