#include "backend/cuda/runtime/compiler.hpp"

#include <fmt/ranges.h>

#include <array>
#include <vector>

#include "backend/cuda/runtime/library.hpp"
#include "backend/cuda/runtime/sources.hpp"

namespace upsweep::cuda {

using NvrtcProgram = struct OpaqueProgram*;
using Texts = const char* const*;

template <class... Parameters>
struct NvrtcFunction {
  NvrtcFunction(const Library& library, const char* symbol)
      : name(symbol), unchecked(reinterpret_cast<int (*)(Parameters...)>(library.find(symbol))) {}

  void operator()(Parameters... parameters) const {
    if (const int outcome = unchecked(parameters...); outcome != 0) {
      fail(ErrorCode::internal, "NVRTC error {} in {}", outcome, name);
    }
  }

  const char* name;
  int (*unchecked)(Parameters...);
};

namespace {

/// Multiplications and additions are fused only where a kernel says so, since that changes bits.
constexpr std::array fixed_options = {"--std=c++20", "--fmad=false", "--device-int128",
                                      "--device-as-default-execution-space"};

Library nvrtc_library(int cuda_version) {
  constexpr int oldest = 12;
  for (int version = cuda_version; version >= oldest; --version) {
    if (Library library(platform::nvrtc_name(version)); library) return library;
  }
  fail(ErrorCode::unsupported,
       "CUDA needs NVRTC, but {} was not found. Install this package with its extra "
       "[{}], or put the CUDA toolkit's libraries on the loader's path",
       platform::nvrtc_name(cuda_version), cuda_version == oldest ? "cuda12" : "cuda");
}

}  // namespace

struct Compiler::Nvrtc {
  template <class... Parameters>
  using Function = NvrtcFunction<Parameters...>;

  Library library;
  Function<int*, int*> version{library, "nvrtcVersion"};
  Function<NvrtcProgram*, const char*, const char*, int, Texts, Texts> create{library,
                                                                              "nvrtcCreateProgram"};
  Function<NvrtcProgram*> destroy{library, "nvrtcDestroyProgram"};
  Function<NvrtcProgram, const char*> instantiate{library, "nvrtcAddNameExpression"};
  Function<NvrtcProgram, int, Texts> compile{library, "nvrtcCompileProgram"};
  Function<NvrtcProgram, const char*, const char**> symbol{library, "nvrtcGetLoweredName"};
  Function<NvrtcProgram, std::size_t*> log_size{library, "nvrtcGetProgramLogSize"};
  Function<NvrtcProgram, char*> log{library, "nvrtcGetProgramLog"};
  Function<NvrtcProgram, std::size_t*> cubin_size{library, "nvrtcGetCUBINSize"};
  Function<NvrtcProgram, char*> cubin{library, "nvrtcGetCUBIN"};
};

Compiler::Compiler(int cuda_version, int architecture)
    : nvrtc_(new Nvrtc{nvrtc_library(cuda_version)}), architecture_(architecture) {
  int major = 0;
  int minor = 0;
  nvrtc_->version(&major, &minor);
  const std::size_t options =
      std::hash<std::string>{}(fmt::to_string(fmt::join(fixed_options, "")));
  identity_ = fmt::format("sm_{}-nvrtc{}.{}-{:.16}-{:04x}", architecture, major, minor,
                          kernel_sources_hash(), options & 0xffff);
}

Compiler::~Compiler() = default;

Cubin Compiler::compile(const Kernel& kernel) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const KernelSource& header : kernel_sources()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  const std::string source = fmt::format("#include \"{}\"\n", kernel.header);
  NvrtcProgram program = nullptr;
  nvrtc_->create(&program, source.c_str(), "kernel.cu", static_cast<int>(names.size()),
                 texts.data(), names.data());
  const std::unique_ptr<NvrtcProgram, int (*)(NvrtcProgram*)> owner(&program,
                                                                    nvrtc_->destroy.unchecked);
  const auto fetch = [&](const auto& size_of, const auto& bytes_of) {
    std::size_t size = 0;
    size_of(program, &size);
    std::string bytes(size, '\0');
    bytes_of(program, bytes.data());
    return bytes;
  };

  nvrtc_->instantiate(program, kernel.name.c_str());
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture_);
  std::vector<const char*> options(fixed_options.begin(), fixed_options.end());
  options.push_back(target.c_str());
  if (nvrtc_->compile.unchecked(program, static_cast<int>(options.size()), options.data()) != 0) {
    fail(ErrorCode::internal, "NVRTC could not compile {} for sm_{}:\n{}", kernel.name,
         architecture_, fetch(nvrtc_->log_size, nvrtc_->log).c_str());
  }
  const char* symbol = nullptr;
  nvrtc_->symbol(program, kernel.name.c_str(), &symbol);
  return {symbol, fetch(nvrtc_->cubin_size, nvrtc_->cubin)};
}

}  // namespace upsweep::cuda
