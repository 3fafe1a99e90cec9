file(GLOB_RECURSE kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cuh)
list(APPEND kernels common/params.hpp)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/sources.cpp)
set(embedder ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake)
add_custom_command(OUTPUT ${embedded} DEPENDS ${kernels} ${embedder} COMMENT "Embedding CUDA kernels"
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernels}" -DOUTPUT=${embedded} -P ${embedder}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)

# Each half is compiled as one file, since most of the time goes to the standard headers.
file(GLOB_RECURSE planner CONFIGURE_DEPENDS *.cpp)
file(GLOB runtime CONFIGURE_DEPENDS runtime/*.cpp)
list(REMOVE_ITEM planner ${runtime})
add_library(cuda_backend OBJECT ${planner} ${runtime} ${embedded})
set_source_files_properties(${planner} PROPERTIES UNITY_GROUP planner)
set_source_files_properties(${runtime} PROPERTIES UNITY_GROUP runtime)
set_target_properties(cuda_backend PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_include_directories(cuda_backend PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cuda_backend PRIVATE fmt::fmt)

target_sources(upsweep PRIVATE $<TARGET_OBJECTS:cuda_backend>)
