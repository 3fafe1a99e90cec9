cmake_path(SET shader_root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../shaders)
file(GLOB_RECURSE shaders CONFIGURE_DEPENDS ${shader_root}/*.wgsl)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/sources.cpp)
set(embedder ${PROJECT_SOURCE_DIR}/cmake/EmbedShaders.cmake)
add_custom_command(OUTPUT ${embedded} DEPENDS ${shaders} ${embedder} COMMENT "Embedding shaders"
  COMMAND ${CMAKE_COMMAND} -DROOT=${shader_root} -DOUTPUT=${embedded} -P ${embedder})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(upsweep_plan OBJECT ${sources} ${embedded})
target_include_directories(upsweep_plan PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(upsweep_plan PRIVATE fmt::fmt pantor::inja)
# Plans are cached, so build time matters more here than speed.
target_compile_options(upsweep_plan PRIVATE -O1)
target_sources(upsweep PRIVATE $<TARGET_OBJECTS:upsweep_plan>)
