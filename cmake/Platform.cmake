# What the build does differently on each system.

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" OR CMAKE_CXX_COMPILER_FRONTEND_VARIANT STREQUAL "MSVC")
  message(FATAL_ERROR
    "Upsweep needs GCC or Clang. On Windows, use the Ninja generator with clang++, which Visual "
    "Studio offers as \"C++ Clang tools for Windows\".")
endif()

if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR "On Windows, Upsweep needs Clang: GCC does not align the stack for AVX there.")
elseif(WIN32)
  set(upsweep_system windows)
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN _CRT_SECURE_NO_WARNINGS)
  if(CMAKE_CXX_SIMULATE_ID STREQUAL "MSVC")
    # Microsoft's runtime has neither 128-bit division nor the test of the CPU's features.
    add_link_options(--rtlib=compiler-rt)
  endif()
else()
  set(upsweep_system posix)
endif()

# How a binary names its own folder, where it looks for libraries. Windows looks there by itself.
if(APPLE)
  set(upsweep_origin "@loader_path")
else()
  set(upsweep_origin "$ORIGIN")
endif()

# Makes a shared library export only what UPSWEEP_API marks. On macOS and Windows that takes nothing
# more, but libstdc++'s templates are visible whatever the compiler is told.
function(upsweep_limit_exports target)
  if(NOT APPLE AND NOT WIN32)
    set(list ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    target_link_options(${target} PRIVATE LINKER:--version-script=${list} LINKER:-Bsymbolic-functions)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${list})
  endif()
endfunction()

# The linkers of macOS and Windows do that unasked.
function(upsweep_refuse_undefined_symbols target)
  if(NOT APPLE AND NOT WIN32)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

# A compiler with a C++ runtime of its own, as conda's has, would make binaries that need that
# environment. They carry the runtime instead.
function(upsweep_carry_runtime target)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    return()
  endif()
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(IS_ABSOLUTE "${runtime}" AND NOT runtime MATCHES "^/(usr/)?(lib|bin/\\.\\./lib)")
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
  endif()
endfunction()
