#pragma once

// What differs from one operating system to another. posix.cpp has it for Linux and macOS, and
// windows.cpp for Windows.

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>

#include "upsweep/export.hpp"

namespace upsweep::platform {

/// The cores that this process may run on, or its container's quota of CPU time if that is less.
int usable_cores();

/// Gives the core to other threads for some tens of microseconds.
void sleep_briefly();

/// Bytes of physical memory, or the container's limit if that is lower.
double memory_limit();

/// For memory that is about to be written whole. With small pages, the faults of a first write cost
/// more than any kernel here, and each later pass about a sixth more.
UPSWEEP_API void prefer_huge_pages(void* start, std::int64_t bytes);
inline constexpr std::int64_t huge_page = std::int64_t{2} << 20;

UPSWEEP_API std::int64_t process_id();

/// Has each child that is forked from now on call `handler`. Windows has no fork.
UPSWEEP_API void call_after_fork(void (*handler)());

/// Makes a forked child end without the exit handlers that it has from its parent. Only glibc can
/// do that and keep the exit status.
UPSWEEP_API void skip_inherited_exit_handlers();

/// Where a user's programs keep what they can make again. Empty if there is no such place.
std::filesystem::path cache_folder();

/// Null if there is no such library. It stays loaded.
void* open_library(const std::string& name);
void* find_symbol(void* library, const char* name);

std::string cuda_driver_name();
std::string nvrtc_name(int major_version);

bool is_terminal(std::FILE* stream);

}  // namespace upsweep::platform
