// Stands in for NVRTC. It compiles a kernel for the host, and its "cubin" is the path of the shared
// library that results.

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <sstream>
#include <string>

namespace {

namespace fs = std::filesystem;

struct Program {
  std::map<std::string, std::string> files;
  std::string kernel;
  std::string log;
  std::string library;
};

constexpr int compilation_failed = 6;

int give_size(const std::string& text, std::size_t* size) {
  *size = text.size() + 1;
  return 0;
}

int give_text(const std::string& text, char* to) {
  std::memcpy(to, text.c_str(), text.size() + 1);
  return 0;
}

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) {
  *major = *minor = 0;  // No real one shares its cache.
  return 0;
}

int nvrtcCreateProgram(Program** program, const char* source, const char* /*name*/, int count,
                       const char* const* texts, const char* const* names) {
  *program = new Program;
  auto& files = (*program)->files;
  for (int i = 0; i < count; ++i) files[names[i]] = texts[i];
  files["common/intrinsics.cuh"] =
      "#include \"" UPSWEEP_EMULATOR_SOURCE "/common/intrinsics.cuh\"\n";
  files["kernel.cpp"] = source;
  return 0;
}

int nvrtcDestroyProgram(Program** program) {
  delete *program;
  return 0;
}

int nvrtcAddNameExpression(Program* program, const char* name) {
  program->kernel = std::string("&") + name;
  return 0;
}

int nvrtcCompileProgram(Program* program, int /*count*/, const char* const* /*options*/) {
  const std::string& kernel = program->kernel;
  program->files["kernel.cpp"] += "extern \"C\" const emulator::Entry entry = emulator::entry_of<" +
                                  kernel + ">(" + kernel + ");\n";
  std::random_device random;
  const fs::path folder =
      fs::path(UPSWEEP_EMULATOR_KERNELS) / (std::to_string(random()) + std::to_string(random()));
  for (const auto& [name, text] : program->files) {
    fs::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
  }
  program->library = folder.string() + ".so";
  // A GPU faults on a misaligned access, which the host would let pass. Linking the standard
  // libraries would take a quarter of the time, and the process has what kernels need of them.
  const std::string command =
      "cd '" + folder.string() +
      "' && '" UPSWEEP_EMULATOR_COMPILER
      "' -std=c++20 -I. -w -shared -nostdlib -fPIC -pipe -s -Wl,-Bsymbolic -fno-exceptions "
      "-fno-threadsafe-statics -ffp-contract=off -fsanitize=alignment,bounds "
      "-fsanitize-undefined-trap-on-error kernel.cpp -lm -lgcc -o '" +
      program->library + "' 2>log";
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  program->log = (std::stringstream() << std::ifstream(folder / "log").rdbuf()).str();
  fs::remove_all(folder);
  return status == 0 ? 0 : compilation_failed;
}

int nvrtcGetLoweredName(Program* /*program*/, const char* /*name*/, const char** symbol) {
  *symbol = "entry";
  return 0;
}

int nvrtcGetProgramLogSize(Program* program, std::size_t* size) {
  return give_size(program->log, size);
}
int nvrtcGetProgramLog(Program* program, char* log) { return give_text(program->log, log); }
int nvrtcGetCUBINSize(Program* program, std::size_t* size) {
  return give_size(program->library, size);
}
int nvrtcGetCUBIN(Program* program, char* cubin) { return give_text(program->library, cubin); }

}  // extern "C"
