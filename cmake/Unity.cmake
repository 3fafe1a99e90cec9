# Most of a file's compile time goes to the standard headers. So a target's files are compiled as one,
# but for the CPU and WebGPU back ends, which each make a group of their own. Names that are private to
# a file must differ from those of the others in its group.

function(upsweep_targets_under directory result)
  get_property(targets DIRECTORY ${directory} PROPERTY BUILDSYSTEM_TARGETS)
  get_property(children DIRECTORY ${directory} PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    upsweep_targets_under(${child} more)
    list(APPEND targets ${more})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

function(upsweep_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  get_target_property(base ${target} SOURCE_DIR)
  # Highway compiles a file again for each instruction set, by including it.
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "(^|/)simd/[^/]*$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base})
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${base} OUTPUT_VARIABLE relative)
    set(group rest)
    if(relative MATCHES "^backend/(cpu|webgpu)/")
      set(group ${CMAKE_MATCH_1})
    endif()
    get_source_file_property(generated ${source} TARGET_DIRECTORY ${target} GENERATED)
    if(NOT generated)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
