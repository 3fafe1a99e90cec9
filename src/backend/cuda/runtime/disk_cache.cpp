#include "backend/cuda/runtime/disk_cache.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

#include "core/platform/platform.hpp"

namespace upsweep::cuda {
namespace {

namespace fs = std::filesystem;

std::string hash_text(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>{}(bytes));
}

}  // namespace

fs::path DiskCache::folder_for(const Compiler& compiler) {
  const char* chosen = std::getenv("UPSWEEP_CACHE_DIR");
  if (chosen != nullptr && *chosen != '\0') return fs::path(chosen) / compiler.identity();
  const fs::path shared = platform::cache_folder();
  return shared.empty() ? shared : shared / "upsweep" / compiler.identity();
}

fs::path DiskCache::file_of(const std::string& kernel) const { return folder_ / hash_text(kernel); }

// A file is a line with the hash of what follows, a line with the kernel's name, one with its
// symbol, and the code.

std::optional<Cubin> DiskCache::find(const std::string& kernel) const {
  if (folder_.empty()) return std::nullopt;
  std::ifstream file(file_of(kernel), std::ios::binary);
  std::string hash;
  std::getline(file, hash);
  std::stringstream rest;
  rest << file.rdbuf();
  const std::string_view bytes = rest.view();
  if (hash != hash_text(bytes) || !bytes.starts_with(kernel + '\n')) return std::nullopt;
  const std::string_view named = bytes.substr(kernel.size() + 1);
  const std::size_t end = named.find('\n');
  return Cubin{std::string(named.substr(0, end)), std::string(named.substr(end + 1))};
}

void DiskCache::keep(const std::string& kernel, const Cubin& cubin) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  const fs::path temporary = folder_ / fmt::format("{:08x}.part", std::random_device{}());
  const std::string bytes = fmt::format("{}\n{}\n{}", kernel, cubin.symbol, cubin.code);
  std::ofstream file(temporary, std::ios::binary);
  file << hash_text(bytes) << '\n' << bytes;
  file.close();
  if (file) fs::rename(temporary, file_of(kernel), ignored);
  fs::remove(temporary, ignored);
}

}  // namespace upsweep::cuda
