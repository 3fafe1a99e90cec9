# Most of a file's compile time goes to the standard headers. So each target compiles the files of one
# folder together, and names that are private to a file must differ from its neighbours'.

function(upsweep_targets_under directory result)
  get_property(targets DIRECTORY ${directory} PROPERTY BUILDSYSTEM_TARGETS)
  get_property(children DIRECTORY ${directory} PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    upsweep_targets_under(${child} more)
    list(APPEND targets ${more})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

function(upsweep_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  get_target_property(base ${target} SOURCE_DIR)
  # Highway compiles a file again for each instruction set, by including it.
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "/simd/[^/]*$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base})
    cmake_path(GET source PARENT_PATH folder)
    # The folders under the planner's are small, and share one group.
    string(REGEX REPLACE "/webgpu/plan/[a-z]+$" "/webgpu/plan/families" folder "${folder}")
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${base})
    string(MAKE_C_IDENTIFIER "${folder}" group)
    get_source_file_property(generated ${source} TARGET_DIRECTORY ${target} GENERATED)
    if(NOT generated)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
