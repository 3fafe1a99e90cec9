#include "core/platform/platform.hpp"
// After ours, whose names its macros might change.
#include <io.h>
#include <windows.h>

#include <cstdlib>

namespace upsweep::platform {

int usable_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  // A mask covers one group of up to 64 cores, so it tells only of a process that is held to fewer.
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) != 0 && allowed != all)
    return __builtin_popcountll(allowed);
  return static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

/// A real sleep would last until the next tick of the timer, which is up to 16 ms away.
void sleep_briefly() { SwitchToThread(); }

double memory_limit() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return static_cast<double>(status.ullTotalPhys);
}

/// Windows gives large pages only to privileged processes.
void prefer_huge_pages(void* /*start*/, std::int64_t /*bytes*/) {}

std::int64_t process_id() { return GetCurrentProcessId(); }

void call_after_fork(void (* /*handler*/)()) {}

void skip_inherited_exit_handlers() {}

std::filesystem::path cache_folder() {
  const wchar_t* folder = _wgetenv(L"LOCALAPPDATA");
  return folder != nullptr ? folder : L"";
}

void* open_library(const std::string& name) { return LoadLibraryA(name.c_str()); }

void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

std::string cuda_driver_name() { return "nvcuda.dll"; }

std::string nvrtc_name(int major_version) {
  return "nvrtc64_" + std::to_string(major_version) + "0_0.dll";
}

bool is_terminal(std::FILE* stream) { return _isatty(_fileno(stream)) != 0; }

}  // namespace upsweep::platform
