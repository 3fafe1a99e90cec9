# Finds wgpu-native 27, which ships no CMake package, as the target WgpuNative::WgpuNative.
find_path(WgpuNative_INCLUDE_DIR wgpu.h PATH_SUFFIXES webgpu)
find_library(WgpuNative_LIBRARY NAMES wgpu_native.dll wgpu_native) # On Windows, the import library.

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(WgpuNative
  REQUIRED_VARS WgpuNative_LIBRARY WgpuNative_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Add its prefix to CMAKE_PREFIX_PATH, or set -DUPSWEEP_WEBGPU=OFF.")

if(WgpuNative_FOUND AND NOT TARGET WgpuNative::WgpuNative)
  add_library(WgpuNative::WgpuNative SHARED IMPORTED)
  # The library has no soname, so linking it by path would record that path in every program.
  set_target_properties(WgpuNative::WgpuNative PROPERTIES
    IMPORTED_LOCATION ${WgpuNative_LIBRARY}
    IMPORTED_NO_SONAME TRUE
    INTERFACE_INCLUDE_DIRECTORIES ${WgpuNative_INCLUDE_DIR})
  if(WIN32)
    find_file(WgpuNative_DLL wgpu_native.dll PATH_SUFFIXES bin lib REQUIRED)
    set_target_properties(WgpuNative::WgpuNative PROPERTIES
      IMPORTED_LOCATION ${WgpuNative_DLL} IMPORTED_IMPLIB ${WgpuNative_LIBRARY})
  endif()
endif()
