# The library as one shared object, made of the static library's own objects. It is what is
# installed, and what the Python module and the plugin load, so that they share one copy.

include(GNUInstallDirs)

# Installs TARGET in FOLDER, from where it finds its libraries by relative paths alone.
function(upsweep_install_binary target folder)
  if(WIN32 AND SKBUILD)
    set(folder .) # Python finds the libraries that lie beside a module.
  elseif(WIN32)
    set(folder ${CMAKE_INSTALL_BINDIR})
  endif()
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
  file(RELATIVE_PATH libraries ${from} ${CMAKE_INSTALL_FULL_LIBDIR})
  set(libraries "${upsweep_origin}/${libraries}")
  set(search "${libraries}" "${libraries}/upsweep")
  if(SKBUILD AND NOT APPLE) # Where pip puts NVRTC.
    list(APPEND search "${libraries}/../../nvidia/cu13/lib" "${libraries}/../../nvidia/cuda_nvrtc/lib")
  endif()
  list(TRANSFORM search REPLACE "//" "/")
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${search}")
  install(TARGETS ${target} ${ARGN}
    RUNTIME DESTINATION ${folder} COMPONENT runtime
    LIBRARY DESTINATION ${folder} COMPONENT runtime NAMELINK_COMPONENT development
    ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT development)

  # CMake would keep the paths that a compiler adds by itself, as conda's does.
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    list(JOIN search ":" search)
    install(CODE "
      set(file \"${folder}/$<TARGET_FILE_NAME:${target}>\")
      cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
      file(RPATH_SET FILE \"\$ENV{DESTDIR}\${file}\" NEW_RPATH \"${search}\")"
      COMPONENT runtime)
  endif()
endfunction()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "// CMake wants a source file.\n")
add_library(upsweep_shared SHARED ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(upsweep_shared PRIVATE $<BUILD_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,upsweep>>)
target_compile_features(upsweep_shared PUBLIC cxx_std_20)
target_include_directories(upsweep_shared PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
upsweep_limit_exports(upsweep_shared)
upsweep_refuse_undefined_symbols(upsweep_shared)
# Options structs grow, so each minor version has a binary interface of its own.
set_target_properties(upsweep_shared PROPERTIES
  OUTPUT_NAME upsweep EXPORT_NAME upsweep
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
upsweep_carry_runtime(upsweep_shared)
if(WIN32) # Its import library would have the static library's name.
  set_target_properties(upsweep_shared PROPERTIES ARCHIVE_OUTPUT_NAME upsweep_dll)
endif()

# Links a module that another program loads to the library, and to its table of operators.
function(upsweep_link_binding target)
  target_link_libraries(${target} PRIVATE upsweep_shared)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  upsweep_carry_runtime(${target})
endfunction()
