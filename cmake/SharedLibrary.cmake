# The library as one shared object, made of the static library's own objects. It is what is
# installed, and what the Python module and the plugin load, so that they share one copy.

include(GNUInstallDirs)

# A compiler with a C++ runtime of its own, as conda's has, would make binaries that need that
# environment. They carry the runtime instead.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
  OUTPUT_VARIABLE upsweep_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
function(upsweep_carry_runtime target)
  if(IS_ABSOLUTE "${upsweep_runtime}" AND NOT upsweep_runtime MATCHES "^/(usr/)?(lib|bin/\\.\\./lib)")
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
  endif()
endfunction()

# Installs TARGET in FOLDER, from where it finds its libraries by relative paths alone.
function(upsweep_install_binary target folder)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
  file(RELATIVE_PATH libraries ${from} ${CMAKE_INSTALL_FULL_LIBDIR})
  set(search "$ORIGIN/${libraries}" "$ORIGIN/${libraries}/upsweep")
  if(SKBUILD) # Where pip puts NVRTC.
    list(APPEND search "$ORIGIN/${libraries}/../../nvidia/cu13/lib"
                       "$ORIGIN/${libraries}/../../nvidia/cuda_nvrtc/lib")
  endif()
  list(TRANSFORM search REPLACE "//" "/")
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${search}")
  install(TARGETS ${target} ${ARGN}
    RUNTIME DESTINATION ${folder} COMPONENT runtime
    LIBRARY DESTINATION ${folder} COMPONENT runtime NAMELINK_COMPONENT development)

  # CMake would keep the paths that a compiler adds by itself, as conda's does.
  list(JOIN search ":" search)
  install(CODE "
    set(file \"${folder}/$<TARGET_FILE_NAME:${target}>\")
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
    file(RPATH_SET FILE \"\$ENV{DESTDIR}\${file}\" NEW_RPATH \"${search}\")"
    COMPONENT runtime)
endfunction()

set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "// CMake wants a source file.\n")
add_library(upsweep_shared SHARED ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(upsweep_shared PRIVATE $<BUILD_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,upsweep>>)
target_compile_features(upsweep_shared PUBLIC cxx_std_20)
target_include_directories(upsweep_shared PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(upsweep_shared PRIVATE
  LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions LINKER:--no-undefined)
# Options structs grow, so each minor version has a binary interface of its own.
set_target_properties(upsweep_shared PROPERTIES
  OUTPUT_NAME upsweep EXPORT_NAME upsweep LINK_DEPENDS ${exports}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
upsweep_carry_runtime(upsweep_shared)

# Links a module that another program loads to the library, and to its table of operators.
function(upsweep_link_binding target)
  target_link_libraries(${target} PRIVATE upsweep_shared)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  upsweep_carry_runtime(${target})
endfunction()
