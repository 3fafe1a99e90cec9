file(GLOB_RECURSE kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cuh)
list(APPEND kernels common/params.hpp)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/sources.cpp)
set(embedder ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake)
add_custom_command(OUTPUT ${embedded} DEPENDS ${kernels} ${embedder} COMMENT "Embedding CUDA kernels"
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernels}" -DOUTPUT=${embedded} -P ${embedder}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(upsweep_cuda OBJECT ${sources} ${embedded})
target_include_directories(upsweep_cuda PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(upsweep_cuda PRIVATE fmt::fmt)

target_sources(upsweep PRIVATE $<TARGET_OBJECTS:upsweep_cuda>)
