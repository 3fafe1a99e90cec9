# What cmake --install and CPack lay down. The wheel is the `runtime` component.

include(CMakePackageConfigHelpers)

upsweep_install_binary(upsweep_shared ${CMAKE_INSTALL_LIBDIR} EXPORT upsweep)
if(UPSWEEP_CLI)
  upsweep_carry_runtime(upsweep_cli)
  upsweep_install_binary(upsweep_cli ${CMAKE_INSTALL_BINDIR})
endif()
if(UPSWEEP_ONNXRUNTIME)
  upsweep_install_binary(upsweep_onnxruntime ${CMAKE_INSTALL_LIBDIR})
endif()

# A Python process loads one library of each name, and another package may bring an older one.
function(upsweep_give_private_name name)
  find_program(UPSWEEP_PATCHELF patchelf REQUIRED)
  install(CODE "
    function(run)
      execute_process(COMMAND \${ARGN} COMMAND_ERROR_IS_FATAL ANY
        WORKING_DIRECTORY \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_LIBDIR}\")
    endfunction()
    set(patchelf \"${UPSWEEP_PATCHELF}\")
    run(\${CMAKE_COMMAND} -E rename upsweep/${name} upsweep/upsweep-${name})
    run(\${patchelf} --set-soname upsweep-${name} upsweep/upsweep-${name})
    run(\${patchelf} --replace-needed ${name} upsweep-${name}
        $<TARGET_FILE_NAME:upsweep_shared> $<$<BOOL:${UPSWEEP_CLI}>:../${CMAKE_INSTALL_BINDIR}/upsweep>)"
    COMPONENT runtime)
endfunction()

# The shared libraries that it uses go in a folder of its own, where no other program meets them.
set(folder ${CMAKE_INSTALL_LIBDIR}/upsweep)
if(WIN32 AND SKBUILD) # Windows looks only beside the binaries.
  set(folder .)
elseif(WIN32)
  set(folder ${CMAKE_INSTALL_BINDIR})
endif()
get_target_property(dependencies upsweep LINK_LIBRARIES)
list(FILTER dependencies INCLUDE REGEX "^[A-Za-z0-9_]+::")
list(REMOVE_DUPLICATES dependencies)
foreach(dependency IN LISTS dependencies)
  if(NOT TARGET ${dependency})
    continue()
  endif()
  get_target_property(type ${dependency} TYPE)
  get_target_property(nameless ${dependency} IMPORTED_NO_SONAME)
  if(type STREQUAL "SHARED_LIBRARY")
    set(name $<TARGET_SONAME_FILE_NAME:${dependency}>)
    if(nameless OR WIN32)
      set(name $<TARGET_FILE_NAME:${dependency}>)
    endif()
    install(PROGRAMS $<TARGET_FILE:${dependency}> RENAME ${name} DESTINATION ${folder} COMPONENT runtime)
    if(SKBUILD AND NOT nameless AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
      upsweep_give_private_name(${name})
    endif()
  endif()
endforeach()

install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT runtime)
file(GLOB licences ${upsweep_fetched}/*/licenses)
install(DIRECTORY ${licences} DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT runtime)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/upsweep)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/upsweep TYPE INCLUDE COMPONENT development)
install(EXPORT upsweep NAMESPACE upsweep:: FILE upsweep-config.cmake
  DESTINATION ${package_folder} COMPONENT development)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/upsweep-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/upsweep-config-version.cmake
  DESTINATION ${package_folder} COMPONENT development)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
